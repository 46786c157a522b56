"""Showing a new one-time link once, after a redirect, so that a reload does not replace it."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frameworks.accounts import links


def hand_out(request: HttpRequest, name: str, token: str) -> HttpResponse:
    request.session["new_link"] = {"name": name, "url": links.link(token, request)}
    return redirect(request.path)


def new_link(request: HttpRequest) -> dict[str, Any] | None:
    if link := request.session.pop("new_link", None):
        local_only = "" if settings.ATTUNE_PUBLIC_URL else links.LOCAL_ONLY
        return link | {"days": settings.ATTUNE_INVITATION_DAYS, "local_only": local_only}
    return None
