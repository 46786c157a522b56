"""The adjudicator's queue: where the panel is furthest apart, and what is already settled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from frameworks.reliability.answers import conversations_in
from frameworks.reports.analysis import Analysis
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
        self._numbers = self._ranked.index.to_numpy()
        apart = self._ranked["disagreement"].to_numpy() > 0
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
        return {
            row.Index: {
                "disagreement": row.disagreement,
                "n": row.n,
                "most_disputed": self._analysis.dimension(row.most_disputed),
            }
            for row in rows
        }
