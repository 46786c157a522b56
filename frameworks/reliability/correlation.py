"""Spearman's rho and Kendall's tau-b between two raters.

Use them to ask whether two raters put the items in the same order. Unlike kappa, they are not
lowered when one rater is always higher than the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from frameworks.reliability.answers import Floats, Ints, ranges
from frameworks.reliability.categories import Options, Space
from frameworks.reliability.intervals import PSEUDO_WEIGHT, Estimate, Figures, or_none, ratio
from frameworks.reliability.pseudo_units import (
    FIRST_HALF,
    SECOND_HALF,
    Scale,
    smoothed_ranks,
    steps_from_commonest,
)
from frameworks.reliability.rater_pairs import Paired, Stack

# With up to this many distinct pairs of values, our own tau is quicker than SciPy's.
_MOST_COMPARED = 50
# For the interval, values are rounded to this many steps along the scale, so near values tie.
_LEVELS = 240


@dataclass(frozen=True)
class Correlation:
    value: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


def spearmans(pairings: Sequence[Paired], scale: Space | None = None) -> list[Correlation]:
    """Return Spearman's rho on mid-ranks, with its interval if the scale is given.

    The two-sided p assumes independent items. It is None if several items belong to one unit, such
    as one participant. Categories have no order, so their correlations are empty.
    """
    if isinstance(scale, Options):
        return [Correlation()] * len(pairings)
    from scipy.special import betainc

    stack = Stack(pairings)
    a, b, n = _ranks_by_pair(stack, stack.a), _ranks_by_pair(stack, stack.b), stack.n
    rho = ratio(stack.mean(a * b), np.sqrt(stack.mean(a * a) * stack.mean(b * b))).clip(-1, 1)
    freedom = np.where((n > 2) & (n == [one.units for one in pairings]), n - 2, np.nan)
    p = or_none(betainc(freedom / 2, 0.5, 1 - rho**2))  # the usual t-test, in terms of rho
    if not scale:
        return [Correlation(value, p=test) for value, test in zip(or_none(rho), p, strict=True)]
    # For the interval, treat rho as Pearson's correlation of fixed ranks. The jackknife does not
    # rank the items again after leaving some out.
    steps, cells = stack.steps(stack.a, stack.b, scale), (stack.pair, stack.size, stack.counts)
    a, pseudo_a = smoothed_ranks(stack.a, steps[:, FIRST_HALF], scale, *cells)
    b, pseudo_b = smoothed_ranks(stack.b, steps[:, SECOND_HALF], scale, *cells)
    pseudo = _pearson_terms(pseudo_a, pseudo_b)
    found = stack.estimates(_pearson, _pearson_terms(a, b), pseudo, rho)
    return [Correlation(r.value, r.low, r.high, test) for r, test in zip(found, p, strict=True)]


def spearman_with(x: Floats, y: Floats, weights: Floats, units: Ints, scale: Scale) -> Figures:
    """Return Spearman's rho between the ratings `y` and numbers `x`, such as a metric's."""
    weights = weights / weights.mean()
    a, b = (centred_ranks(own, weights) / len(own) for own in (x, y))
    rho = _pearson(weights @ _pearson_terms(a, b))
    # Add four made-up items (pseudo-units), which widen the interval when a sample lacks rare
    # values. They cross two ratings (the commonest, and one two steps from it) with two ranks of x
    # (the mean of its low ranks, and of its high ranks). Those ranks cover any rare values of x.
    sides = [own.sum() / max(len(own), 1) for own in (a[a < 0], a[a > 0])]
    steps, ends = steps_from_commonest(y, scale)[:, [0, 0, 2, 2]], np.tile(sides, 2)
    b, [added] = smoothed_ranks(y, steps, scale, np.zeros(len(y), np.int64), 1, weights)
    terms, pseudo = _pearson_terms(a, b) * weights[:, None], _pearson_terms(ends, added)
    # Weight the made-up items between one item and one whole unit. In simulations, that gave the
    # intervals the best coverage.
    pseudo *= np.sqrt(_items_a_unit(units))
    found = Figures.of(_pearson, terms, units, pseudo=pseudo)
    return replace(found, values=np.array([rho]))


def _pearson_terms(a: Floats, b: Floats) -> Floats:
    return np.stack([np.ones_like(a), a, b, a * a, b * b, a * b], axis=-1)


def _pearson(sums: Floats) -> Floats:
    n, a, b, squares_a, squares_b, products = sums.T
    spread = (n * squares_a - a * a).clip(min=0) * (n * squares_b - b * b).clip(min=0)
    return ratio(n * products - a * b, np.sqrt(spread), n * (squares_a + squares_b)).clip(-1, 1)


def _ranks_by_pair(stack: Stack, values: Floats) -> Floats:
    """Rank the values within each pair of raters, as mid-ranks minus their mean.

    A single sort serves all the pairs.
    """
    levels = np.unique(values)
    ranks = centred_ranks(stack.pair * len(levels) + levels.searchsorted(values), stack.counts)
    return ranks - stack.mean(ranks)[stack.pair]


def centred_ranks(values: np.ndarray, counts: np.ndarray) -> Floats:
    """Return the mid-ranks minus their mean, where value i occurs `counts[i]` times.

    SciPy's ranking takes no counts, and repeating each value for it is slow in a large study.
    """
    place = np.unique(values).searchsorted(values)
    ties = np.bincount(place, counts)
    return (ties.cumsum() - (ties + counts.sum()) / 2)[place]


def kendall(paired: Paired) -> Correlation:
    """Return Kendall's tau-b, the variant that allows for ties, with a two-sided p."""
    from scipy.stats import kendalltau

    if not (paired.n and np.ptp(paired.a) and np.ptp(paired.b)):
        return Correlation()
    tau, p = map(float, kendalltau(*paired.expanded()))
    return Correlation(tau, p=p)


def kendall_taus(pairings: Sequence[Paired], space: Space | None = None) -> list[float | None]:
    """Return many pairs' tau-b at once, without p. SciPy takes a millisecond for each pair."""
    if isinstance(space, Options):
        return [None] * len(pairings)
    stack = Stack([one for one in pairings if len(one.a) <= _MOST_COMPARED])
    firsts = stack.starts[stack.pair]
    earlier = np.arange(len(firsts)) - firsts  # how many cells come before each in its pairing
    other = ranges(firsts, earlier)
    a, b = (np.sign(side.repeat(earlier) - side[other]) for side in (stack.a, stack.b))
    pair, weights = stack.pair.repeat(earlier), stack.counts.repeat(earlier) * stack.counts[other]
    sums = [np.bincount(pair, weights * own, stack.size) for own in (a * b, a * a, b * b)]
    taus = dict(zip(stack.pairings, or_none(_tau(np.transpose(sums)).clip(-1, 1)), strict=True))
    return [taus[one] if one in taus else kendall(one).value for one in pairings]


def kendall_interval(tau: float, a: Floats, b: Floats, units: Ints, scale: Scale) -> Estimate:
    """Return Kendall's tau-b with its jackknife interval.

    Each item's terms count the pairs of items that it belongs to: concordant minus discordant
    pairs, and pairs that are not tied in `a` or in `b`.
    """
    [steps] = steps_from_commonest(np.append(a, b), scale)
    rows, columns = (
        np.unique(
            (np.append(own, steps[half]) * _LEVELS / np.ptp(scale)).round(), return_inverse=True
        )[1]
        for own, half in ((a, FIRST_HALF), (b, SECOND_HALF))
    )
    size = _items_a_unit(units)  # Each made-up unit gets as many items as an average real unit.
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), np.append(np.ones(len(a)), [PSEUDO_WEIGHT * size] * 4))
    lead = _below_less_above(_below_less_above(table).T).T[rows, columns]
    untied = table.sum() - table.sum(axis=1)[rows], table.sum() - table.sum(axis=0)[columns]
    terms = np.column_stack([lead, *untied])
    found = Figures.of(_tau, terms[:-4], units, pseudo=terms[-4:] * size)
    # Each pair is counted under both of its items, so leaving an item out moves tau twice as far.
    return replace(found, values=np.array([tau]), shift=2 * found.shift).estimate(raters=2)


def _items_a_unit(units: Ints) -> float:
    return len(units) / len(np.unique(units))


def _below_less_above(table: Floats) -> Floats:
    return 2 * table.cumsum(axis=0) - table - table.sum(axis=0)


def _tau(sums: Floats) -> Floats:
    """Return tau-b from three counts: concordant minus discordant, untied in a, untied in b."""
    root_a, root_b = np.sqrt(sums[:, 1:].clip(min=0)).T
    return ratio(ratio(sums[:, 0], root_a), root_b)  # SciPy's order of division, to match it
