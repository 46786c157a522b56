"""Finds, for a rater's page, the ratings furthest from gold and the time that the rater took."""

import statistics
from typing import Any, NamedTuple

import numpy as np

from frameworks.models import Conversation, Dimension, Rater, Status
from frameworks.reliability.answers import ITEM_BASE
from frameworks.reports.analysis import Analysis

_MOST = 10


class Miss(NamedTuple):
    conversation: Conversation
    turn: int
    dimension: Dimension
    gold: float
    own: float


def largest_misses(analysis: Analysis, rater: Rater) -> list[Miss]:
    found: list[tuple[Any, ...]] = []
    for dimension in analysis.dimensions:
        gold, own = analysis.sides(None, rater, dimension)
        gold_values, span = gold.at(own.items), dimension.scale_max - dimension.scale_min
        distance = np.nan_to_num(np.abs(gold_values - own.values)) / span
        for at in np.argsort(-distance, kind="stable")[:_MOST]:
            if distance[at]:
                pk, turn = divmod(int(own.items[at]), ITEM_BASE)
                found.append((distance[at], pk, turn, dimension, gold_values[at], own.values[at]))
    found = sorted(found, key=lambda miss: -miss[0])[:_MOST]
    conversations = analysis.study.conversations.in_bulk([miss[1] for miss in found])
    return [Miss(conversations[pk], *rest) for _, pk, *rest in found if pk in conversations]


def time_spent(rater: Rater) -> dict[str, float] | None:
    timed = rater.submissions.filter(status=Status.SUBMITTED, seconds__gt=0)
    seconds = [spent for spent in timed.values_list("seconds", flat=True) if spent]
    return {"total": sum(seconds), "median": statistics.median(seconds)} if seconds else None
