"""The X-Attune header, which tells a page's script that a response is Attune's own.

A proxy or a Wi-Fi sign-in page can also answer 200, and the script must not then say "saved".
"""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]


def is_fetch(request: HttpRequest) -> bool:
    """Whether one of Attune's scripts sent the request, and not the browser's own navigation."""
    return request.headers.get("X-Requested-With") == "fetch"


def with_header(response: HttpResponse) -> HttpResponse:
    response["X-Attune"] = "1"
    return response


def middleware(get_response: View) -> View:
    """Add the header to the responses of any view, since a submit can redirect to any page."""

    def mark(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        is_answer = is_fetch(request) and response.status_code in (200, 204, 409, 422, 423)
        return with_header(response) if is_answer and request.user.is_authenticated else response

    return mark
