"""What a rater has been dealt. Every save and every page reads this, so it is plain SQL."""

from collections import Counter
from dataclasses import dataclass

from frameworks.models import (
    Conversation,
    Dimension,
    Framework,
    Phase,
    Rater,
    Status,
    Study,
    Submission,
    sql,
)


@dataclass
class Tally:
    counts: Counter[tuple[str, str]]  # by status and phase, of conversations that have text
    last_number: int
    open_number: int | None  # the first of their drafts

    def of(self, *statuses: Status, without: Phase | None = None) -> int:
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
    """With its conversation, rater, study and framework."""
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
    """The numbers before and after it, passing over those that lapsed untouched."""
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
    return [dimension for (dimension,) in sql.load((Dimension,), source, study.framework_id)]
