"""Tests means and Cohen's d. `benchmarks/coverage/results.py` measures their coverage."""

import statistics

import numpy as np
import pytest
from scipy import stats

from frameworks.metrics.pooling import Pool
from frameworks.reliability import compare_groups
from frameworks.reliability.group_estimates import estimate_of
from frameworks.reliability.intervals import Estimate
from frameworks.reliability.means import TwoGroups, cohens_d

SCALE = 1, 5


def d_of(a, b):
    units = np.arange(len(a) + len(b))
    return cohens_d(TwoGroups(np.array([*a, *b], float), units < len(a), units), SCALE)


def test_d_is_the_difference_over_the_pooled_sd():
    a, b = [5, 4, 4, 5, 3, 4.5, 5], [2, 3, 1, 4, 2]
    pooled = (6 * statistics.variance(a) + 4 * statistics.variance(b)) / 10
    d = d_of(a, b)
    assert d.value == pytest.approx((statistics.mean(a) - statistics.mean(b)) / pooled**0.5)
    assert d.value == pytest.approx(stats.ttest_ind(a, b).statistic * (1 / 7 + 1 / 5) ** 0.5)
    assert d.low < d.value < d.high


@pytest.mark.parametrize(("a", "b"), [([4, 5], []), ([4, 5], [1]), ([4.1] * 7, [2.3] * 7)])
def test_d_is_undefined_without_two_varied_groups(a, b):
    assert d_of(a, b) == Estimate()


def test_d_needs_five_units_in_each_group_for_an_interval():
    assert d_of([5, 4, 4, 5, 3] * 9, [2, 3, 1, 4]).low is None


def test_many_values_of_few_units_get_no_interval():
    found = estimate_of(np.tile([1.0, 2, 3, 4], 9), np.arange(36) % 4, SCALE)
    assert (found.value, found.low) == (2.5, None)


def test_equal_ratings_leave_room_for_the_answers_that_the_sample_lacks():
    found = estimate_of(np.full(20, 5.0), np.arange(20), SCALE)
    assert 4.3 < found.low < 4.6
    assert found.high == found.value == 5


def test_a_large_samples_interval_is_students():
    values = np.random.default_rng(0).integers(1, 6, 2000).astype(float)
    found = estimate_of(values, np.arange(2000), SCALE)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected, abs=0.002)


def test_copies_within_a_unit_do_not_narrow_the_interval():
    values, units = np.array([1.0, 2, 2, 3, 4, 5, 5]), np.arange(7)
    once, copied = (estimate_of(values.repeat(n), units.repeat(n), SCALE) for n in (1, 4))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_a_tenth_of_20_answers_at_the_scales_far_end_is_covered():
    """Each number of such answers has its binomial chance. One study in eight sees none."""
    held = 0
    for rare in range(21):
        found = estimate_of(np.repeat([5.0, 1], [rare, 20 - rare]), np.arange(20), SCALE)
        held += stats.binom.pmf(rare, 20, 0.1) * (found.low <= 1.4 <= found.high)
    assert held >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
def test_the_mean_of_20_numbers_with_a_long_tail_is_covered(sign):
    """Student's interval covers 87%. Chance moves a rate over 1,000 studies by about a point."""
    held, truth = [], sign * np.exp(0.5)
    for values in sign * np.random.default_rng(0).lognormal(0, 1, (1000, 20)):
        of_metric = Pool("", values, [], np.arange(20)).estimate(np.arange(20))
        of_field = compare_groups(values, [0] * 20).means[0]
        held.append([one.low <= truth <= one.high for one in (of_metric, of_field)])
    assert np.mean(held, axis=0).min() >= 0.91
