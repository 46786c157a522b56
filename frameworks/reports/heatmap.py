"""The heat maps: raters by dimensions for one study, and dimensions by raters across studies."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from frameworks.models import Invitation, Rater
from frameworks.reliability.verdict import ENOUGH
from frameworks.reports.analysis import Analysis, name_of
from frameworks.reports.levels import AtLevel, by_level

MOST_ROWS = 30
MOST_PANEL_PAIRS = 10


@dataclass
class Cell:
    dimension: AtLevel
    n: int
    early: bool
    value: float | None
    low: float | None = None
    high: float | None = None
    note: str = ""


@dataclass
class Line:
    """One comparison across the dimensions. `a` is None for gold."""

    a: Rater | None
    b: Rater
    is_member: bool
    cells: list[Cell]
    caution: str = ""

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
        return median(cell for cell in self.cells if self.early or not cell.early)


def median(cells: Iterable[Cell]) -> float | None:
    values = [cell.value for cell in cells if cell.value is not None]
    return statistics.median(values) if values else None


def line(analysis: Analysis, a: Rater | None, b: Rater, measure: str) -> Line:
    cells = []
    for dimension in analysis.dimensions:
        comparison = analysis.compare(a, b, dimension)
        size = dimension, comparison.paired.n, comparison.paired.conversations < ENOUGH
        if measure == "kappa" or (f1 := comparison.f1) is None:
            kappa = comparison.kappa
            cells.append(Cell(*size, kappa.value, kappa.low, kappa.high, kappa.note))
        else:
            cells.append(Cell(*size, getattr(f1, measure.removeprefix("f1_"))))
    return Line(a, b, b in analysis.members, cells)


def panel_lines(analysis: Analysis, measure: str) -> list[Line]:
    """The members' agreement with each other, for the first few pairs who overlap."""
    pairs = islice(analysis.overlapping(analysis.members), MOST_PANEL_PAIRS)
    return [line(analysis, a, b, measure) for a, b in pairs]


@dataclass
class Grid:
    """The heat map of one level."""

    dimensions: list[AtLevel]
    lines: list[Line]
    panel_lines: list[Line]


def grids(analysis: Analysis, lines: list[Line], panel: Sequence[Line] = ()) -> list[Grid]:
    def cut(whole: Sequence[Line], kept: list[AtLevel]) -> list[Line]:
        level = kept[0].asked_of
        return [
            replace(
                one,
                cells=[cell for cell in one.cells if cell.dimension.asked_of == level],
                caution="" if one.a else analysis.note_on(one.b, kept),
            )
            for one in whole
        ]

    return [Grid(own, cut(lines, own), cut(panel, own)) for own in by_level(analysis.dimensions)]


def shown_and_folded(analysis: Analysis) -> tuple[list[Rater], list[Rater]]:
    """The members get a row, then those who were invited to rate, then the other regulars."""
    invitations = Invitation.objects.filter(rater__study=analysis.study.pk)
    invited = set(invitations.values_list("rater", flat=True)) if analysis.study.pk else set()
    counts = {rater: len(analysis.conversations_of(rater)) for rater in analysis.active_raters}
    worth = [r for r in counts if r.pk in invited or r in analysis.members]
    worth += sorted(set(analysis.regulars) - set(worth), key=lambda r: (-counts[r], r.pk))
    shown = set(worth[:MOST_ROWS])
    return (
        [rater for rater in counts if rater in shown],
        [rater for rater in counts if rater not in shown],
    )


def without_folded(analysis: Analysis) -> Analysis:
    """Narrowed to the raters whom the heat map shows, unless some were already chosen."""
    return replace(analysis, only=analysis.only or shown_and_folded(analysis)[0])


@dataclass
class Overview:
    """Studies one under another. Columns are matched across studies by the raters' names."""

    panel_columns: list[str]
    gold_columns: list[str]
    blocks: list[tuple[Analysis, list[tuple[AtLevel, list[tuple[Line, Cell] | None]]]]]
    medians: list[float | None]
    panel_median: float | None


def overview(analyses: Sequence[Analysis], measure: str) -> Overview:
    lines: list[dict[tuple[bool, str], Line]] = []
    for analysis in analyses:
        outsiders = [r for r in shown_and_folded(analysis)[0] if r not in analysis.members]
        own = panel_lines(analysis, measure) + [line(analysis, None, r, measure) for r in outsiders]
        lines.append({(one.a is None, one.label): one for one in own})
    columns = sorted(dict.fromkeys(key for own in lines for key in own), key=lambda key: key[0])

    def settled(keys: Iterable[tuple[bool, str]]) -> float | None:
        found = (own[key] for key in keys for own in lines if key in own)
        return median(cell for one in found for cell in one.cells if not cell.early)

    def across(own: dict[tuple[bool, str], Line], place: int) -> list[tuple[Line, Cell] | None]:
        return [(own[key], own[key].cells[place]) if key in own else None for key in columns]

    return Overview(
        panel_columns=[label for with_gold, label in columns if not with_gold],
        gold_columns=[label for with_gold, label in columns if with_gold],
        blocks=[
            (analysis, [(d, across(own, place)) for place, d in enumerate(analysis.dimensions)])
            for analysis, own in zip(analyses, lines, strict=True)
        ],
        medians=[settled([key]) for key in columns],
        panel_median=settled(key for key in columns if not key[0]),
    )
