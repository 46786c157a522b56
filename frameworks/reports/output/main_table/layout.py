"""Arranges the main table's figures in rows and columns that fit one page, for every format."""

import math
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, NamedTuple

from frameworks.models import GOLD
from frameworks.reports.agreement import heatmap
from frameworks.reports.agreement.heatmap import ALPHA, PAIR, Cell, Column, HeatMap, columns_of
from frameworks.reports.agreement.main_table import figures_of, n_of
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.main_table.caption import EARLY, UNDEFINED, caption_and_notes

_GROUPS = {ALPHA: "", PAIR: "Between raters", GOLD: "Against gold"}
# Widths are in characters, and heights in rows.
_PAGE_WIDTH, _PAGE_HEIGHT = 105, 55
_LABELS_WIDTH, _HEADING_HEIGHT = 33, 4
_HEADING_LINE, _FIGURE_WIDTH, _LONGEST_LABEL = 12, 5, 46


class Entry(NamedTuple):
    text: str = ""
    value: float | None = None
    is_early: bool = False


class Heading(NamedTuple):
    label: str
    lines: Sequence[str]  # the label, broken to fit a narrow column
    group: str = ""
    is_picked: bool = False


class PrintedRow(NamedTuple):
    kind: Literal["study", "dimension", "average"]
    label: str
    entries: Sequence[Entry] = ()  # one for each heading. A study's row has none.

    @property
    def short_label(self) -> str:
        most = _LONGEST_LABEL
        return self.label if len(self.label) <= most else f"{self.label[: most - 1]}…"


@dataclass
class Part:
    """Rows under one set of headings, which start with n."""

    headings: list[Heading]
    rows: list[PrintedRow]

    @property
    def groups(self) -> list[tuple[str, int, int]]:
        """Each title that spans some headings, with the index of its first and its last."""
        runs = groupby(range(len(self.headings)), lambda at: self.headings[at].group)
        spans = ((title, list(own)) for title, own in runs)
        return [(title, own[0], own[-1]) for title, own in spans if title]


@dataclass
class Printed:
    """The main table. It has several parts if its studies' raters differ, or if it is too wide."""

    caption: str
    parts: list[Part]
    notes: list[str]

    @property
    def column_count(self) -> int:
        """The number of headings in the widest part."""
        return max((len(part.headings) for part in self.parts), default=1)


def lay_out(analyses: Sequence[Analysis]) -> Printed:
    every = [figures_of(analysis) for analysis in analyses]
    maps = [one for one in every if any(line.has_overlap for line in one.lines)]
    parts = [
        _part(alike, columns, is_one_study=len(every) == 1)
        for alike in heatmap.with_like_raters(maps)
        for columns in _split(alike)
    ]
    caption, notes = caption_and_notes(every, maps)
    return Printed(caption, parts, notes)


def width_of(text: str) -> int:
    """Return a text's width in characters. A Chinese one counts as two, and an accent as none."""
    spacing = (one for one in text if unicodedata.category(one) not in ("Mn", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(one) in "WF") for one in spacing)


def _columns(maps: Sequence[HeatMap]) -> list[Column]:
    # Line up the alphas by themselves, so that two raters keep their alpha beside their kappa.
    alphas = columns_of([replace(one, pairs=[], with_gold=[]) for one in maps])
    return alphas + columns_of([replace(one, alphas=[]) for one in maps])


def _split(maps: list[HeatMap]) -> list[list[Column]]:
    """Split the columns into as few parts, set one below another, as keep the type readable."""
    columns = _columns(maps)
    headings = map(_heading, columns)
    width = sum(max(_FIGURE_WIDTH, *map(width_of, one.lines)) + 1 for one in headings)
    height = _HEADING_HEIGHT + sum(len(one.analysis.dimensions) + 1 for one in maps)

    def scale(parts: int) -> float:
        across, down = _PAGE_WIDTH / (_LABELS_WIDTH + width / parts), _PAGE_HEIGHT / height / parts
        return min(across, down, 0.9)  # Shrinking by a tenth is better than another part.

    size = math.ceil(len(columns) / max(range(1, len(columns) + 1), key=scale))
    return [columns[start : start + size] for start in range(0, len(columns), size)]


def _heading(column: Column) -> Heading:
    # Give each of a pair's names its own lines, unless both fit on one.
    is_broken = column.kind == PAIR and len(column.label) > _HEADING_LINE
    first, *more = next(filter(None, column.lines)).names if is_broken else [column.label]
    lines = textwrap.wrap(first, _HEADING_LINE) or [first]
    for second in more:
        lines[-1] += " –"
        lines += textwrap.wrap(second, _HEADING_LINE)
    return Heading(column.label, lines, _GROUPS[column.kind], column.is_picked)


def _part(maps: list[HeatMap], columns: list[Column], is_one_study: bool) -> Part:
    rows = []
    for study, one in enumerate(maps):
        if not is_one_study:
            rows.append(PrintedRow("study", one.analysis.study.name))
        lines = [column.lines[study] for column in columns]
        for at, dimension in enumerate(one.analysis.dimensions):
            entries = [_entry(line.cells[at]) if line else Entry() for line in lines]
            n = n_of(one, at)
            rows.append(PrintedRow("dimension", dimension.title, [Entry(f"{n:,}", n), *entries]))
    headings = [Heading("n", ["n"]), *map(_heading, columns)]
    for label, averages in heatmap.averages(maps, columns, is_one_study).items():
        figures = (_figure(one.value, one.early) for one in averages)
        rows.append(PrintedRow("average", label, [Entry(), *figures]))
    return Part(headings, rows)


def _entry(cell: Cell) -> Entry:
    return Entry(UNDEFINED) if cell.n and cell.value is None else _figure(cell.value, cell.early)


def _figure(value: float | None, is_early: bool = False) -> Entry:
    if value is None:
        return Entry()
    return Entry(f"{value:z.2f}{EARLY if is_early else ''}", value, is_early)
