"""Adjudication, in which a person decides the gold value where the panel's members disagree.

This module has the queue of conversations that await a decision, and the table of decisions.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any

import numpy as np
import pandas as pd

from frameworks.models import WHOLE, Rating
from frameworks.reliability.answers import ITEM_BASE, conversations_in
from frameworks.reports.agreement.disagreements import by_disagreement, standard_deviations
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.table import Row, table


class AdjudicationQueue:
    """Ranks the open conversations, with the largest disagreement first.

    A conversation is open while the panel differs on an item that is not adjudicated. A `number`
    here is a conversation's primary key.
    """

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        members, dimensions = analysis.members, analysis.dimensions
        # Adjudicating changes no rating, so the cached ranking stays valid after a decision.
        answers = [analysis.answers(m, d) for m in members for d in dimensions]
        key = "adjudication ranking", *dimensions, *answers
        self._ranked: pd.DataFrame = analysis.snapshot.remember(
            key, lambda: by_disagreement(analysis, members, dimensions)
        )
        self._items = _open_items(analysis)
        widest = self._items["sd"].groupby(level=0).max()
        numbers = self._ranked.index.append(widest.index.difference(self._ranked.index))
        # Put a conversation last if the members' only disagreement is that some answered “not
        # applicable”. Its standard deviation is then 0.
        is_last = numbers.isin(widest.index[widest == 0])
        self._numbers = numbers.to_numpy(np.int64)[np.argsort(is_last, kind="stable")]
        self._is_open = np.isin(self._numbers, widest.index)
        self.open: list[int] = self._numbers[self._is_open].tolist()
        self.adjudicated_count = len(conversations_in(list(analysis.adjudicated.values())))

    def after(self, number: int) -> int | None:
        """Return the next open conversation after `number`. The ranking wraps round at its end."""
        here = next(iter(np.flatnonzero(self._numbers == number)), 0)
        onward = np.roll(self._numbers, -here)[np.roll(self._is_open, -here)]
        return next((int(one) for one in onward if one != number), None)

    def open_items_in(self, number: int) -> int:
        return int((self._items.index == number).sum())

    def figures(self, numbers: Sequence[int]) -> dict[int, dict[str, Any]]:
        """Return what the queue's page shows about each of these conversations."""
        rows = self._ranked[self._ranked.index.isin(numbers)].itertuples()
        found = {row.Index: {"disagreement": row.disagreement, "n": row.n} for row in rows}
        for number, items in self._items[self._items.index.isin(numbers)].groupby(level=0):
            widest = items.iloc[items["sd"].argmax()]
            found.setdefault(number, {}).update(
                open_items=len(items),
                furthest_apart=self._analysis.dimensions[int(widest["dimension"])],
                is_about_applying=widest["sd"] == 0,
            )
        return found


def _open_items(analysis: Analysis) -> pd.DataFrame:
    """List the items on which the panel's members disagree and that nobody has adjudicated yet.

    The frame is indexed by conversation. A row has the standard deviation `sd` of the members'
    answers, and the index of the item's `dimension`. An `sd` of 0 means that one member gave a
    rating where another answered “not applicable”.
    """
    not_applicable = defaultdict(list)
    if any(dimension.allows_not_applicable for dimension in analysis.dimensions):
        ratings = Rating.objects.blind().filter(submission__rater__in=analysis.members, value=None)
        for number, pk, turn in ratings.values_list(
            "submission__conversation", "dimension", "turn"
        ):
            not_applicable[pk, turn != WHOLE].append(number * ITEM_BASE + turn)
    frames = []
    for index, dimension in enumerate(analysis.dimensions):
        panel = analysis.gold.panel(dimension)
        sd = standard_deviations(panel)
        differs = (sd > 0) | np.isin(panel.items, not_applicable[dimension.place])
        is_open = differs & ~np.isin(panel.items, panel.adjudicated.items)
        frames.append(pd.DataFrame({"sd": sd, "dimension": index}, panel.conversations)[is_open])
    return pd.concat(frames)


@table(
    title="Adjudicated gold",
    reading="Each value that an adjudicator set, beside what the members' own ratings give.",
    columns="conversation_id turn dimension value panel_value members reason adjudicator "
    "adjudicated_at",
    empty="No gold is adjudicated yet.",
    needs_gold=True,
    needs_study=True,
)
def adjudications(analysis: Analysis) -> Iterator[Row]:
    if analysis.gold_set is None:
        return
    dimensions = {dimension.place: dimension for dimension in analysis.dimensions}
    rows = (
        analysis.gold_set.adjudications.current()
        .order_by("conversation__position", "turn", "dimension__position")
        .values_list(
            *("conversation", "conversation__key", "turn", "dimension"),
            *("value", "reason", "user__username", "created_at"),
        )
    )
    for number, key, turn, pk, value, reason, who, when in rows:
        if (dimension := dimensions.get((pk, turn != WHOLE))) is None:
            continue  # This value was adjudicated after the analysis read its dimensions.
        item = np.array([number * ITEM_BASE + turn])
        own = {m.name: analysis.answers(m, dimension).at(item)[0] for m in analysis.members}
        derived = float(analysis.gold.panel(dimension).derived.at(item)[0])
        yield {
            "conversation_id": key,
            "turn": turn or None,
            "dimension": dimension,
            "value": value,
            "panel_value": None if np.isnan(derived) else derived,
            "members": "; ".join(f"{name}: {v:g}" for name, v in own.items() if not np.isnan(v)),
            "reason": reason,
            "adjudicator": who or "",
            "adjudicated_at": when.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
