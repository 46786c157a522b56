"""Naming the exact model version that answered, which may differ from the alias asked for."""

from typing import Any

from django.db.models import Count, Min, QuerySet

from frameworks.wording import listed


def model_that_answered(asked_for: str, replies: QuerySet[Any]) -> str:
    """Name each version of the model that gave these replies, with counts if there are several.

    The phrase fits a sentence such as “The judge was … at temperature 0”.
    """
    named = replies.filter(failure="").exclude(model="").values_list("model")
    counts = {
        name: count for name, count, _ in named.annotate(Count("pk"), at=Min("pk")).order_by("at")
    }
    if len(counts) > 1:
        each = (f"{name} ({n:,} {'reply' if n == 1 else 'replies'})" for name, n in counts.items())
        return f"{listed(each)}, asked for as {asked_for},"
    version = next(iter(counts), asked_for)
    return version if version == asked_for else f"{version} (asked for as {asked_for})"
