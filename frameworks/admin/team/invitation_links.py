"""Showing new invitation links and tokens once.

They are shown after a redirect, so that reloading the page does not make new ones.
"""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frameworks.accounts import invitations, links
from frameworks.web import next_page
from frameworks.web.spreadsheets import guard


def show_once(request: HttpRequest, **context: Any) -> HttpResponse:
    """Redirect to the current page, and pass `context` to that one request.

    The page's view reads it by calling `shown_once`.
    """
    response = redirect(request.get_full_path())
    next_page.give(request, response, {"user": request.user.pk, "context": context})
    return response


def shown_once(request: HttpRequest) -> dict[str, Any]:
    given = next_page.take(request)
    return given["context"] if given and given["user"] == request.user.pk else {}


def show_invitation(request: HttpRequest, name: str, token: str) -> HttpResponse:
    account = invitations.account_recovered_by(token)
    link = {
        "name": name,
        "url": links.link(token, request),
        "account": account and account.username,
        "days": settings.ATTUNE_INVITATION_DAYS,
    }
    return show_once(request, new_link=link)


def show_invitations(request: HttpRequest, tokens: dict[str, str]) -> HttpResponse:
    """Show several new invitation links once. `tokens` maps each person's name to their token.

    The list may be pasted into a spreadsheet, so `cell` holds each name in a form that cannot run
    as a formula.
    """
    each = [
        {"name": name, "cell": guard(name), "url": links.link(token, request)}
        for name, token in tokens.items()
    ]
    return show_once(request, new_links={"each": each, "days": settings.ATTUNE_INVITATION_DAYS})
