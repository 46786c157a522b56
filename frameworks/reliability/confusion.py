"""How often two raters give the same answer: exact agreement, F1 and the confusion matrix.

These are not corrected for chance, so report them beside kappa, not in place of it. Use F1 to
compare with work that treats rating as classification: a miss by one point counts as much as a miss
by four. Values on a scale are first rounded by `nearest_points`. Against gold with categories, an
item counts toward each option by that option's share of the votes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from frameworks.reliability.answers import Floats, Ints
from frameworks.reliability.categories import Options, Space
from frameworks.reliability.intervals import mean_of_defined, or_none, ratio
from frameworks.reliability.pseudo_units import Preferences, Scale, nearest_points
from frameworks.reliability.rater_pairs import Paired, Stack


@dataclass(frozen=True)
class Closeness:
    exact: float
    within_one: float | None
    bias: float | None  # the mean of b - a, unrounded; for one option, the difference in its share
    rounded: float  # the share of a's values that were fractions


@dataclass(frozen=True)
class F1:
    weighted: float | None
    macro: float | None
    # For each threshold t, the weighted F1 of the yes/no question "is the rating at least t?"
    binary: dict[int, float]
    binary_mean: float | None


def points_of(values: Floats, scale: tuple[int, int]) -> Ints:
    """Return each value's nearest point, with the lowest point as 0."""
    low, high = scale
    if ((values < low) | (values > high)).any():
        raise ValueError(f"a value lies outside the scale {low} to {high}")
    return nearest_points(values, scale).astype(np.int64) - low


def closenesses(pairings: Sequence[Paired], space: Space | None = None) -> list[Closeness | None]:
    """Return each pair of raters' exact agreement, agreement within one point, and bias.

    A pair that shares no item gets None.
    """
    stack = Stack([paired for paired in pairings if paired.n])
    if isinstance(space, Options):
        (a, b), nothing = stack.shares(space), np.full(len(stack.a), np.nan)
        bias = nothing if space.only is None else (b - a)[:, space.only]
        measures = [1 - space.distances(a, b), nothing, bias, np.zeros(len(a))]
    else:
        distance = np.abs(nearest_points(stack.a, space) - nearest_points(stack.b, space))
        measures = [distance == 0, distance <= 1, stack.b - stack.a, stack.a != stack.a.round()]
        if isinstance(space, Preferences):  # Neither of its ends is higher than the other.
            measures[1:3] = [np.full(len(distance), np.nan)] * 2
    exact, within_one, biases, rounded = map(stack.mean, measures)
    found = map(Closeness, exact.tolist(), or_none(within_one), or_none(biases), rounded.tolist())
    return [next(found) if paired.n else None for paired in pairings]


def f1_scores(pairings: Sequence[Paired], space: Space) -> list[F1 | None]:
    """Return the F1 scores of each pair of raters, or None for a pair that shares no item.

    Rater `a` is the truth. Weighted F1 weighs each point or option by how often it is the truth.
    Macro F1 is the plain mean over those that either rater used. For one option against the rest,
    both are that option's own F1.

    The scores equal scikit-learn's. That library is not called here because it takes milliseconds a
    call, however small the input, and a crowd has thousands of pairs.
    """
    stack = Stack([paired for paired in pairings if paired.n])
    found = (
        _f1_of_options(stack, space) if isinstance(space, Options) else _f1_of_points(stack, space)
    )
    if isinstance(space, Preferences):  # A threshold would depend on the order of the systems.
        found = (F1(one.weighted, one.macro, {}, None) for one in found)
    return [next(found) if paired.n else None for paired in pairings]


def confusion_counts(paired: Paired, options: Options) -> Floats:
    """Count the items by the first rater's option (the row) and the second rater's (the column).

    One option against the rest has the rows and columns "yes" and "no". Where raters pick several
    options, the diagonal counts the items on which both picked the option. Any other cell counts
    those on which only the first picked the row's option, and only the second the column's.
    """
    a, b = map(options.table, Stack([paired]).shares(options))
    counts = paired.counts[:, None]
    if not options.are_several or options.only is not None:
        return (a * counts).T @ b
    matrix = (a * (1 - b) * counts).T @ (b * (1 - a))
    np.fill_diagonal(matrix, (a * b * counts).sum(axis=0))
    return matrix


def _f1_of_options(stack: Stack, options: Options) -> Iterator[F1]:
    a, b = map(options.shares, stack.shares(options))
    truth = stack.sums(a)
    scores, shares = _scored(stack.sums(a * b), truth, stack.sums(b))
    macro = mean_of_defined(scores, axis=1)
    # An option that is never the truth has no weight. If that holds of all, any guess was wrong.
    weighted = np.where(truth.any(axis=1), ratio(shares.sum(axis=1), truth.sum(axis=1)), macro)
    return (F1(*own, {}, None) for own in zip(or_none(weighted), or_none(macro), strict=True))


def _f1_of_points(stack: Stack, scale: Scale) -> Iterator[F1]:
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
    return map(
        F1,
        (shares.sum(axis=1) / stack.n).tolist(),
        np.nanmean(scores, axis=1).tolist(),
        (dict(enumerate(own, scale[0] + 1)) for own in binary.tolist()),
        binary.mean(axis=1).tolist(),
    )


def _scored(hits: Floats, truth: Floats, given: Floats) -> tuple[Floats, Floats]:
    """Return each class's F1, and that F1 times the number of items truly in the class.

    The F1 is NaN for a class that neither rater used.
    """
    scores = ratio(2 * hits, truth + given)
    return scores, np.where(truth > 0, scores * truth, 0)
