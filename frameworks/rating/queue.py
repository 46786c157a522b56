"""Which conversation a rater gets next, and how far they have come."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Max, Q
from django.utils import timezone

from frameworks.models import Origin, Phase, Qualification, Rater, Status, Study, Submission
from frameworks.rating import sharing, training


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
    study = rater.study
    own = rater.submissions.filter(conversation__turn_count__gt=0).exclude(phase=Phase.PRACTICE)
    counts = own.aggregate(
        submitted=Count("pk", filter=Q(status=Status.SUBMITTED)),
        skipped=Count("pk", filter=Q(status=Status.SKIPPED)),
        open=Count("pk", filter=Q(status=Status.DRAFT)),
        working=Count("pk", filter=Q(status=Status.DRAFT) & ~Q(phase=Phase.QUALIFICATION)),
    )
    progress = Progress(counts["submitted"], counts["skipped"], None)
    allowed = sharing.allowance(rater)
    if study.raters_each is not None and allowed is None:
        return progress

    qualification = training.qualification_left(rater)
    rest = sharing.open_to(rater).exclude(pk__in=[*training.practice_left(rater), *qualification])
    if allowed is not None:
        rest = rest[: max(allowed - counts["working"], 0)]
    progress.total = progress.done + counts["open"] + len(qualification) + rest.count()
    return progress


def may_rate(rater: Rater) -> bool:
    stopped = (Qualification.FAILED, Qualification.UNDECIDED)
    return not (rater.excluded_at or rater.withdrawn_at or rater.qualification in stopped)


def has_work(rater: Rater) -> bool:
    """Whether there is a conversation for them, now or once the study goes on."""
    if rater.submissions.filter(status=Status.DRAFT).exists() or training.must_qualify(rater):
        return True
    unseen = sharing.open_to(rater)
    return bool(training.practice_left(rater)) or (
        sharing.allowance(rater) != 0 and unseen.exists()
    )


def is_finished(rater: Rater) -> bool:
    return may_rate(rater) and not has_work(rater)


def has_open_places(study: Study) -> bool:
    """Whether anything still needs raters. The common share alone is no reason to recruit."""
    if study.raters_each is None or study.common_percent == 100:
        return sharing.with_places(study).exists()
    return sharing.with_taken(study).filter(taken__lt=study.raters_each).exists()


def next_submission(rater: Rater) -> Submission | None:
    """The conversation that the rater has open, or else a new one. None when there is none."""
    training.settle(rater)
    with transaction.atomic():
        _lock(rater)
        if not (rater.study.is_open and may_rate(rater)):
            return None
        unfinished = rater.submissions.filter(status=Status.DRAFT).order_by("number").first()
        if unfinished and keep_place(unfinished):
            return unfinished
        return None if rater.study.is_paused else _deal(rater)


@transaction.atomic
def keep_place(submission: Submission) -> bool:
    """Renew a draft's reservation, unless it ran out and others have filled the conversation."""
    study, until = submission.rater.study, submission.reserved_until
    draft = Submission.objects.filter(pk=submission.pk, status=Status.DRAFT)
    if study.raters_each and submission.phase == Phase.MAIN and until and until <= timezone.now():
        _lock(submission.rater)
        is_free = sharing.with_places(study).filter(pk=submission.conversation_id).exists()
        is_free = is_free or sharing.works_apart(submission.rater)
        if not is_free and draft.filter(reserved_until=until).update(status=Status.LAPSED):
            submission.status = Status.LAPSED
            return False
    draft.update(reserved_until=sharing.reservation_end(study))
    return True


def _lock(rater: Rater) -> None:
    """Two tabs must not be dealt two conversations, nor two raters the last place."""
    own = ["qualification", "excluded_at", "withdrawn_at"]
    rater.refresh_from_db(fields=own, from_queryset=Rater.objects.select_for_update(no_key=True))
    if rater.study.raters_each:
        Study.objects.select_for_update(no_key=True).get(pk=rater.study_id)


def _deal(rater: Rater) -> Submission | None:
    number = (rater.submissions.aggregate(last=Max("number"))["last"] or 0) + 1
    deal = training.draw(rater, number)
    if deal is None and rater.qualification != Qualification.PENDING:
        deal = sharing.draw(rater, number)
    if deal is None:
        return None
    fields = {
        "status": Status.DRAFT,
        "phase": deal[1],
        "reserved_until": sharing.reservation_end(rater.study),
    }
    # One that lapsed keeps its number and its draft.
    return rater.submissions.update_or_create(
        conversation_id=deal[0],
        defaults=fields,
        create_defaults=fields | {"number": number, "origin": Origin.BROWSER},
    )[0]
