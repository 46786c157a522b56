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
from frameworks.reliability.answers import ITEM_BASE, Ints, conversations_in
from frameworks.reports.agreement.disagreements import by_disagreement, spreads
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.table import Row, table
from frameworks.studies.winners import Names


class AdjudicationQueue:
    """Ranks the open conversations, those with a tied vote first, and then by disagreement.

    A conversation is open while the panel differs on an item that is not adjudicated. A `number`
    here is a conversation's primary key.
    """

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        members, dimensions = analysis.members, analysis.dimensions
        # Adjudicating changes no rating, so the cached ranking stays valid after a decision.
        answers = [analysis.stored(m, d) for m in members for d in dimensions]
        key = "adjudication ranking", *dimensions, *answers
        self._ranked: pd.DataFrame = analysis.snapshot.remember(
            key, lambda: by_disagreement(analysis, members, dimensions)
        )
        self._items = _open_items(analysis)
        widest = self._items["spread"].groupby(level=0).max()
        numbers = self._ranked.index.append(widest.index.difference(self._ranked.index))
        # Put a conversation last if the members' only disagreement is that some answered “not
        # applicable”. Its spread is then 0.
        is_last = numbers.isin(widest.index[widest == 0])
        has_tie = numbers.isin(self._items.index[self._items["is_tied"]])
        self._numbers = numbers.to_numpy(np.int64)[np.lexsort((is_last, ~has_tie))]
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

    def open_turns_in(self, number: int) -> list[int]:
        """List the turns that have an open item. Turns with a tied vote come first."""
        own = self._items[self._items.index == number]
        turns = own.sort_values(["is_tied", "turn"], ascending=[False, True])["turn"]
        return [int(turn) for turn in turns.unique() if turn != WHOLE]

    def figures(self, numbers: Sequence[int]) -> dict[int, dict[str, Any]]:
        """Return what the queue's page shows about each of these conversations."""
        rows = self._ranked[self._ranked.index.isin(numbers)].itertuples()
        found = {row.Index: {"disagreement": row.disagreement, "n": row.n} for row in rows}
        for number, items in self._items[self._items.index.isin(numbers)].groupby(level=0):
            widest = items.iloc[items["spread"].argmax()]
            found.setdefault(number, {}).update(
                open_items=len(items),
                ties=int(items["is_tied"].sum()),
                furthest_apart=self._analysis.dimensions[int(widest["dimension"])],
                is_about_applying=widest["spread"] == 0,
            )
        return found


def _open_items(analysis: Analysis) -> pd.DataFrame:
    """List the items on which the panel's members disagree and that nobody has adjudicated yet.

    The frame is indexed by conversation. A row has the `spread` of the members' answers, the index
    of the item's `dimension`, its `turn`, and whether the vote `is_tied`. A spread of 0 means that
    one member gave a rating where another answered “not applicable”.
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
        panel = analysis.gold.stored(dimension)
        spread = spreads(panel, dimension, analysis.dimensions)
        differs = (spread > 0) | np.isin(panel.items, not_applicable[dimension.place])
        is_open = differs & ~np.isin(panel.items, panel.adjudicated.items)
        is_open &= ~_is_ruled_out(analysis, dimension, panel.items)
        columns = {
            "spread": spread,
            "dimension": index,
            "turn": panel.items % ITEM_BASE,
            "is_tied": np.isin(panel.items, analysis.gold.ties(dimension)),
        }
        frames.append(pd.DataFrame(columns, panel.conversations)[is_open])
    return pd.concat(frames)


def _is_ruled_out(analysis: Analysis, dimension: AtLevel, items: Ints) -> np.ndarray:
    """Return a mask of the items where an earlier question's gold fails this one's `only_if`."""
    mask = np.zeros(len(items), bool)
    for key, wanted in dimension.only_if.items():
        if earlier := analysis.dimension(key, dimension.asked_of):
            gold, keys_of = analysis.stored(None, earlier), earlier.answers.keys_of
            failing = [one for one in np.unique(gold.values) if not set(keys_of(one)) & set(wanted)]
            mask |= np.isin(gold.at(items), failing) | _is_ruled_out(analysis, earlier, items)
    return mask


@table(
    title="Adjudicated gold",
    reading="Each value that an adjudicator set, beside what the members' own ratings give.",
    columns="conversation_id turn dimension value panel_value members reason adjudicator "
    "adjudicated_at",
    on_categories="Options are named by their keys. A tied vote gives no panel value.",
    empty="No gold is adjudicated yet.",
    needs_gold=True,
    needs_study=True,
)
def adjudications(analysis: Analysis) -> Iterator[Row]:
    if analysis.gold_set is None:
        return
    dimensions = {dimension.place: dimension for dimension in analysis.dimensions}
    by_panel = {one: analysis.gold.stored(one).derived.decided for one in analysis.dimensions}
    rows = (
        analysis.gold_set.adjudications.current()
        .order_by("conversation__position", "turn", "dimension__position")
        .values_list(
            *("conversation", "conversation__key", "turn", "dimension"),
            *("value", "reason", "user__username", "created_at"),
        )
    )
    names = {}
    if analysis.study.has_pairs:
        decided = analysis.study.items.filter(pk__in=rows.values("conversation"))
        names = {one.pk: Names.of(one) for one in decided.select_related("first", "second")}
    for number, key, turn, pk, value, reason, who, when in rows:
        if (dimension := dimensions.get((pk, turn != WHOLE))) is None:
            continue  # This value was adjudicated after the analysis read its dimensions.
        item = np.array([number * ITEM_BASE + turn])
        own = {m.name: float(analysis.stored(m, dimension).at(item)[0]) for m in analysis.members}
        derived, answers = float(by_panel[dimension].at(item)[0]), dimension.answers
        # A pair's id does not tell its order, so its values name the winner.
        winner = names[number].winner if number in names else None
        written = winner or answers.in_files
        given = (
            f"{name}: {winner(v) if winner else '|'.join(answers.keys_of(v))}"
            for name, v in own.items()
            if not np.isnan(v)
        )
        yield {
            "conversation_id": key,
            "turn": turn or None,
            "dimension": dimension,
            "value": written(value),
            "panel_value": None if np.isnan(derived) else written(derived),
            "members": "; ".join(given),
            "reason": reason,
            "adjudicator": who or "",
            "adjudicated_at": when.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
