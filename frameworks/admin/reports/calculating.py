"""Running the admin's slow views in a report process, and showing progress in the meantime.

A report process is a separate process that does calculations for the web process.
"""

import re
from collections.abc import Callable, Hashable
from functools import partial, wraps
from importlib import import_module
from typing import Any, cast

from django.contrib.auth.models import User
from django.contrib.messages import get_messages
from django.contrib.messages.storage.base import Message
from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404, render
from django.template.loader import get_template
from django.urls import resolve, reverse

from frameworks.admin.access import rights_in
from frameworks.admin.reports.choices import StudyChoice
from frameworks.hosting.report_processes import calls
from frameworks.hosting.report_processes.queues import DOWNLOADS, NoResult
from frameworks.models import Study
from frameworks.web import next_page

View = Callable[..., HttpResponseBase]

_SECONDS_BEFORE_PROGRESS = 4  # This is long enough for a report process to start.
_PROGRESS_SECONDS = 1
_POLL_SECONDS = 2


def in_report_process(view: View, *, is_live: bool = False) -> View:
    """Wrap a view so that its GET requests run in a report process, apart from the web process.

    A page's polls for updates run there only if `is_live`. The view is pickled, so it must be a
    module-level function or a `partial` of one. It gets a reduced request: see `_RequestData`.
    """

    @wraps(view)
    def send_to_report_process(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        is_sent = request.method in ("GET", "HEAD") and (is_live or not _is_poll(request))
        if calls.runs_here() or not is_sent:
            return view(request, **arguments)
        study = arguments.get("study")
        revision = str(study.report_revision) if study else StudyChoice.of(request).revision
        if _is_poll(request) and request.GET.get("seen") == revision:
            return HttpResponse(status=204)
        # Users can share the response to a poll or a download. They cannot share a whole page (its
        # path ends in "/"), because it shows the user's name and messages.
        is_shared = _is_poll(request) or not request.path.endswith("/")
        # Include the study's uid in the key, because a new study may reuse a deleted study's slug.
        shared_revision = (study and study.uid, revision) if is_shared else None
        try:
            return _respond(request, view, arguments, shared_revision)
        except NoResult as error:
            response = render(request, "refused.html", {"reason": error.reason}, status=503)
            response["Retry-After"] = 5
            return response

    return send_to_report_process


def prepare_for_summary() -> None:
    """Load what a study's Summary needs. A report process calls this as it starts."""
    for module in ("frameworks.admin.reports.summary", "scipy.special", "scipy.sparse"):
        import_module(module)
    reverse("admin:index")  # The first call compiles every route.
    for name in ("base", "study", "reports/summary", "reports/summary_live", "reports/controls"):
        get_template(f"admin/{name}.html")


def _is_poll(request: HttpRequest) -> bool:
    """Tell whether this is an htmx request by which an open page checks for newer figures.

    A progress page also sends htmx requests, but marks them with the header Attune-Progress.
    """
    return "HX-Request" in request.headers and "Attune-Progress" not in request.headers


def _respond(
    request: HttpRequest, view: View, arguments: dict[str, Any], revision: Hashable
) -> HttpResponseBase:
    """Run the view in a report process and return its response, or a progress page if it is slow.

    `revision` identifies the state of the data, so that users can share one response. If it is
    None, the response is for this user only.
    """
    is_poll, wants_progress = _is_poll(request), "Attune-Progress" in request.headers
    # A chart's URL has a `theme` when the chart is shown in a page. That is not a download.
    is_file = not request.path.endswith("/") and "theme" not in request.GET
    # The seconds to wait before answering that the work is unfinished. None waits to the end, which
    # suits a script or an <img>, since neither can use a progress page.
    patience: float | None = None
    if is_poll or wants_progress:
        patience = _POLL_SECONDS if is_poll else _PROGRESS_SECONDS
    elif "text/html" in request.headers.get("Accept", ""):
        patience = _SECONDS_BEFORE_PROGRESS
    data, study = _RequestData(request, is_shared=revision is not None), arguments.get("study")
    try:
        found: HttpResponseBase | calls.Unfinished = calls.for_request(
            request,
            partial(_run_view, view, data, arguments),
            user=data.user,
            rights=rights_in(request),
            revision=revision,
            queue=DOWNLOADS if is_file else study and study.uid,
            patience=patience,
            # Use `seen` as a poll's ticket. The page's next poll sends the same value, so it picks
            # up a result that was too slow for this one.
            ticket=request.GET.get("seen", "") if is_poll else "",
            progress_only=wants_progress,
        )
    except _CannotBeShared:
        return _respond(request, view, arguments, revision=None)
    if not isinstance(found, calls.Unfinished):
        return found
    if is_poll:
        return HttpResponse(status=204, headers={"Attune-Updating": "true"})
    context = {
        "calculation": found,
        "is_file": is_file,
        "file_name": request.path.rpartition("/")[2],
        "back": re.sub(r"(tables/|charts/)?[^/]*$", "", request.path, count=1),
    }
    template = (
        "admin/reports/calculating_live.html"
        if wants_progress
        else "admin/reports/calculating.html"
    )
    return render(request, template, context, status=202)


class _RequestData(HttpRequest):
    """A picklable copy of a GET request, with only what a report's view and templates read.

    If several users will share the response, the copy omits the CSRF secret, messages and cookies,
    so that they cannot leak to another user.
    """

    user: User

    def __init__(self, request: HttpRequest, *, is_shared: bool) -> None:
        super().__init__()
        self.method, self.path, self.path_info = "GET", request.path, request.path_info
        self.user, self.is_shared = cast(User, request.user), is_shared
        vars(self).update({name: getattr(request, name) for name in ("rights", "may_manage")})
        self._scheme, self._host = request.scheme, request.get_host()
        query: Any = request.GET.copy()
        query.pop(calls.TICKET, None)
        self.GET, self.META["QUERY_STRING"] = query, query.urlencode()
        if _is_poll(request):
            self.META["HTTP_HX_REQUEST"] = "true"
        self.unread_messages: list[Message] = []
        if not is_shared:
            get_token(request)  # This makes sure that the browser has, or gets, the CSRF cookie.
            self.META["CSRF_COOKIE"] = request.META["CSRF_COOKIE"]
            self.COOKIES[next_page.COOKIE] = request.COOKIES.get(next_page.COOKIE, "")
            messages: Any = get_messages(request)
            self.unread_messages = list(messages)
            # Reading the messages marked them as shown. Undo that, since no page has shown them
            # yet.
            messages.used = False

    @property
    def scheme(self) -> str | None:
        return self._scheme

    def get_host(self) -> str:
        return self._host


class _Messages(CookieStorage):
    """Message storage for a report process. It serves the messages copied into the request."""

    def _get(self, *args: Any, **kwargs: Any) -> tuple[list[Message], bool]:
        return cast(_RequestData, self.request).unread_messages, True


class _CannotBeShared(Exception):
    """A view's response is an error or a whole page, so it must be made anew for each user."""


def _run_view(view: View, request: _RequestData, arguments: dict[str, Any]) -> HttpResponseBase:
    """Call the view. This runs in the report process."""
    request.resolver_match = resolve(request.path_info)
    request._messages = messages = _Messages(request)  # type: ignore[attr-defined]
    # Reload the study, because it may have changed while this request was queued.
    if study := arguments.get("study"):
        studies = Study.objects.select_related("framework")
        arguments["study"] = get_object_or_404(studies, pk=study.pk)
    response: Any = view(request, **arguments)
    messages.update(response)
    next_page.remove_if_taken(request, response)
    # Detect a response that is specific to one user. Any whole page has a form, and rendering a
    # form makes Django add CSRF_COOKIE to the request.
    is_personal = "CSRF_COOKIE" in request.META or response.cookies
    is_usual = response.status_code == 200 and "HX-Refresh" not in response
    if request.is_shared and (is_personal or not is_usual):
        raise _CannotBeShared
    return cast(HttpResponseBase, response)
