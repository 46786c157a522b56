"""The form in which a manager decides the gold values of a disputed conversation."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Page, Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from frameworks.admin.access import rights_in
from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.gold_choice import chosen_gold_set, uses_gold_set
from frameworks.hosting.report_processes.calls import calculate
from frameworks.models import WHOLE, Conversation, Study
from frameworks.refusal import Refusal
from frameworks.studies import adjudication, turning
from frameworks.wording import counted, quoted

_TAKE_BACK = "|back"  # No option's key can hold a "|".
LONG = 100  # A conversation with more turns than this is shown a part at a time.
_TURNS_A_PAGE = 25
# Matches the rest of a URL after a study's base path. Dots are not allowed in the path, so that
# `..` cannot lead out of the study.
_WITHIN_STUDY = r"[a-z0-9/-]*(\?[A-Za-z0-9%&=+_.~-]*)?"


@uses_gold_set
def adjudicate(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    from frameworks.reports.data.conversation_ratings import review

    conversation = get_object_or_404(study.items, pk=pk)
    choices = Choices.of(request)
    gold_set = chosen_gold_set(request, study)
    if gold_set is None:
        return redirect("admin:disagreements", study.slug)

    back = _return_address(request, study, pk)
    context: dict[str, Any] = {"study": study, "back": back}
    if request.method == "POST":
        assert isinstance(request.user, User)
        # Find the next conversation before saving, which can move this one to the queue's end.
        following = calculate(_place_in_queue, study, choices, pk, queue=study.uid).following
        try:
            with transaction.atomic():
                turning.require_order(conversation, request.POST.get("first"))
                adjudication.adjudicate(
                    gold_set,
                    conversation,
                    _chosen_values(study, request.POST),
                    reason=request.POST.get("reason", ""),
                    user=request.user,
                    version=_whole_number(request.POST.get("version", "")),
                )
        except Refusal as refusal:
            context |= {"refusal": refusal, "reason": request.POST.get("reason", "")}
        else:
            study.refresh_from_db()
            said = f"The gold of {conversation.key} is saved in the set {quoted(gold_set.name)}."
            # The gold is already saved. If the server is too busy to count what is left, omit that.
            left = 0
            with suppress(Refusal):
                if left := calculate(
                    _place_in_queue, study, choices, pk, queue=study.uid
                ).open_items:
                    said += f" It stays in the list, with {counted(left, 'item')} open."
            messages.success(request, said)
            if "stay" in request.POST:
                return redirect(_address(request, study, pk))
            if left and conversation.turn_count > LONG and not back:
                return redirect(_address(request, study, pk, "page", "turns"))
            return redirect(back or _address(request, study, following, "page", "turns"))

    # Read the version number before the gold values. If someone else saves between the two reads,
    # the version is stale and this user's Save is refused. In the other order, that Save could
    # overwrite a decision that this page never showed.
    context["version"] = adjudication.version_of(gold_set, conversation)
    deciding = rights_in(request).may_manage(study) and study.is_open
    place = calculate(_place_in_queue, study, choices, pk, queue=study.uid)
    history = gold_set.adjudications.filter(conversation=conversation).order_by("-pk")
    turns = None
    if conversation.turn_count > LONG:
        is_all = request.GET.get("turns") == "all" or not place.open_turns
        page = _page_of_turns(request, conversation, [] if is_all else place.open_turns)
        # After a refusal, show the turns that the form had, even if they are no longer open.
        turns = {turn for _, turn in _sent_items(request.POST)} or set(page)
        history = history.filter(turn__in=[WHOLE, *turns])
        context |= {"page": page, "shows_all": is_all, "open_turns": len(place.open_turns)}
    found = review(conversation, gold_set, every_reply=deciding, only_turns=turns)
    if not isinstance(context.get("refusal"), turning.Turned):
        for item in found.items:
            item.typed = request.POST.getlist(item.field)
    dimensions = {one.pk: one for one in study.dimensions}
    context |= {
        "review": found,
        "deciding": deciding,
        "examples": [
            dimension
            for dimension in (dimensions.values() if gold_set.is_default else ())
            if any(one["conversation"] == conversation.match_key for one in dimension.examples)
        ],
        "open_count": place.open_conversations,
        "following": place.following,
        "history": [
            (one, dimensions[one.dimension_id])
            for one in history.select_related("user", "ended_by")
        ],
    }
    return render(request, "admin/reports/adjudicate.html", context)


class _Place(NamedTuple):
    """Where one conversation is in the queue, and how much is left to adjudicate."""

    following: int | None  # the next conversation's id
    open_items: int  # the number of this conversation's items that still need a decision
    open_turns: list[int]  # the turns that have such items, those with a tie first
    open_conversations: int


def _place_in_queue(study: Study, choices: Choices, pk: int) -> _Place:
    from frameworks.reports.agreement.adjudication import AdjudicationQueue

    waiting = AdjudicationQueue(choices.analysis(study))
    return _Place(
        waiting.after(pk), waiting.open_items_in(pk), waiting.open_turns_in(pk), len(waiting.open)
    )


def _page_of_turns(
    request: HttpRequest, conversation: Conversation, turns: list[int]
) -> "Page[int]":
    """Return the requested page of these turns' numbers, or of every turn's if there are none."""
    numbers = turns or list(range(1, conversation.turn_count + 1))
    return Paginator(numbers, _TURNS_A_PAGE).get_page(request.GET.get("page"))


def _sent_items(posted: QueryDict) -> dict[adjudication.Item, list[str]]:
    """Return the options' keys that the form has for each (dimension id, turn)."""
    return {
        (int(match[1]), int(match[2])): list(filter(None, keys))
        for name, keys in posted.lists()
        if (match := re.fullmatch(r"gold-(\d{1,18})-(\d{1,5})", name))
    }


def _chosen_values(study: Study, posted: QueryDict) -> dict[adjudication.Item, float | None]:
    """Return the gold value that the form gives for each (dimension id, turn).

    None means that an earlier decision is to be undone. Blank fields are left out, so that a stale
    page cannot erase a decision made since it was opened.
    """
    dimensions = {one.pk: one for one in study.dimensions}
    values = {}
    for (pk, turn), keys in _sent_items(posted).items():
        if keys and pk not in dimensions:
            raise Refusal("One of these items is not asked of this conversation.")
        if keys:
            is_undone = _TAKE_BACK in keys
            values[pk, turn] = None if is_undone else adjudication.value_of(dimensions[pk], keys)
    return values


def _whole_number(text: str) -> int:
    if not re.fullmatch(r"-?\d{1,18}", text):
        raise Refusal("The form did not arrive as it was sent. Check it, and save again.")
    return int(text)


def _return_address(request: HttpRequest, study: Study, pk: int) -> str:
    """Return the URL in `?back=`, with an anchor that scrolls to this conversation.

    Return "" if the URL leads outside this study's pages.
    """
    back = request.GET.get("back", "")
    is_local = re.fullmatch(
        re.escape(reverse("admin:agreement", args=[study.slug])) + _WITHIN_STUDY, back
    )
    return f"{back}#conversation-{pk}" if is_local else ""


def _address(request: HttpRequest, study: Study, pk: int | None, *without: str) -> str:
    """Return the address of a conversation's form, or of the queue.

    It has this request's query string, less the parameters named in `without`.
    """
    query = request.GET.copy()
    for name in without:
        query.pop(name, None)
    if pk is None:
        query["show"] = "open"
        return f"{reverse('admin:disagreements', args=[study.slug])}?{query.urlencode()}"
    path = reverse("admin:adjudicate", args=[study.slug, pk])
    return "?".join(filter(None, [path, query.urlencode()]))
