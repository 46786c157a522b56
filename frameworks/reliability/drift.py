"""Whether a rater's later work stands further from gold than their earlier work, or to one side.

The halves are compared by Welch's t-test on a value for each conversation. Kappa would need far
more conversations, and also moves when the conversations of one half happen to be more alike.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import ttest_ind_from_stats

from frameworks.reliability.answers import Floats
from frameworks.reliability.verdict import ENOUGH

_CHANCE = 0.005  # for distance, for overall bias, and for the dimensions' biases together
_LEAST_DISTANCE, _LEAST_BIAS = 0.08, 0.1  # as shares of the scale


class Drift(NamedTuple):
    is_bias: bool  # or else distance
    dimension: int | None  # None for all together
    earlier: float  # as a share of the scale
    later: float


def drift(errors: Floats, distances: Floats, upward: Floats) -> Drift | None:
    """A row for each conversation in the order of rating, and a column for each dimension.

    `errors` are the rater's values less gold and `distances` their sizes, as shares of the scale,
    with NaN for a gap. `upward` is 1 for a dimension where higher is better, and otherwise -1.
    """
    if len(errors) < 2 * ENOUGH:
        return None
    count = errors.shape[1]
    series = np.column_stack([_mean(distances, 1), _mean(errors * upward, 1), errors])
    halves = series[: len(series) // 2], series[len(series) // 2 :]
    sizes = [(~np.isnan(half)).sum(0) for half in halves]
    earlier, later = means = [_mean(half, 0) for half in halves]
    change = later - earlier
    is_large = np.append(change[0] >= _LEAST_DISTANCE, np.abs(change[1:]) >= _LEAST_BIAS)
    tested = np.flatnonzero(is_large & (np.minimum(*sizes) >= ENOUGH))
    if not len(tested):
        return None

    figures = []
    for half, mean, size in zip(halves, means, sizes, strict=True):
        spread = np.nanstd(half[:, tested], 0, ddof=1).clip(min=1e-6)
        figures += [mean[tested], spread, size[tested]]
    p = ttest_ind_from_stats(*figures, equal_var=False).pvalue * np.where(tested < 2, 1, count)
    if p.min() >= _CHANCE:
        return None
    at = int(tested[p.argmin()])
    return Drift(at > 0, at - 2 if at > 1 else None, float(earlier[at]), float(later[at]))


def _mean(values: Floats, axis: int) -> Floats:
    """`nanmean`, without its warning where there is no value."""
    counts = (~np.isnan(values)).sum(axis)
    return np.where(counts, np.nansum(values, axis) / counts.clip(min=1), np.nan)
