"""Who may call the API. The rule depends only on the HTTP method, so it covers every route."""

from typing import cast

from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from frameworks.accounts import tokens


class Token(HttpBearer):
    openapi_description = "Make one on the admin's API page, or with `attune token create USER`."

    def authenticate(self, request: HttpRequest, token: str) -> User:
        if (user := tokens.holder_of(token.strip())) is None:
            raise HttpError(
                401, "This token is unknown, revoked or expired, or its user has no role now."
            )
        if request.method != "GET" and not user.is_superuser:
            raise HttpError(403, "An analyst's token can only read. Use a manager's token.")
        return user


def caller(request: HttpRequest) -> User:
    return cast(User, request.auth)  # type: ignore[attr-defined]
