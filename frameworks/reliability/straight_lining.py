"""Detects straight-lining: a rater who repeats answers far more than other raters do.

Many honest answers are alike: on some frameworks most replies deserve 0 on every question. So a
rater's share of repeats means something only in comparison with other raters'.
"""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from frameworks.reliability.answers import Floats
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS

_LEAST_SHARE = 0.8
_P_LIMIT = 0.01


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

    A binomial test compares the rater with one who varies half as often as the others do, since an
    honest rater may vary that little. Without other raters, only answers that never vary are
    flagged.
    """
    if own.conversations < ENOUGH_CONVERSATIONS:
        return None
    for is_flat, share in ((False, own.repeated), (True, own.flat)):
        if share < _LEAST_SHARE:
            continue
        if not others:
            if own.repeated == 1:
                return StraightLining(is_flat, share, None)
            continue
        usual = median(other.flat if is_flat else other.repeated for other in others)
        times = round(share * own.conversations)  # Turns of one conversation are not independent.
        if bdtrc(times - 1, own.conversations, (1 + usual) / 2) < _P_LIMIT:
            return StraightLining(is_flat, share, usual)
    return None
