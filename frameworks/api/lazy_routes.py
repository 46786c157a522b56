"""Middleware that loads the API's routes only when a request under /api/ arrives.

Importing django-ninja and pydantic takes over 100 ms and 10 MiB, so a site that never uses its
API should not import them.
"""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers

View = Callable[[HttpRequest], HttpResponse]


def middleware(get_response: View) -> View:
    def route(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith("/api/"):
            return get_response(request)
        from frameworks.api import access, errors

        request.urlconf = settings.API_URLCONF  # type: ignore[attr-defined]
        # Keep the query string in UTF-8. Django would otherwise decode it in the body's charset.
        if request.encoding:
            request.encoding = "utf-8"
        response = access.refusal_before_reading(request) or get_response(request)
        if response.status_code == 405:
            response = errors.wrong_method(response["Allow"])
        add_never_cache_headers(response)
        return response

    return route
