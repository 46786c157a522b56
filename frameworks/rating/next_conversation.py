"""Which conversation a rater gets next, and how far they have come."""

from dataclasses import dataclass

from django.db import connection, transaction
from django.utils import timezone

from frameworks.models import Phase, Qualification, Rater, Status, Study, Submission, sql
from frameworks.rating import assignment, queries, training


@dataclass
class Progress:
    """Qualification counts, and practice does not."""

    submitted: int
    skipped: int
    total: int | None  # None when the rater takes from a pool for as long as it lasts

    @property
    def done(self) -> int:
        return self.submitted + self.skipped


def progress_of(rater: Rater) -> Progress:
    study, tally = rater.study, queries.tally(rater)
    submitted, skipped, drafts = (
        tally.of(status, without=Phase.PRACTICE)
        for status in (Status.SUBMITTED, Status.SKIPPED, Status.DRAFT)
    )
    progress, allowed = Progress(submitted, skipped, None), assignment.allowance(rater)
    if allowed is None:
        if study.raters_each is None:
            practised = sum(n for (_, phase), n in tally.counts.items() if phase == Phase.PRACTICE)
            progress.total = study.with_text - practised - len(training.practice_left(rater))
        return progress

    qualification = training.qualification_left(rater)
    rest = assignment.open_to(rater).exclude(
        pk__in=[*training.practice_left(rater), *qualification]
    )
    room = max(allowed - drafts + tally.counts[Status.DRAFT, Phase.QUALIFICATION], 0)
    progress.total = progress.done + drafts + len(qualification) + rest[:room].count()
    return progress


def may_rate(rater: Rater) -> bool:
    stopped = (Qualification.FAILED, Qualification.UNDECIDED)
    return not (rater.excluded_at or rater.withdrawn_at or rater.qualification in stopped)


def has_work(rater: Rater) -> bool:
    """Whether there is a conversation for them, now or once the study goes on."""
    if rater.submissions.filter(status=Status.DRAFT).exists() or training.must_qualify(rater):
        return True
    unseen = assignment.open_to(rater)
    return bool(training.practice_left(rater)) or (
        assignment.allowance(rater) != 0 and unseen.exists()
    )


def is_finished(rater: Rater) -> bool:
    return may_rate(rater) and not has_work(rater)


def has_open_places(study: Study) -> bool:
    """Whether anything still needs raters. The common share alone is no reason to recruit."""
    if study.raters_each is None or study.common_percent == 100:
        return assignment.with_places(study).exists()
    return assignment.with_taken(study).filter(taken__lt=study.raters_each).exists()


def next_submission(rater: Rater) -> Submission | None:
    """The conversation that the rater has open, or else a new one. None when there is none."""
    training.settle(rater)
    with transaction.atomic():
        lock(rater)
        if not (rater.study.is_open and may_rate(rater)):
            return None
        while (tally := queries.tally(rater)).open_number:
            if renew_reservation(unfinished := queries.numbered(rater, tally.open_number)):
                return unfinished
        return None if rater.study.is_paused else _deal(rater, tally.last_number + 1)


@transaction.atomic
def renew_reservation(submission: Submission) -> bool:
    """Renew a draft's reservation, unless it ran out and others have filled the conversation."""
    study, until = submission.rater.study, submission.reserved_until
    draft = Submission.objects.filter(pk=submission.pk, status=Status.DRAFT)
    if study.raters_each and submission.phase == Phase.MAIN and until and until <= timezone.now():
        lock(submission.rater)
        sql.reload(submission, ["status"])
        _lock_places(study)
        is_free = assignment.with_places(study).filter(pk=submission.conversation_id).exists()
        is_free = is_free or assignment.rates_in_addition(submission.rater)
        if not is_free and draft.filter(reserved_until=until).update(status=Status.LAPSED):
            submission.status = Status.LAPSED
            return False
    draft.update(reserved_until=assignment.reservation_end(study))
    return True


def lock(rater: Rater) -> None:
    """So that two tabs are not dealt two. Locks go in the order rater, submission, study."""
    sql.reload(rater, ["qualification", "excluded_at", "withdrawn_at"])


def _lock_places(study: Study) -> None:
    """So that two raters are not dealt the last place."""
    if study.raters_each:
        sql.reload(study, [])


def _deal(rater: Rater, number: int) -> Submission | None:
    _lock_places(rater.study)
    deal = training.draw(rater, number)
    if deal is None and rater.qualification != Qualification.PENDING:
        deal = assignment.draw(rater, number)
    if deal is None:
        return None
    # One that lapsed keeps its number and its draft. If an import has just rated it, draw again.
    sql.rows(
        """INSERT INTO {submission}
        (rater_id, conversation_id, phase, number, reserved_until, status, origin)
        VALUES (%s, %s, %s, %s, %s, 'draft', 'browser')
        ON CONFLICT (rater_id, conversation_id) DO UPDATE
        SET status = 'draft', phase = excluded.phase, reserved_until = excluded.reserved_until
        WHERE {submission}.status = 'lapsed'""",
        rater.pk,
        deal[0],
        deal[1].value,
        number,
        connection.ops.adapt_datetimefield_value(assignment.reservation_end(rater.study)),
    )
    own = "SELECT number FROM {submission} WHERE rater_id = %s AND conversation_id = %s"
    found = sql.rows(own + " AND status = 'draft'", rater.pk, deal[0])
    return queries.numbered(rater, found[0][0]) if found else _deal(rater, number)
