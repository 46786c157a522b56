"""Strategies for sparse, fractional and degenerate ratings on a scale of 1 to 5."""

import numpy as np
from hypothesis import strategies as st

from frameworks.reliability.answers import ITEM_BASE, Answers

WHOLE = st.integers(1, 5).map(float)
FRACTIONAL = st.integers(6, 30).map(lambda sixths: sixths / 6)
SKEWED = st.sampled_from([5.0] * 6 + [1.0])


@st.composite
def matrices(draw, raters=(2, 2), items=(2, 30), gaps=True):
    """Items by raters, with NaN for a gap."""
    value = draw(st.sampled_from([WHOLE, FRACTIONAL, SKEWED]))
    cell = st.one_of(value, value, value, st.just(np.nan)) if gaps else value
    width = draw(st.integers(*raters))
    row = st.lists(cell, min_size=width, max_size=width)
    return np.array(draw(st.lists(row, min_size=items[0], max_size=items[1])))


def answers(column):
    values = np.array(column, float)
    rated = np.flatnonzero(~np.isnan(values))
    return Answers(rated * ITEM_BASE, values[rated])


def complete(matrix):
    return matrix[~np.isnan(matrix).any(axis=1)]
