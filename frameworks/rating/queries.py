"""The queries that run whenever a rater saves, in plain SQL as the ORM is slow to build them."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from django.db import connection

from frameworks.models import (
    Conversation,
    Dimension,
    Framework,
    Phase,
    Rater,
    Status,
    Study,
    Submission,
)
from frameworks.models.database import sql
from frameworks.models.submission import draw_side


class Tally(Counter[tuple[str, str]]):
    """Counts of one rater's submissions by status and phase, of the conversations with text."""

    def of(self, *statuses: Status, without: Phase | None = None) -> int:
        """Count the submissions with one of these statuses, leaving out the phase `without`."""
        own = self.items()
        return sum(n for (status, phase), n in own if status in statuses and phase != without)


def tally(rater: Rater) -> Tally:
    found = sql.rows(
        """SELECT s.status, s.phase, COUNT(CASE WHEN c.turn_count > 0 THEN 1 END)
        FROM {submission} s JOIN {conversation} c ON c.id = s.conversation_id
        WHERE s.rater_id = %s GROUP BY s.status, s.phase""",
        rater.pk,
    )
    return Tally({(status, phase): count for status, phase, count in found})


def main_work(rater: Rater) -> Counter[str]:
    """Count by phase what the rater has submitted on the page, after any training."""
    found = sql.rows(
        """SELECT phase, COUNT(*) FROM {submission} WHERE rater_id = %s AND origin = 'browser'
        AND status = 'submitted' AND phase IN ('main', 'check') GROUP BY phase""",
        rater.pk,
    )
    return Counter(dict(found))


def open_and_last_number(rater: Rater) -> tuple[int | None, int]:
    """Return the lowest number that is still a draft in the rater's own list, and the highest."""
    own = "FROM {submission} WHERE rater_id = %s AND number IS NOT NULL"
    [(first_open, last)] = sql.rows(
        f"SELECT (SELECT MIN(number) {own} AND status = 'draft'), (SELECT MAX(number) {own})",
        rater.pk,
        rater.pk,
    )
    return first_open, last or 0


def of_user(user_pk: int, slug: str, number: int) -> Submission | None:
    """Find a user's submission by its number, with its conversation, rater and study."""
    for submission, conversation, rater, study, framework in sql.load(
        (Submission, Conversation, Rater, Study, Framework),
        """{study} JOIN {framework} ON {framework}.id = {study}.framework_id
        JOIN {rater} ON {rater}.study_id = {study}.id
        JOIN {submission} ON {submission}.rater_id = {rater}.id
        JOIN {conversation} ON {conversation}.id = {submission}.conversation_id
        WHERE {study}.slug = %s AND {rater}.user_id = %s AND {submission}.number = %s""",
        slug,
        user_pk,
        min(number, 2**31 - 1),
    ):
        submission.conversation, submission.rater = conversation, rater
        rater.study, study.framework = study, framework
        return submission
    return None


def numbered(rater: Rater, number: int) -> Submission:
    if submission := _own(rater, "number = %s", number):
        return submission
    raise Submission.DoesNotExist


def _own(rater: Rater, condition: str, value: int) -> Submission | None:
    """Find the rater's submission that meets a condition in SQL, with its conversation."""
    for submission, conversation in sql.load(
        (Submission, Conversation),
        """{submission} JOIN {conversation} ON {conversation}.id = {submission}.conversation_id
        WHERE rater_id = %s AND """
        + condition,
        rater.pk,
        value,
    ):
        submission.conversation, submission.rater = conversation, rater
        return submission
    return None


def neighbours(submission: Submission) -> tuple[int | None, int | None]:
    """Return the numbers of the rater's previous and next conversations.

    A conversation is passed over if its reservation lapsed before the rater gave any answer.
    """
    kept = "FROM {submission} WHERE rater_id = %s AND NOT (status = 'lapsed' AND draft IS NULL)"
    own = submission.rater_id, submission.number
    [(before, after)] = sql.rows(
        f"""SELECT (SELECT number {kept} AND number < %s ORDER BY number DESC LIMIT 1),
        (SELECT number {kept} AND number > %s ORDER BY number LIMIT 1)""",
        *own,
        *own,
    )
    return before, after


def dimensions_of(study: Study) -> list[Dimension]:
    source = "{dimension} WHERE framework_id = %s ORDER BY position"
    return study.worded(one for (one,) in sql.load((Dimension,), source, study.framework_id))


def is_from_crowd_link(rater: Rater) -> bool:
    """Whether the rater joined by the crowd link."""
    return bool(sql.rows("SELECT 1 FROM {participant} WHERE rater_id = %s", rater.pk))


def position_count(study: Study) -> int:
    """Return one more than the highest position of a conversation in the study.

    The study may have fewer conversations than that, since an undone import leaves gaps.
    """
    [(last,)] = sql.rows("SELECT MAX(position) FROM {conversation} WHERE study_id = %s", study.pk)
    return (last or 0) + 1


def unseen_by_position(rater: Rater, positions: Sequence[int] = ()) -> dict[int, int]:
    """Return the primary keys, by position, of the conversations that are new to the rater.

    If `positions` are given, only those are looked at.
    """
    unseen = """SELECT position, id FROM {conversation} c WHERE study_id = %s AND turn_count > 0
        AND NOT is_example AND NOT EXISTS (SELECT 1 FROM {submission}
            WHERE rater_id = %s AND conversation_id = c.id AND status <> 'lapsed')"""
    if rater.study.has_pairs:
        unseen += " AND first_id IS NOT NULL"
    if positions:
        unseen += f" AND position IN ({', '.join(['%s'] * len(positions))})"
    return dict(sql.rows(unseen, rater.study_id, rater.pk, *positions))


def start_draft(
    rater: Rater, conversation_pk: int, phase: Phase, number: int, reserved_until: datetime
) -> Submission | None:
    """Give the rater an empty draft of a conversation.

    If an earlier draft of theirs for this conversation has lapsed, it is reopened instead, and
    keeps its number, answers and side. Returns None if an import has just stored this rater's
    ratings of the conversation.
    """
    sql.rows(
        """INSERT INTO {submission}
        (rater_id, conversation_id, phase, number, reserved_until, is_swapped, status, origin)
        VALUES (%s, %s, %s, %s, %s, %s, 'draft', 'browser')
        ON CONFLICT (rater_id, conversation_id) DO UPDATE
        SET status = 'draft', phase = excluded.phase, reserved_until = excluded.reserved_until
        WHERE {submission}.status = 'lapsed'""",
        rater.pk,
        conversation_pk,
        phase.value,
        number,
        connection.ops.adapt_datetimefield_value(reserved_until),
        draw_side(rater, conversation_pk),
    )
    return _own(rater, "conversation_id = %s AND status = 'draft'", conversation_pk)
