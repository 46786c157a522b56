"""Having a report process answer a GET request, which the web process has already let in."""

import io
import math
import secrets
from collections.abc import Hashable, Iterator
from contextlib import closing
from functools import cache, partial
from http.cookies import SimpleCookie
from typing import Any, NamedTuple

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse

from frameworks.hosting.report_processes.process import Progress
from frameworks.hosting.report_processes.queues import Busy, Calculation, queue_for
from frameworks.hosting.report_processes.waiting import wait

TICKET = "ticket"  # the query parameter with which a client comes back for its result
HAS_LEFT = "attune.has_left"  # a function in the WSGI environment
_CHUNK = 1 << 16
# The web process has applied the middleware before this one, and applies it to the response too.
_FIRST_MIDDLEWARE = "frameworks.api.lazy_routes.middleware"


class Unfinished(NamedTuple):
    """How far a calculation is, for a client that will come back for its result."""

    address: str  # the request's, with a ticket
    progress: Progress
    ahead: int  # calculations before it in the queue
    is_done: bool


class _Head(NamedTuple):
    status: int
    headers: dict[str, str]
    cookies: SimpleCookie
    caller: Hashable

    @property
    def is_for_anyone(self) -> bool:
        """Whether it holds nothing of its caller's. Every whole page sets the CSRF cookie."""
        return self.status == 200 and not self.cookies and "HX-Refresh" not in self.headers


def calculated(
    request: HttpRequest,
    *,
    revision: Hashable,
    is_file: bool,
    patience: float | None,
    ticket: str = "",
    progress_only: bool = False,
) -> HttpResponseBase | Unfinished:
    """Return the response to this request, or how far it is after `patience` seconds.

    Requests for the same address and `revision` share one response, unless that is None. Without
    `patience`, the client cannot come back, so it waits until it has its response or has left.
    Raise `Busy` if it cannot wait, or `ProcessDied`.
    """
    query = request.GET.copy()
    ticket = query.pop(TICKET, [ticket])[-1] or secrets.token_urlsafe(12)
    environ = {name: value for name, value in request.META.items() if isinstance(value, str)}
    environ["QUERY_STRING"] = query.urlencode()
    if progress_only:  # It asks about the whole page or file, and is no live page's poll.
        environ.pop("HTTP_HX_REQUEST", None)
    for name in ("seen", "at"):  # They say only when the page was made.
        query.pop(name, None)
    caller = request.COOKIES.get(settings.SESSION_COOKIE_NAME), environ.get("HTTP_AUTHORIZATION")
    kind = request.method, "HTTP_HX_REQUEST" in environ, request.user.is_superuser
    key = request.path, query.urlencode(), kind, caller if revision is None else None

    queue = queue_for(is_file)
    new = Calculation(partial(_answer, environ, caller), key, revision)
    calculation = queue.add(new, ticket)
    has_left = partial(_has_left, request)
    is_done = wait(
        queue,
        calculation,
        seconds=patience or math.inf,
        can_return=bool(patience),
        has_left=has_left,
    )
    if not is_done or progress_only:
        if patience is None or has_left():
            raise Busy
        calculation.expect_return(ticket)
        ahead = queue.ahead_of(calculation)
        query = request.GET.copy()
        query[TICKET] = ticket
        address = f"{request.path}?{query.urlencode()}"
        return Unfinished(address, calculation.progress, ahead, calculation.done.is_set())
    calculation.forget(ticket)
    head: _Head = calculation.result()
    if not head.is_for_anyone:
        queue.stop_sharing(calculation)
        if head.caller != caller:
            return calculated(request, revision=None, is_file=is_file, patience=patience)
    response = StreamingHttpResponse(calculation.output(), status=head.status, headers=head.headers)
    response["Content-Length"] = calculation.size
    response.cookies.update(head.cookies)
    return response


def _has_left(request: HttpRequest) -> bool:
    """Whether the client has closed its connection. Not every server can tell."""
    return bool(request.META.get(HAS_LEFT, lambda: False)())


def _answer(environ: dict[str, Any], caller: Hashable) -> Iterator[_Head | bytes]:
    """Answer the request. This runs in the report process."""
    request = WSGIRequest(environ | {"wsgi.input": io.BytesIO()})
    with closing(_site().get_response(request)) as response:
        yield _Head(response.status_code, dict(response.items()), response.cookies, caller)
        buffer = bytearray()
        for part in response:
            buffer += part
            if len(buffer) >= _CHUNK:
                yield bytes(buffer)
                buffer.clear()
        yield bytes(buffer)


@cache
def _site() -> WSGIHandler:
    settings.MIDDLEWARE = settings.MIDDLEWARE[settings.MIDDLEWARE.index(_FIRST_MIDDLEWARE) :]
    settings.ALLOWED_HOSTS = ["*"]  # The web process has checked the host.
    return WSGIHandler()
