"""The four made-up items that are added to each dimension for its interval.

When most answers are on one point, a small sample may hold none of the rare ones, and its spread
then says too little. In the spirit of Agresti and Coull's (1998) added successes and failures,
these items weigh as much as one real item together:

1. All raters give the commonest point.
2. All are two steps from it, toward the middle of the scale.
3. Half of the raters are one step from it, and the others give it.
4. The same, with the halves swapped.
"""

from typing import NamedTuple

import numpy as np

from frameworks.reliability.answers import Floats, Ints

Scale = tuple[int, int]


class Preferences(NamedTuple):
    """The scale of a preference: a loss, a tie and a win. No statistic may favour either end."""

    low: int = 0
    high: int = 2


def nearest_points(values: Floats, scale: Scale | None) -> Floats:
    """Round each value to a point. A half goes to the even point, or on a preference to the tie."""
    return (values - 1).round() + 1 if isinstance(scale, Preferences) else values.round()


# How many steps each half of the raters is from the commonest point, on each of the items.
FIRST_HALF, SECOND_HALF = [0, 2, 1, 0], [0, 2, 0, 1]


def steps_from_commonest(
    values: Floats,
    scale: Scale | None,
    figure: Ints | None = None,
    size: int = 1,
    count: Floats | None = None,
    are_ranks: bool = False,
) -> Floats:
    """Return a row for each figure: its commonest point, and those one and two steps from it.

    A figure is one of `size` statistics that are computed together. `figure` says which one each
    value belongs to, and `count` how often the value occurs.

    A step is one point, or a sixth of a long scale. Without a scale, a figure's lowest and highest
    values serve as the ends. With `are_ranks`, a step may go past the last rank, since ranks cover
    only the points that were used.
    """
    figure = np.zeros(len(values), np.int64) if figure is None else figure
    if isinstance(scale, Preferences) and not are_ranks:
        # Turn each figure so that the same system is ahead, whichever name comes first.
        lead = np.bincount(figure, (values - 1) * (1 if count is None else count), size)
        turn = np.where(lead > 0, -1, 1)
        steps = steps_from_commonest(1 + (values - 1) * turn[figure], (0, 2), figure, size, count)
        return 1 + (steps - 1) * turn[:, None]
    points = np.unique(np.append(rounded := values.round(), scale or (0,)))
    cells = figure * len(points) + points.searchsorted(rounded)
    tally = np.bincount(cells, count, size * len(points)).reshape(size, len(points))
    commonest = points[tally.argmax(axis=1)]
    if scale and not are_ranks:
        low, high = np.array(scale, float)[:, None]
    else:
        low, high = points[(tally > 0).argmax(axis=1)], points[::-1][(tally[:, ::-1] > 0).argmax(1)]
    step = np.where(2 * commonest > low + high, -1, 1) * ((high - low) / 6).round().clip(min=1)
    if scale and are_ranks:
        low, high = commonest - np.ptp(scale), commonest + np.ptp(scale)
    return (commonest + step * np.arange(3)[:, None]).clip(low, high).T


def smoothed_ranks(
    values: Floats, wanted: Floats, scale: Scale, figure: Ints, size: int, count: Floats
) -> tuple[Floats, Floats]:
    """Return the mid-ranks of `values` within each figure, and those of each row of `wanted`.

    A tenth of an answer is added to each point, so that a point that nobody used has a rank too.
    Ranks are shares of the figure's total, from -0.5 to 0.5.
    """
    points = np.arange(scale[0], scale[1] + 1.0)
    levels = np.unique(np.append(values, points))
    places = levels.searchsorted(values)
    tally = np.bincount(figure * len(levels) + places, count, size * len(levels))
    tally = tally.reshape(size, len(levels)) + 0.1 * np.isin(levels, points)
    up_to = tally.cumsum(axis=1)
    ranks = (up_to - tally / 2) / up_to[:, -1:] - 0.5
    return ranks[figure, places], np.take_along_axis(ranks, levels.searchsorted(wanted), axis=1)
