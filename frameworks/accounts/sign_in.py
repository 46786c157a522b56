"""Signing in without a password, and locking out after wrong passwords with django-axes."""

from copy import copy
from typing import Any

from axes.backends import AxesStandaloneBackend
from axes.handlers.database import AxesDatabaseHandler
from axes.models import AccessAttempt
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.http import HttpRequest, QueryDict
from django.utils.crypto import salted_hmac


def without_password(request: HttpRequest, user: User | None) -> None:
    login(request, user, "frameworks.accounts.sessions.Backend")


def forget_failures(user: User) -> None:
    """Forget the account's wrong passwords from every address, which ends any lock-out."""
    AccessAttempt.objects.filter(username=_key(user.username)).delete()


def tried_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Return the hashed username under which django-axes counts wrong passwords."""
    return _key((credentials or {}).get("username") or "")


class LockOut(AxesStandaloneBackend):
    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> None:
        """Refuse a visitor who is locked out after too many wrong passwords.

        The check is skipped if there is no request, as in a script, because django-axes needs one.
        """
        if request is not None:
            super().authenticate(request, **credentials)


class Failures(AxesDatabaseHandler):
    """Records a failed sign-in, leaving out the request's POST data and query string.

    django-axes would store both, and their parameter `next` can hold an invitation's token.
    """

    def user_login_failed(
        self, sender: Any, credentials: dict[str, Any], request: Any = None, **kwargs: Any
    ) -> None:
        if request is None:
            return
        bare = copy(request)
        bare.GET = bare.POST = QueryDict()
        bare.axes_user_agent = bare.axes_http_accept = ""
        super().user_login_failed(sender, credentials, bare, **kwargs)
        request.axes_locked_out = bare.axes_locked_out


def _key(username: str) -> str:
    """Hash the username, because people sometimes type their password into its box."""
    return salted_hmac("sign-in", username.casefold(), algorithm="sha256").hexdigest()
