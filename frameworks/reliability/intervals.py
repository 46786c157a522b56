"""95% intervals by the jackknife over independent units, for any statistic of sums.

Each unit is left out in turn, and the spread of the results gives the standard error. That is
deterministic, and linear in the data. `pseudo_units` has four made-up items that widen an interval
when a sample lacks the rare answers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from frameworks.reliability.answers import Floats, Ints, run_starts

MIN_UNITS = 5
PSEUDO_WEIGHT = 1 / 4
_EDGE = 1e-9  # How far a coefficient is kept inside its range, so that its z is finite.

# A function from rows of sums to one value for each row, which is NaN if undefined.
Statistic = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval. An undefined value or bound is None."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    # For a mean or a difference: the interval's centre, standard error and degrees of freedom.
    t: tuple[float, float, float] | None = field(default=None, compare=False, repr=False)

    def p_above(self, bound: float, sign: int = 1) -> float:
        """Return the one-sided p of the claim that the truth is above `bound`.

        It is under 0.025 just when the interval lies above `bound`, and 1 without an interval.
        """
        if self.t is None or self.value is None or sign * self.value <= sign * bound:
            return 1.0
        from scipy.special import stdtr

        centre, error, freedom = self.t
        return float(stdtr(freedom, sign * (bound - centre) / error))

    def p_below(self, bound: float) -> float:
        return self.p_above(bound, sign=-1)

    @property
    def p(self) -> float | None:
        """The two-sided p of the claim that the truth is not 0."""
        return min(2 * self.p_above(0, -1 if (self.value or 0) < 0 else 1), 1.0) if self.t else None


@dataclass(frozen=True)
class Figures:
    """Several statistics (figures), and how far each moves when the jackknife leaves out a unit.

    `values` and `centres` have an entry for each figure. The other arrays have an entry for each
    unit of each figure. Made-up units (pseudo-units) have negative numbers in `unit`.
    """

    values: Floats
    centres: Floats  # the values with the pseudo-units added
    figure: Ints
    unit: Ints
    shift: Floats
    count: Floats  # how many identical units this entry represents

    @classmethod
    def of(
        cls,
        statistic: Statistic,
        terms: Floats,
        unit: Ints,
        *,
        figure: Ints | None = None,
        size: int = 1,
        count: Floats | None = None,
        pseudo: Floats | None = None,
    ) -> "Figures":
        """Apply `statistic` to the sums of `terms`, and again with each unit left out in turn.

        `terms` has a row for each item, and `unit` has the independent unit that each item is in.

        To compute several figures at once, give their number as `size`, and each item's figure as
        `figure`. `count` lets one row represent several identical units of one item each. `pseudo`
        has the terms of four made-up units, either shared by all figures or for each figure.
        """
        figure = np.zeros(len(unit), np.int64) if figure is None else figure
        first, terms = _summed(figure, unit, terms)
        figure, unit = figure[first], unit[first]
        counted = terms if count is None else terms * count[first, None]
        totals = sums_by(figure, counted, size, are_sorted=True)
        count = np.ones(len(unit)) if count is None else count[first]
        added = np.zeros((0, terms.shape[1])) if pseudo is None else pseudo * PSEUDO_WEIGHT
        added = np.broadcast_to(added, (size, *added.shape[-2:]))
        whole, each = totals + added.sum(axis=1), added.shape[1]
        # The transposes keep each column contiguous in memory, since statistics read by column.
        without_units = whole.T.take(figure, axis=1).T - terms
        without_pseudo = (whole[:, None] - added).reshape(-1, terms.shape[1])
        few = statistic(np.vstack([totals, whole, without_pseudo]))
        values, centres = few[:size], few[size : 2 * size]
        figure = np.append(figure, np.arange(size).repeat(each))
        unit = np.append(unit, np.tile(-1 - np.arange(each), size))
        shift = np.append(statistic(without_units), few[2 * size :]) - centres[figure]
        return cls(values, centres, figure, unit, shift, np.append(count, np.ones(size * each)))

    @classmethod
    def joined(cls, parts: Sequence["Figures"], share_pseudo: bool = False) -> "Figures":
        """Concatenate several `Figures`.

        Each part's made-up units are renumbered to stay apart. With `share_pseudo` they are not, so
        the jackknife leaves each one out of all the parts at once.
        """
        every = cls(*map(np.concatenate, zip(*(vars(one).values() for one in parts), strict=True)))
        sizes = [len(part.unit) for part in parts]
        starts = np.cumsum([0, *(len(part.values) for part in parts[:-1])]).repeat(sizes)
        lowest = (0 if share_pseudo else part.unit.min(initial=0) for part in parts[:-1])
        moved = (every.unit < 0) * np.cumsum([0, *lowest]).repeat(sizes)
        return replace(every, figure=every.figure + starts, unit=every.unit + moved)

    def combined(self, weights: ArrayLike, into: Ints | None = None, size: int = 1) -> "Figures":
        """Return the weighted sum of the figures.

        For `size` separate sums, give in `into` the index of the sum that each figure goes into.

        The weights 1 and -1 give a difference, which is paired wherever units are shared. A figure
        of weight 0 is left out. Each entry must be a single unit: `self.count` must be all ones.
        """
        weights = np.asarray(weights, float)
        into = np.zeros(len(weights), np.int64) if into is None else into
        used = weights != 0
        nothing = np.where(np.bincount(into[used], minlength=size), 0, np.nan)
        both = np.column_stack([self.values, self.centres]) * weights[:, None]
        values, centres = sums_by(into[used], both[used], size).T + nothing
        rows = used[self.figure]
        figure, unit = into[self.figure[rows]], self.unit[rows]
        first, shift = _summed(figure, unit, self.shift[rows] * weights[self.figure[rows]])
        return Figures(values, centres, figure[first], unit[first], shift, np.ones(len(first)))

    def mean(self, into: Ints | None = None, size: int = 1) -> "Figures":
        """Return the mean of the figures that are not NaN.

        For `size` separate means, give in `into` the index of the mean that each figure goes into.
        """
        into = np.zeros(len(self.values), np.int64) if into is None else into
        is_defined = ~np.isnan(self.values)
        weights = is_defined / np.bincount(into, is_defined, size).clip(min=1)[into]
        return self.combined(weights, into, size)

    @property
    def units(self) -> Floats:
        """The number of real units of each figure."""
        real = self.count * (self.unit >= 0)
        return np.bincount(self.figure, real, len(self.values)).astype(float)

    def as_z(self, raters: float | None) -> "Figures":
        """Put coefficients on the scale of Fisher's z. Without `raters`, nothing changes."""
        centres = _to_z(self.centres, raters)
        shift = _to_z(self.centres[self.figure] + self.shift, raters) - centres[self.figure]
        return replace(self, values=_to_z(self.values, raters), centres=centres, shift=shift)

    def estimates(self, raters: float | None = None, units: int | None = None) -> list[Estimate]:
        """Return each figure with its interval. `units` caps the degrees of freedom.

        For a coefficient of agreement or a correlation, give the number of `raters`. The interval
        is then found on the scale of Fisher's z, so it stays within the coefficient's range.
        """
        z, size, n, is_real = self.as_z(raters), len(self.values), self.units, self.unit >= 0
        real = self.count * is_real
        total, squares = (np.bincount(self.figure, real * z.shift**k, size) for k in (1, 2))
        of_units = (squares - total**2 / n.clip(min=1)).clip(min=0) * (n - 1) / n.clip(min=1)
        of_pseudo = np.bincount(self.figure, ~is_real * z.shift**2, size) / PSEUDO_WEIGHT
        errors, n = np.sqrt(of_units + of_pseudo), n.clip(max=np.inf if units is None else units)
        errors[(n < MIN_UNITS) | (errors <= 1e-9)] = np.nan
        return t_intervals(self.values, z.centres, errors, n - 1, raters)

    def estimate(self, raters: float | None = None) -> Estimate:
        (only,) = self.estimates(raters)
        return only


def t_intervals(
    values: Floats, centres: Floats, errors: Floats, freedom: Floats, raters: float | None = None
) -> list[Estimate]:
    """Return 95% t intervals around `centres`, widened if needed to include `values`.

    There is no interval where the standard error is NaN.
    """
    from scipy.special import stdtrit

    half = stdtrit(freedom.clip(min=1), 0.975) * errors
    lows = np.minimum(_from_z(centres - half, raters), values)
    highs = np.maximum(_from_z(centres + half, raters), values)
    tests = zip(centres.tolist(), errors.tolist(), freedom.tolist(), strict=True)
    has_test = ~np.isnan(lows) & (raters is None)
    ts = (test if is_given else None for test, is_given in zip(tests, has_test, strict=True))
    return list(map(Estimate, or_none(values), or_none(lows), or_none(highs), ts))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjust the p values for their number by Holm's method, leaving out any that is None."""
    tested = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    adjusted, highest = list(p_values), 0.0
    for rank, (p, at) in enumerate(tested):
        adjusted[at] = highest = max(highest, min((len(tested) - rank) * p, 1.0))
    return adjusted


def false_discovery_adjusted(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjust the p values by Benjamini and Hochberg's method, leaving out any that is None."""
    from scipy import stats

    defined = [p for p in p_values if p is not None]
    adjusted = iter(stats.false_discovery_control(defined).tolist() if defined else [])
    return [None if p is None else next(adjusted) for p in p_values]


def sums_by(keys: Ints, rows: Floats, size: int, are_sorted: bool = False) -> Floats:
    """Add up the rows that have the same key, for each key below `size`."""
    if are_sorted:  # Adding up runs is several times quicker.
        starts = run_starts(keys)
        keys, rows = keys[starts], np.add.reduceat(rows, starts, dtype=float)
    return np.array([np.bincount(keys, column, size) for column in rows.T], float).T


def ratio(top: Floats, bottom: Floats, noise: Floats | float = 0.0) -> Floats:
    """Return top / bottom, or NaN where `bottom` is zero but for rounding error.

    `noise` is the size of the sums that `bottom` was computed from.
    """
    defined = bottom > 1e-11 * noise
    return top / np.where(defined, bottom, np.nan)


def mean_of_defined(figures: ArrayLike, axis: int = 0) -> Floats:
    """Return `np.nanmean`, without its warning where every figure is NaN."""
    figures = np.asarray(figures, float)
    return ratio(np.nansum(figures, axis), (~np.isnan(figures)).sum(axis))


def or_none(figures: Floats) -> list[float | None]:
    """Return the figures as Python's floats, with None for NaN."""
    return [None if figure != figure else figure for figure in figures.tolist()]


def _summed(figure: Ints, unit: Ints, rows: Floats) -> tuple[Ints, Floats]:
    """Add up the rows that have the same figure and unit.

    Return the index of the first row in each sum, and the sums.
    """
    lowest = unit.min(initial=0)
    keys = figure * (unit.max(initial=0) - lowest + 1) + (unit - lowest)
    if (keys[1:] > keys[:-1]).all():
        return np.arange(len(keys)), rows
    order = keys.argsort(kind="stable")
    starts = run_starts(keys[order])
    return order[starts], np.add.reduceat(rows[order], starts)


def _to_z(r: Floats, k: float | None) -> Floats:
    if k is None:
        return r
    r = r.clip(-1 / (k - 1) + _EDGE if k > 1 else None, 1 - _EDGE)
    return np.log((1 + (k - 1) * r) / (1 - r))


def _from_z(z: Floats, k: float | None) -> Floats:
    return z if k is None else 1 - k / (np.exp(z.clip(-50, 50)) + k - 1)
