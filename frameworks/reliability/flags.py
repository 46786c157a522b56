"""Detects careless rating: speeding, straight-lining, favouring one side and drift.

A rater *speeds* if they often take less time than reading and answering would need. They
*straight-line* if they repeat answers far more than other raters do: many honest answers are alike,
and on some frameworks most replies deserve 0 on every question. They *drift* if their later ratings
are further from gold, or biased differently.
"""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc
from scipy.stats import ttest_ind_from_stats

from frameworks.reliability.answers import Floats
from frameworks.reliability.intervals import mean_of_defined
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS

WORDS_A_MINUTE = 600  # skimming, at well over twice an ordinary pace
SECONDS_A_QUESTION = 0.5
_MIN_QUICK_COUNT = 5
_MIN_QUICK_SHARE = 0.4
_LEAST_SAMENESS = 0.8
_SAMENESS_P = 0.01
_LEAST_ON_ONE_SIDE, _ONE_SIDE_P = 0.8, 0.005
_DRIFT_P = 0.005  # for each of three tests: distance, overall bias, and bias by dimension
_LEAST_DISTANCE, _LEAST_BIAS = 0.08, 0.1  # as shares of the scale


class Speeding(NamedTuple):
    quick: int  # conversations that took less time than they need
    timed: int  # conversations with a recorded time
    seconds: float  # the median time that the quick conversations took
    needed: float  # the median time that they need


def speeding(seconds: Floats, words: Floats, questions: Floats) -> Speeding | None:
    """Return the evidence of speeding, or None. Each array has an entry for each conversation."""
    needed = words * 60 / WORDS_A_MINUTE + questions * SECONDS_A_QUESTION
    quick = seconds < needed
    if quick.sum() < max(_MIN_QUICK_COUNT, _MIN_QUICK_SHARE * len(seconds)):
        return None
    medians = (float(np.median(times[quick])) for times in (seconds, needed))
    return Speeding(int(quick.sum()), len(seconds), *medians)


class Sameness(NamedTuple):
    conversations: int
    flat: float  # the share of items with one answer to all of three or more questions
    repeated: float  # the share of items with the rater's commonest set of answers


class StraightLining(NamedTuple):
    is_flat: bool  # Says whether `share` is `Sameness.flat` or `Sameness.repeated`.
    share: float
    usual: float | None  # the other raters' median share


def sameness(values: Floats, conversations: int) -> Sameness:
    """Measure how often one rater's answers repeat.

    `values` has a row for each item and a column for each dimension, with NaN where a value is
    missing.
    """
    if not len(values):
        return Sameness(0, 0, 0)
    answered = (~np.isnan(values)).sum(1)
    is_flat = (answered >= 3) & (np.fmin.reduce(values, 1) == np.fmax.reduce(values, 1))
    rows = np.ascontiguousarray(values).view(f"V{values.itemsize * values.shape[1]}")
    commonest = np.unique(rows, return_counts=True)[1].max()
    return Sameness(conversations, float(is_flat.mean()), commonest / len(values))


def straight_lining(own: Sameness, others: Sequence[Sameness]) -> StraightLining | None:
    """Return the evidence of straight-lining, or None.

    Straight-lining is giving the same answers again and again. An honest rater may vary their
    answers only half as often as the others do, so a binomial test asks whether this rater varies
    even less. With no other raters to compare with, only answers that never vary are flagged.
    """
    if own.conversations < ENOUGH_CONVERSATIONS:
        return None
    for is_flat, share in ((False, own.repeated), (True, own.flat)):
        if share < _LEAST_SAMENESS:
            continue
        if not others:
            if own.repeated == 1:
                return StraightLining(is_flat, share, None)
            continue
        usual = median(other.flat if is_flat else other.repeated for other in others)
        # Count conversations and not turns, since turns of one conversation are not independent.
        times = round(share * own.conversations)
        if bdtrc(times - 1, own.conversations, (1 + usual) / 2) < _SAMENESS_P:
            return StraightLining(is_flat, share, usual)
    return None


def is_one_sided(left: int, right: int) -> bool:
    """Tell whether a rater who picked each side of the screen this often goes by the side.

    The sides are drawn at random, so a rater who reads picks either with a chance of a half.
    """
    most, total = max(left, right), left + right
    is_lopsided = total > 0 and most >= _LEAST_ON_ONE_SIDE * total
    return is_lopsided and bool(2 * bdtrc(most - 1, total, 0.5) < _ONE_SIDE_P)


class Drift(NamedTuple):
    is_bias: bool  # False means that the distance from gold grew.
    dimension: int | None  # None means all dimensions together.
    earlier: float  # as a share of the scale
    later: float


def drift(errors: Floats, distances: Floats, directions: Floats) -> Drift | None:
    """Detect whether a rater's errors changed between the first and second half of their work.

    Return the most significant change, or None if no change is both large and significant.

    Both tables have a row for each conversation, in the order of rating, and a column for each
    dimension. `errors` and `distances` come from `categories.errors_from`, with NaN where a value
    is missing. `directions` is 1 for a dimension where higher is better, and otherwise -1.

    The halves are compared by Welch's t-test. Kappa would need far more conversations, and it also
    changes when the conversations of one half happen to be more alike.
    """
    if len(errors) < 2 * ENOUGH_CONVERSATIONS:
        return None
    count = errors.shape[1]
    series = np.column_stack(
        [mean_of_defined(distances, 1), mean_of_defined(errors * directions, 1), errors]
    )
    halves = series[: len(series) // 2], series[len(series) // 2 :]
    sizes = [(~np.isnan(half)).sum(0) for half in halves]
    earlier, later = means = [mean_of_defined(half, 0) for half in halves]
    change = later - earlier
    is_large = np.append(change[0] >= _LEAST_DISTANCE, np.abs(change[1:]) >= _LEAST_BIAS)
    tested = np.flatnonzero(is_large & (np.minimum(*sizes) >= ENOUGH_CONVERSATIONS))
    if not len(tested):
        return None

    figures = []
    for half, mean, size in zip(halves, means, sizes, strict=True):
        spread = np.nanstd(half[:, tested], 0, ddof=1).clip(min=1e-6)
        figures += [mean[tested], spread, size[tested]]
    p = ttest_ind_from_stats(*figures, equal_var=False).pvalue * np.where(tested < 2, 1, count)
    if p.min() >= _DRIFT_P:
        return None
    at = int(tested[p.argmin()])
    return Drift(at > 0, at - 2 if at > 1 else None, float(earlier[at]), float(later[at]))
