"""How large a request may be, and who may send a large one. Only headers are read to decide."""

import re
from collections.abc import Callable

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from frameworks.accounts.rights import Rights, rights_of

View = Callable[[HttpRequest], HttpResponse]

# `attune start` receives a whole body before Django sees it. So it first sends the headers of a
# large request alone, with this key in their environ, and goes on only if the status is GO_ON.
ONLY_ASKING = "attune.only_asking"
GO_ON = 100

_TAKES_FILES = re.compile(
    r"/admin/(published|sense7|load-package)/"
    r"|/admin/studies/(?P<of_page>[^/]+)/(data|generate|set-up/conversations)/"
    r"|/api/v1/packages"
    r"|/api/v1/studies/(?P<of_api>[^/]+)/(conversations|ratings)"
)


def most_from_anyone() -> int:
    """Return the most bytes that a request may have without coming from a manager."""
    return 2 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE


def most_from_a_manager(path: str) -> int:
    """Return the most bytes that a manager may send to this path.

    It is twice the limit on files, so that a file that is a little too large still reaches the
    import page, which says what to do about it.
    """
    for_files = settings.ATTUNE_MAX_FILE_MB * 10**6 if _TAKES_FILES.fullmatch(path) else 0
    return most_from_anyone() + 2 * for_files


def needs_a_manager(request: HttpRequest) -> bool:
    """Tell whether only a manager may send this upload, as it is large or of unknown size."""
    length = _length(request)
    may_be_large = length is None or length > most_from_anyone()
    return may_be_large and bool(_TAKES_FILES.fullmatch(request.path_info))


def may_send(request: HttpRequest, rights: Rights) -> bool:
    """Tell whether these rights allow the upload. A large one needs a manager of its study."""
    route = _TAKES_FILES.fullmatch(request.path_info)
    if not (route and needs_a_manager(request)) or rights.manages_site:
        return True
    slug = route["of_page"] or route["of_api"]
    return rights.managed_studies.filter(slug=slug).exists() if slug else rights.is_manager


def fault(request: HttpRequest) -> tuple[int, str] | None:
    """Return an HTTP status and a reason if the body is too large even for a manager.

    A body of unknown length is refused too. Return None if the size is acceptable.
    """
    if (length := _length(request)) is None:
        return 411, "This server needs the header Content-Length."
    if length > most_from_a_manager(request.path_info):
        return 413, "This request is too large."
    return None


def middleware(get_response: View) -> View:
    """Refuse a request that is too large, before its body is read.

    List this before any middleware that reads a form, since reading copies its files to the disk.
    """
    sessions = SessionMiddleware(get_response)

    def limit(request: HttpRequest) -> HttpResponse:
        # The API's own middleware has checked its token, and refuses in JSON.
        if needs_a_manager(request) and not request.path_info.startswith("/api/"):
            sessions.process_request(request)
            if not may_send(request, rights_of(auth.get_user(request))):
                return _refusal(403, "Sign in as a manager, and send the file again.")
        if found := fault(request):
            return _refusal(*found)
        return HttpResponse(status=GO_ON) if ONLY_ASKING in request.META else get_response(request)

    return limit


def _length(request: HttpRequest) -> int | None:
    """Return the body's length, or None if it comes in chunks and the server gives no length.

    Django would take such a body for an empty one.
    """
    try:
        return int(request.META.get("CONTENT_LENGTH", ""))
    except ValueError:
        return None if "Transfer-Encoding" in request.headers else 0


def _refusal(status: int, reason: str) -> HttpResponse:
    """Render an error page without reading the request's body.

    Django's own error pages would read the body, to find a CSRF token.
    """
    return HttpResponse(render_to_string("not_read.html", {"reason": reason}), status=status)
