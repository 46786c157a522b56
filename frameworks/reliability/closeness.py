"""Plain measures of how near two raters are, with no correction for chance."""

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
