"""Storing a rater's drafts, submits and skips, and discarding a change.

A request may arrive twice or late, or come from an old tab. It must then not undo newer answers.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from frameworks.models import (
    Dimension,
    Origin,
    Phase,
    Rater,
    Status,
    Study,
    Submission,
    rating_writes,
)
from frameworks.models.database import sql
from frameworks.rating import queries
from frameworks.rating import quotes as quoting
from frameworks.rating.assignment import reservation_end
from frameworks.rating.next_conversation import may_rate
from frameworks.rating.questions import Question, question_key, scale_of, turn_of, unasked_keys
from frameworks.refusal import Refusal

SENT_PATTERN = r"^([0-9a-z]{1,20}:[0-9]{1,9}( |\Z)){1,20}\Z"
_MOST_PAGES = 20
_STORED_FIELDS = [
    f.name for f in Submission._meta.concrete_fields if not (f.is_relation or f.primary_key)
]


class Outdated(Refusal):
    """The form was loaded before the conversation or its questions last changed."""


@dataclass
class Work:
    """The answers, comment and quotes in a rater's form, with details of the request."""

    answers: dict[str, float | None]  # by question key; None is "not applicable"
    comment: str = ""
    quotes: list[quoting.Picked] = field(default_factory=list)
    # by question key, words that were typed as a quote but are not in the conversation
    unfound: dict[str, str] = field(default_factory=dict)
    version: int = 0  # the submission's version when the page was opened
    codebook: int = 0  # the version of the codebook that the page showed
    dimensions: Sequence[Dimension] = ()  # as they were when the answers were validated
    cleared: Collection[str] = ()  # the keys of the questions whose answer the rater has removed
    seconds: float = 0
    # the sending page's name and its count of requests, as `name:count`, to detect late requests
    sent: str = ""
    # the names of the fields that the rater changed on the page; None without JavaScript
    touched: Collection[str] | None = None

    @property
    def content(self) -> dict[str, Any]:
        """The part of the work that `Submission.draft` stores."""
        return {"answers": self.answers, "comment": self.comment, "quotes": self.quotes}


def submitted_work(submission: Submission) -> Work:
    if submission.status != Status.SUBMITTED:
        return Work({}, submission.comment)
    ratings = submission.ratings.values_list("dimension__key", "turn", "value")
    answers = {question_key(key, turn): value for key, turn, value in ratings}
    quotes = quoting.stored(submission) if _takes_quotes(submission) else []
    return Work(answers, submission.comment, quotes)


def current_work(submission: Submission) -> Work:
    """Return the rater's draft if they have one, and otherwise what they submitted."""
    return Work(**submission.draft) if submission.draft else submitted_work(submission)


def merged(submission: Submission, work: Work) -> Work:
    """Combine the stored answers, comment and quotes with the changes from one browser tab.

    Only fields that were changed in that tab are replaced, so that an old tab does not undo what
    was done in another tab. A question that is then no longer asked loses its answer and quotes.
    """
    kept = current_work(submission)

    def is_newer(name: str) -> bool:
        return work.touched is None or name in work.touched

    own = {k: v for k, v in work.answers.items() if is_newer(f"q-{k}") or k not in kept.answers}
    cleared = {key for key in work.cleared if is_newer(f"q-{key}")}
    answers = {k: v for k, v in kept.answers.items() if k not in cleared} | own
    changed = [*own, *cleared, *(quote["question"] for quote in work.quotes)]
    unasked = unasked_keys(work.dimensions, answers, set(map(turn_of, changed)))
    quotes = work.quotes if is_newer("quotes") else kept.quotes or work.quotes
    return replace(
        work,
        answers={key: value for key, value in answers.items() if key not in unasked},
        comment=work.comment if is_newer("comment") else kept.comment or work.comment,
        quotes=[quote for quote in quotes if quote["question"] not in unasked],
    )


def questions_changed() -> str:
    return _("The questions have changed. Please answer the empty ones again.")


def _why_read_only(rater: Rater) -> str:
    """Tell a rater why they cannot change answers, or return an empty text if they can."""
    if not rater.study.is_open:
        return _("This study is closed, so your answers can no longer be changed.")
    return "" if may_rate(rater) else _("You can no longer rate in this study.")


def is_rated_again(submission: Submission) -> bool:
    """Whether an open later round asks the same person about the same conversation.

    Their earlier answers must then be hidden, so that they rate it afresh.
    """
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
    if (why := _why_read_only(submission.rater)) or submission.status != Status.SUBMITTED:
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
def save_draft(submission: Submission, work: Work) -> tuple[Work, Work]:
    """Store a draft, merged with what other tabs have changed. Return the work before and after.

    If the conversation was skipped, a new answer cancels the skip.
    """
    _lock(submission, work)
    _require_writable(submission)
    earlier = current_work(submission)
    if _arrived_late(work.sent, submission.requests):
        return earlier, earlier
    if _is_outdated(submission, work) or submission.status == Status.PRACTISED:
        raise Outdated(_("This conversation has since been submitted or skipped in another tab."))
    is_skipped = submission.status == Status.SKIPPED
    stored = _keep_as_draft(submission, work)
    submission.reserved_until = reservation_end(submission.rater.study)
    if is_skipped and stored.answers != earlier.answers:
        submission.status, submission.skip_reason = Status.DRAFT, ""
    elif is_skipped:
        submission.comment = stored.comment
    _store(submission, work)
    if is_skipped:
        submission.rater.study.bump_revision()
    return earlier, stored


@transaction.atomic
def discard_changes(submission: Submission, work: Work) -> None:
    """Discard the rater's unsubmitted edits, so that their submitted answers are shown again."""
    _lock(submission, work)
    is_late = _arrived_late(work.sent, submission.requests)
    if submission.status == Status.SUBMITTED and not is_late:
        submission.draft = None
        _store(submission, work)


@transaction.atomic(savepoint=False)
def submit(submission: Submission, work: Work, questions: Sequence[Question]) -> None:
    """Store the answers as ratings. Repeating a submit changes nothing, so browsers can retry."""
    _lock(submission, work)
    is_correction = submission.status == Status.SUBMITTED
    is_late = _arrived_late(work.sent, submission.requests)
    is_outdated = is_late or _is_outdated(submission, work)
    cannot_write = is_outdated or why_fixed(submission)
    if is_correction and cannot_write and _equals_submitted(submission, work):
        return
    _require_writable(submission)
    wrote_last = not is_late and _follows_own_write(work.sent, submission.requests)
    # Practice answers cannot be changed once the rater has seen the correct ("gold") answers.
    if submission.status == Status.PRACTISED and not wrote_last:
        return
    is_retry = wrote_last and is_correction and work.version != submission.version
    # The browser is retrying a submit that was stored, but whose response was lost.
    if is_retry and _equals_submitted(submission, work):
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
    if submission.conversation.is_pair:
        submission.is_swapped = submission.shows_swapped
    present = submission.rater.study.codebook_number
    submission.codebook = min(work.codebook or submission.rater.codebook_read, present)
    if submission.phase == Phase.PRACTICE:
        submission.status, submission.draft = Status.PRACTISED, work.content
        _store(submission, work)
    else:
        submission.status, submission.draft = Status.SUBMITTED, None
        _store(submission, work)
        _write_ratings(submission, work, questions, is_correction)


@transaction.atomic(savepoint=False)
def skip(submission: Submission, work: Work, reason: str) -> None:
    """Mark the conversation as skipped. Any answers stay as a draft, in case the rater returns."""
    _lock(submission, work)
    _require_writable(submission)
    if submission.status in (Status.SUBMITTED, Status.PRACTISED):
        raise Outdated(_("You have submitted this conversation, so it cannot be skipped."))
    if _arrived_late(work.sent, submission.requests):
        return
    submission.status, submission.skip_reason = Status.SKIPPED, reason
    submission.comment = work.comment
    submission.version += 1
    _keep_as_draft(submission, work)
    _store(submission, work)
    submission.rater.study.bump_revision()


def _write_ratings(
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
        difference = rating_writes.compare(study, {submission_key: answers}, own=True)
        user = rater.user
    else:  # A first submit has no stored ratings to compare with.
        difference, user = rating_writes.Difference({submission_key: answers}), None
    rating_writes.store(
        study,
        difference,
        origin=Origin.BROWSER,
        user=user,
        submissions={submission_key: submission.pk},
    )
    rating_writes.finish(study, difference)
    if _takes_quotes(submission):
        quoting.store(submission, work.quotes)


def _lock(submission: Submission, work: Work) -> None:
    """Lock the submission and read it again, and add the time that the rater has spent."""
    was_swapped = submission.shows_swapped
    sql.reload(submission, _STORED_FIELDS)
    if submission.conversation.is_pair:
        # An import can turn the pair, or record another side, while this request waits.
        submission.conversation.refresh_from_db(fields=["first", "second"])
        if submission.shows_swapped != was_swapped:
            raise Outdated(questions_changed())
    _require_same_scales(submission, work)
    # The form sends a running total, so a repeated request adds no time.
    submission.seconds = max(submission.seconds or 0, work.seconds)


def _require_same_scales(submission: Submission, work: Work) -> None:
    """Refuse a submission's first answers if a scale has changed since the form was validated.

    A manager can change a scale until the first answer is stored. That can even happen while this
    request waits for its lock. Removing an option then changes the numbers of the later options.
    """
    is_first = submission.status != Status.SUBMITTED and not (submission.draft or {}).get("answers")
    if is_first and work.answers:
        present = {
            scale_of(one): one.option_keys for one in queries.dimensions_of(submission.rater.study)
        }
        for one in work.dimensions:
            keys = present.get(scale_of(one))
            if keys is None or keys[: len(one.option_keys)] != one.option_keys:
                raise Outdated(questions_changed())


def _require_writable(submission: Submission) -> None:
    if why := why_fixed(submission):
        raise Refusal(why)


def _is_outdated(submission: Submission, work: Work) -> bool:
    """Whether another tab has submitted or skipped since the sending page was opened."""
    wrote_last = _follows_own_write(work.sent, submission.requests)
    return work.version != submission.version and not wrote_last


def _keep_as_draft(submission: Submission, work: Work) -> Work:
    """Merge the work into the draft. A draft that equals the submitted answers is dropped."""
    kept = merged(submission, work)
    is_same = not _changes_a_rating(submission, work, kept) and _equals_submitted(submission, kept)
    submission.draft = None if is_same else kept.content
    return kept


def _changes_a_rating(submission: Submission, work: Work, kept: Work) -> bool:
    """Whether the request's last answer differs from the submitted rating of that question.

    It usually does, and then the hundreds of ratings of a long conversation need not be read.
    """
    key = next(reversed(work.answers), None)
    if submission.status != Status.SUBMITTED or key is None or key not in kept.answers:
        return False
    own = submission.ratings.filter(dimension__key=key.partition("-")[0], turn=turn_of(key))
    return list(own.values_list("value", flat=True)) != [kept.answers[key]]


def _store(submission: Submission, work: Work) -> None:
    submission.requests = _with_request(work.sent, submission.requests)
    sql.update(submission, _STORED_FIELDS)


def _equals_submitted(submission: Submission, work: Work) -> bool:
    return submitted_work(submission).content == work.content


def _takes_quotes(submission: Submission) -> bool:
    return submission.rater.study.quoting != Study.Quotes.OFF


# The order of a page's requests
#
# A request that has timed out can still arrive, after later ones. To detect that, each page that a
# browser opens gets a random name and numbers its requests. A request's `sent` field ends with
# `name:count`, such as `k3f:7`. If the page has recovered unsent answers from earlier pages, their
# `name:count` pairs come first. `Submission.requests` stores the highest count from each page, and
# the page that wrote most recently comes last.


def _arrived_late(request: str, stored: str) -> bool:
    """Whether this request, or a later request from the same page, has already been stored.

    Both arguments are lists of `page:count`, such as "k3f:7 x9a:2". The last pair in `request` is
    the request's own.
    """
    own = _request_counts(request.rpartition(" ")[2])
    return any(count <= _request_counts(stored).get(page, -1) for page, count in own.items())


def _follows_own_write(request: str, stored: str) -> bool:
    """Whether the last stored write came from the same browser page as this request.

    That page may never have got the response, and so may still send an old version number. Both
    arguments are lists of `page:count`, such as "k3f:7 x9a:2".
    """
    last = _request_counts(stored.rpartition(" ")[2])
    return any(count <= _request_counts(request).get(page, -1) for page, count in last.items())


def _with_request(request: str, stored: str) -> str:
    """Merge two lists of `page:count`, such as "k3f:7 x9a:2", keeping each page's highest count.

    The request's pages move to the end, and only the last `_MOST_PAGES` pages are kept.
    """
    counts = _request_counts(stored)
    for page, count in _request_counts(request or "unnamed:0").items():
        counts[page] = max(count, counts.pop(page, 0))
    return " ".join(f"{page}:{count}" for page, count in list(counts.items())[-_MOST_PAGES:])


def _request_counts(text: str) -> dict[str, int]:
    return {page: int(count) for page, count in (one.split(":") for one in text.split())}
