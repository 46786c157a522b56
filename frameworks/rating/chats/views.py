"""A participant's pages: their chats, one chat, its reply's events, a report and a withdrawal."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from frameworks.models import Chat, ChatReply, Participant, Rater
from frameworks.rating import navigation, next_conversation
from frameworks.rating.chats import chatting, events, participants
from frameworks.rating.crowd import links
from frameworks.rating.views import unfinished_changes
from frameworks.refusal import Refusal
from frameworks.studies import activity, withdrawal
from frameworks.web.response_header import is_fetch

View = Callable[..., HttpResponse]

LONGEST_REPORT = 2000


def _for_participant(view: View) -> View:
    """Decorate a view so that it receives the signed-in participant as its second argument.

    If the URL has a chat's number, the view receives that chat instead.

    A refusal that the view raises is shown as a message on the same page.
    """

    @never_cache
    @wraps(view)
    def found(
        request: HttpRequest, slug: str, number: int | None = None, **more: int
    ) -> HttpResponse:
        if not request.user.is_authenticated:
            return (
                HttpResponse(status=401) if is_fetch(request) else redirect_to_login(request.path)
            )
        rater = navigation.rater_of(request, slug)
        if not rater.is_chat_participant:
            raise Http404
        subject = rater if number is None else get_object_or_404(rater.chats, number=number)
        try:
            return view(request, subject, **more)
        except Refusal as refusal:
            messages.error(request, str(refusal))
            return redirect(request.path)

    return found


@_for_participant
def index(request: HttpRequest, rater: Rater) -> HttpResponse:
    """List the participant's chats, and let them start another or finish the study."""
    step = navigation.next_step(rater)
    if request.method == "POST":
        if step == "chats" and "start" in request.POST:
            chatting.start(rater)
        elif step == "chats" and "stop" in request.POST:
            chatting.stop(rater)
        return navigation.redirect_to_next(rater)
    joined = Participant.objects.filter(rater=rater).first()
    token = joined and links.return_token(joined)
    context = {
        "study": rater.study,
        "chats": True,
        "rater": rater,
        "may_rate": next_conversation.may_rate(rater),
        "own": rater.chats.select_related("conversation").reverse(),
        "counted": chatting.counted_chats(rater),
        "allocation": participants.allocation_of(rater),
        "has_step": step not in ("chats", "progress", "finish"),
        "why_no_chat": chatting.why_no_new_chat(rater),
        "may_stop": chatting.may_stop(rater),
        "joined": joined,
        "return_link": token and links.address(token, request),
        **unfinished_changes(rater),
    }
    return render(request, "rating/chats/index.html", context)


@_for_participant
def chat(request: HttpRequest, chat: Chat) -> HttpResponse:
    """Show an open chat. A POST sends a message, retries a failed reply or ends the chat."""
    rater = chat.rater
    if "message" in request.POST:
        return _send(request, chat)
    # Redirect if this chat is not the participant's current step. The check is slow, so it is
    # skipped for the frequent requests that the page's script makes while the chat is open.
    if not (is_fetch(request) and chat.is_open) and (step := navigation.next_step(rater)) != chat:
        return redirect(navigation.address(rater, step))
    if request.method != "POST":
        return _page(request, chat)
    if "end" in request.POST:
        chatting.end(chat)
    else:
        chatting.try_again(chat, _number(request, "again"))
    return navigation.redirect_to_next(rater)


@_for_participant
def reply_events(request: HttpRequest, chat: Chat, position: int) -> HttpResponse:
    """Send a server-sent event with the reply so far to the message at `position`."""
    pk = get_object_or_404(chat.messages, position=position).reply.pk
    progress = events.progress_of([pk])[pk]
    response = HttpResponse(events.event(progress), "text/event-stream")
    response["X-Accel-Buffering"] = "no"  # nginx would hold the events back.
    if progress.is_busy and request.META.get(events.CAN_FOLLOW):
        response[events.FOLLOW] = pk
    return response


@_for_participant
def report(request: HttpRequest, chat: Chat, position: int) -> HttpResponse:
    """Let the participant report a reply to the study's managers."""
    message = get_object_or_404(chat.messages, position=position)
    tries: list[ChatReply] = list(message.replies.all())
    reply = next((one for one in tries if one.pk == _number(request, "reply")), tries[-1])
    if request.method == "POST":
        chatting.report(reply, request.POST.get("text", "")[: 2 * LONGEST_REPORT])
        messages.success(request, _("Thank you. The researchers will see your report."))
        return redirect("resume", chat.rater.study.slug)
    context = _chat_context(chat) | {"reply": reply, "longest": LONGEST_REPORT}
    return render(request, "rating/chats/report.html", context)


@_for_participant
def review(request: HttpRequest, chat: Chat) -> HttpResponse:
    """Show a chat, with the ways to report one of its replies or to withdraw it."""
    slug = chat.rater.study.slug
    if "withdraw" in request.POST and request.POST.get("key") == chat.key:
        withdrawal.withdraw_chats(chat.rater, [chat])
        if not chat.withdrawn_at:
            activity.withdrawn(chat.rater.study, activity.Action.ERASED, "Withdrew a chat.")
        messages.success(request, _("That chat is withdrawn, and what you wrote is deleted."))
        return redirect("chats", slug)
    if chat.withdrawn_at or request.method == "POST":
        return redirect("chats", slug)
    return render(request, "rating/chats/review.html", _chat_context(chat) | {"said": chat.said()})


def _send(request: HttpRequest, chat: Chat) -> HttpResponse:
    text = request.POST["message"]
    if request.POST.get("key") != chat.key:  # The form's chat was withdrawn, or is another user's.
        raise Http404
    try:
        position = _number(request, "position")
        if position == 1 and (step := navigation.next_step(chat.rater)) != chat and chat.is_open:
            return redirect(navigation.address(chat.rater, step))  # A questionnaire is due first.
        chatting.send(chat, position, text)
    except Refusal as refusal:
        return _page(request, chat, status=422, error=str(refusal), typed=text)
    return _page(request, chat) if is_fetch(request) else redirect(request.path)


def _page(request: HttpRequest, chat: Chat, status: int = 200, **more: str) -> HttpResponse:
    said = chat.said()
    context = _chat_context(chat) | {
        "said": said,
        "last": said[-1] if said else None,
        "why_no_message": chatting.why_no_message(chat, said),
        "is_live": True,
        "words": _script_words,
    }
    template = "rating/chats/thread.html" if is_fetch(request) else "rating/chats/chat.html"
    return render(request, template, context | more, status=status)


def _chat_context(chat: Chat) -> dict[str, Any]:
    return {"study": chat.rater.study, "chats": True, "chat": chat}


def _number(request: HttpRequest, name: str) -> int:
    given = request.POST.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 10 else 0


def _script_words() -> dict[str, str]:
    return {
        "sending": _("Sending…"),
        "writing": _("The assistant is writing…"),
        "overdue": _("This is taking longer than usual. Your message is saved."),
        "unsent": _("No connection, so your message is not sent yet. Trying again…"),
        "offline": _("No connection. Your message is saved. Trying again…"),
        "notEnded": _("No connection, so the chat is not ended. Try again in a moment."),
        "signedOut": _("You are signed out. Reload this page to sign in. Your text is kept."),
        "gone": _("This chat is no longer open in this tab. Copy any text you need, and reload."),
        "wait": _("Wait for the reply, and send this then."),
    }
