"""The rating page: showing a rater one conversation, and saving their answers.

The page's address holds the rater's own number for the conversation, and never the conversation's
id, which could give away the system that wrote it.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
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
from frameworks.rating import navigation, next_conversation, practice, queries, saving, training
from frameworks.rating.consent import needs_consent
from frameworks.rating.form_context import form_fields, page_context
from frameworks.rating.forms import RatingForm, flattened
from frameworks.refusal import Refusal
from frameworks.web import next_page
from frameworks.web.response_header import is_fetch

_MOST_UNSENT_BYTES = 250_000


@never_cache
def rate(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    """Show a conversation to rate. A POST saves a draft, submits, skips or discards changes."""
    if not request.user.is_authenticated:
        return _sign_in_first(request, slug, number)
    if (submission := queries.of_user(request.user.pk, slug, number)) is None:
        raise Http404
    dimensions = queries.dimensions_of(submission.rater.study)
    if request.method != "POST":
        return _show(request, submission, dimensions)

    if request.POST.get("sheet") != _form_name(submission):  # The form is another rater's.
        return render(request, "403.html", status=403)
    form = _form(submission, dimensions, flattened(request.POST))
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
    if request.POST.get("sheet") != _form_name(submission):  # A and B have changed places.
        return render(request, "403.html", status=403)
    work = _form(submission, dimensions, form.data).work
    if saving.why_fixed(submission):
        errors = [*errors, _("Your last changes were not stored.")]
    elif request.POST.get("action") == "draft":
        work = saving.merged(submission, work)
    return _page(request, submission, dimensions, work, errors, status)


def _form(
    submission: Submission, dimensions: list[Dimension], data: Mapping[str, Any]
) -> RatingForm:
    seen = [one.seen(submission.shows_swapped) for one in dimensions]
    return RatingForm(submission.rater.study, submission.conversation, seen, data)


def _show(
    request: HttpRequest, submission: Submission, dimensions: list[Dimension]
) -> HttpResponse:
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
        work = _form(submission, dimensions, unsent).work
        return _page(request, submission, dimensions, work)
    return _page(request, submission, dimensions)


def _save(
    request: HttpRequest, submission: Submission, form: RatingForm, dimensions: list[Dimension]
) -> HttpResponse:
    """Store a valid form. After a submit or a skip, respond with the rater's next page."""
    rater, action = submission.rater, form.cleaned_data["action"]
    if action == "draft":
        return _save_draft(request, submission, form.work)
    # Save this conversation and assign the next in one transaction, which is quicker. The
    # qualification test is an exception: `next_step` may score it, and the locks must not be held
    # for that long.
    was_pending = rater.qualification == Qualification.PENDING
    with transaction.atomic():
        if not was_pending:
            next_conversation.lock(rater)
        if action == "skip":
            saving.skip(submission, form.work, form.cleaned_data["skip_reason"])
        else:
            saving.submit(submission, form.work, form.questions)
        if submission.status == Status.PRACTISED:
            return redirect(request.path)
        following = None if was_pending else navigation.next_step(rater)
    following = following or navigation.next_step(rater)
    if not isinstance(following, Submission) or not is_fetch(request):
        return redirect(navigation.address(rater, following))
    return _page(request, following, dimensions)


def _save_draft(request: HttpRequest, submission: Submission, work: saving.Work) -> HttpResponse:
    """Store a draft. If the page lacks anything that is stored, respond with all stored fields.

    The page's script sends only its changes, and as `seen` the digest of the work that it changed.
    Another digest means that another tab has saved since, or that a response was lost.
    """
    before, after = saving.save_draft(submission, work)
    if not is_fetch(request):
        return redirect(request.get_full_path())
    seen = request.POST.get("seen")
    is_up_to_date = (
        after.content == work.content if seen is None else seen == _digest(submission, before)
    )
    headers = {"X-Attune-Digest": _digest(submission, after)}
    if is_up_to_date:
        return HttpResponse(status=204, headers=headers)
    return JsonResponse(form_fields(after, work.dimensions), headers=headers)


def _digest(submission: Submission, work: saving.Work) -> str:
    """Return a digest of the work, by which a page says which stored answers it has seen.

    It is keyed, because a plain hash of a pair's few answers would give away the stored order.
    """
    content = json.dumps([submission.pk, work.content], sort_keys=True)
    return salted_hmac("digest", content).hexdigest()[:16]


def _page(
    request: HttpRequest,
    submission: Submission,
    dimensions: list[Dimension],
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
    is_unsaved, part = work.content != stored.content, request.GET.get("part", "")
    is_swapped = submission.shows_swapped
    seen = [one.seen(is_swapped) for one in dimensions]
    context = page_context(
        rater.study, submission.conversation, seen, work, errors, submitted, part, is_swapped
    ) | {
        "has_just_passed": training.has_just_passed(rater),
        "submission": submission,
        "takes_answers": takes_answers,
        "why_fixed": why_fixed,
        "is_unsaved": is_unsaved,
        "digest": "" if is_unsaved else _digest(submission, stored),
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
        "is_preview": False,  # A template is slow to find that a name is missing.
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
        numbered = numbered.select_related("rater__study__framework", "conversation")
        is_known = any(sheet == _form_name(one) for one in numbered.defer("conversation__turns"))
        if is_known and len(request.POST.urlencode()) <= _MOST_UNSENT_BYTES:
            secret = salted_hmac("unsent answers", sheet).hexdigest()
            next_page.give(request, response, flattened(request.POST), secret)
    return response


def _form_name(submission: Submission) -> str:
    """Return a name that is unique to this rater's form for this conversation.

    Unsent answers are kept under the name, so they cannot reach another rater or conversation.
    A pair's name depends on which conversation is A, so that an answer cannot reach the other side.
    """
    own = salted_hmac("sheet", f"{submission.pk}:{submission.shown_first.pk}").hexdigest()[:12]
    return navigation.owner_mark(submission.rater) + own


def respond(request: HttpRequest, context: dict[str, Any], status: int) -> HttpResponse:
    """Render the rating page. A JavaScript fetch gets only the fragment that it will swap in."""
    template = "rating/conversation.html" if is_fetch(request) else "rating/rate.html"
    response = render(request, template, context, status=status)
    response["Content-Location"] = context["here"]
    return response
