"""The rating page's view.

Its address holds the rater's own number for a conversation, never the conversation's id.
"""

from contextlib import nullcontext, suppress
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from frameworks.models import Dimension, Qualification, Status, Submission
from frameworks.rating import navigation, next_conversation, page_context, queries, saving, training
from frameworks.rating.forms import RatingForm
from frameworks.rating.page_context import fields_of, respond
from frameworks.rating.questions import Question, questions_on
from frameworks.rating.response_header import is_fetch
from frameworks.refusal import Refusal
from frameworks.web import next_page

_MOST_UNSENT_BYTES = 250_000


@never_cache
def rate(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    if not request.user.is_authenticated:
        return _sign_in_first(request, slug, number)
    if (submission := queries.of_user(request.user.pk, slug, number)) is None:
        raise Http404
    rater, dimensions = submission.rater, queries.dimensions_of(submission.rater.study)
    questions = questions_on(submission.conversation, dimensions)
    if request.method != "POST":
        return _show(request, submission, questions)

    if request.POST.get("sheet") != _form_name(submission):  # Someone else has signed in since.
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

    # A refused write may have left its values on the instance.
    if (submission := queries.of_user(request.user.pk, slug, number)) is None:
        raise Http404
    work = form.work
    if saving.why_fixed(submission):
        errors = [*errors, _("Your last changes were not stored.")]
    elif request.POST.get("action") == "draft" and status == 409:
        work = saving.merged(submission, work)
    return _page(request, submission, questions, work, errors, status)


def _show(request: HttpRequest, submission: Submission, questions: list[Question]) -> HttpResponse:
    rater = submission.rater
    if not next_conversation.may_rate(rater) or (
        rater.study.is_open and navigation.needs_consent(rater)
    ):
        return navigation.redirect_to_next(rater)
    if rater.study.is_open and navigation.has_unread_changes(rater):
        return redirect(f"{navigation.address(rater, 'changes')}?from={submission.number}")
    if saving.is_rated_again(submission):
        messages.info(
            request, _("Your answers to that conversation are hidden during the next round.")
        )
        return redirect("progress", rater.study.slug)
    if submission.status == Status.PRACTISED:
        from frameworks.rating.practice_feedback import feedback

        context = {"study": rater.study, "submission": submission, **feedback(submission)}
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
    rater, action = submission.rater, form.cleaned_data["action"]
    if action == "draft":
        work = form.work
        stored = saving.save_draft(submission, work)
        if not is_fetch(request):
            return redirect(request.path)
        sent = fields_of(work)
        others = {name: text for name, text in fields_of(stored).items() if sent.get(name) != text}
        return JsonResponse(others) if others else HttpResponse(status=204)
    # Saving and assigning share one commit, unless scoring a qualification would delay it.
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
    """Show the stored answers, or those that were `sent` if they can still be stored."""
    rater, (before, after) = submission.rater, queries.neighbours(submission)
    start = reverse("resume", args=[rater.study.slug])
    why_fixed, stored = saving.why_fixed(submission), saving.current_work(submission)
    submitted = saving.submitted_work(submission) if submission.draft else stored
    if takes_answers := not why_fixed:
        work = sent or stored
    else:  # A correction that was never submitted must not pass for the answers that count.
        work = stored = submitted if submission.status == Status.SUBMITTED else stored
    context = page_context.build(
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

    The page's script keeps its own copy. Without the script, the server keeps one, but only of a
    form that Attune gave out and only the latest, so that visitors cannot fill the disk.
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
    """Return a name for this rater's form on this conversation.

    Unsent answers are kept under it, so they cannot return to another rater or conversation.
    """
    own = salted_hmac("sheet", f"{submission.pk}:{submission.conversation_id}").hexdigest()[:12]
    return navigation.owner_mark(submission.rater) + own
