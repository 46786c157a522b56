"""How large a request may be, and who may send a large one. Its headers alone decide."""

import re
from collections.abc import Callable

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

View = Callable[[HttpRequest], HttpResponse]

# `attune start` receives a whole body before Django sees it. So it first sends the headers of a
# large request alone, with this key in their environ, and goes on only if the status is GO_ON.
ONLY_ASKING = "attune.only_asking"
GO_ON = 100

_TAKES_FILES = re.compile(
    r"/admin/(published|sense7|studies/[^/]+/(data|set-up/conversations))/"
    r"|/api/v1/studies/[^/]+/(conversations|ratings)"
)


def most_from_anyone() -> int:
    return 2 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE


def most_from_a_manager(path: str) -> int:
    """Twice what is allowed, so that a file that is a little too large gets its page's advice."""
    for_files = settings.ATTUNE_MAX_FILE_MB * 10**6 if _TAKES_FILES.fullmatch(path) else 0
    return most_from_anyone() + 2 * for_files


def needs_a_manager(request: HttpRequest) -> bool:
    """Whether this is an upload that is, or may turn out to be, more than anyone may send."""
    length = _length(request)
    may_be_large = length is None or length > most_from_anyone()
    return may_be_large and bool(_TAKES_FILES.fullmatch(request.path_info))


def fault(request: HttpRequest) -> tuple[int, str] | None:
    """Return the status and reason with which even a manager's request is refused."""
    if (length := _length(request)) is None:
        return 411, "This server needs the header Content-Length."
    if length > most_from_a_manager(request.path_info):
        return 413, "This request is too large."
    return None


def middleware(get_response: View) -> View:
    """List this before anything that reads a form. Django copies every file in it to the disk."""
    sessions = SessionMiddleware(get_response)

    def limit(request: HttpRequest) -> HttpResponse:
        # The API's own middleware has checked its token, and refuses in JSON.
        if needs_a_manager(request) and not request.path_info.startswith("/api/"):
            sessions.process_request(request)
            if not auth.get_user(request).is_superuser:
                return _refusal(403, "Sign in as a manager, and send the file again.")
        if found := fault(request):
            return _refusal(*found)
        return HttpResponse(status=GO_ON) if ONLY_ASKING in request.META else get_response(request)

    return limit


def _length(request: HttpRequest) -> int | None:
    """Return None for a body in chunks whose length the server does not give.

    Django would take it for an empty one.
    """
    try:
        return int(request.META.get("CONTENT_LENGTH", ""))  # as Django reads it
    except ValueError:
        return None if "Transfer-Encoding" in request.headers else 0


def _refusal(status: int, reason: str) -> HttpResponse:
    """Django's own error pages will not do, since they look for a CSRF token in the body."""
    return HttpResponse(render_to_string("not_read.html", {"reason": reason}), status=status)
