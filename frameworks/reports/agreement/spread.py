"""Builds `spread` and `ranking`, which summarise the kappas of many pairs of raters."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from frameworks.models import GOLD, Rater
from frameworks.reliability.intervals import MIN_UNITS
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.data.analysis import Analysis, Pair
from frameworks.reports.data.comparison import compare_each
from frameworks.reports.data.gold_overlap import SHARED
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.table import NO_PANEL, Row, table

WITHIN_PANEL = "panel – panel"
_ON_CATEGORIES = "A category's kappa is unweighted, and tends to be lower than a scale's."


class PairKappa(NamedTuple):
    kind: str
    pair: Pair
    dimension: AtLevel
    n: int
    conversations: int
    kappa: float
    early_notes: list[str]


def kappas(analysis: Analysis, raters: list[Rater], keeps_early: bool = False) -> list[PairKappa]:
    """List the kappa of each pair of raters on each dimension.

    A pair must share enough ratings (see `is_enough`), or with `keeps_early` two conversations.
    Pairs within the panel come first. Next come pairs of a member, or of gold, with an outside
    rater. Pairs of two outside raters come last.
    """
    name = "kappas", keeps_early, *raters
    return analysis.once_a_revision(name, lambda: list(_kappas(analysis, raters, keeps_early)))


def _kappas(analysis: Analysis, raters: list[Rater], keeps_early: bool) -> Iterator[PairKappa]:
    has_turns = any(dimension.is_of_turns for dimension in analysis.dimensions)
    least = 2 if keeps_early else MIN_UNITS if has_turns else ENOUGH_CONVERSATIONS
    members = [rater for rater in raters if analysis.is_member(rater)]
    outsiders = [rater for rater in raters if not analysis.is_member(rater)]
    overlapping = list(analysis.overlapping([*members, *outsiders], least))
    kinds: dict[Pair, str] = {(a, b): WITHIN_PANEL for a, b in overlapping if analysis.is_member(b)}
    for a, b in overlapping:
        if analysis.is_member(a) and not analysis.is_member(b):
            kinds[a, b] = f"member – {kind_of(b)}"
    if analysis.members:
        kinds |= {(None, rater): f"{GOLD} – {kind_of(rater)}" for rater in outsiders}
    for a, b in overlapping:
        if not analysis.is_member(a):
            kinds[a, b] = " – ".join(sorted([kind_of(a), kind_of(b)]))
    # Leave out pairs with the same ratings on both sides, such as a rater and a mean that includes
    # that rater. Their kappa is inflated, and a summary cannot warn about a single pair.
    pairs = [pair for pair in kinds if SHARED not in analysis.notes_between(*pair)]
    compared = [compare_each(analysis, pairs, d, "kappa_value") for d in analysis.dimensions]
    for pair, *comparisons in zip(pairs, *compared, strict=True):
        for dimension, comparison in zip(analysis.dimensions, comparisons, strict=True):
            paired, kappa = comparison.paired, comparison.kappa_value
            if kappa is None or paired.conversations < least:
                continue
            if not (early := comparison.early_notes) or keeps_early:
                sizes = paired.n, paired.conversations
                yield PairKappa(kinds[pair], pair, dimension, *sizes, kappa, early)


def five_numbers(kappas: list[float]) -> list[float]:
    """Return the minimum, the three quartiles and the maximum."""
    return np.quantile(kappas, [0, 0.25, 0.5, 0.75, 1]).tolist()


def kind_of(rater: Rater) -> str:
    return f"pooled {rater.kind}" if rater.pooled else rater.kind


@table(
    title="Kappa by kind of pair",
    reading="Compare the “member” rows, which pair one member of the panel with another rater, "
    "with “panel – panel”, which pairs two members. The “gold” rows tend to be higher, because "
    "gold evens out the members' errors. Two raters who share at least ten conversations, or five "
    "long ones rated by turn, give one kappa for each dimension.",
    on_categories=_ON_CATEGORIES,
    columns="pair_kind pairs n kappa_min kappa_q1 kappa_median kappa_q3 kappa_max note",
    empty="No two raters share ten conversations yet.",
)
def spread(analysis: Analysis) -> Iterator[Row]:
    by_kind = defaultdict(list)
    for found in kappas(analysis, analysis.regular_raters):
        by_kind[found.kind].append(found)
    for kind, own in by_kind.items():
        quartiles = five_numbers([found.kappa for found in own])
        names = ("kappa_min", "kappa_q1", "kappa_median", "kappa_q3", "kappa_max")
        row: Row = {"pair_kind": kind, "pairs": len({found.pair for found in own}), "n": len(own)}
        if analysis.gold_overlap_warnings and any(found.pair[0] is None for found in own):
            row["note"] = [analysis.gold_overlap_warnings]
        yield row | dict(zip(names, quartiles, strict=True))


@table(
    title="Dimensions by the panel's agreement",
    reading="Dimensions are ranked by the median kappa between two members of the panel. The "
    "dashed line is the median of those kappas over all dimensions. On a dimension below the "
    "line, even the panel agrees less than usual.",
    columns="rank dimension n pairs kappa_median kappa_min kappa_max line above_line note",
    on_categories=_ON_CATEGORIES,
    empty=NO_PANEL,
    needs_gold=True,
)
def ranking(analysis: Analysis) -> Iterator[Row]:
    every = kappas(analysis, analysis.members, keeps_early=True)
    if not every:
        return
    line = float(np.median([found.kappa for found in every]))
    rows, undefined = [], []
    for dimension in analysis.dimensions:
        own = [found for found in every if found.dimension == dimension]
        row: Row = {"dimension": dimension, "n": 0, "pairs": len(own), "line": line}
        if not own:
            undefined.append(row | {"note": ["No two members have a defined kappa"]})
            continue
        values = [found.kappa for found in own]
        median, early = float(np.median(values)), max(one.early_notes for one in own)
        row |= {"kappa_median": median, "kappa_min": min(values), "kappa_max": max(values)}
        row |= {"n": min(one.n for one in own), "above_line": median >= line, "note": early}
        rows.append(row)
    rows.sort(key=lambda row: -row["kappa_median"])
    yield from (row | {"rank": rank} for rank, row in enumerate(rows, 1))
    yield from undefined
