"""The rater's pages. They show a conversation by the rater's own number for it, never by its id."""

import time
from contextlib import suppress

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.views.decorators.cache import never_cache

from frameworks.models import Rater, Status, Submission
from frameworks.rating import saving
from frameworks.rating.forms import SKIP_REASONS, RatingForm, field_name
from frameworks.rating.queue import next_submission, progress_of
from frameworks.refusal import Refusal


@login_required
@never_cache
def home(request: HttpRequest) -> HttpResponse:
    raters = Rater.objects.filter(user=request.user.pk).select_related("study__framework")
    if request.user.is_staff and not raters:
        return redirect("admin:index")
    return render(request, "rating/home.html", {"work": [(r, progress_of(r)) for r in raters]})


@login_required
@never_cache
def resume(request: HttpRequest, slug: str) -> HttpResponse:
    return _onward(_rater(request, slug))


@login_required
@never_cache
def guidelines(request: HttpRequest, slug: str) -> HttpResponse:
    rater = _rater(request, slug)
    if request.method == "POST":
        rater.started_at = rater.started_at or timezone.now()
        rater.save(update_fields=["started_at"])
        return _onward(rater)
    context = {"rater": rater, "study": rater.study, "progress": progress_of(rater)}
    return render(request, "rating/guidelines.html", context)


@login_required
@never_cache
def progress(request: HttpRequest, slug: str) -> HttpResponse:
    rater = _rater(request, slug)
    served = rater.submissions.exclude(number=None).select_related("conversation")
    context = {
        "study": rater.study,
        "progress": progress_of(rater),
        "owner": _owner(rater),
        "unsubmitted": served.filter(status=Status.SUBMITTED, draft__isnull=False),
        "page": Paginator(served.order_by("-number"), 100).get_page(request.GET.get("page")),
    }
    return _own_answer(render(request, "rating/progress.html", context))


@never_cache
def rate(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    if not request.user.is_authenticated:
        return _sign_in_first(request)
    rater = _rater(request, slug)
    submission = get_object_or_404(rater.submissions.select_related("conversation"), number=number)
    dimensions = list(rater.study.framework.dimensions.all())
    if request.method != "POST":
        if request.session.get("unsent", {}).get("sheet") == _sheet(submission):
            return _page(
                request, submission, RatingForm(dimensions, request.session.pop("unsent")).work
            )
        return _page(request, submission, saving.current_work(submission))

    if request.POST.get("sheet") != _sheet(submission):  # Someone else has signed in since.
        return render(request, "403.html", status=403)
    form = RatingForm(dimensions, request.POST)
    try:
        return _save(request, submission, form)
    except Refusal as refusal:
        status = 409 if isinstance(refusal, saving.Outdated) else 423
        return _page(request, submission, form.work, [str(refusal)], status)


def _save(request: HttpRequest, submission: Submission, form: RatingForm) -> HttpResponse:
    if not form.is_valid():
        if "comment" not in form.errors:
            with suppress(saving.Outdated):
                saving.save_draft(submission, form.work)
        errors = [str(error) for own in form.errors.values() for error in own]
        return _page(request, submission, form.work, errors, 422)
    if form.cleaned_data["action"] == "draft":
        saving.save_draft(submission, form.work)
        return HttpResponse(status=204) if _is_fetch(request) else redirect(request.path)
    if form.cleaned_data["action"] == "skip":
        saving.skip(submission, form.work, form.cleaned_data["skip_reason"])
    else:
        saving.submit(submission, form.work)
    return _onward(submission.rater)


def _page(
    request: HttpRequest,
    submission: Submission,
    work: saving.Work,
    errors: list[str] | None = None,
    status: int = 200,
) -> HttpResponse:
    rater, number = submission.rater, submission.number or 0
    dimensions = rater.study.framework.dimensions.all()
    numbers = rater.submissions.order_by("number").values_list("number", flat=True)
    context = {
        "study": rater.study,
        "submission": submission,
        "turns": submission.conversation.turns,
        "questions": [(d, field_name(d), work.answers.get(d.key)) for d in dimensions],
        "comment": work.comment,
        "errors": errors,
        "sheet": _sheet(submission),
        "owner": _owner(rater),
        "opened": int(time.time()),
        "progress": progress_of(rater),
        "before": numbers.filter(number__lt=number).last(),
        "after": numbers.filter(number__gt=number).first(),
        "skip_reasons": SKIP_REASONS,
        "longest_comment": settings.ATTUNE_MAX_COMMENT_LENGTH,
    }
    return _own_answer(render(request, "rating/rate.html", context, status=status))


def _rater(request: HttpRequest, slug: str) -> Rater:
    raters = Rater.objects.select_related("study__framework", "user")
    return get_object_or_404(raters, study__slug=slug, user=request.user.pk)


def _onward(rater: Rater) -> HttpResponse:
    slug = rater.study.slug
    if rater.started_at is None:
        return redirect("guidelines", slug)
    submission = next_submission(rater)
    return redirect("rate", slug, submission.number) if submission else redirect("progress", slug)


def _sign_in_first(request: HttpRequest) -> HttpResponse:
    """The script keeps its own copy of unsent answers. Without it, the session carries them."""
    if _is_fetch(request):
        return HttpResponse(status=401)
    if request.method == "POST":
        request.session["unsent"] = request.POST.dict()
    return redirect_to_login(request.path)


def _sheet(submission: Submission) -> str:
    """Names a form, so that unsent answers can only return to the rater and text they were for."""
    return _owner(submission.rater) + salted_hmac("sheet", str(submission.pk)).hexdigest()[:12]


def _owner(rater: Rater) -> str:
    return salted_hmac("owner", f"{rater.study.uid}:{rater.pk}").hexdigest()[:16]


def _own_answer(response: HttpResponse) -> HttpResponse:
    """The script drops its copy of the answers only on a page that carries this mark."""
    response["X-Attune"] = "1"
    return response


def _is_fetch(request: HttpRequest) -> bool:
    return request.headers.get("X-Requested-With") == "fetch"
