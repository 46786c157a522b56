"""A form that is sent twice is acted on once, and both requests get the same reply.

A browser shows only the reply to its last request, so the repeated reply must carry the first
reply's cookies too, which may sign the user in. Two requests count as the same form if they have
the same values and `form_id`, which `{% form_guard %}` draws at random for each page.

Only redirects are repeated, so a view that stores something must end in one. Any other reply, such
as a preview, a download or a form with errors, is simply made again.
"""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.messages.storage.cookie import CookieStorage
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.utils import translation

from frameworks.web import short_lived

LONGEST_WAIT = 60  # How many seconds a repeat waits for the first request to finish.
# A form that is sent again after this many seconds does not repeat the first reply's message. A
# message such as “The study is closed” may no longer be true.
MESSAGE_SECONDS = 10
_LONGEST_ADDRESS = 2000

View = Callable[[HttpRequest], HttpResponse]


def middleware(get_response: View) -> View:
    """Act once on each form.

    This must be listed before the session and CSRF middleware, so that it sees their cookies.
    """

    def once(request: HttpRequest) -> HttpResponse:
        if not (secret := _form_and_content(request)):
            return get_response(request)
        while not _is_first(secret):
            while (waited := short_lived.seconds_reserved(secret)) is not None:
                if waited > LONGEST_WAIT:
                    return _still_working(request)
                time.sleep(0.1)
            if reply := short_lived.get(secret):
                return (
                    _repeated(reply) if _is_same_browser(request, reply) else get_response(request)
                )
            short_lived.discard_expired()

        response = get_response(request)
        _remember(secret, request, response)
        return response

    return once


def _form_and_content(request: HttpRequest) -> str:
    """Return a text that two requests share only if they send the same form and values."""
    is_form = request.method == "POST" and not request.path_info.startswith("/api/")
    if not is_form or "HX-Request" in request.headers or not request.POST.get("form_id"):
        return ""
    files = [(file.name, file.size) for _, own in request.FILES.lists() for file in own]
    return json.dumps([request.get_full_path(), list(request.POST.lists()), files])


def _is_first(secret: str) -> bool:
    try:
        return short_lived.reserve(secret)
    except OperationalError:
        # The disk may be full. Let the form through: it cannot store anything twice then, and the
        # export form must still work.
        return True


def _remember(secret: str, request: HttpRequest, response: HttpResponse) -> None:
    """Store a redirect and its cookies, to replay them if the same form is sent again.

    Any other response is not stored, so sending the form again runs the view again.
    """
    address = response.get("Location", "")
    # A visitor who is not signed in has stored nothing, and must not be able to fill the database.
    is_signed_in = hasattr(request, "user") and request.user.is_authenticated
    with suppress(OperationalError):
        if not (is_signed_in and 0 < len(address) <= _LONGEST_ADDRESS):
            short_lived.discard(secret)
            return
        new_csrf = response.cookies.get(settings.CSRF_COOKIE_NAME)  # Signing in sets a new one.
        reply = {
            "address": address,
            "time": time.time(),
            "cookies": [(name, c.value, dict(c)) for name, c in response.cookies.items()],
            "csrf": [request.COOKIES.get(settings.CSRF_COOKIE_NAME), new_csrf and new_csrf.value],
        }
        short_lived.put(secret, reply)


def _is_same_browser(request: HttpRequest, reply: dict[str, Any]) -> bool:
    """Tell whether the repeat comes from the browser that sent the first request.

    Without this check, another site could sign a visitor in by making them repeat its own form.
    """
    return request.COOKIES.get(settings.CSRF_COOKIE_NAME, "") in reply["csrf"]


def _repeated(reply: dict[str, Any]) -> HttpResponse:
    response = HttpResponseRedirect(reply["address"])
    for name, value, attributes in reply["cookies"]:
        response.cookies[name] = value
        response.cookies[name].update(attributes)
    if time.time() - reply["time"] > MESSAGE_SECONDS:
        response.cookies.pop(CookieStorage.cookie_name, None)
    return response


def _still_working(request: HttpRequest) -> HttpResponse:
    with translation.override(translation.get_language_from_request(request)):
        return HttpResponse(render_to_string("sent_twice.html"), status=409)
