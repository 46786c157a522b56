"""Seeded 95% bootstrap intervals over conversations, for statistics that are built from sums."""

import numpy as np
from scipy.special import ndtr, stdtrit

from frameworks.reliability.answers import Floats, Ints

RESAMPLES = 1000
MIN_CONVERSATIONS = 5
_SEED = 1968
_BLOCK = 4_000_000  # weights held at once


def resampled_sums(terms: Floats, counts: Ints) -> Floats:
    """Each resample's column sums, where row i of `terms` stands for `counts[i]` conversations.

    Drawing n conversations with replacement is one multinomial draw over the distinct rows.
    """
    generator = np.random.default_rng(_SEED)
    n, rows = int(counts.sum()), len(counts)
    step = max(1, _BLOCK // rows)
    sizes = [min(step, RESAMPLES - done) for done in range(0, RESAMPLES, step)]
    return np.vstack([generator.multinomial(n, counts / n, size) @ terms for size in sizes])


def interval(estimates: Floats, conversations: int) -> tuple[float, float] | tuple[None, None]:
    """Hesterberg's (2015) expanded percentile interval; plain ones are too narrow at small n.

    Resamples in which the statistic is undefined (NaN) are left out.
    """
    defined = np.sort(estimates[~np.isnan(estimates)])
    if conversations < MIN_CONVERSATIONS or len(defined) < RESAMPLES // 2:
        return None, None
    n = conversations
    tail = ndtr(-np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.975))
    places = np.array([tail, 1 - tail]) * (len(defined) + 1) - 1
    low, high = np.interp(places, np.arange(len(defined)), defined)
    return float(low), float(high)
