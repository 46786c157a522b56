"""Showing a new one-time link once, after a redirect, so that a reload does not replace it."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frameworks.accounts import links
from frameworks.spreadsheets import guard


def hand_out(request: HttpRequest, name: str, token: str) -> HttpResponse:
    request.session["new_link"] = {"name": name, "url": links.link(token, request)}
    return redirect(request.path)


def new_link(request: HttpRequest) -> dict[str, Any] | None:
    link = request.session.pop("new_link", None)
    return link and link | _terms()


def hand_out_several(request: HttpRequest, tokens: dict[str, str]) -> HttpResponse:
    """`tokens` are by name. The whole list may be pasted into a spreadsheet, hence `cell`."""
    request.session["new_links"] = [
        {"name": name, "cell": guard(name), "url": links.link(token, request)}
        for name, token in tokens.items()
    ]
    return redirect(request.path)


def new_links(request: HttpRequest) -> dict[str, Any] | None:
    several = request.session.pop("new_links", None)
    return several and {"each": several} | _terms()


def _terms() -> dict[str, Any]:
    local_only = "" if settings.ATTUNE_PUBLIC_URL else links.LOCAL_ONLY
    return {"days": settings.ATTUNE_INVITATION_DAYS, "local_only": local_only}
