"""Passing a value, such as a new link, from a form to the page that shows it once.

A cookie points to the value, and showing it removes only the cookie. So if a second click cuts the
page off, the repeated reply brings the cookie again, and the value is still there.
"""

import secrets
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from frameworks.web import short_lived

_COOKIE = "attune_next_page"

View = Callable[[HttpRequest], HttpResponse]


def give(request: HttpRequest, response: HttpResponse, value: Any, secret: str = "") -> None:
    """Keep a value for this browser's next visit to this path.

    It replaces any earlier value with the same `secret`.
    """
    secret = secret or secrets.token_urlsafe(24)
    short_lived.put(secret, value)
    response.set_cookie(
        _COOKIE,
        secret,
        max_age=short_lived.LIFETIME,
        path=request.path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def take(request: HttpRequest) -> Any:
    if not (secret := request.COOKIES.get(_COOKIE)):
        return None
    request.META[_COOKIE] = "taken"
    return short_lived.get(secret)


def middleware(get_response: View) -> View:
    def remove_cookie(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if _COOKIE in request.META and _COOKIE not in response.cookies:
            response.delete_cookie(_COOKIE, path=request.path, samesite="Lax")
        return response

    return remove_cookie
