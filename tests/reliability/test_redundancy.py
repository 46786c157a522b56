"""Tests variance inflation and Cronbach's alpha."""

import numpy as np
import pytest
from hypothesis import assume, given
from statsmodels.stats.outliers_influence import variance_inflation_factor

from frameworks.reliability.redundancy import cronbach_alpha, variance_inflation
from tests.reliability.samples import matrices


@given(matrices(raters=(2, 4), items=(8, 25), gaps=False))
def test_vif_matches_statsmodels_and_cronbach_the_covariances(table):
    with_constant = np.column_stack([table, np.ones(len(table))])
    assume(np.linalg.matrix_rank(with_constant) == with_constant.shape[1])
    assert variance_inflation(table, 0) == pytest.approx(
        variance_inflation_factor(with_constant, 0)
    )
    covariances, k = np.cov(table.T), table.shape[1]
    between = covariances[~np.eye(k, dtype=bool)].mean()
    assert cronbach_alpha(table) == pytest.approx(k * k * between / covariances.sum(), abs=1e-9)


def test_a_copied_or_constant_dimension_has_no_vif():
    table = np.array([[1, 1, 3], [2, 2, 3], [4, 4, 3], [5, 5, 3.0]])
    assert [variance_inflation(table, column) for column in range(3)] == [None] * 3
