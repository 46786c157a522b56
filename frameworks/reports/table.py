"""Defines a table of the report: its columns, and the function that computes its rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from frameworks.models import Dimension, GeneratedReply

if TYPE_CHECKING:
    from frameworks.reports.data.analysis import Analysis

Row = dict[str, Any]

AMONG, ORDERS = ("panel", "all"), ("highest", "lowest")  # how `disagreement` can rank

# A cell of these columns has several parts, and holds a list until it is printed.
_LIST_COLUMNS = ("note", "dimensions_below")
_PROVENANCE = ("gold", "spacing", "version", "checksum", "left_out")
# A table's function puts a dimension in these columns. `rows` turns it into a key and a `level`.
DIMENSION_COLUMNS = ("dimension", "dimension_a", "dimension_b")
# These describe conversations and not agreement, so they use judges' ratings of gold set aside too.
_OF_RESULTS = {
    *("estimates", "contrasts", "differences", "length_bias", "course", "poor_turn", "prediction"),
    *("metrics_and_ratings", "metric_pairs", "metric_validity"),
}
# A row of these may describe a system that failed on some contexts.
_OF_SYSTEMS = {"estimates", "contrasts", "metrics", "metrics_and_ratings", "metric_pairs"}
_OF_ONE_LEVEL = {*DIMENSION_COLUMNS, "alpha_pooled"}


@dataclass(frozen=True)
class Table:
    # module.function, imported on use so that listing the tables loads no NumPy. The function has
    # the table's name.
    source: str
    title: str
    reading: str  # how to read the figures
    # Separated by spaces. After a name, ± adds the columns of its interval, * keeps it to CSV, JSON
    # and XLSX, and + puts it last in those files, so that the other columns keep their places.
    columns: str
    empty: str  # why there may be no rows, and what to do
    needs_gold: bool = False
    needs_study: bool = False  # A ratings file alone has no texts, metadata or times.
    across: str = ""  # If set, pages and LaTeX show this figure with a column for each measure.

    @cached_property
    def name(self) -> str:
        return self.source.rpartition(".")[2]

    @cached_property
    def header(self) -> tuple[str, ...]:
        """The columns of CSV, JSON and XLSX."""
        first = self._without("+")
        level = ["level"] if _OF_ONE_LEVEL.intersection(first) else []
        return tuple(dict.fromkeys(["study", *first, *_PROVENANCE, *level, *self._without()]))

    @cached_property
    def brief(self) -> tuple[str, ...]:
        """The columns of pages, text and LaTeX."""
        return self._without("*")

    def _without(self, *marks: str) -> tuple[str, ...]:
        every = re.sub(r"(\w+)±(\S*)", r"\1\2 \1_low\2 \1_high\2", self.columns).split()
        return tuple(name.rstrip("*+") for name in every if set(name).isdisjoint(marks))

    def with_options(self, analysis: "Analysis") -> "Table":
        """Fit the title and columns to the reader's options, so that a file says what it holds."""
        if self.name == "gold":  # LaTeX and text have room for one F1, and add the chosen one.
            measure = analysis.measure
            return replace(self, columns=self.columns.replace(f"{measure}*", measure))
        if self.name == "disagreement" and (how := analysis.ranking_described):
            return replace(self, title=f"{self.title}: {how}", columns=f"{self.columns} ranking*+")
        return self

    def rows(self, analyses: Iterable["Analysis"]) -> Iterator[Row]:
        module, function = self.source.rsplit(".", 1)
        compute = getattr(import_module(f"{__package__}.{module}"), function)
        for analysis in analyses:
            if self.needs_gold and not analysis.members:
                continue
            blank = (
                dict.fromkeys(self.header) | {"study": analysis.study.slug} | analysis.provenance
            )
            if "note" in blank:
                blank["note"] = []
            is_whole = self.name in _OF_RESULTS and len(analysis.set_aside)
            failures = {}
            if self.name in _OF_SYSTEMS and analysis.study.pk:
                failures = GeneratedReply.objects.failures_in(analysis.study)
            for row in compute(replace(analysis, judged_part="all") if is_whole else analysis):
                names = (row.get(column) for column in ("system", "group", "versus"))
                if failures and (own := [failures[name] for name in names if name in failures]):
                    row = row | {"note": [*own, *row.get("note", ())]}
                yield _with_keys(blank | row, analysis)


def _with_keys(row: Row, analysis: "Analysis") -> Row:
    for column in DIMENSION_COLUMNS:
        given = row.get(column)
        if isinstance(given, Dimension):
            row[column], row["level"] = given.key, row["level"] or given.asked_of
        elif given and not row["level"]:
            levels = [entry.asked_of for entry in analysis.dimensions if entry.key == given]
            row["level"] = levels[0] if len(levels) == 1 else None
    return row


def printed(row: Row) -> Row:
    """Return the row as a file holds it, with each list joined into one string."""
    return row | {c: "; ".join(row[c]) for c in _LIST_COLUMNS if isinstance(row.get(c), list)}


def with_interval(name: str, estimate: Any) -> Row:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
