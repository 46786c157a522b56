"""The form in which a manager decides the gold values of a disputed conversation."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.gold_choice import chosen_gold_set, uses_gold_set
from frameworks.hosting.report_processes.calls import calculate
from frameworks.models import Study
from frameworks.refusal import Refusal
from frameworks.studies import adjudication
from frameworks.wording import counted, quoted

_TAKE_BACK = "back"
# Matches the rest of a URL after a study's base path. Dots are not allowed in the path, so that
# `..` cannot lead out of the study.
_WITHIN_STUDY = r"[a-z0-9/-]*(\?[A-Za-z0-9%&=+_.~-]*)?"


@uses_gold_set
def adjudicate(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    from frameworks.reports.data.conversation_ratings import review

    conversation = get_object_or_404(study.conversations, pk=pk)
    choices = Choices.of(request)
    gold_set = chosen_gold_set(request, study)
    if gold_set is None:
        return redirect("admin:disagreements", study.slug)

    back = _return_address(request, study, pk)
    context: dict[str, Any] = {"study": study, "back": back}
    if request.method == "POST":
        assert isinstance(request.user, User)
        # Find the next conversation before saving, which can move this one to the queue's end.
        following = calculate(_place_in_queue, study, choices, pk).following
        try:
            adjudication.adjudicate(
                gold_set,
                conversation,
                _chosen_values(request.POST),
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
            with suppress(Refusal):
                if left := calculate(_place_in_queue, study, choices, pk).open_items:
                    said += f" It stays in the list, with {counted(left, 'item')} open."
            messages.success(request, said)
            if "stay" in request.POST:
                return redirect(_address(request, study, pk))
            return redirect(back or _address(request, study, following))

    # Read the version number before the gold values. If someone else saves between the two reads,
    # the version is stale and this user's Save is refused. In the other order, that Save could
    # overwrite a decision that this page never showed.
    context["version"] = adjudication.version_of(gold_set, conversation)
    deciding = request.user.is_superuser and study.is_open
    found = review(conversation, gold_set, every_reply=deciding)
    for item in found.items:
        item.typed = request.POST.get(item.field, "")
    place = calculate(_place_in_queue, study, choices, pk)
    history = gold_set.adjudications.filter(conversation=conversation).order_by("-pk")
    context |= {
        "review": found,
        "deciding": deciding,
        "examples": [
            dimension
            for dimension in (study.dimensions if gold_set.is_default else ())
            if any(one["conversation"] == conversation.match_key for one in dimension.examples)
        ],
        "open_count": place.open_conversations,
        "following": place.following,
        "history": history.select_related("dimension", "user", "ended_by"),
    }
    return render(request, "admin/reports/adjudicate.html", context)


class _Place(NamedTuple):
    """Where one conversation is in the queue, and how much is left to adjudicate."""

    following: int | None  # the next conversation's id
    open_items: int  # the number of this conversation's items that still need a decision
    open_conversations: int


def _place_in_queue(study: Study, choices: Choices, pk: int) -> _Place:
    from frameworks.reports.agreement.adjudication import AdjudicationQueue

    waiting = AdjudicationQueue(choices.analysis(study))
    return _Place(waiting.after(pk), waiting.open_items_in(pk), len(waiting.open))


def _chosen_values(posted: QueryDict) -> dict[adjudication.Item, int | None]:
    """Return the gold value that the form gives for each (dimension id, turn).

    None means that an earlier decision is to be undone. Blank fields are left out, so that a stale
    page cannot erase a decision made since it was opened.
    """
    values = {}
    for name, text in posted.dict().items():
        if text and (match := re.fullmatch(r"gold-(\d{1,18})-(\d{1,5})", name)):
            value = None if text == _TAKE_BACK else _whole_number(str(text))
            values[int(match[1]), int(match[2])] = value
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


def _address(request: HttpRequest, study: Study, pk: int | None) -> str:
    """Return the address of a conversation's form, or of the queue, with the same query string."""
    query = request.GET.copy()
    if pk is None:
        query["show"] = "open"
        return f"{reverse('admin:disagreements', args=[study.slug])}?{query.urlencode()}"
    path = reverse("admin:adjudicate", args=[study.slug, pk])
    return "?".join(filter(None, [path, query.urlencode()]))
