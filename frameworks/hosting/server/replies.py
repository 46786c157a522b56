"""Django's reply to a request, written out whole, so that a slow client holds no thread."""

from contextlib import closing
from functools import cache
from typing import IO, Any, NamedTuple

from django.core.wsgi import get_wsgi_application

Environ = dict[str, Any]


class Reply(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: IO[bytes]


@cache
def site() -> Any:
    return get_wsgi_application()


def reply_to(environ: Environ, body: IO[bytes]) -> Reply:
    """Answer the request, and write the answer's body to the empty file `body`."""
    head: list[Any] = []
    with closing(site()(environ, lambda *said: head.extend(said))) as response:
        for chunk in response:
            body.write(chunk)
    return Reply(response.status_code, head[1], body)
