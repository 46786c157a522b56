"""A confusion matrix for a page, and the conversations behind its squares."""

from typing import NamedTuple

import numpy as np

from frameworks.models import Dimension
from frameworks.reliability.answers import Answers
from frameworks.reliability.confusion import confusion
from frameworks.reliability.paired import Paired


class Square(NamedTuple):
    row: int
    column: int
    total: int
    shade: float


def squares(paired: Paired, dimension: Dimension) -> list[list[Square]]:
    matrix, low = confusion(paired, dimension.scale), dimension.scale_min
    most = max(matrix.max(), 1)
    return [
        [Square(row, column, count, count / most) for column, count in enumerate(counts, low)]
        for row, counts in enumerate(matrix.tolist(), low)
    ]


def conversations_in(a: Answers, b: Answers, square: tuple[int, int] | None) -> list[int]:
    """List one square's conversations, or else all that both rated, the furthest apart first."""
    first, second = a.at(b.items), b.values
    wanted = ~np.isnan(first)
    if square:
        wanted &= (first.round() == square[0]) & (second.round() == square[1])
    order = np.argsort(-np.abs(first - second)[wanted], kind="stable")
    return list(dict.fromkeys(b.conversations[wanted][order].tolist()))
