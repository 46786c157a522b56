"""Who may call the API. The rule depends only on the HTTP method, so it covers every route."""

from typing import cast

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from ninja.errors import HttpError
from ninja.security import HttpBearer

from frameworks.accounts import api_tokens
from frameworks.api.errors import NO_TOKEN, error_response
from frameworks.web import request_size


class Token(HttpBearer):
    openapi_description = "Make one on the admin's API page, or with `attune token create USER`."

    def authenticate(self, request: HttpRequest, token: str) -> User:
        if (user := api_tokens.holder_of(token.strip())) is None:
            raise HttpError(
                401, "This token is unknown, revoked or expired, or its user has no role now."
            )
        is_write = request.method != "GET" or request_size.needs_a_manager(request)
        if is_write and not user.is_superuser:
            raise HttpError(403, "An analyst's token can only read. Use a manager's token.")
        return user


def refusal_before_reading(request: HttpRequest) -> HttpResponse | None:
    """Return an error response if the headers announce a larger body than this caller may send.

    This runs before the body is read. If the request needs a manager's token and lacks one, that
    error is returned in place of the error about size.
    """
    try:
        if request_size.needs_a_manager(request) and not Token()(request):
            return error_response(401, NO_TOKEN)
    except HttpError as error:
        return error_response(error.status_code, error.message)
    return error_response(*fault) if (fault := request_size.fault(request)) else None


def caller(request: HttpRequest) -> User:
    return cast(User, request.auth)  # type: ignore[attr-defined]
