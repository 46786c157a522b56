"""Calling Django for one request, and keeping its whole response."""

from contextlib import closing
from functools import cache
from typing import IO, Any, NamedTuple

from django.core.wsgi import get_wsgi_application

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
