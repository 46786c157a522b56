"""Passing a value, such as a new link, from a form to the page that shows it once.

A cookie points to the stored value, and showing the value removes only the cookie. So if a double
click interrupts the page, the repeated redirect sets the cookie again and the value is still shown.
"""

import secrets
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from frameworks.web import short_lived

COOKIE = "attune_next_page"

View = Callable[[HttpRequest], HttpResponse]


def give(request: HttpRequest, response: HttpResponse, value: Any, secret: str = "") -> None:
    """Keep a value for this browser's next visit to this path.

    The value replaces any earlier one with the same `secret`.
    """
    secret = secret or secrets.token_urlsafe(24)
    short_lived.put(secret, value)
    response.set_cookie(
        COOKIE,
        secret,
        max_age=short_lived.LIFETIME,
        path=request.path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def take(request: HttpRequest) -> Any:
    """Return the value that was kept for this page, or None. A reload will not get it again."""
    if not (secret := request.COOKIES.get(COOKIE)):
        return None
    request.META[COOKIE] = "taken"
    return short_lived.get(secret)


def remove_if_taken(request: HttpRequest, response: HttpResponse) -> None:
    """Delete the cookie if the view called `take`, unless it also set a new cookie with `give`."""
    if COOKIE in request.META and COOKIE not in response.cookies:
        response.delete_cookie(COOKIE, path=request.path, samesite="Lax")


def middleware(get_response: View) -> View:
    def remove_cookie(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        remove_if_taken(request, response)
        return response

    return remove_cookie
