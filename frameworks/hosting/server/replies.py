"""Calling Django for one request, here or in a child process, and keeping its whole response."""

import io
import logging
from contextlib import closing
from functools import cache, partial
from typing import IO, Any, NamedTuple

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from frameworks.hosting.report_processes.process import ChildProcess, Finished

Environ = dict[str, Any]


class Reply(NamedTuple):
    """Django's response, written out whole, so that a slow client holds no thread."""

    status: int
    headers: list[tuple[str, str]]
    body: IO[bytes]


@cache
def django_application() -> Any:
    return get_wsgi_application()


def reply_to(environ: Environ, body: IO[bytes]) -> Reply:
    """Answer the request, and write the response's body to the empty file `body`."""
    headers: list[tuple[str, str]] = []

    def start_response(status: str, given: list[tuple[str, str]]) -> None:
        headers.extend(given)

    with closing(django_application()(environ, start_response)) as response:
        for chunk in response:  # `writelines` would hold the whole body in memory first.
            body.write(chunk)
    return Reply(response.status_code, headers, body)


def reply_from(process: ChildProcess, environ: Environ) -> Reply | None:
    """Have a child process answer the request. Return None if that process fails or dies."""
    plain: Environ = {name: value for name, value in environ.items() if isinstance(value, str)}
    work = partial(_reply_in_child, plain, settings.ALLOWED_HOSTS)
    try:
        *_, finished = process.do(work, environ["wsgi.input"])
    except Exception as error:
        process.stop()
        finished = Finished(error=error)
    assert isinstance(finished, Finished)
    if finished.error:
        logging.getLogger(__name__).error("A child process failed: %r", finished.error)
    return finished.result


def _reply_in_child(environ: Environ, hosts: list[str], body: IO[bytes] | None = None) -> Reply:
    settings.ALLOWED_HOSTS = hosts  # `attune start` has added its own host to this list.
    return reply_to({**environ, "wsgi.input": body or io.BytesIO()}, io.BytesIO())
