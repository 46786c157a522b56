"""The rating page. It shows a conversation by the rater's own number for it, never by its id."""

from contextlib import nullcontext, suppress

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from frameworks.models import Dimension, Qualification, Status, Submission
from frameworks.rating import dealt, queue, saving, way
from frameworks.rating.desk import desk, respond
from frameworks.rating.forms import RatingForm
from frameworks.rating.questions import Question, questions_on
from frameworks.rating.receipts import is_fetch
from frameworks.refusal import Refusal


@never_cache
def rate(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    if not request.user.is_authenticated:
        return _sign_in_first(request)
    if (submission := dealt.of_user(request.user.pk, slug, number)) is None:
        raise Http404
    rater, dimensions = submission.rater, dealt.dimensions_of(submission.rater.study)
    questions = questions_on(submission.conversation, dimensions)
    if request.method != "POST":
        return _show(request, submission, questions)

    if request.POST.get("sheet") != _sheet(submission):  # Someone else has signed in since.
        return render(request, "403.html", status=403)
    form = RatingForm(rater.study, submission.conversation, questions, request.POST)
    try:
        if form.is_valid():
            return _save(request, submission, form, dimensions)
        if "comment" not in form.errors:
            with suppress(saving.Outdated):
                saving.save_draft(submission, form.work)
        errors, status = [str(error) for own in form.errors.values() for error in own], 422
    except Refusal as refusal:
        errors, status = [str(refusal)], 409 if isinstance(refusal, saving.Outdated) else 423
    return _page(request, submission, questions, form.work, errors, status)


def _show(request: HttpRequest, submission: Submission, questions: list[Question]) -> HttpResponse:
    rater = submission.rater
    if not queue.may_rate(rater) or (rater.study.is_open and way.needs_consent(rater)):
        return way.onward(rater)
    if submission.status == Status.PRACTISED:
        from frameworks.rating.feedback import feedback

        context = {"study": rater.study, "submission": submission, **feedback(submission)}
        return render(request, "rating/feedback.html", context)
    if submission.status == Status.DRAFT:
        queue.keep_place(submission)
    work = saving.current_work(submission)
    if request.session.get("unsent", {}).get("sheet") == _sheet(submission):
        unsent = request.session.pop("unsent")
        work = RatingForm(rater.study, submission.conversation, questions, unsent).work
    return _page(request, submission, questions, work)


def _save(
    request: HttpRequest, submission: Submission, form: RatingForm, dimensions: list[Dimension]
) -> HttpResponse:
    rater, action = submission.rater, form.cleaned_data["action"]
    if action == "draft":
        saving.save_draft(submission, form.work)
        return HttpResponse(status=204) if is_fetch(request) else redirect(request.path)
    # Saving and dealing share one commit, unless scoring a qualification would hold it up.
    was_pending = rater.qualification == Qualification.PENDING
    with nullcontext() if was_pending else transaction.atomic():
        if not was_pending:
            queue.lock(rater)
        if action == "skip":
            saving.skip(submission, form.work, form.cleaned_data["skip_reason"])
        else:
            saving.submit(submission, form.work, form.questions)
        if submission.status == Status.PRACTISED:
            return redirect(request.path)
        following = way.following(rater)
    if was_pending and rater.qualification == Qualification.PASSED:
        messages.success(request, _("You have passed the qualification."))
    if isinstance(following, str) or not is_fetch(request):
        return redirect(way.address(rater, following))
    questions = questions_on(following.conversation, dimensions)
    return _page(request, following, questions, saving.current_work(following))


def _page(
    request: HttpRequest,
    submission: Submission,
    questions: list[Question],
    work: saving.Work,
    errors: list[str] | None = None,
    status: int = 200,
) -> HttpResponse:
    rater, (before, after) = submission.rater, dealt.neighbours(submission)
    start = reverse("resume", args=[rater.study.slug])
    context = desk(rater.study, submission.conversation, questions, work, errors) | {
        "submission": submission,
        "takes_answers": rater.study.is_open and queue.may_rate(rater),
        "sheet": _sheet(submission),
        "owner": way.owner_mark(rater),
        "progress": queue.progress_of(rater),
        "here": f"{start}{submission.number}/",
        "guidelines_url": f"{start}guidelines/",
        "progress_url": f"{start}progress/",
        "before": before and f"{start}{before}/",
        "after": after and f"{start}{after}/",
    }
    return respond(request, context, status)


def _sign_in_first(request: HttpRequest) -> HttpResponse:
    """The script keeps its own copy of unsent answers. Without it, the session carries them."""
    if is_fetch(request):
        return HttpResponse(status=401)
    if request.method == "POST":
        request.session["unsent"] = request.POST.dict()
    return redirect_to_login(request.path)


def _sheet(submission: Submission) -> str:
    """Names a form, so that unsent answers can only return to the rater and text they were for."""
    own = salted_hmac("sheet", f"{submission.pk}:{submission.conversation_id}").hexdigest()[:12]
    return way.owner_mark(submission.rater) + own
