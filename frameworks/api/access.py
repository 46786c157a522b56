"""Who may call the API. The rule reads only a request's method and path, so it covers every route.

A GET needs a reader, and any other method a manager: of the study in the path, or else of any
study. A view finds that study with `study_in`, and any other through `rights_in`.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from ninja.errors import HttpError
from ninja.security import HttpBearer

from frameworks.accounts import api_tokens
from frameworks.accounts.rights import Rights, rights_of
from frameworks.api.errors import NO_TOKEN, error_response, refusing_with
from frameworks.hosting import request_size
from frameworks.models import Study
from frameworks.models.activity import acting_as

_ONLY_READS = "An analyst's token can only read. Use a manager's token."


class Token(HttpBearer):
    openapi_description = "Make one on the admin's API page, or with `attune token create USER`."

    def authenticate(self, request: HttpRequest, token: str) -> User:
        """Return the token's user, if they may make this request. The body is not read yet."""
        user = _holder_of(token)
        rights, study = rights_of(user), None
        if request.resolver_match and (slug := request.resolver_match.kwargs.get("slug")):
            with refusing_with(404):
                study = rights.studies.named(slug)
        may_manage = rights.may_manage(study) if study else rights.is_manager
        if not (request.method == "GET" or may_manage):
            raise HttpError(403, _ONLY_READS)
        vars(request).update(rights=rights, study=study)
        return user


class _Sender(HttpBearer):
    """The check on a large upload, which comes before its route is known."""

    def authenticate(self, request: HttpRequest, token: str) -> bool:
        if not request_size.may_send(request, rights_of(_holder_of(token))):
            raise HttpError(403, "So large a body needs the token of a manager of the study.")
        return True


def _holder_of(token: str) -> User:
    if (user := api_tokens.holder_of(token.strip())) is None:
        raise HttpError(
            401, "This token is unknown, revoked or expired, or its user has no role now."
        )
    return user


def acting_as_caller(view: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a view so that all it does is done in the name, and with the rights, of its caller."""

    @wraps(view)
    def acting(request: HttpRequest, **arguments: Any) -> Any:
        with acting_as(caller(request)):
            return view(request, **arguments)

    return acting


def refusal_before_reading(request: HttpRequest) -> HttpResponse | None:
    """Return an error response if the headers announce a larger body than this caller may send.

    This runs before the body is read. If the request needs a manager's token and lacks one, that
    error is returned in place of the error about size.
    """
    try:
        if request_size.needs_a_manager(request) and not _Sender()(request):
            return error_response(401, NO_TOKEN)
    except HttpError as error:
        return error_response(error.status_code, error.message)
    return error_response(*fault) if (fault := request_size.fault(request)) else None


def caller(request: HttpRequest) -> User:
    return cast(User, request.auth)  # type: ignore[attr-defined]


def rights_in(request: HttpRequest) -> Rights:
    return cast(Rights, vars(request)["rights"])


def study_in(request: HttpRequest) -> Study:
    """Return the study that the path names, to which the caller has been admitted."""
    return cast(Study, vars(request)["study"])
