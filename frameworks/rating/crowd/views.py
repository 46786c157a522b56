"""The pages on which a crowd participant joins, returns and gets their completion code."""

import re
import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from frameworks.accounts import sign_in
from frameworks.accounts.rights import rights_of
from frameworks.models import CrowdLink, Participant, Rater
from frameworks.rating import preview
from frameworks.rating.consent import chat_hosts, consent_digest
from frameworks.rating.crowd import completion, joining, links
from frameworks.rating.navigation import rater_of
from frameworks.rating.views import unfinished_changes
from frameworks.refusal import Refusal

# The session key under which each study's return token is kept. A participant has a separate
# account in each study, so one browser may hold several tokens.
_RETURN_TOKENS_KEY = "crowd"
# The name of a cookie that marks a browser as a crowd participant's, and outlasts the session. It
# gives no access, and only tells the sign-in page not to ask for a password.
_WAS_PARTICIPANT = "attune_participant"
_PREVIEWED = 3  # how many conversations a preview shows


@never_cache
def enter(request: HttpRequest, token: str) -> HttpResponse:
    """Handle a visit to a study's public link for crowd workers, or to a worker's return link.

    A newcomer is asked for consent and then joins. A known participant is signed back in.
    """
    if participant := links.returning(token):
        return _welcome_back(request, participant)
    link = CrowdLink.objects.select_related("study").filter(token=token).first()
    if link is None:
        return render(request, "rating/crowd/dead_link.html", status=404)
    ids = (request.GET.get(name, "") for name in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID"))
    if "preview" in request.GET or joining.is_prolific_preview(*ids):
        return _preview(request, link)
    platform_id = _given(request, "PROLIFIC_PID")
    platform_id = platform_id if joining.is_id(platform_id) else ""
    if participant := _in_this_browser(request, link, platform_id):
        return _welcome_back(request, participant)
    if "decline" in request.POST:
        return render(request, "rating/crowd/declined.html", {"study": link.study})
    if "agree" not in request.POST:
        return _front_page(request, link, platform_id)

    try:
        if not platform_id:
            raise Refusal(_("Please enter your participant id, with no spaces or brackets."))
        hosts = chat_hosts(link.study)
        if request.POST.get("shown") != consent_digest(_consent(link), hosts):
            raise Refusal(_("The consent text has just changed. Please read it again."))
        _require_agreement_to_sign_out(request)
        secret = _secret(request, link, platform_id)
        participant = joining.enter(link, platform_id, secret, _consent(link), hosts)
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
    """Tell a participant why they have nothing to rate, and show any completion code."""
    rater = rater_of(request, slug)
    participant = Participant.objects.filter(rater=rater).first()
    if participant is None:
        return redirect("progress", slug)
    ending, token = completion.conclude(participant), links.return_token(participant)
    context = {
        "study": rater.study,
        "rater": rater,
        "ending": ending,
        "return_link": token and ending.may_go_on and links.address(token, request),
        **unfinished_changes(rater),
    }
    return render(request, "rating/crowd/finish.html", context)


class SignIn(LoginView):
    """The sign-in page. A crowd participant has no password, and is told how to return."""

    template_name = "accounts/sign_in.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if "password" not in request.GET and _is_participant(request, self.get_redirect_url()):
            return render(request, "rating/crowd/signed_out.html")
        return super().get(request, *args, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        response.delete_cookie(_WAS_PARTICIPANT, samesite="Lax")
        return response


def _is_participant(request: HttpRequest, wanted: str) -> bool:
    """Whether a signed-out visitor, who asked for the address `wanted`, is probably a participant.

    They are if their browser has the cookie that joining sets, or if every rater of that study
    joined by its crowd link.
    """
    if not (found := re.fullmatch(r"/|/rate/([-\w]+)/.*", wanted)):
        return False
    raters = Rater.objects.filter(study__slug=found[1] or "", user__isnull=False)
    is_crowd_only = raters.exists() and not raters.filter(participant=None).exists()
    return _WAS_PARTICIPANT in request.COOKIES or is_crowd_only


def _preview(request: HttpRequest, link: CrowdLink) -> HttpResponse:
    """Show the study without storing anything or giving a code.

    A visitor without a role in the study sees the preview only while it takes new participants.
    """
    if joining.why_no_newcomers(link) and not rights_of(request.user).may_read(link.study):
        return render(
            request, "rating/crowd/preview.html", {"study": link.study, "is_closed": True}
        )
    if "page" not in request.GET:
        context = {"study": link.study, "first": "consent" if link.study.consent else "guidelines"}
        return render(request, "rating/crowd/preview.html", context)
    # A study with chats previews no conversations, since those are participants' private words.
    total = 0 if link.study.has_chats else min(link.study.with_text, _PREVIEWED)
    return preview.show(request, link.study, total, f"{request.path}?preview", is_crowd=True)


def _front_page(
    request: HttpRequest, link: CrowdLink, platform_id: str, error: str = "", status: int = 200
) -> HttpResponse:
    """Show the consent form. It looks the same for any id, so as not to reveal who has joined."""
    no_room = joining.why_no_newcomers(link) and joining.no_room()
    context = {
        "study": link.study,
        "consent": _consent(link),
        "chats": link.study.has_chats,
        "hosts": chat_hosts(link.study),
        "shown": consent_digest(_consent(link), chat_hosts(link.study)),
        "platform_id": platform_id or request.POST.get("PROLIFIC_PID", ""),
        "asks_id": not joining.is_id(request.GET.get("PROLIFIC_PID", "").strip()),
        "visit": request.POST.get("visit") or secrets.token_urlsafe(24),
        "no_room": no_room,
    }
    return _page(request, "rating/crowd/enter.html", context, error, status)


def _welcome_back(request: HttpRequest, participant: Participant) -> HttpResponse:
    """Show a returning participant a button to sign in, and sign them in when they press it."""
    study, error = participant.rater.study, ""
    if request.user == participant.rater.user:
        return redirect("resume", study.slug)
    if request.method == "POST":
        try:
            _require_agreement_to_sign_out(request)
            return _sign_in(request, participant)
        except Refusal as refusal:
            error = str(refusal)
    return _page(
        request, "rating/crowd/return.html", {"study": study}, error, 422 if error else 200
    )


def _page(
    request: HttpRequest, template: str, context: dict[str, Any], error: str, status: int
) -> HttpResponse:
    context |= {"error": error, "has_own_account": _has_own_account(request)}
    return render(request, template, context, status=status)


def _in_this_browser(request: HttpRequest, link: CrowdLink, platform_id: str) -> Participant | None:
    """Return the participant who has already joined the study in this browser, if any.

    If `platform_id` is given and is not that participant's id, the result is None.
    """
    found = links.returning(
        request.session.get(_RETURN_TOKENS_KEY, {}).get(str(link.study.uid), "")
    )
    if request.user.is_authenticated:
        found = link.participants.filter(rater__user=request.user).first() or found
    if found and platform_id.casefold() in ("", (found.platform_id or "").casefold()):
        return found
    return None


def _sign_in(request: HttpRequest, participant: Participant) -> HttpResponse:
    study = participant.rater.study
    held = request.session.get(_RETURN_TOKENS_KEY, {}) | {
        str(study.uid): links.return_token(participant)
    }
    sign_in.without_password(request, participant.rater.user)
    request.session[_RETURN_TOKENS_KEY] = held
    response = redirect("resume", study.slug)
    response.set_cookie(
        _WAS_PARTICIPANT,
        "1",
        max_age=timedelta(days=365),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _has_own_account(request: HttpRequest) -> bool:
    return isinstance(request.user, User) and not links.is_crowd_account(request.user)


def _require_agreement_to_sign_out(request: HttpRequest) -> None:
    """Refuse to sign a user out of a regular account, unless they ticked the box that agrees.

    Signing in as a crowd participant would end their present session.
    """
    if _has_own_account(request) and "switch" not in request.POST:
        raise Refusal(_("Tick the box to sign out, or open this link in a private window."))


def _secret(request: HttpRequest, link: CrowdLink, platform_id: str) -> str:
    """Return the value that will prove who the participant is when they return.

    That is the SESSION_ID from the crowd platform, if it is usable. Otherwise it is the random
    value in the form's `visit` field, so that a form which is sent twice still signs the
    participant in.
    """
    public = (platform_id, _given(request, "STUDY_ID"), link.token)
    offered = (_given(request, "SESSION_ID"), request.POST.get("visit", ""))
    return next((one for one in offered if joining.is_secret(one, *public)), "")


def _given(request: HttpRequest, name: str) -> str:
    return request.POST.get(name, request.GET.get(name, "")).strip()


def _consent(link: CrowdLink) -> str:
    return link.study.consent or _("I agree to take part in this study. I can stop at any time.")
