"""Tests Spearman's rho against SciPy."""

import pytest
from hypothesis import given
from scipy.stats import spearmanr

from frameworks.reliability.correlation import spearman
from frameworks.reliability.paired import Paired
from tests.reliability.samples import complete, matrices


@given(matrices(items=(4, 30)))
def test_spearman_matches_scipy(matrix):
    a, b = complete(matrix).T
    rho = spearman(Paired(*matrix.T))
    if min(len(set(a)), len(set(b))) < 2:
        assert rho.value is None
    else:
        expected = spearmanr(a, b)
        assert rho.value == pytest.approx(expected.statistic, abs=1e-12)
        assert rho.p == (pytest.approx(expected.pvalue, abs=1e-7) if len(a) > 2 else None)
