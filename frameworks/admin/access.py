"""Who may use a page of the admin. `admin.site` wraps each view in one of these three checks."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import translation
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRefresh

from frameworks.admin.reports import gold_choice
from frameworks.models import Study
from frameworks.refusal import Refusal

View = Callable[..., Any]


def staff_read(view: View) -> View:
    """Let analysts and managers open the page, and only managers send changes."""
    return _guarded(view, lambda r: r.method in ("GET", "HEAD") or r.user.is_superuser)


def staff_post(view: View) -> View:
    """Let analysts POST too. This is for pages such as Export, where a POST changes no study."""
    return _guarded(view, lambda request: True)


def managers_only(view: View) -> View:
    return _guarded(view, lambda request: request.user.is_superuser)


def _guarded(view: View, is_allowed: Callable[[HttpRequest], bool]) -> View:
    """Wrap a view so that only signed-in staff who pass `is_allowed` can use it.

    The wrapper also replaces the `study` argument, a slug from the URL, with that Study. If the
    view raises a Refusal, the user is shown its message.
    """

    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            if request.headers.get("HX-Request"):
                return HttpResponseClientRefresh()
            return redirect_to_login(request.get_full_path())
        translation.activate("en")  # Only the rater's pages are translated.
        if not (request.user.is_staff and is_allowed(request)):
            raise PermissionDenied
        if "study" in arguments:
            studies = Study.objects.select_related("framework")
            arguments["study"] = get_object_or_404(studies, slug=arguments["study"])
        try:
            response = view(request, **arguments)
        except Refusal as refusal:
            if request.headers.get("HX-Request"):
                return HttpResponseClientRefresh()
            if request.method != "POST":
                return render(request, "refused.html", {"reason": refusal}, status=400)
            messages.error(request, str(refusal))
            return redirect(request.get_full_path())
        if "study" in arguments:
            gold_choice.keep_in_redirect(request, arguments["study"], response)
        return response

    return guarded
