"""Predicts, from a pilot, what a study of another size would show.

The pilot's jackknife says how far each independent unit moves a figure. In a study with twice as
many units, each moves it half as far. A pilot cannot show the effect of adding raters, so that is
computed from formulas that assume normally distributed ratings.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from scipy.special import stdtr, stdtrit

from frameworks.reliability.answers import Answers, Units
from frameworks.reliability.group import Group
from frameworks.reliability.group_agreement import alpha_terms, iccs, interval_alpha
from frameworks.reliability.intervals import MIN_UNITS, Figures
from frameworks.reliability.means import conversation_means
from frameworks.reliability.pseudo_units import Scale
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS

DEPENDABLE = 0.8
GOOD_CHANCE = 0.8
_RATERS = range(1, 101)
_SIZES = range(2 * ENOUGH_CONVERSATIONS, 100_001, 2)
_MEDIAN_OF_3 = 0.45  # The variance of the median of three normal errors, over that of one.
_ROUNDING = 1 / 12  # The variance that comes from answering in whole points.


class Pilot:
    """Estimates of agreement and variance from a pilot study's ratings on one dimension."""

    def __init__(self, group: Group, scale: Scale, units: Units, jackknife: Figures) -> None:
        is_shared, expected = group.sizes > 1, 2 * group.values.var()
        self.n = len(np.unique(group.conversations[is_shared]))
        self.units = int(jackknife.units[0])  # independent units among the shared conversations
        self.raters = float(group.sizes[is_shared].mean())  # raters an item, on average
        self.jackknife, self.alpha = jackknife, float(jackknife.values[0])
        self.disagreement = Figures.of(  # the share of the ratings' variance that is raters' error
            lambda sums: sums[:, 3] / sums[:, 0] / expected,
            alpha_terms(group),
            units.of(group.conversations[is_shared]),
            pseudo=alpha_terms(group.pseudo_units(scale)),
        )
        is_complete = group.sizes.min() == len(group.members)
        icc = iccs(group, scale, units)[1].value if is_complete else None
        self.single = self.alpha if icc is None else icc  # the dependability of one rater
        # The distance from a group's mean to the made-up units that widen its interval.
        self.step = max((scale[1] - scale[0]) / 4, 1)

        each = Group([conversation_means(member) for member in group.members])
        self.means = Answers(each.items, each.sums(each.values) / each.sizes)
        _, unit, sizes = np.unique(units.of(each.items), return_inverse=True, return_counts=True)
        centred, pairs = self.means.values - self.means.values.mean(), int(sizes @ (sizes - 1))
        self.others = pairs / len(centred)  # other conversations in the same unit, on average
        # Centring removed the variance of the overall mean from the sums below, so it is put back.
        of_totals = float((np.bincount(unit, centred) ** 2).sum())
        of_mean = of_totals / len(centred) / (len(centred) - 1 - self.others)
        # The variances of one rater's error and of conversations' true means, and the covariance of
        # two conversations in one unit.
        squares = each.squared_differences(each.values) / (2 * each.sizes)
        self.within = float(squares.sum() / (each.sizes - 1).sum())
        self.between = max(float(centred.var() + of_mean - np.mean(self.within / each.sizes)), 0)
        self.shared = max((of_totals - centred @ centred) / pairs + of_mean, 0) if pairs else 0

    def alpha_half_width(self, conversations: int, raters: int) -> float | None:
        ratio = _alpha_variance(self.alpha, raters) / _alpha_variance(self.alpha, self.raters)
        found = _resized(self.jackknife, conversations / self.n, ratio).estimate(raters)
        return None if found.low is None or found.high is None else (found.high - found.low) / 2

    @property
    def raters_needed(self) -> int | None:
        """The fewest raters whose mean would be dependable, or None if too many are needed."""
        return next((k for k in _RATERS if dependability(self.single, k) >= DEPENDABLE), None)

    def explained_by(self, judge: Answers) -> float | None:
        """Return the variance of the members' mean that the judge's ratings account for."""
        own = conversation_means(judge).at(self.means.items)
        gold, own = self.means.values[~np.isnan(own)], own[~np.isnan(own)]
        if len(own) < ENOUGH_CONVERSATIONS or not own.var():
            return None
        slope = float(np.clip(np.cov(gold, own)[0, 1] / own.var(ddof=1), 0, 1))
        return max(float(gold.var(ddof=1) - (gold - slope * own).var(ddof=2)), 0)


@dataclass(frozen=True)
class Contrast:
    """A planned comparison of two groups, each with half of the conversations."""

    pilot: Pilot
    raters: int  # at most 3
    rule: str  # gold's rule: median or mean
    is_paired: bool  # whether a unit has conversations in both groups
    tests: int  # how many dimensions share the error rate
    explained: float = 0  # the variance of gold that a judge accounts for
    judged: float = math.inf  # the conversations that the judge rates

    def half_width(self, conversations: int, tests: int = 1) -> float | None:
        if (freedom := self._freedom(conversations)) < MIN_UNITS - 1:
            return None
        of_pseudo_units = math.sqrt(2) * self.pilot.step / (freedom + 1)
        return _critical(freedom, tests) * math.hypot(self._error(conversations), of_pseudo_units)

    def chance(self, conversations: int, difference: float) -> float | None:
        """Return the chance of detecting this true difference, if no other dimension has one."""
        if (half_width := self.half_width(conversations, self.tests)) is None:
            return None
        room = difference - half_width
        return _chance(room, self._error(conversations), self._freedom(conversations))

    def conversations_needed(self, difference: float) -> int | None:
        at = bisect_left(_SIZES, GOOD_CHANCE, key=lambda n: self.chance(n, difference) or 0)
        return _SIZES[at] if at < len(_SIZES) else None

    def _freedom(self, conversations: int) -> float:
        return conversations * self.pilot.units / self.pilot.n / (1 if self.is_paired else 2) - 1

    def _error(self, conversations: int) -> float:
        pilot = self.pilot
        # Conversations in one unit, such as one participant's, have a covariance, `shared`. It
        # lowers the variance in a paired design, and raises it in an unpaired one.
        true = max(pilot.between + pilot.shared * (-1 if self.is_paired else pilot.others), 0)
        of_judge = true * min(self.explained / pilot.between, 1) if pilot.between else 0
        of_raters = pilot.within / self.raters
        if (self.rule, self.raters) == ("median", 3):  # The median of three is also rounded.
            of_raters = _MEDIAN_OF_3 * (pilot.within - _ROUNDING) + _ROUNDING
        variance = (true - of_judge + of_raters) / conversations
        return math.sqrt(4 * (variance + of_judge / max(self.judged, conversations)))


def dependability(single: float, raters: int) -> float:
    """The dependability (Brennan's Φ) of the mean of several raters, given a single rater's."""
    return raters * single / (1 + (raters - 1) * single) if single > 0 else 0.0


def pilot_of(members: Sequence[Answers], scale: Scale, units: Units) -> Pilot | None:
    """Return the pilot, or None if members share too few conversations or never vary."""
    group = Group([member for member in members if len(member)])
    if len(np.unique(group.conversations[group.sizes > 1])) < ENOUGH_CONVERSATIONS:
        return None
    alpha = interval_alpha(group, scale, units)
    return None if alpha.estimate().low is None else Pilot(group, scale, units, alpha)


def chance_of_passing(
    pilots: Sequence[Pilot], conversations: int, members: int, margin: float
) -> tuple[float | None, float | None]:
    """Return the chance that a rater as good as the members passes, and the gap's half-width.

    The gap is the rater's kappa minus the panel members'. Whatever the rater and a member have in
    common cancels in the gap, and only their errors remain. So the gap's variance is scaled from
    that of the disagreement in the pilot, which needs only two members.
    """
    of_gap = fmean(_gap_variance(pilot.alpha, members) for pilot in pilots)
    in_pilot = fmean(2 * max(1 - one.alpha, 0.001) ** 2 / (one.raters - 1) for one in pilots)
    mean = Figures.joined([pilot.disagreement for pilot in pilots]).mean()
    times = conversations / max(pilot.n for pilot in pilots)
    if (found := _resized(mean, times, of_gap / in_pilot).estimate()).t is None:
        return None, None
    _, error, freedom = found.t
    half_width = _critical(freedom) * error
    return _chance(margin - half_width, error, freedom), half_width


def _resized(figures: Figures, times: float, variance_ratio: float) -> Figures:
    """Return the jackknife of a study with `times` as many units, and the same pseudo-units."""
    return replace(
        figures,
        centres=figures.values + (figures.centres - figures.values) / times,
        shift=figures.shift * math.sqrt(variance_ratio) / times,
        count=np.where(figures.unit < 0, 1, times),
    )


def _critical(freedom: float, tests: int = 1) -> float:
    return float(stdtrit(freedom, 1 - 0.025 / tests))


def _chance(room: float, error: float, freedom: float) -> float:
    """Return the chance that an interval excludes a bound.

    `room` is how far the interval's nearer end is expected to clear the bound.
    """
    return float(stdtr(freedom, room / error)) if error else float(room > 0)


def _alpha_variance(alpha: float, raters: float) -> float:
    """Fisher's variance of an intraclass correlation, up to a factor that raters do not change."""
    return (1 + (raters - 1) * max(alpha, 0)) ** 2 / (raters * (raters - 1))


def _gap_variance(alpha: float, members: float) -> float:
    """The variance, per conversation, of a rater's kappa minus the panel members' kappa.

    It comes from the delta method. It assumes that the rater is as good as the members, and that
    each rating is a true value with variance `alpha` plus an error.
    """
    true = min(max(alpha, 0), 0.999)
    error, k = 1 - true, members
    expected = 2 * true + error * k / (k - 1)
    kappa = 2 * true / expected
    of_errors = 2 * kappa**2 * (1 + 1 / k) + 4 / k + 8 / (k * (k - 1))
    of_both = 4 * (1 - kappa) ** 2 * (1 + 1 / k)
    return (error**2 * of_errors + true * error * of_both) / expected**2
