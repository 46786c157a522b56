"""Exact agreement, agreement within one point, and bias, for two raters.

These are not corrected for chance, so report them beside kappa, not in place of it. The two shares
of agreement use rounded values.
"""

from dataclasses import dataclass

import numpy as np

from frameworks.reliability.paired import Paired


@dataclass(frozen=True)
class Closeness:
    exact: float
    within_one: float
    bias: float  # the mean of b - a, unrounded
    rounded: float  # the share of a's values that were fractions


def closeness(paired: Paired) -> Closeness | None:
    if not paired.n:
        return None
    distance = np.abs(paired.a.round() - paired.b.round())
    return Closeness(
        exact=paired.mean(distance == 0),
        within_one=paired.mean(distance <= 1),
        bias=paired.mean(paired.b - paired.a),
        rounded=paired.mean(paired.a != paired.a.round()),
    )
