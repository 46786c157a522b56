"""Detects drift: a rater's later ratings are further from gold, or biased differently.

The first and second halves of the rater's work are compared by Welch's t-test, with one value for
each conversation. Kappa is not used, because it would need far more conversations, and it also
changes when the conversations of one half happen to be more alike.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import ttest_ind_from_stats

from frameworks.reliability.answers import Floats
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS

_P_LIMIT = 0.005  # for each of: distance, overall bias, and the dimensions' biases together
_LEAST_DISTANCE, _LEAST_BIAS = 0.08, 0.1  # as shares of the scale


class Drift(NamedTuple):
    is_bias: bool  # False means that the distance from gold grew.
    dimension: int | None  # None means all dimensions together.
    earlier: float  # as a share of the scale
    later: float


def drift(errors: Floats, distances: Floats, directions: Floats) -> Drift | None:
    """Return the clearest change between the halves, or None if none is large and significant.

    Both tables have a row for each conversation, in the order of rating, and a column for each
    dimension. `errors` are the rater's values minus gold, and `distances` their absolute sizes.
    Both are shares of the scale, with NaN where a value is missing. `directions` is 1 for a
    dimension where higher is better, and otherwise -1.
    """
    if len(errors) < 2 * ENOUGH_CONVERSATIONS:
        return None
    count = errors.shape[1]
    series = np.column_stack([_mean(distances, 1), _mean(errors * directions, 1), errors])
    halves = series[: len(series) // 2], series[len(series) // 2 :]
    sizes = [(~np.isnan(half)).sum(0) for half in halves]
    earlier, later = means = [_mean(half, 0) for half in halves]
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
    if p.min() >= _P_LIMIT:
        return None
    at = int(tested[p.argmin()])
    return Drift(at > 0, at - 2 if at > 1 else None, float(earlier[at]), float(later[at]))


def _mean(values: Floats, axis: int) -> Floats:
    """Return `np.nanmean`, without its warning where there is no value."""
    counts = (~np.isnan(values)).sum(axis)
    return np.where(counts, np.nansum(values, axis) / counts.clip(min=1), np.nan)
