"""Drafts, submits and skips from the browser."""

from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from frameworks.models import WHOLE, Origin, Status, Submission, ledger
from frameworks.refusal import Refusal


class Outdated(Refusal):
    """The form was loaded before the conversation was last submitted or skipped."""


@dataclass
class Work:
    """What a rater's form holds."""

    answers: dict[str, float | None]  # by dimension key
    comment: str = ""
    version: int = 0
    seconds: float = 0


def submitted_work(submission: Submission) -> Work:
    ratings = submission.ratings.filter(turn=WHOLE).values_list("dimension__key", "value")
    answers = dict(ratings) if submission.status == Status.SUBMITTED else {}
    return Work(answers, submission.comment)


def current_work(submission: Submission) -> Work:
    return Work(**submission.draft) if submission.draft else submitted_work(submission)


@transaction.atomic
def save_draft(submission: Submission, work: Work) -> None:
    _lock(submission, work)
    if work.version != submission.version:
        raise Outdated("This conversation has since been submitted or skipped in another tab.")
    _keep_as_draft(submission, work)
    submission.save()


@transaction.atomic
def submit(submission: Submission, work: Work) -> None:
    """Sending the same answers again changes nothing, so a browser may retry freely."""
    _lock(submission, work)
    is_correction = submission.status == Status.SUBMITTED
    if is_correction and work.version != submission.version:
        if _is_submitted(submission, work):
            return
        raise Outdated(
            "You submitted other answers to this conversation in another tab. "
            "Submit again to replace them with these."
        )
    rater = submission.rater
    dimensions = dict(rater.study.framework.dimensions.values_list("key", "pk"))
    answers = {(dimensions[key], WHOLE): value for key, value in work.answers.items()}
    submission.status, submission.draft, submission.skip_reason = Status.SUBMITTED, None, ""
    submission.comment = work.comment
    submission.submitted_at = submission.submitted_at or timezone.now()
    submission.version += 1
    submission.save()
    difference = ledger.compare(
        rater.study, {(rater.pk, submission.conversation_id): answers}, own=True
    )
    ledger.write(rater.study, difference, origin=Origin.BROWSER, user=rater.user)


@transaction.atomic
def skip(submission: Submission, work: Work, reason: str) -> None:
    """Any answers so far stay as a draft, in case the rater comes back."""
    _lock(submission, work)
    if submission.status == Status.SUBMITTED:
        raise Outdated("You have submitted this conversation. You can change your answers instead.")
    submission.status, submission.skip_reason = Status.SKIPPED, reason
    submission.comment = work.comment
    submission.version += 1
    _keep_as_draft(submission, work)
    submission.save()
    submission.rater.study.advance()


def _lock(submission: Submission, work: Work) -> None:
    submission.rater.study.require_open()
    own = [field.attname for field in Submission._meta.concrete_fields if not field.is_relation]
    submission.refresh_from_db(fields=own, from_queryset=Submission.objects.select_for_update())
    # The form sends a running total, so a repeated request adds no time.
    submission.seconds = max(submission.seconds or 0, work.seconds)


def _keep_as_draft(submission: Submission, work: Work) -> None:
    unchanged = _is_submitted(submission, work)
    submission.draft = None if unchanged else {"answers": work.answers, "comment": work.comment}


def _is_submitted(submission: Submission, work: Work) -> bool:
    stored = submitted_work(submission)
    return (stored.answers, stored.comment) == (work.answers, work.comment)
