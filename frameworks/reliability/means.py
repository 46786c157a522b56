"""Means by unit, intervals for skewed means, and Cohen's d. `units` has each value's unit."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from frameworks.reliability.answers import Answers, Floats, Ints, run_starts
from frameworks.reliability.intervals import Estimate, Figures, ratio, sums_by
from frameworks.reliability.pseudo_units import FIRST_HALF, Scale, steps_from_commonest


def means_by(units: Ints, values: Floats) -> Answers:
    """Return each unit's mean, so that a unit weighs the same however many values it has."""
    distinct, places = np.unique(units, return_inverse=True)
    return Answers(distinct, np.bincount(places, values) / np.bincount(places))


def conversation_means(answers: Answers) -> Answers:
    """Return one value for each conversation: its rating, or the mean of its turns' ratings."""
    starts = run_starts(conversations := answers.conversations)
    if len(starts) == len(answers):
        return Answers(conversations, answers.values)
    sizes = np.diff(starts, append=len(answers))
    return Answers(conversations[starts], np.add.reduceat(answers.values, starts) / sizes)


def with_tail(mean: Estimate, values: Floats, units: float, scale: Scale | None) -> Estimate:
    """Extend a mean's interval toward the longer tail, whose rare values a sample may lack.

    The extension is how much further the far end lies from the mean than the near end does, divided
    by the number of units. Without a scale the ends are the sample's lowest and highest values,
    which understate the true ends, so the extension is tripled.
    """
    if mean.value is None or mean.low is None or mean.high is None:
        return mean
    ends = scale or (values.min(), values.max())
    reach = (sum(ends) - 2 * mean.value) / units * (1 if scale else 3)
    reached = mean.low + min(reach, 0), mean.high + max(reach, 0)
    low, high = (float(min(max(end, scale[0]), scale[1]) if scale else end) for end in reached)
    return replace(mean, low=min(low, mean.value), high=max(high, mean.value))


def p_against(mean: Estimate, bound: float) -> float | None:
    """Return the two-sided p of the claim that a mean is not `bound`, allowing for `with_tail`.

    It is under 0.05 just when the extended interval excludes `bound`.
    """
    if mean.t is None or mean.low is None or mean.high is None:
        return None
    from scipy.special import stdtrit

    centre, error, freedom = mean.t
    half = float(stdtrit(freedom, 0.975)) * error
    below, above = max(centre - half - mean.low, 0), max(mean.high - centre - half, 0)
    return min(2 * min(mean.p_above(bound + below), mean.p_below(bound - above)), 1.0)


class TwoGroups:
    """Ratings in two groups. An effect is the first group's mean minus the second's."""

    def __init__(self, values: Floats, is_first: NDArray[np.bool_], units: Ints) -> None:
        self.values, self.is_first, self.units = values, is_first, units

    def estimate(self, effect: Figures) -> Estimate:
        """Return the effect's interval, with the degrees of freedom of the smaller group."""
        fewer = min(len(np.unique(self.units[side])) for side in (self.is_first, ~self.is_first))
        return effect.estimates(units=fewer)[0]

    def terms(self) -> Floats:
        powers = np.vander(self.values, 3, increasing=True)
        return np.hstack([powers * self.is_first[:, None], powers * ~self.is_first[:, None]])

    def pseudo(self, scale: Scale | None) -> "TwoGroups":
        """Return four made-up ratings for each group, which widen an interval in a small sample."""
        steps = steps_from_commonest(self.values, scale, 1 * ~self.is_first, 2)
        return TwoGroups(steps[:, FIRST_HALF].ravel(), np.arange(8) < 4, np.arange(8))


def cohens_d(groups: TwoGroups, scale: Scale | None) -> Estimate:
    """Return the effect over the pooled sample standard deviation, without Hedges's correction."""
    if min(groups.is_first.sum(), (~groups.is_first).sum()) < 2:
        return Estimate()

    def d(sums: Floats) -> Floats:
        return (ratio(sums[:, 1], sums[:, 0]) - ratio(sums[:, 4], sums[:, 3])) / _pooled_sd(sums)

    pseudo = groups.pseudo(scale).terms()
    return groups.estimate(Figures.of(d, groups.terms(), groups.units, pseudo=pseudo))


def d_within_raters(
    groups: TwoGroups, apart: TwoGroups, raters: Ints, scale: Scale | None
) -> Estimate:
    """Return Cohen's d within raters, using the pooled standard deviation of `groups`.

    `apart` has each rater's own ratings. The effect is the slope of a regression with a term for
    each rater, so a harsh rater's low ratings are not mistaken for an effect.
    """
    raters = np.unique(raters, return_inverse=True)[1]
    cells, places = np.unique(np.stack([raters, apart.units]), axis=1, return_inverse=True)
    x, y = apart.is_first.astype(float), apart.values
    of_cells = sums_by(places, np.column_stack([np.ones(len(x)), x, y, x * y]), cells.shape[1])
    of_raters = sums_by(cells[0], of_cells, raters.max() + 1)
    # `lost` is how much the centred sums change when one rater's ratings of one unit are left out.
    # That includes the effect of the change in that rater's means.
    each = _about_the_means(of_raters)
    lost = each[cells[0]] - _about_the_means(of_raters[cells[0]] - of_cells)
    rest = each.sum(axis=0) - lost.sum(axis=0)

    def d(sums: Floats) -> Floats:
        products, squares = (sums[:, 6:] + rest).T
        return ratio(products, squares, 1.0) / _pooled_sd(sums[:, :6])

    # A made-up rating's effect is its distance from the other group's commonest rating.
    pseudo = groups.pseudo(scale)
    effects = (pseudo.values - pseudo.values[[4, 0]].repeat(4)) * np.where(pseudo.is_first, 1, -1)
    added = np.hstack([pseudo.terms(), np.vander(effects, 2) / 2])
    terms = np.vstack([np.pad(groups.terms(), ((0, 0), (0, 2))), np.pad(lost, ((0, 0), (6, 0)))])
    found = Figures.of(d, terms, np.append(groups.units, cells[1]), pseudo=added)
    is_used = each[raters, 1] > 1e-9
    used = TwoGroups(y[is_used], apart.is_first[is_used], apart.units[is_used])
    return used.estimate(found)


def _about_the_means(sums: Floats) -> Floats:
    """Return the centred sums of products and of squares, for an x that is 0 or 1."""
    n, x, y, products = sums.T
    return np.column_stack([products - x * y / n.clip(min=1), x - x * x / n.clip(min=1)])


def _pooled_sd(sums: Floats) -> Floats:
    n1, sum1, squares1, n2, sum2, squares2 = sums.T
    spread = squares1 - ratio(sum1**2, n1) + squares2 - ratio(sum2**2, n2)
    return 1 / np.sqrt(ratio(n1 + n2 - 2, spread, squares1 + squares2))
