"""Spearman's rho and Kendall's tau-b between two raters.

Use them to ask whether two raters put the items in the same order. Unlike kappa, they are not
lowered when one rater is always higher than the other.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, ndtri

from frameworks.reliability.answers import Floats
from frameworks.reliability.paired import Paired


@dataclass(frozen=True)
class Correlation:
    value: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


def spearman(paired: Paired) -> Correlation:
    """Return Spearman's rho on mid-ranks, with a 95% interval by Fisher's z and a two-sided p."""
    if not _both_vary(paired):
        return Correlation()
    a, b = (centred_ranks(values, paired.counts) for values in (paired.a, paired.b))
    rho = float(
        np.clip(paired.mean(a * b) / np.sqrt(paired.mean(a * a) * paired.mean(b * b)), -1, 1)
    )
    if paired.n == 2:
        return Correlation(rho)
    p = float(betainc((paired.n - 2) / 2, 0.5, 1 - rho**2))  # the t-test, written in rho
    if paired.n == 3 or abs(rho) > 1 - 1e-12:
        return Correlation(rho, p=p)
    low, high = np.tanh(np.arctanh(rho) + ndtri([0.025, 0.975]) / np.sqrt(paired.n - 3))
    return Correlation(rho, float(low), float(high), p)


def centred_ranks(values: Floats, counts: NDArray[Any]) -> Floats:
    """Return the mid-ranks minus their mean, where value i occurs `counts[i]` times.

    SciPy would need every item written out, which is slow in a large study.
    """
    place = np.unique(values).searchsorted(values)
    ties = np.bincount(place, counts)
    return (ties.cumsum() - (ties + counts.sum()) / 2)[place]


def kendall(paired: Paired) -> Correlation:
    """Return Kendall's tau-b, the variant that allows for ties, with a two-sided p."""
    from scipy.stats import kendalltau

    if not _both_vary(paired):
        return Correlation()
    tau, p = map(float, kendalltau(*paired.expanded()))
    return Correlation(tau, p=p)


def _both_vary(paired: Paired) -> bool:
    return bool(paired.n and np.ptp(paired.a) and np.ptp(paired.b))
