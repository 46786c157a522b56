"""Who may use a page of the admin. `admin.site` wraps each view in one of these checks."""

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

from frameworks.accounts.rights import Rights, rights_of
from frameworks.admin.reports import gold_choice
from frameworks.hosting.report_processes import calls
from frameworks.models.activity import acting_as
from frameworks.refusal import Refusal

View = Callable[..., Any]

_READING = ("GET", "HEAD")


def staff_read(view: View) -> View:
    """Let analysts and managers open the page, and only managers send changes."""
    return _guarded(view, lambda request, may_manage: request.method in _READING or may_manage)


def staff_post(view: View) -> View:
    """Let analysts POST too. This is for pages such as Export, where a POST changes no study."""
    return _guarded(view, lambda request, may_manage: True)


def managers_only(view: View) -> View:
    """Admit the managers of the page's study. A page of no study admits any study's manager."""
    return _guarded(view, lambda request, may_manage: may_manage)


def site_managers_only(view: View) -> View:
    return _guarded(view, lambda request, may_manage: rights_in(request).manages_site)


def for_templates(request: HttpRequest) -> dict[str, bool]:
    """Tell templates whether the user may manage the page's study, and the whole site.

    On a page of no study, `may_manage` says whether they manage any.
    """
    return {
        "may_manage": getattr(request, "may_manage", False),
        "manages_site": getattr(request, "rights", Rights()).manages_site,
    }


def rights_in(request: HttpRequest) -> Rights:
    """Return the rights that were read when this request was admitted."""
    return request.rights  # type: ignore[attr-defined]


def _guarded(view: View, is_allowed: Callable[[HttpRequest, bool], bool]) -> View:
    """Wrap a view so that only signed-in members of the team who pass `is_allowed` can use it.

    The wrapper also replaces the `study` argument, a slug from the URL, with that Study. A study
    that the user may not read is not found, just as if it did not exist. If the view raises a
    Refusal, the user is shown its message.
    """

    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            if request.headers.get("HX-Request"):
                return HttpResponseClientRefresh()
            return redirect_to_login(request.get_full_path())
        translation.activate("en")  # Only the rater's pages are translated.
        rights = rights_of(request.user)
        if not rights.is_on_team:
            raise PermissionDenied
        may_manage = rights.is_manager
        if "study" in arguments:
            arguments["study"] = get_object_or_404(rights.studies, slug=arguments["study"])
            may_manage = rights.may_manage(arguments["study"])
        vars(request).update(rights=rights, may_manage=may_manage)
        if not is_allowed(request, may_manage):
            raise PermissionDenied
        # Whoever opens a page may open a report next. A tab that only polls may be forgotten.
        if "text/html" in request.headers.get("Accept", ""):
            calls.get_ready()
        try:
            with acting_as(request.user):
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
