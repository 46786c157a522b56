"""The pages by which a participant enters and leaves. Only a POST joins or signs in."""

import secrets
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from frameworks.accounts import signing_in
from frameworks.accounts.hashing import hashed
from frameworks.crowd import finishing, joining, links
from frameworks.models import CrowdLink, Participant, Rater
from frameworks.refusal import Refusal

# The return tokens that this browser has earned, by study, since each study has its own account.
_HELD = "crowd"


@never_cache
def enter(request: HttpRequest, token: str) -> HttpResponse:
    if participant := links.returning(token):
        return _welcome_back(request, participant)
    link = CrowdLink.objects.select_related("study").filter(token=token).first()
    if link is None:
        return render(request, "crowd/dead_link.html", status=404)
    platform_id = _given(request, "PROLIFIC_PID")
    platform_id = platform_id if joining.is_id(platform_id) else ""
    if participant := _in_this_browser(request, link, platform_id):
        return _welcome_back(request, participant)
    if "decline" in request.POST:
        return render(request, "crowd/declined.html", {"study": link.study})
    if "agree" not in request.POST:
        return _front_page(request, link, platform_id)

    try:
        if not platform_id:
            raise Refusal(_("Please enter your participant id, with no spaces or brackets."))
        if request.POST.get("shown") != hashed(_consent(link)):
            raise Refusal(_("The consent text has just changed. Please read it again."))
        _require_leave_to_switch(request)
        secret = _secret(request, link, platform_id)
        participant = joining.enter(link, platform_id, secret, _consent(link))
    except Refusal as refusal:
        status = 429 if isinstance(refusal, joining.TooFast) else 422
        return _front_page(request, link, platform_id, str(refusal), status)
    messages.info(
        request,
        _("To carry on in another browser, keep this private link: %(link)s")
        % {"link": links.address(links.return_token(participant) or "", request)},
    )
    return _sign_in(request, participant)


@login_required
@never_cache
def finish(request: HttpRequest, slug: str) -> HttpResponse:
    rater = get_object_or_404(Rater, study__slug=slug, user=request.user.pk)
    participant = Participant.objects.filter(rater=rater).first()
    if participant is None:
        return redirect("progress", slug)
    ending, token = finishing.conclude(participant), links.return_token(participant)
    context = {
        "study": rater.study,
        "rater": rater,
        "ending": ending,
        "return_link": token and ending.may_go_on and links.address(token, request),
    }
    return render(request, "crowd/finish.html", context)


def _front_page(
    request: HttpRequest, link: CrowdLink, platform_id: str, error: str = "", status: int = 200
) -> HttpResponse:
    """It is the same whether or not this id has joined."""
    no_room = joining.why_no_newcomers(link) and joining.no_room()
    context = {
        "study": link.study,
        "consent": _consent(link),
        "shown": hashed(_consent(link)),
        "platform_id": platform_id or request.POST.get("PROLIFIC_PID", ""),
        "asks_id": not joining.is_id(request.GET.get("PROLIFIC_PID", "").strip()),
        "visit": request.POST.get("visit") or secrets.token_urlsafe(24),
        "no_room": no_room,
    }
    return _page(request, "crowd/enter.html", context, error, status)


def _welcome_back(request: HttpRequest, participant: Participant) -> HttpResponse:
    study, error = participant.rater.study, ""
    if request.user == participant.rater.user:
        return redirect("resume", study.slug)
    if request.method == "POST":
        try:
            _require_leave_to_switch(request)
            return _sign_in(request, participant)
        except Refusal as refusal:
            error = str(refusal)
    return _page(request, "crowd/return.html", {"study": study}, error, 422 if error else 200)


def _page(
    request: HttpRequest, template: str, context: dict[str, Any], error: str, status: int
) -> HttpResponse:
    context |= {"error": error, "has_own_account": _has_own_account(request)}
    return render(request, template, context, status=status)


def _in_this_browser(request: HttpRequest, link: CrowdLink, platform_id: str) -> Participant | None:
    """The participant who joined here, unless the address names someone else."""
    found = links.returning(request.session.get(_HELD, {}).get(str(link.study.uid), ""))
    if request.user.is_authenticated:
        found = link.participants.filter(rater__user=request.user).first() or found
    if found and platform_id.casefold() in ("", (found.platform_id or "").casefold()):
        return found
    return None


def _sign_in(request: HttpRequest, participant: Participant) -> HttpResponse:
    study = participant.rater.study
    held = request.session.get(_HELD, {}) | {str(study.uid): links.return_token(participant)}
    signing_in.without_password(request, participant.rater.user)
    request.session[_HELD] = held
    return redirect("resume", study.slug)


def _has_own_account(request: HttpRequest) -> bool:
    return isinstance(request.user, User) and not links.is_crowd_account(request.user)


def _require_leave_to_switch(request: HttpRequest) -> None:
    if _has_own_account(request) and "switch" not in request.POST:
        raise Refusal(_("Tick the box to sign out, or open this link in a private window."))


def _secret(request: HttpRequest, link: CrowdLink, platform_id: str) -> str:
    """SESSION_ID, or else the form's own secret, so that a double click locks nobody out."""
    public = (platform_id, _given(request, "STUDY_ID"), link.token)
    offered = (_given(request, "SESSION_ID"), request.POST.get("visit", ""))
    return next((one for one in offered if joining.is_secret(one, *public)), "")


def _given(request: HttpRequest, name: str) -> str:
    return request.POST.get(name, request.GET.get(name, "")).strip()


def _consent(link: CrowdLink) -> str:
    return link.study.consent or _("I agree to take part in this study. I can stop at any time.")
