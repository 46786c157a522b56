"""Storing a rater's drafts, submits and skips, and discarding a change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from frameworks.models import Origin, Phase, Rater, Status, Study, Submission, rating_writes
from frameworks.models.database import sql
from frameworks.rating import queries, request_order
from frameworks.rating import quotes as quoting
from frameworks.rating.assignment import reservation_end
from frameworks.rating.next_conversation import may_rate
from frameworks.rating.questions import Question, question_key, scale_of
from frameworks.refusal import Refusal

_OWN = [f.name for f in Submission._meta.concrete_fields if not (f.is_relation or f.primary_key)]


class Outdated(Refusal):
    """The form was loaded before the conversation or its questions last changed."""


@dataclass
class Work:
    """The answers, comment and quotes in a rater's form, and which request brought them."""

    answers: dict[str, float | None]  # by question key; None is "not applicable"
    comment: str = ""
    quotes: list[quoting.Picked] = field(default_factory=list)
    unfound: dict[str, str] = field(default_factory=dict)  # typed words that are in no turn
    version: int = 0
    codebook: int = 0  # the version that its page showed
    scales: Collection[str] = ()  # those that the answers were checked against: see `scale_of`
    seconds: float = 0
    sent: str = ""  # see `request_order`
    touched: Collection[str] | None = None  # the fields that its page has changed, if it can tell

    @property
    def content(self) -> dict[str, Any]:
        return {"answers": self.answers, "comment": self.comment, "quotes": self.quotes}


def submitted_work(submission: Submission) -> Work:
    if submission.status != Status.SUBMITTED:
        return Work({}, submission.comment)
    ratings = submission.ratings.values_list("dimension__key", "turn", "value")
    answers = {question_key(key, turn): value for key, turn, value in ratings}
    quotes = quoting.stored(submission) if _takes_quotes(submission) else []
    return Work(answers, submission.comment, quotes)


def current_work(submission: Submission) -> Work:
    return Work(**submission.draft) if submission.draft else submitted_work(submission)


def merged(submission: Submission, work: Work) -> Work:
    """Combine the stored work with this page's changes, so that an old tab undoes no others."""
    kept = current_work(submission)

    def is_newer(name: str) -> bool:
        return work.touched is None or name in work.touched

    own = {k: v for k, v in work.answers.items() if is_newer(f"q-{k}") or k not in kept.answers}
    return Work(
        kept.answers | own,
        work.comment if is_newer("comment") else kept.comment or work.comment,
        work.quotes if is_newer("quotes") else kept.quotes or work.quotes,
    )


def questions_changed() -> str:
    return _("The questions have changed. Please answer the empty ones again.")


def why_read_only(rater: Rater) -> str:
    """Tell a rater why they cannot change answers, or return an empty text if they can."""
    if not rater.study.is_open:
        return _("This study is closed, so your answers can no longer be changed.")
    return "" if may_rate(rater) else _("You can no longer rate in this study.")


def is_rated_again(submission: Submission) -> bool:
    """Whether an open later round asks the rater about this conversation without their answers."""
    if submission.status != Status.SUBMITTED:
        return False
    later = [study for study in submission.rater.study.later_rounds if study.is_open]
    return any(
        study.raters.filter(user=submission.rater.user_id).exists()
        and study.conversations.filter(match_key=submission.conversation.match_key).exists()
        for study in later
    )


def why_fixed(submission: Submission) -> str:
    """Tell a rater why they cannot change this submission, or return an empty text."""
    if (why := why_read_only(submission.rater)) or submission.status != Status.SUBMITTED:
        return why
    conversation = submission.conversation
    if is_rated_again(submission):
        return _("Your answers to that conversation are hidden during the next round.")
    if conversation.is_example:
        return _("This conversation is now an example, so your answers can no longer be changed.")
    if conversation.discussed_at and submission.rater.gold_sets.exists():
        return _(
            "This conversation is open for discussion, so your answers can no longer be changed."
        )
    return ""


@transaction.atomic
def save_draft(submission: Submission, work: Work) -> Work:
    """Store a draft, and return it with other tabs' changes. A new answer takes back a skip."""
    _lock(submission, work)
    _require_writable(submission)
    if request_order.is_late(work.sent, submission.requests):
        return current_work(submission)
    if _is_outdated(submission, work) or submission.status == Status.PRACTISED:
        raise Outdated(_("This conversation has since been submitted or skipped in another tab."))
    is_skipped = submission.status == Status.SKIPPED
    earlier, stored = current_work(submission).answers, _keep_as_draft(submission, work)
    submission.reserved_until = reservation_end(submission.rater.study)
    if is_skipped and stored.answers != earlier:
        submission.status, submission.skip_reason = Status.DRAFT, ""
    elif is_skipped:
        submission.comment = stored.comment
    _store(submission, work)
    if is_skipped:
        submission.rater.study.bump_revision()
    return stored


@transaction.atomic
def discard_changes(submission: Submission, work: Work) -> None:
    """Go back to the submitted answers."""
    _lock(submission, work)
    is_late = request_order.is_late(work.sent, submission.requests)
    if submission.status == Status.SUBMITTED and not is_late:
        submission.draft = None
        _store(submission, work)


@transaction.atomic
def submit(submission: Submission, work: Work, questions: Sequence[Question]) -> None:
    """Store the answers as ratings. Repeating a submit changes nothing, so browsers can retry."""
    _lock(submission, work)
    is_correction = submission.status == Status.SUBMITTED
    is_late = request_order.is_late(work.sent, submission.requests)
    is_outdated = is_late or _is_outdated(submission, work)
    cannot_write = is_outdated or why_fixed(submission)
    if is_correction and cannot_write and _is_submitted(submission, work):
        return
    _require_writable(submission)
    is_own = not is_late and request_order.follows_own(work.sent, submission.requests)
    if submission.status == Status.PRACTISED and not is_own:  # They have seen gold by now.
        return
    is_retry = is_own and is_correction and work.version != submission.version
    if is_retry and _is_submitted(submission, work):  # Only its reply was lost.
        submission.draft = None
        _store(submission, work)
        return
    if is_late or (is_correction and is_outdated):
        raise Outdated(
            _(
                "You submitted other answers to this conversation in another tab. "
                "Submit again to replace them with these."
            )
        )
    submission.comment, submission.skip_reason = work.comment, ""
    submission.submitted_at = submission.submitted_at or timezone.now()
    submission.version += 1
    present = submission.rater.study.codebook_number
    submission.codebook = min(work.codebook or submission.rater.codebook_read, present)
    if submission.phase == Phase.PRACTICE:
        submission.status, submission.draft = Status.PRACTISED, work.content
        _store(submission, work)
    else:
        submission.status, submission.draft = Status.SUBMITTED, None
        _store(submission, work)
        _write(submission, work, questions, is_correction)


@transaction.atomic
def skip(submission: Submission, work: Work, reason: str) -> None:
    """Mark the conversation as skipped. Any answers stay as a draft, in case they return."""
    _lock(submission, work)
    _require_writable(submission)
    if submission.status in (Status.SUBMITTED, Status.PRACTISED):
        raise Outdated(_("You have submitted this conversation, so it cannot be skipped."))
    if request_order.is_late(work.sent, submission.requests):
        return
    submission.status, submission.skip_reason = Status.SKIPPED, reason
    submission.comment = work.comment
    submission.version += 1
    _keep_as_draft(submission, work)
    _store(submission, work)
    submission.rater.study.bump_revision()


def _write(
    submission: Submission, work: Work, questions: Sequence[Question], is_correction: bool
) -> None:
    rater, study = submission.rater, submission.rater.study
    answers = {
        (question.dimension.pk, question.turn): work.answers[question.key]
        for question in questions
        if question.key in work.answers
    }
    submission_key = rater.pk, submission.conversation_id
    if is_correction:
        difference, user = (
            rating_writes.compare(study, {submission_key: answers}, own=True),
            rater.user,
        )
    else:  # Only a submitted one has ratings.
        difference, user = rating_writes.Difference({submission_key: answers}), None
    rating_writes.write(
        study,
        difference,
        origin=Origin.BROWSER,
        user=user,
        submissions={submission_key: submission.pk},
    )
    if _takes_quotes(submission):
        quoting.store(submission, work.quotes)


def _lock(submission: Submission, work: Work) -> None:
    sql.reload(submission, _OWN)
    _require_same_scales(submission, work)
    # The form sends a running total, so a repeated request adds no time.
    submission.seconds = max(submission.seconds or 0, work.seconds)


def _require_same_scales(submission: Submission, work: Work) -> None:
    """Scales can change until the first answer is stored, even while that waits for its lock."""
    is_first = submission.status != Status.SUBMITTED and not (submission.draft or {}).get("answers")
    if is_first and work.answers:
        present = set(map(scale_of, queries.dimensions_of(submission.rater.study)))
        if not present.issuperset(work.scales):
            raise Outdated(questions_changed())


def _require_writable(submission: Submission) -> None:
    if why := why_fixed(submission):
        raise Refusal(why)


def _is_outdated(submission: Submission, work: Work) -> bool:
    """Whether another page has submitted or skipped since this one was opened."""
    is_own = request_order.follows_own(work.sent, submission.requests)
    return work.version != submission.version and not is_own


def _keep_as_draft(submission: Submission, work: Work) -> Work:
    kept = merged(submission, work)
    submission.draft = None if _is_submitted(submission, kept) else kept.content
    return kept


def _store(submission: Submission, work: Work) -> None:
    submission.requests = request_order.added(work.sent, submission.requests)
    sql.update(submission, _OWN)


def _is_submitted(submission: Submission, work: Work) -> bool:
    return submitted_work(submission).content == work.content


def _takes_quotes(submission: Submission) -> bool:
    return submission.rater.study.quotes != Study.Quotes.OFF
