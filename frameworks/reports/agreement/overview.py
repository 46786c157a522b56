"""The Overview's tables, in which studies with much the same raters stand together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from frameworks.models import GOLD
from frameworks.reports.agreement.headline import Headline, headline
from frameworks.reports.agreement.heatmap import (
    PAIR,
    Average,
    Cell,
    Column,
    HeatMap,
    Line,
    averages,
    columns_of,
    median,
    usual_n,
    with_like_raters,
)
from frameworks.reports.agreement.main_table import highlighted
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel


class StudyRows(NamedTuple):
    """One study's part of a table: a row for each dimension, with an entry for each column."""

    analysis: Analysis
    left_out_note: str
    headline: Headline
    rows: list[tuple[AtLevel, list[tuple[Column, Line | None, Cell | None]]]]
    n: int | None  # see `usual_n`


@dataclass
class SharedTable:
    maps: list[HeatMap]

    @cached_property
    def columns(self) -> list[Column]:
        return columns_of(self.maps)

    @property
    def slugs(self) -> list[str]:
        return [one.analysis.study.slug for one in self.maps]

    @property
    def scales(self) -> list[AtLevel]:
        return [dimension for one in self.maps for dimension in one.analysis.scales]

    @property
    def categories(self) -> list[AtLevel]:
        return [dimension for one in self.maps for dimension in one.analysis.categories]

    @property
    def sides(self) -> list[tuple[bool, int]]:
        """Whether each run of columns is against gold, and how many columns it has."""
        runs = groupby(column.kind == GOLD for column in self.columns)
        return [(is_with_gold, len(list(run))) for is_with_gold, run in runs]

    @cached_property
    def first_with_gold(self) -> Column | None:
        """The column before which the table has a gutter, if it has both kinds of column."""
        if self.columns[0].kind == GOLD:
            return None
        return next((column for column in self.columns if column.kind == GOLD), None)

    @property
    def width(self) -> int:
        """The number of columns, with the gutter and the dimensions' names."""
        return len(self.columns) + len(self.sides)

    @property
    def last_rows(self) -> dict[str, list[Average]]:
        return averages(self.maps, self.columns, is_one_study=len(self.maps) == 1)

    @cached_property
    def pair_median(self) -> float | None:
        """The median over every pair of raters, dimension and study.

        It is of whole conversations, or of turns if only those were compared.
        """
        lines = (line for column in self.columns if column.kind == PAIR for line in column.lines)
        cells = [cell for line in lines if line for cell in line.cells]
        of_whole = median(cell for cell in cells if not cell.dimension.is_of_turns)
        return median(cells) if of_whole is None else of_whole

    @cached_property
    def has_panels(self) -> bool:
        """Whether the raters who are compared with each other are all members of a panel."""
        return all(
            one.analysis.is_member(rater)
            for one in self.maps
            for line in one.among
            for rater in line.raters
        )

    @cached_property
    def parts(self) -> list[StudyRows]:
        found = []
        for at, one in enumerate(self.maps):
            own = [(column, column.lines[at]) for column in self.columns]
            rows = [
                (dimension, [(c, line, line.cells[row] if line else None) for c, line in own])
                for row, dimension in enumerate(one.analysis.dimensions)
            ]
            n = usual_n(cell for _, line in own if line for cell in line.cells)
            found.append(StudyRows(one.analysis, one.left_out_note, headline(one), rows, n))
        return found

    @property
    def highlight(self) -> str:
        """The name of the rater whom the reader picked out, if one of these studies has them."""
        return next((r.name for one in self.maps if (r := highlighted(one.analysis))), "")


def tables_of(maps: Sequence[HeatMap]) -> tuple[list[SharedTable], list[Analysis]]:
    """Return the tables, and the studies that have no figure yet."""
    ready, without_figures = [], []
    for one in maps:
        if median(cell for line in one.lines for cell in line.cells) is None:
            without_figures.append(one.analysis)
        else:
            ready.append(one)
    return [SharedTable(group) for group in with_like_raters(ready)], without_figures
