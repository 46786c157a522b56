"""The queries that run whenever a rater saves, in plain SQL as the ORM is slow to build them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass
class Tally:
    """Counts of one rater's submissions."""

    # by status and phase; only conversations with text are counted
    counts: Counter[tuple[str, str]]
    last_number: int  # the highest number in the rater's own list of conversations
    open_number: int | None  # the lowest number whose submission is still a draft

    def of(self, *statuses: Status, without: Phase | None = None) -> int:
        """Count the submissions with one of these statuses, leaving out the phase `without`."""
        own = self.counts.items()
        return sum(n for (status, phase), n in own if status in statuses and phase != without)


def tally(rater: Rater) -> Tally:
    found = sql.rows(
        """SELECT s.status, s.phase, COUNT(CASE WHEN c.turn_count > 0 THEN 1 END),
            MIN(s.number), MAX(s.number)
        FROM {submission} s JOIN {conversation} c ON c.id = s.conversation_id
        WHERE s.rater_id = %s GROUP BY s.status, s.phase""",
        rater.pk,
    )
    return Tally(
        Counter({(status, phase): count for status, phase, count, _, _ in found}),
        max((last or 0 for *_, last in found), default=0),
        min(
            (first for status, _, _, first, _ in found if status == Status.DRAFT and first),
            default=None,
        ),
    )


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
    found = sql.load(
        (Submission, Conversation),
        """{submission} JOIN {conversation} ON {conversation}.id = {submission}.conversation_id
        WHERE {submission}.rater_id = %s AND {submission}.number = %s""",
        rater.pk,
        number,
    )
    if not found:
        raise Submission.DoesNotExist
    [(submission, conversation)] = found
    submission.conversation, submission.rater = conversation, rater
    return submission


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
    own = "SELECT number FROM {submission} WHERE rater_id = %s AND conversation_id = %s"
    found = sql.rows(own + " AND status = 'draft'", rater.pk, conversation_pk)
    return numbered(rater, found[0][0]) if found else None
