"""Chooses the result that leads the page Preferences, by the rules of `finding`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from math import comb
from statistics import fmean

from frameworks.models import GOLD
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import CORRECTED, JUDGE, PEOPLE
from frameworks.reports.results.estimates_and_contrasts import rows_from
from frameworks.reports.results.finding import (
    Basis,
    best_first,
    leading_judge,
    usable_sources,
    whose_shown,
)
from frameworks.reports.results.preferences import matches_in, preferences
from frameworks.reports.table import Row, Table


class Preferred(Basis):
    """The systems' win rates on one question, by the most trustworthy source."""

    def means(self, source: str) -> list[Row]:
        rows = _rows_on(self.analysis, self.dimension.key, source, self.judge)
        return [row for row in rows if row["win_rate"] is not None]

    def both_ways(self, source: str) -> list[Row]:
        """Return each win rate from both systems' sides, each with `is_clear` added.

        Only the result's own source is tested. The others are there to compare it with.
        """
        rate = self.progress().error_rate if source == self.source else 0
        rows = [
            row | {"is_clear": row["p_adjusted"] is not None and row["p_adjusted"] < rate}
            for row in self.means(source)
        ]
        return [*rows, *map(_mirrored, rows)]

    def of_system(self, system: str, source: str) -> list[Row]:
        return [row for row in self.both_ways(source) if row["system"] == system]

    def mean_rates(self, source: str) -> dict[str, float]:
        """Return each system's mean win rate, in which each of its opponents counts equally."""
        rates = defaultdict(list)
        for row in self.both_ways(source):
            rates[row["system"]].append(row["win_rate"])
        return {system: fmean(own) for system, own in rates.items()}

    @cached_property
    def ranked(self) -> list[str]:
        """The systems, from the highest mean win rate. Those without one come last."""
        rates = self.mean_rates(self.source)
        every = dict.fromkeys(one for two in matches_in(self.analysis).systems for one in two)
        return sorted(every, key=lambda system: -round(rates.get(system, -1), 10))

    @property
    def win_rates(self) -> Table:
        """The table `preferences`, with each row from the side of its higher-ranked system."""
        place = self.ranked.index

        def oriented_preferences(analysis: Analysis) -> Iterator[Row]:
            for row in preferences.compute(analysis):
                yield _mirrored(row) if place(row["system"]) > place(row["versus"]) else row

        return replace(preferences, compute=oriented_preferences)

    @property
    def has_two_systems(self) -> bool:
        return len(self.ranked) == 2

    @property
    def is_round_robin(self) -> bool:
        """Whether every two systems have a win rate, so that mean win rates can be compared."""
        return len(self.means(self.source)) == comb(len(self.ranked), 2)

    @property
    def clear_wins(self) -> list[Row]:
        rows = self.both_ways(self.source)
        return [row for row in rows if row["is_clear"] and row["win_rate"] > 0.5]

    @cached_property
    def on_each_dimension(self) -> list["Preferred"]:
        """The results on all the questions, even if the reader chose one."""
        return _results(self.analysis.on_all_dimensions)


def leading_preference(analysis: Analysis) -> Preferred | None:
    """Return the result on the primary dimension, or else the first with the best source."""
    order = best_first(analysis)
    return min(
        _results(analysis),
        key=lambda one: (not one.is_primary, order.index(one.source)),
        default=None,
    )


def percent(rate: float) -> str:
    """Write a rate in whole per cent, so that it and its mirror image add up to 100%."""
    return f"{round(round(100 * rate, 8))}%"


def interval_of(row: Row) -> str:
    """Write a win rate's interval, or return "" if it has none."""
    ends = row["win_rate_low"], row["win_rate_high"]
    return "" if None in ends else " to ".join(map(percent, ends))


def _results(analysis: Analysis) -> list[Preferred]:
    found, grouping = [], matches_in(analysis).grouping
    for dimension in analysis.chosen_dimensions:
        rows_of = partial(_rows_on, analysis, dimension.key)
        judge = leading_judge(judged := rows_of(JUDGE))
        rows = [
            row | {"group": (row["system"], row["versus"]), "mean": row["win_rate"]}
            for row in (*rows_of(GOLD), *rows_of(PEOPLE), *judged, *rows_of(CORRECTED, judge))
        ]
        rated = {row["group"] for row in rows if row["mean"] is not None}
        if rated and (usable := usable_sources(rows, judge, len(rated))):
            source = min(usable, key=best_first(analysis).index)
            found.append(Preferred(analysis, grouping, dimension, source, judge))
    return found


def _rows_on(analysis: Analysis, key: str, source: str, judge: str = "") -> list[Row]:
    """Return a source's rows on one question. Of the single raters, keep only `judge`, if given."""
    every = rows_from(preferences, analysis.on_all_dimensions, whose_shown(source, judge))
    return [row for row in every if row["dimension"] == key]


def _mirrored(row: Row) -> Row:
    """Return the same result from the other system's side."""
    opposites = {"win_rate": "win_rate", "win_rate_low": "win_rate_high"}
    opposites["win_rate_high"] = "win_rate_low"
    rates = {name: None if row[own] is None else 1 - row[own] for name, own in opposites.items()}
    counts = {"wins": row.get("losses"), "losses": row.get("wins")}
    return row | rates | counts | {"system": row["versus"], "versus": row["system"]}
