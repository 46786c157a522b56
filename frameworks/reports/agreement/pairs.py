"""Builds the tables that compare two raters: `gold`, `pairs` and `f1`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, islice, product, takewhile
from operator import itemgetter

from frameworks import progress
from frameworks.reports.data.analysis import Analysis, Pair, name_of
from frameworks.reports.data.comparison import Comparison, compare_each, compute_together
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.table import NO_OVERLAP, NO_RATINGS, Row, Table, table, with_interval

# Rows are computed in batches. The first batch is small, because a page needs only 300 rows.
_FIRST_BATCH_SIZE = 320
_BATCH_SIZE = 2000
_STATISTICS = ("kappa", "spearman", "kendall", "f1", "closeness")
_COLUMNS = (
    "dimension weights option rater_a rater_b n kappa se p spearman kendall f1_weighted f1_macro "
    "f1_binary_mean exact within_one bias note z spearman_low spearman_high spearman_p"
)
_ON_CATEGORIES = (
    "A category's kappa is unweighted, and its gold is the shares of the members' votes. A row "
    "with an option is that option against the rest, and its bias is the difference in share. "
    "Where several options can be picked, the row without one is the mean over those in use."
)


def _with_chosen_measure(gold: Table, analysis: Analysis) -> Table:
    """Make the table show the column of the measure that the reader chose for the heat map.

    By default, text and LaTeX have room for only one of the F1 columns.
    """
    hidden = [name for name in gold.only_in_files.split() if name != analysis.measure]
    return replace(gold, only_in_files=" ".join(hidden))


@table(
    title="Each rater against gold",
    reading="Kappa is 1 for perfect agreement and 0 for agreement no better than chance. A member "
    "of the panel is scored against the other members, so a member's F1 cannot be compared with "
    "that of a rater outside the panel.",
    columns=_COLUMNS,
    intervals="kappa",
    only_in_files="se kendall f1_macro f1_binary_mean within_one z spearman_low spearman_high "
    "spearman_p weights",
    last_in_files="weights option",
    on_categories=_ON_CATEGORIES,
    empty=NO_RATINGS,
    needs_gold=True,
    adjust=_with_chosen_measure,
)
def gold(analysis: Analysis) -> Iterator[Row]:
    return _gold_rows(analysis.with_options, analysis)


def gold_on(analysis: Analysis, dimensions: Sequence[AtLevel]) -> list[Row]:
    """Return the rows of `gold` for these dimensions or options, without calculating others."""
    names = tuple(one.name for one in dimensions)
    return gold.part(analysis, names, partial(_gold_rows, dimensions))


def _gold_rows(dimensions: Sequence[AtLevel], analysis: Analysis) -> Iterator[Row]:
    with_gold: list[Pair] = [(None, rater) for rater in analysis.chosen(analysis.raters)]
    return _rows(analysis, dimensions, with_gold)


@table(
    title="Every pair of raters",
    reading="Kappa shows whether two raters give the same answers, and p tests whether they do so "
    "more than by chance. In small samples p tends to be too small, so rely on the interval. "
    "Spearman shows only whether they put the conversations in the same order. Bias is how much "
    "higher the second rater rates.",
    columns=_COLUMNS,
    intervals="kappa",
    only_in_files="se kendall f1_macro f1_binary_mean within_one z spearman_p weights",
    last_in_files="weights option",
    on_categories=_ON_CATEGORIES,
    empty=NO_OVERLAP,
)
def pairs(analysis: Analysis) -> Iterator[Row]:
    return _pair_rows(analysis.with_options, analysis)


@table(
    title="F1 at each threshold",
    reading="F1 takes the first rater as the truth, and is 1 when every rounded answer matches. "
    "Binary F1 asks only whether an answer is at least the threshold, so it shows where on the "
    "scale two raters disagree. It weights yes and no by how often each is the truth.",
    columns="dimension option rater_a rater_b n f1_weighted f1_macro threshold f1_binary note",
    last_in_files="option",
    on_categories="A category has no thresholds. A row with an option gives that option's F1.",
    empty=NO_OVERLAP,
)
def f1(analysis: Analysis) -> Iterator[Row]:
    compared = _compared(analysis, analysis.with_options, _all_pairs(analysis), "f1")
    for dimension, (a, b), comparison in compared:
        if f1 := comparison.f1:
            row: Row = {"dimension": dimension, "rater_a": name_of(a), "rater_b": b.name}
            row |= {"n": comparison.paired.n, "f1_weighted": f1.weighted, "f1_macro": f1.macro}
            row |= {"note": _notes(analysis, dimension, (a, b), comparison)}
            for threshold, score in f1.binary.items() or [(None, None)]:
                yield row | {"threshold": threshold, "f1_binary": score}


def pairs_on(analysis: Analysis, dimensions: Sequence[AtLevel]) -> list[Row]:
    """Return the rows of `pairs` for these dimensions or options, without calculating others."""
    names = tuple(one.name for one in dimensions)
    return pairs.part(analysis, names, partial(_pair_rows, dimensions))


def _pair_rows(dimensions: Sequence[AtLevel], analysis: Analysis) -> Iterator[Row]:
    return _rows(analysis, dimensions, _all_pairs(analysis))


def _all_pairs(analysis: Analysis) -> list[Pair]:
    """List the pairs to compare: gold with each chosen rater, then those raters with each other.

    If only one rater is chosen, pair that rater with everyone who rated a conversation in common.
    """
    raters = analysis.chosen(analysis.active_raters)
    with_gold = [(None, rater) for rater in raters if analysis.members]
    if len(raters) != 1:
        return [*with_gold, *analysis.overlapping(raters)]
    first = raters + [rater for rater in analysis.active_raters if rater != raters[0]]
    own = takewhile(lambda pair: pair[0] == raters[0], analysis.overlapping(first))
    return [*with_gold, *((a, b) if a.pk < b.pk else (b, a) for a, b in own)]


def _compared(
    analysis: Analysis, dimensions: Sequence[AtLevel], pairs: list[Pair], *statistics: str
) -> Iterator[tuple[AtLevel, Pair, Comparison]]:
    """Yield each pair's comparison on each of the dimensions, with these statistics computed.

    The statistics are computed in batches.
    """
    entries, size, done = product(dimensions, pairs), _FIRST_BATCH_SIZE, 0
    while batch := list(islice(entries, size)):
        found = []
        for dimension, own in groupby(batch, itemgetter(0)):
            found += compare_each(analysis, [pair for _, pair in own], dimension)
        compute_together(found, *statistics)
        yield from ((*entry, comparison) for entry, comparison in zip(batch, found, strict=True))
        size, done = _BATCH_SIZE, done + len(batch)
        progress.report(analysis.study.slug, done, len(dimensions) * len(pairs))


def _rows(analysis: Analysis, dimensions: Sequence[AtLevel], pairs: list[Pair]) -> Iterator[Row]:
    compared = _compared(analysis, dimensions, pairs, *_STATISTICS)
    return (pair_row(analysis, *entry) for entry in compared)


def pair_row(analysis: Analysis, dimension: AtLevel, pair: Pair, comparison: Comparison) -> Row:
    a, b = pair
    kappa, rho = comparison.kappa, comparison.spearman
    f1, closeness = comparison.f1, comparison.closeness
    return {
        "dimension": dimension,
        "rater_a": name_of(a),
        "rater_b": b.name,
        "weights": comparison.weights,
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
        "exact": comparison.exact,
        "within_one": closeness and closeness.within_one,
        "bias": closeness and closeness.bias,
        "note": _notes(analysis, dimension, pair, comparison, *kappa.notes),
    }


def _notes(
    analysis: Analysis, dimension: AtLevel, pair: Pair, comparison: Comparison, *on_kappa: str
) -> list[str]:
    a, b = pair
    notes = [*comparison.early_notes, *on_kappa]
    if a is not None:
        notes += [f"Not counted ({rater.name})" for rater in (a, b) if not rater.is_counted]
        return notes + analysis.notes_between(a, b)
    if analysis.is_member(b):
        notes.append("A member of the panel, scored against the gold of the other members")
        if (closeness := comparison.closeness) and closeness.rounded:
            notes.append(f"F1 rounded some of that gold to whole points ({closeness.rounded:.0%})")
    return notes + analysis.notes_on(b, [dimension])
