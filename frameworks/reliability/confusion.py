"""How often two raters give the same point: exact agreement and F1.

These are not corrected for chance, so report them beside kappa, not in place of it. Use F1 to
compare with work that treats rating as classification: a miss by one point counts as much as a miss
by four. Values are first rounded, half to even.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frameworks.reliability.answers import Floats, Ints
from frameworks.reliability.intervals import ratio
from frameworks.reliability.rater_pairs import Paired, Stack


@dataclass(frozen=True)
class Closeness:
    exact: float
    within_one: float
    bias: float  # the mean of b - a, unrounded
    rounded: float  # the share of a's values that were fractions


@dataclass(frozen=True)
class F1:
    weighted: float
    macro: float
    # For each threshold t, the weighted F1 of the yes/no question "is the rating at least t?"
    binary: dict[int, float]
    binary_mean: float


def points_of(values: Floats, scale: tuple[int, int]) -> Ints:
    """Return each value's nearest point, with the lowest point as 0. Halves round to even."""
    low, high = scale
    if ((values < low) | (values > high)).any():
        raise ValueError(f"a value lies outside the scale {low} to {high}")
    return values.round().astype(np.int64) - low


def closenesses(pairings: Sequence[Paired]) -> list[Closeness | None]:
    """Return each pair of raters' exact agreement, agreement within one point, and bias.

    A pair that shares no item gets None.
    """
    stack = Stack([paired for paired in pairings if paired.n])
    distance = np.abs(stack.a.round() - stack.b.round())
    measures = distance == 0, distance <= 1, stack.b - stack.a, stack.a != stack.a.round()
    found = map(Closeness, *(stack.mean(measure).tolist() for measure in measures))
    return [next(found) if paired.n else None for paired in pairings]


def f1_scores(pairings: Sequence[Paired], scale: tuple[int, int]) -> list[F1 | None]:
    """Return the F1 scores of each pair of raters, or None for a pair that shares no item.

    Rater `a` is the truth. Weighted F1 weighs each point by how often it is the truth. Macro F1 is
    the plain mean over the points that either rater used.

    The scores equal scikit-learn's. That library is not called here because it takes milliseconds a
    call, however small the input, and a crowd has thousands of pairs.
    """
    stack = Stack([paired for paired in pairings if paired.n])
    a, b = points_of(stack.a, scale), points_of(stack.b, scale)
    size = scale[1] - scale[0] + 1

    def by_point(points: Ints, counts: Floats = stack.counts) -> Floats:
        cells = np.bincount(stack.pair * size + points, counts, stack.size * size)
        return cells.reshape(-1, size).astype(float)

    def below(points: Ints) -> Floats:
        """Count the items below each threshold."""
        return by_point(points).cumsum(axis=1)[:, :-1]

    truth, n = by_point(a), stack.n[:, None]
    scores, shares = _scored(by_point(a, stack.counts * (a == b)), truth, by_point(b))
    _, no = _scored(below(np.maximum(a, b)), below(a), below(b))
    _, yes = _scored(n - below(np.minimum(a, b)), n - below(a), n - below(b))
    binary = (no + yes) / n
    found = map(
        F1,
        (shares.sum(axis=1) / stack.n).tolist(),
        np.nanmean(scores, axis=1).tolist(),
        (dict(enumerate(own, scale[0] + 1)) for own in binary.tolist()),
        binary.mean(axis=1).tolist(),
    )
    return [next(found) if paired.n else None for paired in pairings]


def _scored(hits: Floats, truth: Floats, given: Floats) -> tuple[Floats, Floats]:
    """Return each class's F1, and that F1 times the number of items truly in the class.

    The F1 is NaN for a class that neither rater used.
    """
    scores = ratio(2 * hits, truth + given)
    return scores, np.where(truth > 0, scores * truth, 0)
