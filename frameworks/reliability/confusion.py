"""The confusion matrix of two raters."""

import warnings

import numpy as np

from frameworks.reliability.answers import Floats, Ints
from frameworks.reliability.paired import Paired


def confusion(paired: Paired, scale: tuple[int, int]) -> Ints:
    """Count the items at each pair of points, with `a` in the rows and `b` in the columns."""
    from sklearn.metrics import confusion_matrix

    size = scale[1] - scale[0] + 1
    if not paired.n:
        return np.zeros((size, size), np.int64)
    a, b = points_of(paired.a, scale), points_of(paired.b, scale)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about many classes
        matrix = confusion_matrix(a, b, labels=range(size), sample_weight=paired.counts)
    return matrix.astype(np.int64)


def points_of(values: Floats, scale: tuple[int, int]) -> Ints:
    """Return each value's nearest point, with the lowest point as 0. Halves round to even."""
    low, high = scale
    if ((values < low) | (values > high)).any():
        raise ValueError(f"a value lies outside the scale {low} to {high}")
    return values.round().astype(np.int64) - low
