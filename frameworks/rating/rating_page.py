"""The rating page. It shows a conversation by the rater's own number for it, never by its id."""

from contextlib import suppress

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from frameworks.models import Phase, Qualification, Status, Submission
from frameworks.rating import queue, saving, way
from frameworks.rating.desk import desk
from frameworks.rating.forms import RatingForm
from frameworks.rating.questions import Question, questions_on
from frameworks.rating.receipts import is_fetch
from frameworks.refusal import Refusal


@never_cache
def rate(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    if not request.user.is_authenticated:
        return _sign_in_first(request)
    rater = way.rater_of(request, slug)
    submission = get_object_or_404(rater.submissions.select_related("conversation"), number=number)
    questions = questions_on(submission.conversation, rater.study.framework.dimensions.all())
    if request.method != "POST":
        return _show(request, submission, questions)

    if request.POST.get("sheet") != _sheet(submission):  # Someone else has signed in since.
        return render(request, "403.html", status=403)
    form = RatingForm(rater.study, submission.conversation, questions, request.POST)
    try:
        if form.is_valid():
            return _save(request, submission, form)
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


def _save(request: HttpRequest, submission: Submission, form: RatingForm) -> HttpResponse:
    if form.cleaned_data["action"] == "draft":
        saving.save_draft(submission, form.work)
        return HttpResponse(status=204) if is_fetch(request) else redirect(request.path)
    if form.cleaned_data["action"] == "skip":
        saving.skip(submission, form.work, form.cleaned_data["skip_reason"])
    else:
        saving.submit(submission, form.work)
        if submission.phase == Phase.PRACTICE:
            return redirect(request.path)
    was_pending = submission.rater.qualification == Qualification.PENDING
    response = way.onward(submission.rater)
    if was_pending and submission.rater.qualification == Qualification.PASSED:
        messages.success(request, _("You have passed the qualification."))
    return response


def _page(
    request: HttpRequest,
    submission: Submission,
    questions: list[Question],
    work: saving.Work,
    errors: list[str] | None = None,
    status: int = 200,
) -> HttpResponse:
    rater, number, slug = submission.rater, submission.number or 0, submission.rater.study.slug
    kept = rater.submissions.exclude(Q(status=Status.LAPSED, draft__isnull=True)).order_by("number")
    numbers = kept.values_list("number", flat=True)
    before, after = (
        numbers.filter(number__lt=number).last(),
        numbers.filter(number__gt=number).first(),
    )
    context = desk(rater.study, submission.conversation, questions, work, errors) | {
        "submission": submission,
        "takes_answers": rater.study.is_open and queue.may_rate(rater),
        "sheet": _sheet(submission),
        "owner": way.owner_mark(rater),
        "progress": queue.progress_of(rater),
        "guidelines_url": reverse("guidelines", args=[slug]),
        "before": before and reverse("rate", args=[slug, before]),
        "after": after and reverse("rate", args=[slug, after]),
    }
    return render(request, "rating/rate.html", context, status=status)


def _sign_in_first(request: HttpRequest) -> HttpResponse:
    """The script keeps its own copy of unsent answers. Without it, the session carries them."""
    if is_fetch(request):
        return HttpResponse(status=401)
    if request.method == "POST":
        request.session["unsent"] = request.POST.dict()
    return redirect_to_login(request.path)


def _sheet(submission: Submission) -> str:
    """Names a form, so that unsent answers can only return to the rater and text they were for."""
    own = salted_hmac("sheet", str(submission.pk)).hexdigest()[:12]
    return way.owner_mark(submission.rater) + own
