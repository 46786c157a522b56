"""Weighted, macro and binary F1 of rater `b`, with rater `a` as the truth.

Use F1 to compare with work that treats rating as classification. It is not corrected for chance,
and a miss by one point counts as much as a miss by four. Values are first rounded, half to even.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frameworks.reliability.answers import Floats, Ints
from frameworks.reliability.confusion import points_of
from frameworks.reliability.paired import Paired


@dataclass(frozen=True)
class F1:
    weighted: float
    macro: float
    binary: dict[int, float]  # the weighted F1 of "at least t", by t

    @property
    def binary_mean(self) -> float:
        return float(np.mean(list(self.binary.values())))


def f1_scores(pairings: Sequence[Paired], scale: tuple[int, int]) -> list[F1 | None]:
    """Return the F1 scores of each pair of raters, or None for a pair that shares no item.

    Weighted F1 weighs each point by how often it is the truth. Macro F1 is the plain mean over the
    points that either rater used.

    A call to scikit-learn takes milliseconds however small its input, and a crowd has thousands of
    pairs. So one call scores all pairs, each with classes of its own: the points of the scale, and
    both sides of each threshold.
    """
    # Imported here because it takes seconds, and the first heat map does not need it.
    from sklearn.metrics import precision_recall_fscore_support

    if not any(paired.n for paired in pairings):
        return [None] * len(pairings)
    low, high = scale
    points, thresholds = high - low + 1, np.arange(1, high - low + 1)
    width = points + 2 * len(thresholds)
    offsets = np.repeat(np.arange(len(pairings)) * width, [len(p.counts) for p in pairings])

    def classes(values: list[Floats]) -> Ints:
        point = points_of(np.concatenate(values), scale)[:, None]
        sides = points + 2 * (thresholds - 1) + (point >= thresholds)
        return (np.hstack([point, sides]) + offsets[:, None]).ravel()

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about many classes
        _, _, scores, support = precision_recall_fscore_support(
            classes([paired.a for paired in pairings]),
            classes([paired.b for paired in pairings]),
            labels=np.arange(len(pairings) * width),
            sample_weight=np.concatenate([paired.counts for paired in pairings]).repeat(points),
            average=None,
            zero_division=np.nan,
        )
    shares = np.nan_to_num(scores * support).reshape(-1, width)
    return [
        F1(
            weighted=float(share[:points].sum() / paired.n),
            macro=float(np.nanmean(own[:points])),
            binary=dict(
                enumerate((share[points:].reshape(-1, 2).sum(1) / paired.n).tolist(), low + 1)
            ),
        )
        if paired.n
        else None
        for paired, own, share in zip(pairings, scores.reshape(-1, width), shares, strict=True)
    ]
