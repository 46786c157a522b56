"""Tests the panel's gold against the same medians and means from pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from frameworks.reliability.panel import Panel
from tests.reliability.samples import answers, matrices


def assert_same(found, expected):
    assert found.conversations.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found.values, expected)


@pytest.mark.parametrize("rule", ["median", "mean"])
@given(matrices(raters=(1, 6)))
def test_gold_matches_pandas(rule, matrix):
    frame = pd.DataFrame(matrix)
    panel = Panel([answers(column) for column in matrix.T], rule)
    enough = frame[frame.count(axis=1) >= min(2, frame.shape[1])]
    assert_same(panel.gold, getattr(enough, rule)(axis=1))
    assert panel.partial == enough.isna().any(axis=1).sum()
    for member in frame:
        others = frame[frame[member].notna()].drop(columns=member).dropna(how="all")
        assert_same(panel.gold_without(member), getattr(others, rule)(axis=1))
