"""The difference between two raters' kappas with gold, with a paired interval.

Use it to compare two models or prompts, or a rater with the panel's members. Whether their separate
intervals overlap says less, because both were scored on the same conversations.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from frameworks.reliability import nominal
from frameworks.reliability.answers import (
    CONVERSATIONS,
    Answers,
    Floats,
    Ints,
    Units,
    count_distinct,
)
from frameworks.reliability.categories import Options, Space
from frameworks.reliability.intervals import (
    Estimate,
    Figures,
    Statistic,
    mean_of_defined,
    or_none,
    ratio,
    sums_by,
)
from frameworks.reliability.kappa import kappa_from_sums, kappa_terms, spaced
from frameworks.reliability.panel import Comparisons
from frameworks.reliability.pseudo_units import FIRST_HALF, SECOND_HALF, Scale, steps_from_commonest

_ITEMS_AT_ONCE = 100_000
# Gold's answer on each of the four made-up items (pseudo-units), in steps from the commonest point.
# These answers favour neither rater.
_AS_COMMONEST = [0, 2, 0, 0]


class Difference(NamedTuple):
    """The mean difference in kappa over some comparisons, on one dimension or on all."""

    difference: Estimate  # b minus a
    kappa_a: float | None
    kappa_b: float | None
    n: int  # conversations
    largest: int  # the conversations of the largest comparison
    comparisons: int
    undefined: int  # comparisons in which a kappa is undefined, left out of the means
    dropped: int  # comparisons that were left out for having too few conversations


def differences(
    dimensions: Sequence[tuple[Answers, Sequence[Answers], Space]],
    pairs: Sequence[tuple[int, int]],
    spacing: str = "scale",
    units: Units = CONVERSATIONS,
) -> Iterator[tuple[Difference, ...]]:
    """For each pair of raters, yield the difference between their kappas with gold.

    Each result has the mean over the dimensions, followed by the difference on each dimension. An
    entry of `dimensions` is gold, every rater's answers, and the scale or options. `pairs` holds
    indexes into the raters.
    """
    tables = [np.array([one.at(gold.items) for one in raters]) for gold, raters, _ in dimensions]
    at_once = max(_ITEMS_AT_ONCE // max(sum(len(gold) for gold, *_ in dimensions), 1), 1)
    for start in range(0, len(pairs), at_once):
        batch, given = np.array(pairs[start : start + at_once]), []
        for (gold, _, space), table in zip(dimensions, tables, strict=True):
            a, b = table[batch.T]
            pair, item = np.nonzero(both := ~np.isnan(a + b))
            columns = gold.conversations[item], gold.in_full[item], a[both], b[both]
            given.append((Comparisons(np.arange(len(batch)), pair, *columns), space))
        yield from mean_differences(given, len(batch), _AS_COMMONEST, spacing, units)


def mean_differences(
    dimensions: Sequence[tuple[Comparisons, Space | None]],
    size: int,
    gold_steps: list[int],
    spacing: str,
    units: Units,
    least: int = 0,
) -> Iterator[tuple[Difference, ...]]:
    """For each of `size` raters, average the differences in kappa over that rater's comparisons.

    Each result has the mean over all dimensions, followed by the mean on each dimension.

    `gold_steps` gives gold's answers on the four made-up items (pseudo-units). Comparisons with
    under `least` conversations are dropped, unless the rater has no larger one. All comparisons
    weigh the same, so one with a member who has only just begun could otherwise swing the mean.
    """
    sizes = [count_distinct(c.comparison, c.conversations, len(c.owners)) for c, _ in dimensions]
    largest = np.zeros((len(dimensions), size), np.int64)
    for (own, _), conversations, row in zip(dimensions, sizes, largest, strict=True):
        np.maximum.at(row, own.owners, conversations)
    smallest = np.where(largest.max(axis=0) >= least, least, 0)

    means, tallies, rated = [], [], []
    for (own, space), conversations in zip(dimensions, sizes, strict=True):
        if isinstance(space, Options):
            found, kappa_a = _compared_by_option(own, space, gold_steps, units)
        else:
            found, kappa_a = _compared(own, space, gold_steps, spacing, units)
        is_kept = conversations >= smallest[own.owners]
        found = replace(found, values=np.where(is_kept, found.values, np.nan))
        is_used, rows = ~np.isnan(found.values), is_kept[own.comparison]
        means.append(found.mean(own.owners, size))
        tally = np.column_stack([is_used, is_kept, ~is_kept, np.where(is_used, kappa_a, 0)])
        tallies.append(sums_by(own.owners, tally, size))
        rated.append(np.array([own.owners[own.comparison[rows]], own.conversations[rows]]))

    used = np.array(tallies)[..., 0]
    weights = (used / used.sum(axis=0).clip(min=1)).ravel()
    whole = Figures.joined(means).combined(weights, np.tile(np.arange(size), len(means)), size)
    overall = _listed(whole, np.sum(tallies, axis=0), np.hstack(rated), largest.max(axis=0))
    return zip(overall, *map(_listed, means, tallies, rated, largest), strict=True)


def _compared(
    own: Comparisons, scale: Scale | None, gold_steps: list[int], spacing: str, units: Units
) -> tuple[Figures, Floats]:
    """Return, for each comparison, rater b's kappa minus rater a's, and rater a's kappa."""
    figure, size = own.comparison, len(own.owners)
    sides, steps = [], None
    for values, own_steps in ((own.a, SECOND_HALF), (own.b, FIRST_HALF)):
        gold, values = spaced(own.gold, values, figure, spacing)
        if steps is None or spacing == "rank":
            steps = steps_from_commonest(gold, scale, figure, size, are_ranks=spacing == "rank")
        sides.append(kappa_terms(gold, values, figure, steps, (gold_steps, own_steps)))
    return _difference(kappa_from_sums, sides, figure, units.of(own.conversations), size)


def _compared_by_option(
    own: Comparisons, options: Options, gold_steps: list[int], units: Units
) -> tuple[Figures, Floats]:
    """Do as `_compared` does, for categories. An option counts only if both kappas are defined."""
    figure, unit, size = own.comparison, units.of(own.conversations), len(own.owners)
    gaps, kappas, weights = [], [], nominal.pseudo_weights(figure, unit, size, options, own.gold)
    for question in options.questions:
        gold = question.table(own.gold)
        tally = sums_by(figure, gold, size, are_sorted=True)
        sides = [
            (
                nominal.pair_terms(gold, question.table(values)),
                nominal.pseudo_pair_terms(tally, weights, (gold_steps, own_steps)),
            )
            for values, own_steps in ((own.a, SECOND_HALF), (own.b, FIRST_HALF))
        ]
        gap, kappa_a = _difference(nominal.kappa_from_sums, sides, figure, unit, size)
        gaps.append(gap)
        kappas.append(np.where(np.isnan(gap.values), np.nan, kappa_a))
    return nominal.mean_over(gaps), mean_of_defined(kappas)


def _difference(
    kappa: Statistic, sides: Sequence[tuple[Floats, Floats]], figure: Ints, unit: Ints, size: int
) -> tuple[Figures, Floats]:
    """Return the second rater's kappa minus the first's, and the first's.

    `sides` has each rater's terms with gold, for the real items and for the made-up items.
    """
    terms, pseudo = (np.concatenate(both, axis=-1) for both in zip(*sides, strict=True))
    half = terms.shape[1] // 2

    def difference(sums: Floats) -> Floats:
        return kappa(sums[:, half:]) - kappa(sums[:, :half])

    found = Figures.of(difference, terms, unit, figure=figure, size=size, pseudo=pseudo)
    return found, kappa(sums_by(figure, terms[:, :half], size, are_sorted=True))


def _listed(means: Figures, tally: Floats, rated: Ints, largest: Ints) -> Iterator[Difference]:
    used, kept, dropped = tally[:, :3].T.astype(np.int64)
    kappa_a, n = ratio(tally[:, 3], tally[:, 0]), count_distinct(rated[0], rated[1], len(tally))
    kappas = or_none(kappa_a), or_none(kappa_a + means.values)
    counts = (column.tolist() for column in (n, largest, kept, kept - used, dropped))
    return map(Difference, means.estimates(), *kappas, *counts)
