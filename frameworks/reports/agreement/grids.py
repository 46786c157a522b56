"""The heat maps: raters by dimensions for one study, and dimensions by raters across studies."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

from frameworks.models import Invitation, Kind, Rater
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.data.analysis import Analysis, Pair, name_of
from frameworks.reports.data.comparison import Comparison, compare_each, compute_together
from frameworks.reports.data.levels import AtLevel, by_level

MOST_ROWS = 30
MOST_PANEL_PAIRS = 10


@dataclass
class Cell:
    dimension: AtLevel
    n: int
    early: bool  # whether there are too few conversations to tell
    value: float | None
    low: float | None = None
    high: float | None = None
    note: str = ""


@dataclass
class Line:
    """A row of a heat map: two raters compared on each dimension. `a` is None for gold."""

    a: Rater | None
    b: Rater
    is_member: bool
    cells: list[Cell]
    caution: str

    @property
    def label(self) -> str:
        return f"{self.a.name} – {self.b.name}" if self.a else self.b.name

    @property
    def a_name(self) -> str:
        return name_of(self.a)

    @property
    def early(self) -> bool:
        return all(cell.early for cell in self.cells)

    @property
    def median(self) -> float | None:
        """The median over the dimensions.

        Cells with too few conversations are left out, unless every cell has too few.
        """
        return median(cell for cell in self.cells if self.early or not cell.early)


def median(cells: Iterable[Cell]) -> float | None:
    values = [cell.value for cell in cells if cell.value is not None]
    return statistics.median(values) if values else None


def _lines(analysis: Analysis, pairs: Sequence[Pair], dimensions: list[AtLevel]) -> list[Line]:
    columns = [compare_each(analysis, pairs, dimension) for dimension in dimensions]
    compute_together(chain.from_iterable(columns), "kappa" if analysis.measure == "kappa" else "f1")
    lines = []
    for (a, b), *row in zip(pairs, *columns, strict=True):
        cells = [_cell(analysis.measure, *one) for one in zip(dimensions, row, strict=True)]
        caution = "" if a else "; ".join(analysis.notes_on(b, dimensions))
        lines.append(Line(a, b, analysis.is_member(b), cells, caution))
    return lines


def _cell(measure: str, dimension: AtLevel, comparison: Comparison) -> Cell:
    size = dimension, comparison.paired.n, comparison.paired.conversations < ENOUGH_CONVERSATIONS
    if measure == "kappa" or (f1 := comparison.f1) is None:
        kappa = comparison.kappa
        return Cell(*size, kappa.value, kappa.low, kappa.high, kappa.note)
    return Cell(*size, getattr(f1, measure.removeprefix("f1_")))


def panel_pairs(analysis: Analysis) -> list[Pair]:
    """Return the first few pairs of panel members who rated a conversation in common."""
    return list(islice(analysis.overlapping(analysis.members), MOST_PANEL_PAIRS))


@dataclass
class Grid:
    """The heat map of one level: whole conversations, or turns."""

    dimensions: list[AtLevel]
    lines: list[Line]
    panel_lines: list[Line]


def grids(analysis: Analysis, raters: Iterable[Rater], panel: Sequence[Pair] = ()) -> list[Grid]:
    with_gold = [(None, rater) for rater in raters]
    return [
        Grid(level, _lines(analysis, with_gold, level), _lines(analysis, panel, level))
        for level in by_level(analysis.dimensions)
    ]


def shown_and_hidden(analysis: Analysis) -> tuple[list[Rater], list[Rater]]:
    """Split the raters into those who get a row in the heat map and those who are hidden.

    Rows go first to the panel and to invited raters, then to others with enough conversations.
    """
    invitations = Invitation.objects.filter(rater__study=analysis.study.pk)
    invited = set(invitations.values_list("rater", flat=True)) if analysis.study.pk else set()
    counts = {rater: len(analysis.conversations_of(rater)) for rater in analysis.active_raters}
    candidates = [r for r in counts if r.pk in invited or analysis.is_member(r)]
    others = set(analysis.regular_raters) - set(candidates)
    candidates += sorted(others, key=lambda r: (-counts[r], r.pk))
    # Put the chat participants last, so that they cannot fill every row and hide an LLM judge.
    if analysis.study.has_chats:
        candidates.sort(key=lambda rater: rater.kind == Kind.SELF)
    shown = set(candidates[:MOST_ROWS])
    return (
        [rater for rater in counts if rater in shown],
        [rater for rater in counts if rater not in shown],
    )


def without_hidden(analysis: Analysis) -> Analysis:
    """Return a copy of the analysis that is limited to the raters whom the heat map shows.

    If `analysis.only` already lists raters, that list is kept.
    """
    return replace(analysis, only=analysis.only or shown_and_hidden(analysis)[0])


class StudyRows(NamedTuple):
    """One study's part of the overview: a row for each dimension, with a cell for each column."""

    analysis: Analysis
    rows: list[tuple[AtLevel, list[tuple[Line, Cell] | None]]]

    @property
    def n(self) -> int | None:
        """The number of ratings behind every figure, if it is the same for all of them."""
        sizes = {entry[1].n for _, entries in self.rows for entry in entries if entry} - {0}
        return sizes.pop() if len(sizes) == 1 else None


@dataclass
class Overview:
    """The heat map of several studies. Raters of the same name share a column across studies."""

    panel_columns: list[str]
    gold_columns: list[str]
    blocks: list[StudyRows]
    medians: list[float | None]
    panel_median: float | None


def overview(analyses: Sequence[Analysis]) -> Overview:
    lines: list[dict[tuple[bool, str], Line]] = []
    for analysis in analyses:
        outsiders = [r for r in shown_and_hidden(analysis)[0] if not analysis.is_member(r)]
        pairs = [*panel_pairs(analysis), *((None, rater) for rater in outsiders)]
        own = _lines(analysis, pairs, analysis.dimensions)
        lines.append({(one.a is None, one.label): one for one in own})
    columns = sorted(dict.fromkeys(key for own in lines for key in own), key=lambda key: key[0])

    def median_of(keys: Iterable[tuple[bool, str]]) -> float | None:
        found = (own[key] for key in keys for own in lines if key in own)
        return median(cell for one in found for cell in one.cells if not cell.early)

    def across(own: dict[tuple[bool, str], Line], index: int) -> list[tuple[Line, Cell] | None]:
        return [(own[key], own[key].cells[index]) if key in own else None for key in columns]

    return Overview(
        panel_columns=[label for with_gold, label in columns if not with_gold],
        gold_columns=[label for with_gold, label in columns if with_gold],
        blocks=[
            StudyRows(analysis, [(d, across(own, at)) for at, d in enumerate(analysis.dimensions)])
            for analysis, own in zip(analyses, lines, strict=True)
        ],
        medians=[median_of([key]) for key in columns],
        panel_median=median_of(key for key in columns if not key[0]),
    )
