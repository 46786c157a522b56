"""The difference between two raters' quadratic kappas with gold, with a paired interval.

Use it to compare two models or prompts. Whether their separate intervals overlap says less, because
both were scored on the same conversations.
"""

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
    difference: Estimate = Estimate()  # b minus a


def differences(
    dimensions: Sequence[tuple[Answers, Answers, Answers]], spacing: str = "scale"
) -> tuple[Difference, list[Difference]]:
    """Return the mean difference over the dimensions, and the difference on each dimension.

    For each dimension, give the answers of gold, of a and of b. Both raters are resampled by the
    same conversations. If either kappa is undefined, the dimension is dropped for both.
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

    def difference_in(resampling: Resampling) -> Difference:
        pairs = [(kappa_from_sums(s[:, :5]), kappa_from_sums(s[:, 5:])) for s in resampling.sums]
        defined: list[tuple[Floats, Floats]] = [p for p in pairs if not np.isnan(p[0][0] + p[1][0])]
        if not defined:
            return Difference(resampling.n)
        a, b = np.mean([(a[0], b[0]) for a, b in defined], axis=0).tolist()
        gaps = mean_of_defined([second - first for first, second in defined])
        return Difference(resampling.n, a, b, resampling.estimate(gaps))

    each = [difference_in(Resampling([part])) if len(part[0]) else Difference(0) for part in parts]
    return difference_in(Resampling(filled)), each
