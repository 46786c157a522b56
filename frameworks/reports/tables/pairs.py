"""The `gold` and `pairs` tables."""

from collections.abc import Iterator

from frameworks.models import GOLD, Dimension, Rater
from frameworks.reports.analysis import ENOUGH, Analysis
from frameworks.reports.comparison import Comparison, score_together
from frameworks.reports.tables import Row

Pair = tuple[Rater | None, Rater]  # None is gold

_AT_ONCE = 2000


def against_gold(analysis: Analysis) -> Iterator[Row]:
    return _rows(analysis, [(None, rater) for rater in analysis.raters])


def every_pair(analysis: Analysis) -> Iterator[Row]:
    return _rows(analysis, all_pairs(analysis, analysis.active_raters))


def all_pairs(analysis: Analysis, raters: list[Rater]) -> list[Pair]:
    with_gold = [(None, rater) for rater in raters if analysis.members]
    return [*with_gold, *analysis.overlapping(raters)]


def compared(analysis: Analysis, pairs: list[Pair]) -> Iterator[tuple[Dimension, Pair, Comparison]]:
    for dimension in analysis.dimensions:
        for start in range(0, len(pairs), _AT_ONCE):
            batch = {
                pair: analysis.compare(*pair, dimension) for pair in pairs[start : start + _AT_ONCE]
            }
            score_together(batch.values(), dimension.scale)
            yield from ((dimension, *entry) for entry in batch.items())


def _rows(analysis: Analysis, pairs: list[Pair]) -> Iterator[Row]:
    return (pair_row(analysis, *entry) for entry in compared(analysis, pairs))


def pair_row(analysis: Analysis, dimension: Dimension, pair: Pair, comparison: Comparison) -> Row:
    a, b = pair
    kappa, rho = comparison.kappa, comparison.spearman
    row = {
        "dimension": dimension.key,
        "rater_a": a.name if a else GOLD,
        "rater_b": b.name,
        "n": kappa.n,
        "kappa": kappa.value,
        "kappa_low": kappa.low,
        "kappa_high": kappa.high,
        "se": kappa.se,
        "z": kappa.value / kappa.se if kappa.value is not None and kappa.se else None,
        "p": kappa.p,
        "spearman": rho.value,
        "spearman_low": rho.low,
        "spearman_high": rho.high,
        "spearman_p": rho.p,
        "kendall": comparison.kendall.value,
        "note": _note(comparison, left_out=a is None and b in analysis.members),
    }
    if (f1 := comparison.f1) and (near := comparison.closeness):
        row |= {"f1_weighted": f1.weighted, "f1_macro": f1.macro, "f1_binary_mean": f1.binary_mean}
        row |= {"exact": near.exact, "within_one": near.within_one, "bias": near.bias}
    return row


def _note(comparison: Comparison, left_out: bool) -> str:
    notes = [comparison.kappa.note]
    if 0 < comparison.paired.conversations < ENOUGH:
        notes.insert(0, "Too early to tell")
    if left_out:
        notes.append("Against the gold of the other members")
        if (near := comparison.closeness) and near.rounded:
            notes.append(f"F1 rounded {near.rounded:.0%} of that gold")
    return "; ".join(filter(None, notes))
