"""Strategies for sparse, fractional and degenerate ratings on a scale of 1 to 5."""

import numpy as np
from hypothesis import strategies as st

from frameworks.reliability.answers import ITEM_BASE, Answers

WHOLE = [1.0, 2.0, 3.0, 4.0, 5.0]
FRACTIONAL = [sixths / 6 for sixths in range(6, 31)]
SKEWED = [5.0] * 6 + [1.0]


@st.composite
def matrices(draw, raters=(2, 2), items=(2, 30), gaps=True):
    """Draw a table of items by raters. With `gaps`, about a quarter of the cells are NaN."""
    values = draw(st.sampled_from([WHOLE, FRACTIONAL, SKEWED]))
    cells = np.array(values * 3 + [np.nan] * len(values) if gaps else values)
    shape = draw(st.integers(*items)), draw(st.integers(*raters))
    # One draw of a byte for each cell is several times quicker than a draw for each cell.
    size = shape[0] * shape[1]
    picks = np.frombuffer(draw(st.binary(min_size=size, max_size=size)), np.uint8)
    return cells[picks % len(cells)].reshape(shape)


def answers(column):
    values = np.array(column, float)
    rated = np.flatnonzero(~np.isnan(values))
    return Answers(rated * ITEM_BASE, values[rated])


def complete(matrix):
    return matrix[~np.isnan(matrix).any(axis=1)]
