"""The adjudicator's queue: where the panel is furthest apart, and what is already settled."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from frameworks.models import WHOLE, Rating
from frameworks.reliability.answers import ITEM_BASE, conversations_in
from frameworks.reports.analysis import Analysis
from frameworks.reports.levels import AtLevel
from frameworks.reports.tables.disagreement import by_disagreement


class Disputes:
    """A conversation is open while members differ on it and none of its gold is adjudicated."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        members, dimensions = analysis.members, analysis.dimensions
        # Adjudicating changes no rating, so the ranking lasts from one decision to the next.
        key = (
            "disputes",
            *dimensions,
            *(analysis.answers(m, d) for m in members for d in dimensions),
        )
        self._ranked: pd.DataFrame = analysis.snapshot.remember(
            key, lambda: by_disagreement(analysis, members, dimensions)
        )
        settled = conversations_in(list(analysis.adjudicated.values()))
        ranked = self._ranked.index.to_numpy(np.int64)
        self._doubted = _doubted(analysis)
        doubted = np.array(sorted(self._doubted), np.int64)
        self._numbers = np.concatenate([ranked, np.setdiff1d(doubted, ranked)])
        apart = np.isin(self._numbers, doubted)
        apart[: len(ranked)] |= self._ranked["disagreement"].to_numpy() > 0
        self._is_open = apart & ~np.isin(self._numbers, settled)
        self.open: list[int] = self._numbers[self._is_open].tolist()
        self.settled_count = len(settled)

    def after(self, number: int) -> int | None:
        """The next open conversation down the ranking, starting again from the top at its end."""
        others = np.flatnonzero(self._is_open & (self._numbers != number))
        if not len(others):
            return None
        here = np.flatnonzero(self._numbers == number)
        later = others[others > here[0]] if len(here) else others
        return int(self._numbers[(later if len(later) else others)[0]])

    def figures(self, numbers: Sequence[int]) -> dict[int, dict[str, Any]]:
        rows = self._ranked[self._ranked.index.isin(numbers)].itertuples()
        found = {
            row.Index: {
                "disagreement": row.disagreement,
                "n": row.n,
                "most_disputed": self._analysis.dimension(row.most_disputed),
            }
            for row in rows
        }
        for number in self._doubted.keys() & set(numbers):
            found.setdefault(number, {})["doubted"] = self._doubted[number]
        return found


def _doubted(analysis: Analysis) -> dict[int, AtLevel]:
    """Conversations where one member rated what another found not applicable, and on what."""
    allowing = [d for d in analysis.dimensions if d.allows_not_applicable]
    if not allowing:
        return {}
    declined = defaultdict(list)
    ratings = Rating.objects.blind().filter(submission__rater__in=analysis.members, value=None)
    for number, pk, turn in ratings.values_list("submission__conversation", "dimension", "turn"):
        declined[pk, turn != WHOLE].append(number * ITEM_BASE + turn)
    found: dict[int, AtLevel] = {}
    for dimension in reversed(allowing):
        rated = np.intersect1d(
            np.array(declined[dimension.place], np.int64), analysis.panel(dimension).items
        )
        found |= dict.fromkeys((rated // ITEM_BASE).tolist(), dimension)
    return found
