"""The rating page: showing a rater one conversation, and saving their answers.

The page's address holds the rater's own number for the conversation, and never the conversation's
id, which could give away the system that wrote it.
"""

import json
import time
from collections import defaultdict
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from frameworks.models import (
    WHOLE,
    Conversation,
    Dimension,
    Qualification,
    Status,
    Study,
    Submission,
)
from frameworks.rating import navigation, next_conversation, practice, queries, saving, training
from frameworks.rating.consent import needs_consent
from frameworks.rating.forms import NOT_APPLICABLE, OTHER_REASON, SKIP_REASONS, RatingForm
from frameworks.rating.questions import MOST_BUTTONS, Question, questions_on, scale_of
from frameworks.rating.quotes import MOST_A_QUESTION, Picked
from frameworks.rating.saving import Work
from frameworks.refusal import Refusal
from frameworks.web import next_page
from frameworks.web.response_header import is_fetch

_MOST_ERRORS = 5
_MOST_LABELLED_BUTTONS = 5
# the attributes of a dimension that a question's HTML depends on
_SHOWN_FIELDS = [
    field.attname for field in Dimension._meta.concrete_fields if field.name != "translations"
] + ["examples"]
_MOST_UNSENT_BYTES = 250_000


@never_cache
def rate(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    """Show a conversation to rate. A POST saves a draft, submits, skips or discards changes."""
    if not request.user.is_authenticated:
        return _sign_in_first(request, slug, number)
    if (submission := queries.of_user(request.user.pk, slug, number)) is None:
        raise Http404
    rater, dimensions = submission.rater, queries.dimensions_of(submission.rater.study)
    questions = questions_on(submission.conversation, dimensions)
    if request.method != "POST":
        return _show(request, submission, questions)

    if request.POST.get("sheet") != _form_name(submission):  # The form is another rater's.
        return render(request, "403.html", status=403)
    form = RatingForm(rater.study, submission.conversation, questions, request.POST)
    try:
        if request.POST.get("action") == "discard":
            saving.discard_changes(submission, form.work)
            return redirect(request.path)
        if form.is_valid():
            return _save(request, submission, form, dimensions)
        if "comment" not in form.errors:
            with suppress(saving.Outdated):
                saving.save_draft(submission, form.work)
        errors, status = [str(error) for own in form.errors.values() for error in own], 422
    except Refusal as refusal:
        errors, status = [str(refusal)], 409 if isinstance(refusal, saving.Outdated) else 423

    # Read the submission again, because a refused save may have left unstored values on it.
    if (submission := queries.of_user(request.user.pk, slug, number)) is None:
        raise Http404
    work = form.work
    if saving.why_fixed(submission):
        errors = [*errors, _("Your last changes were not stored.")]
    elif request.POST.get("action") == "draft" and status == 409:
        work = saving.merged(submission, work)
    return _page(request, submission, questions, work, errors, status)


def _show(request: HttpRequest, submission: Submission, questions: list[Question]) -> HttpResponse:
    """Answer a GET with the conversation, or with its feedback if it was done as practice.

    The rater is redirected if they may not see it, or must first read another page such as consent.
    """
    rater = submission.rater
    if not next_conversation.may_rate(rater) or (rater.study.is_open and needs_consent(rater)):
        return navigation.redirect_to_next(rater)
    if rater.study.is_open and navigation.has_unread_changes(rater):
        return redirect(f"{navigation.address(rater, 'changes')}?from={submission.number}")
    if saving.is_rated_again(submission):
        messages.info(
            request, _("Your answers to that conversation are hidden during the next round.")
        )
        return redirect("progress", rater.study.slug)
    if submission.status == Status.PRACTISED:
        feedback = practice.feedback(submission, saving.current_work(submission).answers)
        context = {"study": rater.study, "submission": submission, **feedback}
        return render(request, "rating/practice_feedback.html", context | _top_bar(submission))
    if submission.status == Status.DRAFT:
        next_conversation.renew_reservation(submission)
    unsent = next_page.take(request) or {}
    if unsent.get("sheet") == _form_name(submission):
        work = RatingForm(rater.study, submission.conversation, questions, unsent).work
        return _page(request, submission, questions, work)
    return _page(request, submission, questions)


def _save(
    request: HttpRequest, submission: Submission, form: RatingForm, dimensions: list[Dimension]
) -> HttpResponse:
    """Store a valid form. After a submit or a skip, respond with the rater's next page.

    After a draft, the page's script is told of any fields that another tab has changed.
    """
    rater, action = submission.rater, form.cleaned_data["action"]
    if action == "draft":
        work = form.work
        stored = saving.save_draft(submission, work)
        if not is_fetch(request):
            return redirect(request.path)
        sent = _form_fields(work)
        changed = {
            name: text for name, text in _form_fields(stored).items() if sent.get(name) != text
        }
        return JsonResponse(changed) if changed else HttpResponse(status=204)
    # Save this conversation and assign the next in one transaction, which is quicker. The
    # qualification test is an exception: `next_step` may score it, and the locks must not be held
    # for that long.
    was_pending = rater.qualification == Qualification.PENDING
    with nullcontext() if was_pending else transaction.atomic():
        if not was_pending:
            next_conversation.lock(rater)
        if action == "skip":
            saving.skip(submission, form.work, form.cleaned_data["skip_reason"])
        else:
            saving.submit(submission, form.work, form.questions)
        if submission.status == Status.PRACTISED:
            return redirect(request.path)
        following = navigation.next_step(rater)
    if not isinstance(following, Submission) or not is_fetch(request):
        return redirect(navigation.address(rater, following))
    questions = questions_on(following.conversation, dimensions)
    return _page(request, following, questions)


def _page(
    request: HttpRequest,
    submission: Submission,
    questions: list[Question],
    sent: saving.Work | None = None,
    errors: list[str] | None = None,
    status: int = 200,
) -> HttpResponse:
    """Render the rating page with the answers in `sent`, if given, or with the stored answers.

    If the submission can no longer be changed, the stored answers are always shown.
    """
    rater, (before, after) = submission.rater, queries.neighbours(submission)
    start = reverse("resume", args=[rater.study.slug])
    why_fixed, stored = saving.why_fixed(submission), saving.current_work(submission)
    submitted = saving.submitted_work(submission) if submission.draft else stored
    if takes_answers := not why_fixed:
        work = sent or stored
    # The page is read-only. Show what was submitted, and not a later draft that does not count.
    else:
        work = stored = submitted if submission.status == Status.SUBMITTED else stored
    context = page_context(
        rater.study, submission.conversation, questions, work, errors, submitted
    ) | {
        "has_just_passed": training.has_just_passed(rater),
        "submission": submission,
        "takes_answers": takes_answers,
        "why_fixed": why_fixed,
        "is_unsaved": work.content != stored.content,
        "sheet": _form_name(submission),
        "owner": navigation.owner_mark(rater),
        "progress": next_conversation.progress_of(rater),
        "here": f"{start}{submission.number}/",
        "before": before and f"{start}{before}/",
        "after": after and f"{start}{after}/",
    }
    return respond(request, context | _top_bar(submission), status)


def _top_bar(submission: Submission) -> dict[str, Any]:
    start = reverse("resume", args=[submission.rater.study.slug])
    return {
        "chats": submission.rater.is_chat_participant,
        "training_step": training.step_of(submission),
        "guidelines_url": f"{start}guidelines/?from={submission.number}",
        "progress_url": f"{start}progress/",
    }


def _sign_in_first(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    """Send a signed-out rater to sign in, without losing their answers.

    With JavaScript, the browser keeps its own copy of the answers. Without it, the server keeps a
    copy until the rater is back. So that visitors cannot fill the disk, the server keeps only the
    latest copy of each form, and ignores forms that it did not issue.
    """
    if is_fetch(request):
        return HttpResponse(status=401)
    response = redirect_to_login(request.path)
    if sheet := request.POST.get("sheet"):
        numbered = Submission.objects.filter(rater__study__slug=slug, number=number)
        is_known = any(sheet == _form_name(one) for one in numbered.select_related("rater__study"))
        if is_known and len(request.POST.urlencode()) <= _MOST_UNSENT_BYTES:
            secret = salted_hmac("unsent answers", sheet).hexdigest()
            next_page.give(request, response, request.POST.dict(), secret)
    return response


def _form_name(submission: Submission) -> str:
    """Return a name that is unique to this rater's form for this conversation.

    Unsent answers are kept under the name, so they cannot reach another rater or conversation.
    """
    own = salted_hmac("sheet", f"{submission.pk}:{submission.conversation_id}").hexdigest()[:12]
    return navigation.owner_mark(submission.rater) + own


# The template's context, which the preview also builds


class Asked(NamedTuple):
    """One question as the page shows it, with the rater's answer and quotes."""

    dimension: Dimension
    key: str
    answer: float | str | None
    submitted: float | str | None  # the answer last submitted; `answer` may be a later edit
    quotes: list[tuple[int, str]]  # each quote's index in the form's list of quotes, and its words
    unfound: str  # words that were typed as a quote, but are not in the conversation

    @property
    def is_slider(self) -> bool:
        return len(self.dimension.points) > MOST_BUTTONS

    @property
    def legend(self) -> list[tuple[int, str]]:
        """The labelled points, if the labels need a line of their own below the scale."""
        if len(points := self.dimension.points) <= _MOST_LABELLED_BUTTONS:
            return []
        return [(point, label) for point, label in points if label]


@dataclass
class Step:
    """The questions on one turn, or on the whole conversation."""

    turn: int
    text: str
    questions: list[Asked]

    @property
    def cache_key(self) -> str:
        """A cache key for the questions' HTML, made of everything that the HTML depends on."""
        return repr([(*map(vars(q.dimension).get, _SHOWN_FIELDS), *q[1:]) for q in self.questions])


def page_context(
    study: Study,
    conversation: Conversation,
    questions: list[Question],
    work: Work,
    errors: list[str] | None = None,
    submitted: Work | None = None,
) -> dict[str, Any]:
    """Build the context that shows `work` in the form, beside any answers already `submitted`."""
    answers, counting = _answers_of(work), _answers_of(submitted) if submitted else {}
    keys = {question.key for question in questions}
    quotes = [quote for quote in work.quotes if quote["question"] in keys]
    picked = defaultdict(list)
    for at, quote in enumerate(quotes):
        picked[quote["question"]].append((at, quote["text"]))
    steps = [
        Step(
            turn,
            "" if turn == WHOLE else conversation.turns[turn - 1]["text"],
            [
                Asked(
                    q.dimension,
                    q.key,
                    answers.get(q.key),
                    counting.get(q.key),
                    picked[q.key],
                    work.unfound.get(q.key, ""),
                )
                for q in own
            ],
        )
        for turn, own in groupby(questions, lambda question: question.turn)
    ]
    return {
        "study": study,
        "turns": conversation.turns,
        "steps": steps,
        "by_turn": any(step.turn != WHOLE for step in steps),
        "questions": [asked for step in steps for asked in step.questions],
        "scales": " ".join(sorted({scale_of(question.dimension) for question in questions})),
        "comment": work.comment,
        "quotes_json": _as_json(quotes),
        "most_quotes": MOST_A_QUESTION,
        "errors": errors and errors[:_MOST_ERRORS],
        "opened": int(time.time()),
        "skip_reasons": SKIP_REASONS,
        "other_reason": OTHER_REASON,
        "longest_comment": settings.ATTUNE_MAX_COMMENT_LENGTH,
        "words": script_words,
    }


def _form_fields(work: Work) -> dict[str, str]:
    """Return the work as the page's form would send it: each field's text, by the field's name."""
    answers = {
        f"q-{key}": NOT_APPLICABLE if value is None else f"{value:g}"
        for key, value in work.answers.items()
    }
    return answers | {"comment": work.comment, "quotes": _as_json(work.quotes)}


def _answers_of(work: Work) -> dict[str, float | str]:
    return {key: NOT_APPLICABLE if v is None else v for key, v in work.answers.items()}


def _as_json(quotes: list[Picked]) -> str:
    """Write quotes exactly as the page's script does, so that the two texts can be compared."""
    return json.dumps(quotes, ensure_ascii=False, separators=(",", ":"))


def respond(request: HttpRequest, context: dict[str, Any], status: int) -> HttpResponse:
    """Render the rating page. A JavaScript fetch gets only the fragment that it will swap in."""
    template = "rating/conversation.html" if is_fetch(request) else "rating/rate.html"
    response = render(request, template, context, status=status)
    response["Content-Location"] = context["here"]
    return response


def script_words() -> dict[str, str]:
    """Return every sentence that the page's scripts show, in the page's language."""
    return {
        "saving": _("Saving…"),
        "saved": _("Draft saved"),
        "changed": _("Draft saved. Submit again to make a change count."),
        "keptHere": _("Your answers are kept on this device."),
        "keepOpen": _("Keep this page open."),
        "offline": _("No connection, so not saved yet. {kept} Trying again…"),
        "failed": _("The server could not save this yet. {kept} Trying again…"),
        "gone": _("This study is no longer open to you at this address. {kept} Ask its manager."),
        "signed-out": _("You are signed out, so this is not saved yet. {kept}"),
        "signIn": _("Sign in again"),
        "submit": _("Conversation {number} is saved"),
        "skip": _("Conversation {number} is skipped"),
        "discard": _("Your changes are discarded"),
        "leaveText": _("{outcome}. Leave the text box to go on."),
        "sending": _("The next conversation is coming. To change this one, press ↑"),
        "conversation": _("conversation {number}"),
        "needsAnswer": _("This one still needs an answer"),
        "needsQuote": _("This one needs a quote: select words in the conversation"),
        "chooseReason": _("Choose a reason for skipping."),
        "range": _("Choose from {low} to {high}"),
        "pressAgain": _("This question was out of view. Press the key again to answer it"),
        "typingQuote": _("Press Enter to quote these words"),
        "atEnd": _("Press Enter to submit, or ↑ to go back"),
        "notFound": _("Those words are not in the conversation"),
        "tooMany": _("This question has as many quotes as it can take"),
        "remove": _("Remove the quote “{text}”"),
    }
