"""Which conversation a rater gets next, and how far they have come."""

from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from frameworks.models import Phase, Qualification, Rater, Status, Study, Submission
from frameworks.models.database import sql
from frameworks.rating import assignment, practice, qualification, queries, training
from frameworks.rating.chats import participants
from frameworks.studies import places


@dataclass
class Progress:
    """How many conversations a rater has done, counting the qualification test but not practice."""

    submitted: int
    skipped: int
    total: int | None  # None if it is not known in advance, as when it depends on other raters

    @property
    def done(self) -> int:
        return self.submitted + self.skipped


def progress_of(rater: Rater) -> Progress:
    """Count what the rater has done, and their total if that can be known in advance."""
    study, tally = rater.study, queries.tally(rater)
    submitted, skipped, drafts = (
        tally.of(status, without=Phase.PRACTICE)
        for status in (Status.SUBMITTED, Status.SKIPPED, Status.DRAFT)
    )
    progress = Progress(submitted, skipped, None)
    if rater.is_chat_participant:
        return progress
    allowed = assignment.allowance(rater)
    samples = places.samples_of(rater)
    is_limited = places.is_limited_to(samples)
    if allowed is None and not is_limited:
        if study.raters_each is None:
            practised = sum(n for (_, phase), n in tally.items() if phase == Phase.PRACTICE)
            progress.total = study.with_text - practised - len(practice.remaining(rater))
            if study.has_examples:
                had = rater.submissions.exclude(status=Status.LAPSED).values("conversation")
                examples = study.items.filter(is_example=True)
                progress.total -= examples.exclude(pk__in=had).count()
        return progress
    if allowed is None and any(sample.raters_each for sample in samples):
        return progress

    to_qualify = qualification.remaining(rater)
    rest = assignment.open_to(rater).exclude(pk__in=[*practice.remaining(rater), *to_qualify])
    if allowed is not None:
        rest = rest[: max(allowed - drafts + tally[Status.DRAFT, Phase.QUALIFICATION], 0)]
    progress.total = progress.done + drafts + len(to_qualify) + rest.count()
    return progress


def may_rate(rater: Rater) -> bool:
    """Whether the rater is neither excluded, nor withdrawn, nor stopped by the qualification."""
    stopped = (Qualification.FAILED, Qualification.UNDECIDED)
    return not (rater.excluded_at or rater.withdrawn_at or rater.qualification in stopped)


def has_work(rater: Rater) -> bool:
    """Whether the rater has a conversation or chat to come, even if the study is now paused."""
    if rater.is_chat_participant:
        return not participants.has_finished(rater)
    if rater.submissions.filter(status=Status.DRAFT).exists() or qualification.is_required(rater):
        return True
    unseen = assignment.open_to(rater)
    return bool(practice.remaining(rater)) or (assignment.allowance(rater) != 0 and unseen.exists())


def is_finished(rater: Rater) -> bool:
    return may_rate(rater) and not has_work(rater)


def has_open_places(study: Study) -> bool:
    """Whether any conversation needs another rater, apart from those that everyone rates."""
    if study.raters_each is None or study.common_percent == 100:
        return places.needing_raters(study).filter(is_example=False).exists()
    return (
        places.with_places_taken(study)
        .filter(places.has_free_place(study), is_example=False)
        .exists()
    )


def next_submission(rater: Rater) -> Submission | None:
    """Return the conversation that the rater has open, or assign a new one, if any is left."""
    if rater.qualification == Qualification.PENDING and not practice.remaining(rater):
        qualification.score_if_complete(rater)
    with transaction.atomic(savepoint=False):
        lock(rater)
        if not (rater.study.is_open and may_rate(rater)):
            return None
        while True:
            open_number, last_number = queries.open_and_last_number(rater)
            if not open_number:
                return None if rater.study.is_paused else _assign(rater, last_number + 1)
            unfinished = queries.numbered(rater, open_number)
            if _is_beyond_cap(unfinished):
                Submission.objects.filter(pk=unfinished.pk).update(status=Status.LAPSED)
            elif renew_reservation(unfinished):
                return unfinished


@transaction.atomic
def renew_reservation(submission: Submission) -> bool:
    """Extend the time for which a conversation is reserved for the rater who is drafting it.

    Return True, unless the rater has lost the conversation. That happens if the reservation ran out
    before they gave any answer, and the conversation has since got enough other raters. The draft
    is then marked as lapsed.
    """
    rater, until = submission.rater, submission.reserved_until
    draft = Submission.objects.filter(pk=submission.pk, status=Status.DRAFT)
    has_run_out = submission.phase == Phase.MAIN and until and until <= timezone.now()
    if has_run_out and _has_places(rater):
        lock(rater)
        sql.reload(submission, ["status"])
        _lock_places(rater)
        is_full = not places.offered_to(rater).filter(pk=submission.conversation_id).exists()
        untouched = draft.filter(reserved_until=until, draft__isnull=True)
        if is_full and untouched.update(status=Status.LAPSED):
            submission.status = Status.LAPSED
            return False
    draft.update(reserved_until=assignment.reservation_end(rater.study))
    return True


def lock(rater: Rater) -> None:
    """Lock the rater and reread their status, so that two tabs are not given two conversations."""
    sql.reload(rater, ["qualification", "excluded_at", "withdrawn_at"])


def _is_beyond_cap(submission: Submission) -> bool:
    """Whether finishing this draft, which has no answers yet, would take the rater over their cap.

    That happens when a rater goes back and rates a conversation that they had skipped.
    """
    is_work = submission.phase in (Phase.MAIN, Phase.CHECK)
    if submission.draft or not is_work or submission.rater.is_chat_participant:
        return False
    return assignment.allowance(submission.rater) == 0


def _has_places(rater: Rater) -> bool:
    """Whether the rater's study, or one of their samples, limits the raters per conversation."""
    if rater.is_chat_participant:
        return False
    return bool(rater.study.raters_each) or any(s.raters_each for s in places.samples_of(rater))


def _lock_places(rater: Rater) -> None:
    """Lock the study, so that two raters do not both get a conversation that needs only one."""
    if _has_places(rater):
        sql.reload(rater.study, [])


def _assign(rater: Rater, number: int) -> Submission | None:
    """Start a draft of a new conversation: for practice, the qualification or the main work."""
    if qualification.waits_for_gold(rater):
        return None
    _lock_places(rater)
    chosen = training.choose(rater, number)
    if chosen is None and rater.qualification != Qualification.PENDING:
        chosen = assignment.choose(rater, number)
    if chosen is None:
        return None
    reserved_until = assignment.reservation_end(rater.study)
    # `start_draft` returns None if an import has just stored this rater's ratings of the
    # conversation. In that case, choose again.
    return queries.start_draft(rater, *chosen, number, reserved_until) or _assign(rater, number)
