"""Tests Spearman's rho and Kendall's tau against SciPy."""

import numpy as np
import pytest
from hypothesis import given
from scipy.stats import kendalltau, spearmanr

from frameworks.reliability.correlation import kendall_taus, spearmans
from frameworks.reliability.rater_pairs import Paired
from tests.reliability.samples import complete, matrices


@given(matrices(items=(4, 30)))
def test_spearman_matches_scipy(matrix):
    a, b = complete(matrix).T
    (rho,) = spearmans([Paired.of_values(*matrix.T)])
    if min(len(set(a)), len(set(b))) < 2:
        assert rho.value is None
    else:
        expected = spearmanr(a, b)
        assert rho.value == pytest.approx(expected.statistic, abs=1e-12)
        assert rho.p == (pytest.approx(expected.pvalue, abs=1e-7) if len(a) > 2 else None)


@given(matrices(items=(4, 30)))
def test_kendall_matches_scipy(matrix):
    a, b = complete(matrix).T
    (tau,) = kendall_taus([Paired.of_values(*matrix.T)])
    if min(len(set(a)), len(set(b))) < 2:
        assert tau is None
    else:
        assert tau == pytest.approx(kendalltau(a, b).statistic, abs=1e-12)


def test_kendall_takes_values_that_are_all_different():
    a, b = np.random.default_rng(0).normal(size=(2, 300))
    assert kendall_taus([Paired.of_values(a, b)]) == [kendalltau(a, b).statistic]
