"""Whether one rater agrees with gold better than another does, on the same items."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from frameworks.reliability.answers import Answers, Floats
from frameworks.reliability.bootstrap import Estimate, Resampling, mean_of_defined
from frameworks.reliability.kappa import kappa_from_sums, kappa_terms, spaced


class Difference(NamedTuple):
    n: int  # conversations
    kappa_a: float | None = None
    kappa_b: float | None = None
    difference: Estimate = Estimate()  # b less a


def differences(
    dimensions: Sequence[tuple[Answers, Answers, Answers]], spacing: str = "scale"
) -> tuple[Difference, list[Difference]]:
    """From gold, a and b on each dimension: the mean over dimensions, and each one's own.

    Both sides are resampled by the same conversations. An undefined kappa drops from both.
    """
    parts = []
    for gold, *raters in dimensions:
        sides = [rater.at(gold.items) for rater in raters]
        shared = ~(np.isnan(sides[0]) | np.isnan(sides[1]))
        terms = [kappa_terms(*spaced(gold.values[shared], side[shared], spacing)) for side in sides]
        parts.append((gold.conversations[shared], np.hstack(terms)))
    filled = [part for part in parts if len(part[0])]
    if not filled:
        return Difference(0), [Difference(0)] * len(parts)

    def summed_up(resampling: Resampling) -> Difference:
        pairs = [(kappa_from_sums(s[:, :5]), kappa_from_sums(s[:, 5:])) for s in resampling.sums]
        defined: list[tuple[Floats, Floats]] = [p for p in pairs if not np.isnan(p[0][0] + p[1][0])]
        if not defined:
            return Difference(resampling.n)
        a, b = np.mean([(a[0], b[0]) for a, b in defined], axis=0).tolist()
        gaps = mean_of_defined([second - first for first, second in defined])
        return Difference(resampling.n, a, b, resampling.estimate(gaps))

    each = [summed_up(Resampling([part])) if len(part[0]) else Difference(0) for part in parts]
    return summed_up(Resampling(filled)), each
