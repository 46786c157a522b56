"""Drafts, submits and skips from the browser."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from frameworks.models import Origin, Phase, Status, Study, Submission, ledger, sql
from frameworks.rating import quotes as quoting
from frameworks.rating.questions import Question, question_key
from frameworks.rating.queue import may_rate
from frameworks.rating.sharing import reservation_end
from frameworks.refusal import Refusal

_OWN = [f.name for f in Submission._meta.concrete_fields if not (f.is_relation or f.primary_key)]


class Outdated(Refusal):
    """The form was loaded before the conversation was last submitted or skipped."""


@dataclass
class Work:
    """What a rater's form holds."""

    answers: dict[str, float | None]  # by question key; None is "not applicable"
    comment: str = ""
    quotes: list[quoting.Picked] = field(default_factory=list)
    unfound: dict[str, str] = field(default_factory=dict)  # typed words that are in no turn
    version: int = 0
    seconds: float = 0
    sent: str = ""  # names its page, and after a colon counts that page's requests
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


@transaction.atomic
def save_draft(submission: Submission, work: Work) -> None:
    _lock(submission, work)
    if work.version != submission.version or submission.status == Status.PRACTISED:
        raise Outdated(_("This conversation has since been submitted or skipped in another tab."))
    _keep_as_draft(submission, work)
    submission.reserved_until = reservation_end(submission.rater.study)
    sql.update(submission, _OWN)


@transaction.atomic
def submit(submission: Submission, work: Work, questions: Sequence[Question]) -> None:
    """Sending the same answers again changes nothing, so a browser may retry freely."""
    _lock(submission, work)
    if submission.status == Status.PRACTISED:  # They have seen gold, so the first answers stand.
        return
    is_correction = submission.status == Status.SUBMITTED
    if is_correction and work.version != submission.version:
        if _is_submitted(submission, work):
            return
        raise Outdated(
            _(
                "You submitted other answers to this conversation in another tab. "
                "Submit again to replace them with these."
            )
        )
    submission.comment, submission.skip_reason = work.comment, ""
    submission.submitted_at = submission.submitted_at or timezone.now()
    submission.version += 1
    if submission.phase == Phase.PRACTICE:
        submission.status, submission.draft = Status.PRACTISED, work.content
        sql.update(submission, _OWN)
    else:
        submission.status, submission.draft = Status.SUBMITTED, None
        sql.update(submission, _OWN)
        _write(submission, work, questions, is_correction)


@transaction.atomic
def skip(submission: Submission, work: Work, reason: str) -> None:
    """Any answers so far stay as a draft, in case the rater comes back."""
    _lock(submission, work)
    if submission.status in (Status.SUBMITTED, Status.PRACTISED):
        raise Outdated(_("You have submitted this conversation, so it cannot be skipped."))
    submission.status, submission.skip_reason = Status.SKIPPED, reason
    submission.comment = work.comment
    submission.version += 1
    _keep_as_draft(submission, work)
    sql.update(submission, _OWN)
    submission.rater.study.advance()


def _write(
    submission: Submission, work: Work, questions: Sequence[Question], is_correction: bool
) -> None:
    rater, study = submission.rater, submission.rater.study
    answers = {
        (question.dimension.pk, question.turn): work.answers[question.key]
        for question in questions
        if question.key in work.answers
    }
    sheet = rater.pk, submission.conversation_id
    if is_correction:
        difference, user = ledger.compare(study, {sheet: answers}, own=True), rater.user
    else:  # Only a submitted one has ratings.
        difference, user = ledger.Difference({sheet: answers}), None
    ledger.write(
        study, difference, origin=Origin.BROWSER, user=user, submissions={sheet: submission.pk}
    )
    if _takes_quotes(submission):
        quoting.store(submission, work.quotes)


def _lock(submission: Submission, work: Work) -> None:
    if not submission.rater.study.is_open:
        raise Refusal(_("This study is closed, so your answers can no longer be changed."))
    if not may_rate(submission.rater):
        raise Refusal(_("You can no longer rate in this study."))
    sql.reload(submission, _OWN)
    # The form sends a running total, so a repeated request adds no time.
    submission.seconds = max(submission.seconds or 0, work.seconds)


def _keep_as_draft(submission: Submission, work: Work) -> None:
    """A page that another tab has overtaken replaces only what was changed on it."""
    kept = current_work(submission)
    (page, count), (last_page, last) = (one.sent.partition(":")[::2] for one in (work, kept))
    if page and page == last_page and int(count) < int(last):  # Its retry has overtaken it.
        return

    def is_newer(name: str) -> bool:
        return work.touched is None or name in work.touched

    own = {k: v for k, v in work.answers.items() if is_newer(f"q-{k}") or k not in kept.answers}
    merged = Work(
        kept.answers | own,
        work.comment if is_newer("comment") else kept.comment or work.comment,
        work.quotes if is_newer("quotes") else kept.quotes or work.quotes,
    )
    submission.draft = (
        None if _is_submitted(submission, merged) else merged.content | {"sent": work.sent}
    )


def _is_submitted(submission: Submission, work: Work) -> bool:
    return submitted_work(submission).content == work.content


def _takes_quotes(submission: Submission) -> bool:
    return submission.rater.study.quotes != Study.Quotes.OFF
