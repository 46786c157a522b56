"""The Conversations tab: the list with its search, and everyone's ratings of one conversation."""

import re
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from frameworks.admin.reports.gold_choice import chosen_gold_set, uses_gold_set
from frameworks.models import Conversation, RatingChange, Status, Study, WithdrawnChange, match_key
from frameworks.wording import loose_pattern


def index(request: HttpRequest, study: Study) -> HttpResponse:
    conversations = study.conversations.singles().order_by("position")
    search = request.GET.get("q", "").replace("\0", "").strip()
    pks = _matching(conversations, search) if search else conversations.values_list("pk", flat=True)
    page = Paginator(pks, 50).get_page(request.GET.get("page"))
    counted = study.conversations.filter(pk__in=list(page)).annotate(
        rated=Count("submissions", filter=Q(submissions__status=Status.SUBMITTED)),
        skipped=Count("submissions", filter=Q(submissions__status=Status.SKIPPED)),
        comments=Count("submissions", filter=Q(submissions__comment__gt="")),
    )
    rows: list[Any] = list(counted.order_by("position"))
    context = {
        "study": study,
        "page": page,
        "rows": rows,
        "search": search,
        "has_skips": any(one.skipped for one in rows),
        "has_comments": any(one.comments for one in rows),
    }
    return render(request, "admin/conversations/conversation_list.html", context)


def _matching(conversations: QuerySet[Conversation], search: str) -> list[int]:
    """Return the ids of the conversations that have the search text in their key or in a turn.

    Case, spacing and the kind of apostrophe are ignored. The search runs in Python, because the
    database sees the turns as raw JSON and would also match its field names and escapes.
    """
    words = re.compile(loose_pattern(match_key(search).casefold()))
    return [
        pk
        for pk, key, turns in conversations.values_list("pk", "key", "turns").iterator()
        if any(
            words.search(match_key(text).casefold())
            for text in (key, *(turn["text"] for turn in turns))
        )
    ]


@uses_gold_set
def detail(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    from frameworks.reports.data.conversation_ratings import review

    conversation = get_object_or_404(study.conversations, pk=pk)
    changes = RatingChange.objects.filter(rating__submission__conversation=conversation)
    withdrawn = WithdrawnChange.objects.filter(submission__conversation=conversation)
    history: list[RatingChange | WithdrawnChange] = [
        *changes.select_related("rating__dimension", "rating__submission__rater", "user"),
        *withdrawn.select_related("dimension", "submission__rater", "user"),
    ]
    context: dict[str, Any] = {
        "study": study,
        "review": review(conversation, chosen_gold_set(request, study)),
        "changes": sorted(history, key=lambda change: change.changed_at),
    }
    if study.has_pairs:
        own = study.items.filter(Q(first=pk) | Q(second=pk)).select_related("first", "second")
        context["its_pairs"] = [
            (pair, pair.second if pair.first_id == pk else pair.first)
            for pair in own.order_by("position")
        ]
    return render(request, "admin/conversations/conversation.html", context)
