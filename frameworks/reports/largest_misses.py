"""For a rater's page: where they are furthest from gold, and how long they take."""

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
        theirs = gold.at(own.items)
        distance = np.nan_to_num(np.abs(theirs - own.values)) / (
            dimension.scale_max - dimension.scale_min
        )
        for at in np.argsort(-distance, kind="stable")[:_MOST]:
            if distance[at]:
                found.append(
                    (
                        distance[at],
                        *divmod(int(own.items[at]), ITEM_BASE),
                        dimension,
                        theirs[at],
                        own.values[at],
                    )
                )
    found = sorted(found, key=lambda miss: -miss[0])[:_MOST]
    conversations = analysis.study.conversations.in_bulk([miss[1] for miss in found])
    return [Miss(conversations[pk], *rest) for _, pk, *rest in found if pk in conversations]


def time_spent(rater: Rater) -> dict[str, float] | None:
    timed = rater.submissions.filter(status=Status.SUBMITTED, seconds__gt=0)
    seconds = [spent for spent in timed.values_list("seconds", flat=True) if spent]
    return {"total": sum(seconds), "median": statistics.median(seconds)} if seconds else None
