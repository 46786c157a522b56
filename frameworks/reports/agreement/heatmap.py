"""The figures of a study's heat map, which Summary, Overview and the table `summary` all show.

Start at `heat_map`. It decides which raters are compared, and gives a `Line` for each comparison.
"""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from frameworks.models import GOLD, Invitation, Kind, Rater, Study
from frameworks.reliability.answers import Units, run_starts
from frameworks.reliability.categories import Space
from frameworks.reliability.group import Group
from frameworks.reliability.group_agreement import alpha_of as alpha_figures
from frameworks.reliability.intervals import Estimate, Figures
from frameworks.reports.data.analysis import Analysis, Pair, is_enough, name_of
from frameworks.reports.data.comparison import Comparison, compare_each, compute_together
from frameworks.reports.data.levels import LEVELS, AtLevel, by_level
from frameworks.reports.data.units import units_of
from frameworks.wording import counted

MOST_ROWS = 30
MOST_PAIRS = 15  # every pair of six raters
_MOST_PARTNERS = 5
_MOST_WORKERS = 6  # More crowd workers than this are a crowd, as are over `MOST_ROWS` of any kind.
_FILLED = 0.7  # Studies share a table only if each has a figure in this share of its columns.
ALPHA, PAIR = "alpha", "pair"  # With `GOLD`, these are the kinds of `Line`.
FOR_SCALES = "F1 over thresholds is for scales"

# The kinds of rater that get an alpha, with the most trusted first.
_PLURALS = {Kind.EXPERT: "experts", Kind.CROWD: "crowd workers", Kind.LLM: "models"}


@dataclass
class Cell:
    dimension: AtLevel
    n: int  # the items compared: conversations, or turns
    conversations: int
    units: int  # the independent units, such as participants, that the items belong to
    value: float | None
    low: float | None = None
    high: float | None = None
    note: str = ""

    @property
    def early(self) -> bool:
        """Whether there are too few ratings to tell."""
        return not is_enough(self.conversations, self.n, self.units)


@dataclass
class Line:
    """One comparison, with a cell for each dimension.

    It is the alpha of a group of raters, the kappa of a pair, or one rater's kappa with gold.
    """

    kind: str
    label: str  # the group ("3 experts"), both raters' names, or the name of the one rater
    raters: list[Rater]
    cells: list[Cell]
    caution: str = ""

    @property
    def pair(self) -> Pair:
        return None if self.kind == GOLD else self.raters[0], self.raters[-1]

    @property
    def names(self) -> list[str]:
        """The names of the two sides of a kappa."""
        return [name_of(rater) for rater in self.pair]

    @property
    def is_dependent(self) -> bool:
        """Whether the rater may have influenced the gold that they are compared with."""
        return "independent" in self.caution

    @property
    def early(self) -> bool:
        return all(cell.early for cell in self.cells)

    @property
    def averaged(self) -> list[Cell]:
        """The cells that the mean covers. Early cells are left out, unless every cell is early."""
        is_early = self.early
        return [c for c in self.cells if c.value is not None and (is_early or not c.early)]

    @property
    def mean(self) -> float | None:
        """The mean over the dimensions. Call `on` first, because no figure mixes the levels."""
        values = [cell.value or 0 for cell in self.averaged]
        return statistics.fmean(values) if values else None

    @property
    def has_overlap(self) -> bool:
        return any(cell.n for cell in self.cells)

    def has(self, name: str) -> bool:
        """Tell whether this is a kappa of the rater with this name."""
        return self.kind != ALPHA and any(rater.name == name for rater in self.raters)

    def on(self, dimensions: Sequence[AtLevel]) -> "Line":
        kept = set(dimensions)
        return replace(self, cells=[cell for cell in self.cells if cell.dimension in kept])


class Grid(NamedTuple):
    """Some lines as a page shows them, on one level: whole conversations, or turns."""

    dimensions: list[AtLevel]
    lines: list[Line]
    n: int | None  # see `usual_n`


def levels_of(analysis: Analysis) -> list[list[AtLevel]]:
    """Split the dimensions by level. Whole conversations lead, unless the study codes turns."""
    codes_turns = any(dimension.is_of_turns for dimension in analysis.categories)
    return by_level(analysis.dimensions)[:: -1 if codes_turns else 1]


def grids(analysis: Analysis, lines: Sequence[Line]) -> list[Grid]:
    """Split these lines by level. There is no grid without a line.

    A level with enough ratings comes first, as it does in the sentence above the grids.
    """
    found = []
    for level in levels_of(analysis) if lines else ():
        own = [line.on(level) for line in lines]
        found.append(Grid(level, own, usual_n(cell for line in own for cell in line.cells)))
    return sorted(found, key=lambda grid: all(line.early for line in grid.lines))


@dataclass
class HeatMap:
    """A study's lines. Each has a cell for every dimension of the analysis, in the same order."""

    analysis: Analysis
    alphas: list[Line]  # people before models, and then those with enough conversations first
    pairs: list[Line]
    with_gold: list[Line]  # only of raters outside the panel
    left_out: Sequence[Pair] = ()  # the pairs that a page has no room for

    @property
    def left_out_note(self) -> str:
        if not self.left_out:
            return ""
        whose = plural_of([rater for pair in self.left_out for rater in pair if rater])
        pairs = f"{counted(len(self.left_out), 'pair')} of {whose}"
        return f"Left out for space: {pairs}. The main table’s CSV has them."

    @property
    def alpha_among(self) -> str:
        """Whom the alphas are among, as in "2 experts, and among 5 models"."""
        return ", and among ".join(line.label for line in self.alphas if line.has_overlap)

    @property
    def main(self) -> Line | None:
        """The alpha of the main group of raters. Models outside the panel are never that group."""
        return next((a for a in self.alphas if not _are_judges(self.analysis, a.raters)), None)

    @property
    def among(self) -> list[Line]:
        """The lines that compare raters with each other. Two raters get their kappa alone."""
        lines = [next((p for p in self.pairs if p.raters == a.raters), a) for a in self.alphas]
        return lines + [line for line in self.pairs if not any(line is one for one in lines)]

    @property
    def lines(self) -> list[Line]:
        return [*self.among, *self.with_gold]

    @property
    def gold_repeats_pairs(self) -> bool:
        """Whether gold is one rater's own ratings, and each kappa with it is among the pairs."""
        members, shown = self.analysis.members, [set(line.raters) for line in self.pairs]
        is_one_rater = len(members) == 1 and not self.analysis.adjudicated
        return is_one_rater and all({*members, *line.raters} in shown for line in self.with_gold)

    @property
    def names(self) -> list[str]:
        """The names of the raters who have a kappa here, any of whom a reader can pick out."""
        lines = *self.with_gold, *self.pairs
        return list(dict.fromkeys(rater.name for line in lines for rater in line.raters))

    @property
    def hidden(self) -> list[Rater]:
        return hidden_outsiders(self.analysis)


def heat_map(analysis: Analysis, has_every_pair: bool = False) -> HeatMap:
    """Compare the study's raters with each other, and those outside the panel with gold.

    If `analysis.only` lists raters, only they are compared with gold.
    """
    groups = _groups(analysis)
    is_chosen = analysis.only is not None
    shown = analysis.chosen(analysis.raters) if is_chosen else shown_and_hidden(analysis)[0]
    outsiders = [r for r in shown if analysis.members and not analysis.is_member(r)]
    alphas = [_alpha_line(analysis, raters) for raters in groups]
    every = _pairs(analysis, groups)
    pairs = every if has_every_pair else _fitting_a_page(analysis, every)
    return HeatMap(
        analysis,
        sorted(alphas, key=lambda line: (_are_judges(analysis, line.raters), line.early)),
        kappa_lines(analysis, pairs),
        kappa_lines(analysis, [(None, rater) for rater in outsiders]),
        [] if pairs is every else [pair for pair in every if pair not in pairs],
    )


def heat_map_of(analysis: Analysis, rater: Rater) -> HeatMap:
    """Compare one rater with gold. Without gold, take the raters who share most with them."""
    # A member is compared with the other members' gold, so a panel of two is just a pair.
    if len(analysis.members) >= (3 if analysis.is_member(rater) else 1):
        return HeatMap(analysis, [], [], kappa_lines(analysis, [(None, rater)]))
    own = analysis.conversations_of(rater)
    shared = {
        other: int(np.isin(analysis.conversations_of(other), own).sum())
        for other in analysis.active_raters
        if other != rater and not analysis.notes_between(other, rater)
    }
    closest = sorted(filter(shared.get, shared), key=lambda other: -shared[other])[:_MOST_PARTNERS]
    pairs = [(one, rater) if one.pk < rater.pk else (rater, one) for one in closest]
    return HeatMap(analysis, [], kappa_lines(analysis, pairs), [])


def _groups(analysis: Analysis) -> list[list[Rater]]:
    """List the groups of raters whose alpha is meaningful.

    That is the panel, once two members have rated. Otherwise it is each kind of rater by itself,
    since an alpha that mixed experts, workers and models would describe none of them. A mean of
    raters is never grouped with the raters that it may include. With gold, models outside the panel
    are compared only with gold.
    """
    members = [rater for rater in analysis.active_raters if analysis.is_member(rater)]
    panel = [
        one
        for one in members
        if not (one.pooled and any(analysis.notes_between(one, r) for r in members if r != one))
    ]
    if len(panel) > 1:
        return [panel]
    kinds = ([rater for rater in analysis.single_raters if rater.kind == k] for k in _PLURALS)
    return [own for own in kinds if len(own) > 1 and not (members and _are_judges(analysis, own))]


def _are_judges(analysis: Analysis, raters: Sequence[Rater]) -> bool:
    """Tell whether these raters are all models outside the panel."""
    return all(rater.kind == Kind.LLM and not analysis.is_member(rater) for rater in raters)


def _pairs(analysis: Analysis, groups: list[list[Rater]]) -> list[tuple[Rater, Rater]]:
    """List the pairs of raters who share a conversation. A crowd has its alpha in their place.

    With gold, only the first group has pairs. Without gold, pairs also cross the groups.
    """
    raters = [rater for rater in analysis.active_raters if not rater.is_chat_participant]
    if analysis.members:
        raters = groups[0] if groups else []
    sizes = Counter(rater.kind for rater in raters if not rater.pooled)
    crowds = {k for k, n in sizes.items() if n > (_MOST_WORKERS if k == Kind.CROWD else MOST_ROWS)}
    if crowds and analysis.members:
        return []
    raters = [rater for rater in raters if rater.pooled or rater.kind not in crowds]
    return [pair for pair in analysis.overlapping(raters) if not analysis.notes_between(*pair)]


def _fitting_a_page(
    analysis: Analysis, pairs: list[tuple[Rater, Rater]]
) -> list[tuple[Rater, Rater]]:
    """Choose the pairs to show. A large panel gets none, since its alpha stands for them.

    Without gold, only pairs compare a model with a person, so those may take `MOST_ROWS` rows.
    Pairs of two models are dropped first, and then pairs of two people.
    """
    if len(pairs) <= MOST_PAIRS:
        return pairs
    models = {pair: sum(rater.kind == Kind.LLM for rater in pair) for pair in pairs}
    for wanted in () if analysis.members else ((0, 1), (1,), (0,)):
        kept = [pair for pair in pairs if models[pair] in wanted]
        if 0 < len(kept) <= (MOST_ROWS if any(map(models.get, kept)) else MOST_PAIRS):
            return kept
    return []


def plural_of(raters: Sequence[Rater]) -> str:
    """Return a noun for these raters, such as "experts". For mixed kinds it is "raters"."""
    kinds = {None if rater.pooled else rater.kind for rater in raters}
    return next((noun for kind, noun in _PLURALS.items() if kinds == {kind}), "raters")


class Alpha(NamedTuple):
    """A group's alpha on one dimension, with what is needed to average it with others."""

    n: int = 0
    conversations: int = 0
    units: int = 0
    estimate: Estimate = Estimate()
    figures: Figures | None = None
    raters_an_item: int = 2


def alpha_of(analysis: Analysis, raters: Sequence[Rater], dimension: AtLevel) -> Alpha:
    answers = tuple(analysis.stored(rater, dimension) for rater in raters)
    given = dimension.space, units_of(analysis)

    def compute() -> Alpha:
        # Sorting the answers into a group is the slow step, and gold has done that for the panel.
        is_panel = raters == analysis.members
        return _alpha(analysis.gold.stored(dimension) if is_panel else Group(answers), *given)

    return analysis.snapshot.remember(("alpha", answers, *given), compute)


def _alpha(group: Group, space: Space, units: Units) -> Alpha:
    shared = group.conversations[group.sizes > 1]
    if len(shared) < 2:
        return Alpha(len(shared), len(shared), len(shared))
    figures, size = alpha_figures(group, space, units), group.raters_an_item
    rated = shared[run_starts(shared)]
    counts = len(shared), len(rated), len(np.unique(units.of(rated)))
    return Alpha(*counts, figures.estimate(size), figures, size)


def _alpha_line(analysis: Analysis, raters: list[Rater]) -> Line:
    cells = []
    for dimension in analysis.dimensions:
        n, conversations, units, found, *_ = alpha_of(analysis, raters, dimension)
        is_constant = n > 1 and found.value is None
        note = "Alpha is undefined: every answer is the same" if is_constant else ""
        size = dimension, n, conversations, units
        cells.append(Cell(*size, found.value, found.low, found.high, note))
    return Line(ALPHA, f"{len(raters):,} {plural_of(raters)}", raters, cells)


def kappa_lines(analysis: Analysis, pairs: Sequence[Pair]) -> list[Line]:
    """Return a line for each pair, of kappa or of the F1 that `analysis.measure` names."""
    dimensions = analysis.dimensions
    columns = [compare_each(analysis, pairs, dimension) for dimension in dimensions]
    compute_together(chain.from_iterable(columns), "kappa" if analysis.measure == "kappa" else "f1")
    lines = []
    for (a, b), *row in zip(pairs, *columns, strict=True):
        cells = [_cell(analysis.measure, *one) for one in zip(dimensions, row, strict=True)]
        if a:
            lines.append(Line(PAIR, f"{a.name} – {b.name}", [a, b], cells))
        else:
            lines.append(
                Line(GOLD, b.name, [b], cells, "; ".join(analysis.notes_on(b, dimensions)))
            )
    return lines


def _cell(measure: str, dimension: AtLevel, comparison: Comparison) -> Cell:
    paired = comparison.paired
    size = dimension, paired.n, paired.conversations, paired.units
    if measure == "kappa" or (f1 := comparison.f1) is None:
        kappa = comparison.kappa
        return Cell(*size, kappa.value, kappa.low, kappa.high, kappa.note)
    value = getattr(f1, measure.removeprefix("f1_"))
    return Cell(*size, value, note=FOR_SCALES if value is None and not dimension.has_mean else "")


def median(cells: Iterable[Cell]) -> float | None:
    """Return the median of these cells, without those that have too few ratings."""
    values = [cell.value for cell in cells if cell.value is not None and not cell.early]
    return statistics.median(values) if values else None


def usual_n(cells: Iterable[Cell]) -> int | None:
    """Return the n that most of these cells have, so that it can be given once for them all."""
    sizes = [cell.n for cell in cells if cell.n]
    if sizes and 2 * sizes.count(usual := statistics.mode(sizes)) > len(sizes):
        return usual
    return None


def shown_and_hidden(analysis: Analysis) -> tuple[list[Rater], list[Rater]]:
    """Split the raters into those who get a row in the heat map and those who are hidden.

    Rows go first to the panel and to invited raters, then to others with enough conversations. A
    rater whom the reader picked out always has one.
    """
    invited = analysis.read_once("invited", partial(_invited, analysis.study))
    counts = {rater: len(analysis.conversations_of(rater)) for rater in analysis.active_raters}
    candidates = [r for r in counts if r.pk in invited or analysis.is_member(r)]
    others = set(analysis.regular_raters) - set(candidates)
    candidates += sorted(others, key=lambda r: (-counts[r], r.pk))
    # Put the chat participants last, so that they cannot fill every row and hide an LLM judge.
    if analysis.study.has_chats:
        candidates.sort(key=lambda rater: rater.kind == Kind.SELF)
    shown = {*candidates[:MOST_ROWS], *(r for r in counts if r.name == analysis.highlight)}
    return (
        [rater for rater in counts if rater in shown],
        [rater for rater in counts if rater not in shown],
    )


def _invited(study: Study) -> set[int]:
    invitations = Invitation.objects.filter(rater__study=study.pk)
    return set(invitations.values_list("rater", flat=True)) if study.pk else set()


def hidden_outsiders(analysis: Analysis) -> list[Rater]:
    """Return the raters outside the panel who get no line against gold."""
    hidden = shown_and_hidden(analysis)[1] if analysis.members else []
    return [rater for rater in hidden if not analysis.is_member(rater)]


def without_hidden(analysis: Analysis) -> Analysis:
    """Return a copy of the analysis that is limited to the raters whom the heat map shows.

    If `analysis.only` already lists raters, that list is kept.
    """
    return replace(analysis, only=analysis.only or shown_and_hidden(analysis)[0])


class Column(NamedTuple):
    """One comparison across studies. Raters are matched across studies by name."""

    kind: str
    label: str
    lines: list[Line | None]  # one for each study, or None where the study has no such comparison
    is_picked: bool = False  # whether it is a kappa of the rater whom the reader picked out


def columns_of(maps: Sequence[HeatMap]) -> list[Column]:
    """Line up the studies' comparisons: the alphas first, then the pairs, then those with gold.

    The alpha of each study's main group is in the column "Alpha". It is left out if every study's
    main group is two raters, whose kappa says the same.
    """
    columns: dict[tuple[str, ...], Column] = {}
    has_alpha = any(line.kind == ALPHA for one in maps for line in one.among)
    for at, one in enumerate(maps):
        for line in (*(one.alphas if has_alpha else ()), *one.pairs, *one.with_gold):
            label = line.label
            if line.kind == ALPHA:
                label = "Alpha" if line is one.main else f"Alpha, {plural_of(line.raters)}"
            # Kappa is the same whichever rater comes first, but F1 takes the first as the truth.
            is_symmetric = line.kind == PAIR and one.analysis.measure == "kappa"
            key = line.kind, *(sorted(line.names) if is_symmetric else [label])
            new = Column(line.kind, label, [None] * len(maps), line.has(one.analysis.highlight))
            columns.setdefault(key, new).lines[at] = line
    return sorted(columns.values(), key=lambda column: (ALPHA, PAIR, GOLD).index(column.kind))


def with_like_raters(maps: Iterable[HeatMap]) -> list[list[HeatMap]]:
    """Group the studies that can share a table. Each joins the first group that it fits."""
    groups: list[list[HeatMap]] = []
    for one in maps:
        for group in groups:
            by_study = zip(*(column.lines for column in columns_of([*group, one])), strict=True)
            if all(sum(map(bool, lines)) >= _FILLED * len(lines) for lines in by_study):
                group.append(one)
                break
        else:
            groups.append([one])
    return groups


class Average(NamedTuple):
    column: Column
    value: float | None
    early: bool = False


def averages(
    maps: Sequence[HeatMap], columns: Sequence[Column], is_one_study: bool
) -> dict[str, list[Average]]:
    """Return a table's last rows by label: each column's mean in one study, or median in several.

    Ratings of whole conversations and ratings of turns each get their own row.
    """
    rows = {}
    for level, suffix in zip(LEVELS, ("", ", by turn"), strict=True):
        dimensions = [d for one in maps for d in one.analysis.dimensions if d.asked_of == level]
        if len(dimensions) < 2:
            continue
        row = []
        for column in columns:
            lines = [line.on(dimensions) for line in column.lines if line]
            if is_one_study:
                row.append(Average(column, lines[0].mean, lines[0].early))
            else:
                row.append(Average(column, median(c for line in lines for c in line.cells)))
        if any(average.value is not None for average in row):
            rows[("Mean" if is_one_study else "Median") + suffix] = row
    return rows
