"""Each group's mean, the differences between groups, or a slope, with 95% intervals.

One method serves paired, unpaired and nested designs: a jackknife over *units*, which are whatever
is independent of the others, such as conversations, contexts or participants.

The corrected mean is the survey statistician's regression estimator, which is also known as
prediction-powered inference (Angelopoulos et al. 2023; PPI++).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from frameworks.reliability.answers import Floats, Ints
from frameworks.reliability.intervals import (
    MIN_UNITS,
    PSEUDO_WEIGHT,
    Estimate,
    Figures,
    holm,
    ratio,
    sums_by,
    t_intervals,
)
from frameworks.reliability.means import with_tail
from frameworks.reliability.panel import Removals
from frameworks.reliability.pseudo_units import Scale

_NEARLY_ALL = 0.8
# A smaller group may well lack the rare conversation that is full of an option. So its pseudo-units
# keep at least (units / this) of their distance, which is worth about 4 points of a share.
_UNITS_TO_SEE_RARE = 40
_NOISE = 100  # This makes `ratio` treat a denominator below 1e-9 as zero.
# Whether each of four made-up units lies below (-1) or above (1) the mean. The columns are the
# units. The rows are the rating, the judge's value and the numeric field.
_SIDES = np.array([[-1, -1, 1, 1], [-1, 1, -1, 1], [1, -1, -1, 1]])

_NO_ESTIMATE = "Undefined: too few ratings"
_FEW_UNITS = f"No interval: it rests on a mean of under {MIN_UNITS} independent units"
_CONSTANT = "No interval: no variation"
_RATER_OR_GROUP = "No interval: a group has a single rater of its own, whose harshness is unknown"
_ONE_RATER = "A group has a single rater, so the interval holds for that rater only"
_GOLD_ALONE = f"A group of which this rater has rated under {_NEARLY_ALL:.0%} rests on gold alone"


@dataclass(frozen=True)
class Observed:
    """The data to compare. Each array has an entry for each conversation, with NaN for none."""

    ratings: Floats
    groups: Ints  # numbered from 0
    units: Ints
    weights: Floats | None = None
    # An LLM judge's values. If given, they are used to correct the estimates.
    judge: Floats | None = None
    # A numeric field. If given, the slope of the ratings on it is estimated in place of their mean.
    x: Floats | None = None
    # Each conversation's value without each of its raters. If given, the intervals treat the raters
    # as a random sample too.
    removals: Removals | None = None
    scale: Scale | None = None  # by default, from the lowest value to the highest
    # Whether the ratings are shares of an option. A share has no points, and stays in its scale.
    is_share: bool = False
    # For a share, how many turns each conversation's rating is the mean of. By default, one.
    turns: Floats | None = None

    def as_judge_error(self, judge: Floats) -> "Observed":
        """Replace each rating by the judge's value minus that rating."""
        removals = self.removals and self.removals._replace(
            ratings=judge[self.removals.rows] - self.removals.ratings
        )
        scale = self.scale and (self.scale[0] - self.scale[1], self.scale[1] - self.scale[0])
        return replace(self, ratings=judge - self.ratings, removals=removals, scale=scale)


@dataclass(frozen=True, kw_only=True)
class Result(Estimate):
    """An estimate with its interval, its tests, and the number of conversations behind it."""

    n: int  # conversations
    n_gold: int  # conversations with a rating, not counting a judge's
    notes: tuple[str, ...]
    p_adjusted: float | None = None  # p after Holm's correction for testing all pairs of groups


class GroupEstimates:
    def __init__(self, observed: Observed, group_count: int) -> None:
        # Add an empty group whose estimate is 0. A group's mean is its difference from that group,
        # so means and differences share one calculation.
        self.observed, self._count, self._size = observed, group_count, group_count + 1
        self._is_rated = is_used = ~np.isnan(observed.ratings)
        self._n = self._n_rated = self._by_group(self._is_rated)
        self._judge, self._is_gold_alone = np.zeros(len(is_used)), np.zeros(self._size, bool)
        if observed.judge is not None:
            self._n = self._by_group(self._is_rated | ~np.isnan(observed.judge))
            self._fill_gaps(observed.judge)
            is_used = np.ones_like(is_used)
        self._weights = np.where(
            self._is_rated, 1.0 if observed.weights is None else observed.weights, 0
        )
        self._rows = rows = np.flatnonzero(is_used)
        # Standardise the field, since sums of squares of large values, like dates, lose precision.
        self._x, self._x_scale = np.zeros(len(is_used)), 1.0
        if observed.x is not None and len(rows):
            self._x_scale = float(observed.x[rows].std()) or 1.0
            self._x = (observed.x - observed.x[rows].mean()) / self._x_scale

        # Find each group's effective number of units by Kish's formula. Unequal weights lower it,
        # and so leave fewer degrees of freedom.
        keys = (observed.units * self._size + observed.groups)[self._is_rated]
        cells, cell_of = np.unique(keys, return_inverse=True)
        of_units = np.bincount(cell_of, self._weights[self._is_rated])
        self._units, total, squares = (
            np.bincount(cells % self._size, of_units**power, self._size) for power in range(3)
        )
        self._effective_units = (total**2 / squares.clip(1e-300)).clip(1)
        self._total_weight = total.astype(float)

    @cached_property
    def _by_unit(self) -> Figures:
        """The jackknife over units."""
        observed, rows = self.observed, self._rows
        figures = Figures.of(
            self._statistic,
            self._terms_of(rows, observed.ratings[rows]),
            observed.units[rows],
            figure=observed.groups[rows],
            size=self._size,
            pseudo=self._pseudo_units(self._total_weight),
        )
        # The pseudo-units' weight shrinks how far each real unit moves the mean. Undo that.
        undamped = figures.shift * (1 + 1 / self._effective_units)[figures.figure]
        return replace(figures, shift=undamped)

    @cached_property
    def means(self) -> list[Result]:
        """Each group's mean, or its slope."""
        return self._results([(group, self._count) for group in range(self._count)])

    @cached_property
    def differences(self) -> dict[tuple[int, ...], Result]:
        """The first group minus the second, for each pair."""
        pairs = list(combinations(range(self._count), 2))
        return dict(zip(pairs, self._results(pairs, adjusts=True) if pairs else [], strict=True))

    @property
    def contrasts(self) -> dict[tuple[int, ...], Result]:
        """The differences between groups. If `x` is given, the slope on `x` instead."""
        if self.observed.x is None:
            return self.differences
        return {(0,): replace(self.means[0], p_adjusted=self.means[0].p)}

    def _by_group(self, values: np.ndarray) -> Floats:
        return np.bincount(self.observed.groups, values, self._size).astype(float)

    def _fill_gaps(self, judge: Floats) -> None:
        """Fill the judge's missing values with its mean in the same group.

        The human ratings (gold) of those conversations can then still be used.

        If many of a group's values are missing, replace all of them with the mean, which turns the
        judge's correction off for that group. The judge may have rated the human-rated sample
        first, and the correction would then wrongly treat that sample as unlike the rest.
        """
        groups, is_given = self.observed.groups, ~np.isnan(judge)
        given = self._by_group(is_given)
        self._is_gold_alone = given < _NEARLY_ALL * self._by_group(np.ones(len(judge)))
        means = self._by_group(np.nan_to_num(judge)) / given.clip(1)
        self._judge = np.where(is_given & ~self._is_gold_alone[groups], judge, means[groups])

    def _terms(self, rating: Floats, weight: Floats, judge: Floats, x: Floats) -> list[Floats]:
        """Return the terms whose sums `_statistic` takes."""
        is_mean, each = self.observed.x is None, np.ones_like(judge)
        if self.observed.judge is None:
            return [weight, weight * rating] if is_mean else _regression_terms(weight, x, rating)
        if is_mean:
            return [*_regression_terms(weight, judge, rating), each, judge]
        return [*_regression_terms(each, x, judge), *_regression_terms(weight, x, rating - judge)]

    def _statistic(self, sums: Floats) -> Floats:
        is_mean = self.observed.x is None
        if self.observed.judge is None:
            return _mean(sums) if is_mean else _slope(sums) / self._x_scale
        if is_mean:
            # Correct the human (gold) mean by the judge's mean on all conversations minus its mean
            # on the human-rated sample. `trust` scales the correction.
            trust = np.nan_to_num(_slope(sums[:, :5])).clip(0, 1)  # gold's slope on the judge
            return _mean(sums) + trust * (_mean(sums[:, 5:]) - _mean(sums[:, [0, 2]]))
        return (_slope(sums[:, :5]) + _slope(sums[:, 5:])) / self._x_scale

    def _terms_of(self, rows: Ints, ratings: Floats) -> Floats:
        """Return these conversations' terms. A conversation without a rating gets no weight."""
        weights = np.where(np.isnan(ratings), 0, self._weights[rows])
        terms = self._terms(np.nan_to_num(ratings), weights, self._judge[rows], self._x[rows])
        return np.array(terms).T

    def _pseudo_units(self, total_weight: Floats) -> Floats:
        """Return the terms of four made-up units for each group, each with a typical unit's weight.

        They represent the rare answers that a small sample may lack. They lie on either side of the
        group's mean, moved to fit the scale. Their distance from it is the largest of a quarter of
        the scale, one point, and the mean's distance from the scale's middle. For a rare option,
        that puts them near 0 and 1. A share of many turns varies less than one answer does, so
        they are then drawn toward the mean, by the cube root of the turns in a conversation.
        """
        observed = self.observed
        given = observed.ratings[self._is_rated]
        low, high = observed.scale or ((given.min(), given.max()) if len(given) else (0, 0))
        has_points = observed.scale or (high > low and (given == given.round()).all())
        has_points = has_points and not observed.is_share
        rating, judge = (
            self._by_group(self._weights * own)[:, None] / total_weight.clip(1e-300)[:, None]
            for own in (np.nan_to_num(observed.ratings), self._judge)
        )
        middle = (low + high) / 2
        step = abs(rating - middle).clip(min=max((high - low) / 4, 1 if has_points else 0))
        leeway = (high - middle - step).clip(min=0)
        moved = rating.clip(middle - leeway, middle + leeway) - rating
        if observed.turns is not None and observed.x is None:
            # The harmonic mean lets short conversations, whose shares vary most, count the most.
            inverses = self._by_group(self._is_rated / observed.turns.clip(1))
            nearer = np.cbrt(inverses / self._n_rated.clip(1))
            nearer = nearer.clip(self._effective_units / _UNITS_TO_SEE_RARE, 1)[:, None]
            step, moved = step * nearer, moved * nearer
        conversations = self._n_rated / self._units.clip(1)
        weight = total_weight / self._effective_units / conversations.clip(1)
        columns = np.broadcast_arrays(
            rating + moved + step * _SIDES[0],
            weight[:, None],
            judge + ~self._is_gold_alone[:, None] * (moved + step * _SIDES[1]),
            _SIDES[2],
        )
        return np.stack(self._terms(*columns), axis=-1) * conversations[:, None, None]

    def _results(self, pairs: list[tuple[int, int]], adjusts: bool = False) -> list[Result]:
        first, second = np.array(pairs).T
        observed, figures = self.observed, self._by_unit
        each = figures.values
        if observed.is_share and observed.scale and observed.x is None:
            each = each.clip(*observed.scale)  # A correction can push a share just past an end.
        values, centres = (
            own[first] - np.append(own[:-1], 0)[second] for own in (each, figures.centres)
        )
        is_pseudo = (figures.unit < 0) & (figures.figure < self._count)
        pseudo = np.bincount(figures.figure[is_pseudo], figures.shift[is_pseudo] ** 2, self._size)
        variance = _variances(figures, first, second)[0]
        variance += (pseudo[first] + pseudo[second]) / PSEUDO_WEIGHT
        freedom = (self._fewer(self._effective_units, first, second) - 1).clip(min=1)
        added, rater_freedom, rater_notes = self._of_raters(first, second)
        with np.errstate(divide="ignore", invalid="ignore"):
            # Satterthwaite's rule
            freedom = (variance + added) ** 2 / (variance**2 / freedom + added**2 / rater_freedom)
        errors, units = np.sqrt(variance + added), self._fewer(self._units, first, second)
        values = values * (abs(values) * self._x_scale > 1e-12)  # Rounding error becomes 0.
        why_bare = np.select(
            [units < MIN_UNITS, rater_notes == _RATER_OR_GROUP, ~(errors * self._x_scale > 1e-7)],
            [_FEW_UNITS, _RATER_OR_GROUP, _CONSTANT],
            "",
        )
        errors[why_bare != ""] = np.nan

        estimates = t_intervals(values, centres, errors, freedom)
        adjusted = holm([one.p for one in estimates]) if adjusts else [None] * len(pairs)
        cautions = np.where(why_bare == "", rater_notes, why_bare).tolist()
        is_alone = (self._is_gold_alone[first] | self._is_gold_alone[second]).tolist()
        n, n_gold = (
            (own[first] + own[second]).astype(int).tolist() for own in (self._n, self._n_rated)
        )
        results = []
        for at, ((a, b), found) in enumerate(zip(pairs, estimates, strict=True)):
            notes = [cautions[at], _GOLD_ALONE * is_alone[at]]
            if found.value is None:
                notes = [_NO_ESTIMATE]
            if b == self._count and observed.x is None:
                own = observed.ratings[self._is_rated & (observed.groups == a)]
                found = with_tail(found, own, self._effective_units[a], observed.scale)
            elif observed.is_share and observed.scale and observed.x is None:
                found = _within(found, observed.scale[1] - observed.scale[0])
            results.append(
                Result(
                    **vars(found),
                    n=n[at],
                    n_gold=n_gold[at],
                    notes=tuple(filter(None, notes)),
                    p_adjusted=adjusted[at],
                )
            )
        return results

    def _fewer(self, counts: np.ndarray, first: Ints, second: Ints) -> np.ndarray:
        """Return the smaller count of each pair of groups, ignoring the extra, empty group."""
        return np.minimum(counts[first], counts[np.where(second == self._count, first, second)])

    def _of_raters(self, first: Ints, second: Ints) -> tuple[Floats, Floats, np.ndarray]:
        """Return the extra variance from sampling raters, its degrees of freedom, and notes.

        The jackknife over raters includes the noise of single ratings. The jackknife over units has
        already counted that noise, so it is subtracted here.
        """
        if self._by_rater is None:
            return np.zeros(len(first)), np.ones(len(first)), np.full(len(first), "")
        by_rater, noise = self._by_rater
        variance, raters = _variances(by_rater, first, second)
        sizes = by_rater.units
        is_alone = self._fewer(sizes, first, second) == 1
        is_apart = (raters == sizes[first] + sizes[second]) & (second != self._count)
        notes = np.where(is_alone, np.where(is_apart, _RATER_OR_GROUP, _ONE_RATER), "")
        added = np.nan_to_num(variance - noise[first] - noise[second]).clip(min=0)
        return added, (raters - 1).clip(min=1), notes

    @cached_property
    def _by_rater(self) -> tuple[Figures, Floats] | None:
        """The jackknife over raters, and for each group the noise of its single ratings."""
        observed = self.observed
        if observed.removals is None:
            return None
        rows, raters, ratings = observed.removals.where(self._is_rated[observed.removals.rows])
        units, any_unit = observed.units[rows], np.zeros(raters.max(initial=0) + 1, np.int64)
        any_unit[raters] = units
        # If each rater rated only one unit, leaving out units already allows for the raters.
        if (any_unit[raters] == units).all():
            return None
        groups = observed.groups[rows]
        parts = self._terms_of(rows, observed.ratings[rows]) - self._terms_of(rows, ratings)
        terms = self._terms_of(self._rows, observed.ratings[self._rows])
        totals = sums_by(observed.groups[self._rows], terms, self._size)
        shifts = self._statistic(totals[groups] - parts) - self._by_unit.values[groups]
        # The part of the sums that no single rater accounts for is given to a made-up rater, -1.
        rest, every = totals - sums_by(groups, parts, self._size), np.arange(self._size)
        by_rater = Figures.of(
            self._statistic,
            np.vstack([parts, rest]),
            np.append(raters, np.full(self._size, -1)),
            figure=np.append(groups, every),
            size=self._size,
        )
        return by_rater, np.bincount(groups, shifts**2, self._size).astype(float)


def _within(difference: Estimate, most: float) -> Estimate:
    """Cut a difference's interval at the `most` that it can be, in either direction."""
    if difference.low is None or difference.high is None:
        return difference
    return replace(difference, low=max(difference.low, -most), high=min(difference.high, most))


def estimate_of(
    values: Floats, units: Ints, scale: Scale, x: Floats | None = None, is_share: bool = False
) -> Result:
    """Return the mean of one group of values, or their slope on `x`."""
    observed = Observed(values, np.zeros_like(units), units, x=x, scale=scale, is_share=is_share)
    return GroupEstimates(observed, 1).means[0]


def effective_n(corrected: Result, gold: Result) -> int | None:
    """Return how many conversations people would have to rate to match the `corrected` precision.

    `gold` is the estimate from human ratings alone, and `corrected` also uses an LLM judge's.
    """
    if corrected.low is None or corrected.high is None or gold.low is None or gold.high is None:
        return None
    return round(gold.n_gold * ((gold.high - gold.low) / (corrected.high - corrected.low)) ** 2)


def _variances(figures: Figures, first: Ints, second: Ints) -> tuple[Floats, Floats]:
    """Return the variance of each `first` figure minus its `second`, and the number of units.

    Pseudo-units are left out. One product of matrices serves all pairs, which is quicker than
    calling `Figures.combined` for each.
    """
    is_real, size = figures.unit >= 0, len(figures.values)
    figure, unit, shift = figures.figure[is_real], figures.unit[is_real], figures.shift[is_real]
    _, place, spans = np.unique(unit, return_inverse=True, return_counts=True)
    is_shared = spans[place] > 1
    cells = figure[is_shared], (spans > 1).cumsum()[place[is_shared]] - 1
    moved, present = np.zeros((2, size, (spans > 1).sum()))
    moved[cells], present[cells] = shift[is_shared], 1
    sizes, sums, squares = (np.bincount(figure, shift**power, size) for power in range(3))
    count = (sizes[first] + sizes[second] - (present @ present.T)[first, second]).clip(min=1)
    spread = squares[first] + squares[second] - 2 * (moved @ moved.T)[first, second]
    spread = spread - (sums[first] - sums[second]) ** 2 / count
    return spread.clip(min=0) * (count - 1) / count, count


def _regression_terms(weight: Floats, x: Floats, y: Floats) -> list[Floats]:
    return [weight, weight * y, weight * x, weight * x * x, weight * x * y]


def _mean(sums: Floats) -> Floats:
    return ratio(sums[:, 1], sums[:, 0], _NOISE)


def _slope(sums: Floats) -> Floats:
    weight, y, x, xx, xy = sums.T
    mean_x = ratio(x, weight, _NOISE)
    return ratio(xy - mean_x * y, xx - mean_x * x, _NOISE * (1 + abs(xx)))
