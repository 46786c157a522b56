"""How the rating page's script knows that Attune itself has answered, and what it said."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]


def is_fetch(request: HttpRequest) -> bool:
    return request.headers.get("X-Requested-With") == "fetch"


def with_receipt(response: HttpResponse) -> HttpResponse:
    response["X-Attune"] = "1"
    return response


def middleware(get_response: View) -> View:
    """The script drops its copy of the answers only on a page that carries this mark.

    A submit can lead on to any of the rater's pages, so they all have it.
    """

    def mark(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        is_answer = is_fetch(request) and response.status_code in (200, 204, 409, 422, 423)
        return with_receipt(response) if is_answer and request.user.is_authenticated else response

    return mark
