"""Builds the tables that compare two raters: `gold`, `pairs` and `f1`."""

from collections.abc import Iterator
from itertools import groupby, islice, product, takewhile
from operator import itemgetter

from frameworks import progress
from frameworks.models import Dimension
from frameworks.reports.data.analysis import Analysis, Pair, name_of, too_early
from frameworks.reports.data.comparison import Comparison, compute_together
from frameworks.reports.table import Row, with_interval

_FIRST_BATCH_SIZE = 320  # A page reads only about 300 rows.
_BATCH_SIZE = 2000


def gold(analysis: Analysis) -> Iterator[Row]:
    return _rows(analysis, [(None, rater) for rater in analysis.chosen(analysis.raters)])


def pairs(analysis: Analysis) -> Iterator[Row]:
    return _rows(analysis, _all_pairs(analysis))


def f1(analysis: Analysis) -> Iterator[Row]:
    for dimension, (a, b), comparison in _compared(analysis, _all_pairs(analysis), "f1"):
        if f1 := comparison.f1:
            row: Row = {"dimension": dimension, "rater_a": name_of(a), "rater_b": b.name}
            row |= {"n": comparison.paired.n, "f1_weighted": f1.weighted, "f1_macro": f1.macro}
            row |= {"note": _notes(analysis, dimension, (a, b), comparison)}
            for threshold, score in f1.binary.items():
                yield row | {"threshold": threshold, "f1_binary": score}


def _all_pairs(analysis: Analysis) -> list[Pair]:
    """Pair the chosen raters with each other. If only one is chosen, pair them with everyone."""
    raters = analysis.chosen(analysis.active_raters)
    with_gold = [(None, rater) for rater in raters if analysis.members]
    if len(raters) != 1:
        return [*with_gold, *analysis.overlapping(raters)]
    first = raters + [rater for rater in analysis.active_raters if rater != raters[0]]
    own = takewhile(lambda pair: pair[0] == raters[0], analysis.overlapping(first))
    return [*with_gold, *((a, b) if a.pk < b.pk else (b, a) for a, b in own)]


def _compared(
    analysis: Analysis, pairs: list[Pair], *statistics: str
) -> Iterator[tuple[Dimension, Pair, Comparison]]:
    entries, size, done = product(analysis.dimensions, pairs), _FIRST_BATCH_SIZE, 0
    while batch := list(islice(entries, size)):
        found = []
        for dimension, own in groupby(batch, itemgetter(0)):
            found += analysis.compare_each([pair for _, pair in own], dimension)
        compute_together(found, *statistics)
        yield from ((*entry, comparison) for entry, comparison in zip(batch, found, strict=True))
        size, done = _BATCH_SIZE, done + len(batch)
        progress.report(analysis.study.slug, done, len(analysis.dimensions) * len(pairs))


def _rows(analysis: Analysis, pairs: list[Pair]) -> Iterator[Row]:
    compared = _compared(analysis, pairs, "kappa", "spearman", "kendall", "f1", "closeness")
    return (pair_row(analysis, *entry) for entry in compared)


def pair_row(analysis: Analysis, dimension: Dimension, pair: Pair, comparison: Comparison) -> Row:
    a, b = pair
    kappa, rho = comparison.kappa, comparison.spearman
    f1, closeness = comparison.f1, comparison.closeness
    return {
        "dimension": dimension,
        "rater_a": name_of(a),
        "rater_b": b.name,
        "n": kappa.n,
        **with_interval("kappa", kappa),
        "se": kappa.se,
        "z": (kappa.value or 0) / kappa.se if kappa.se and kappa.p is not None else None,
        "p": kappa.p,
        **with_interval("spearman", rho),
        "spearman_p": rho.p,
        "kendall": comparison.kendall,
        "f1_weighted": f1 and f1.weighted,
        "f1_macro": f1 and f1.macro,
        "f1_binary_mean": f1 and f1.binary_mean,
        "exact": closeness and closeness.exact,
        "within_one": closeness and closeness.within_one,
        "bias": closeness and closeness.bias,
        "note": _notes(analysis, dimension, pair, comparison, *kappa.notes),
    }


def _notes(
    analysis: Analysis, dimension: Dimension, pair: Pair, comparison: Comparison, *on_kappa: str
) -> list[str]:
    a, b = pair
    notes = [*too_early(comparison.paired.conversations), *on_kappa]
    if a is not None:
        notes += [f"Not counted ({rater.name})" for rater in (a, b) if not rater.is_counted]
        return notes + analysis.notes_between(a, b)
    if analysis.is_member(b):
        notes.append("A member of the panel, scored against the gold of the other members")
        if (closeness := comparison.closeness) and closeness.rounded:
            notes.append(f"F1 rounded some of that gold to whole points ({closeness.rounded:.0%})")
    return notes + analysis.notes_on(b, [dimension])
