"""Tests means and Cohen's d, and how often their intervals cover the truth."""

import statistics

import numpy as np
import pytest
from scipy import stats

from frameworks.reliability.bootstrap import Estimate
from frameworks.reliability.means import cohens_d, mean_of

POINTS = np.arange(1.0, 6)
GOOD, POOR = np.array([0.02, 0.05, 0.18, 0.4, 0.35]), np.array([0.15, 0.25, 0.3, 0.2, 0.1])


def test_d_is_the_difference_over_the_pooled_sd():
    a, b = [5, 4, 4, 5, 3, 4.5, 5], [2, 3, 1, 4, 2]
    pooled = (6 * statistics.variance(a) + 4 * statistics.variance(b)) / 10
    d = cohens_d(np.array(a), np.array(b, float))
    assert d.value == pytest.approx((statistics.mean(a) - statistics.mean(b)) / pooled**0.5)
    assert d.value == pytest.approx(stats.ttest_ind(a, b).statistic * (1 / 7 + 1 / 5) ** 0.5)
    assert d.low < d.value < d.high


@pytest.mark.parametrize(("a", "b"), [([4, 5], []), ([4, 5], [1]), ([4.1] * 7, [2.3] * 7)])
def test_d_is_undefined_without_two_varied_groups(a, b):
    assert cohens_d(np.array(a, float), np.array(b, float)) == Estimate()


def test_few_or_equal_values_get_no_interval():
    assert mean_of(np.array([1.0, 2, 3, 4])) == Estimate(2.5)
    assert mean_of(np.full(30, 5.0)) == Estimate(5.0)


@pytest.mark.parametrize(("good", "poor"), [(20, 20), (50, 10)])
def test_the_interval_of_d_covers(good, poor):
    variances = [shares @ POINTS**2 - (shares @ POINTS) ** 2 for shares in (GOOD, POOR)]
    truth = (GOOD - POOR) @ POINTS / np.average(variances, weights=[good, poor]) ** 0.5
    draw = np.random.default_rng(1).choice
    found = [cohens_d(draw(POINTS, good, p=GOOD), draw(POINTS, poor, p=POOR)) for _ in range(500)]
    assert 0.92 <= np.mean([d.low <= truth <= d.high for d in found]) <= 0.98


def test_the_interval_of_a_mean_covers():
    draw = np.random.default_rng(1).choice
    found = [mean_of(draw(POINTS, 20, p=GOOD)) for _ in range(500)]
    assert 0.92 <= np.mean([mean.low <= GOOD @ POINTS <= mean.high for mean in found]) <= 0.98
