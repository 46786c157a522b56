"""Rank correlations and the figures of prediction, against SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from frameworks.reliability.correlation import kendall_interval, spearman_with
from frameworks.reliability.intervals import Estimate
from frameworks.reliability.self_rating_prediction import macro_f1, predicted

SCALE, UNITS = (1, 5), np.arange(200)
_draw = np.random.default_rng(0).normal
A, B = _draw(_draw(3, 1, 200), 0.8, (2, 200)).round().clip(1, 5)


def test_kendalls_interval_is_as_wide_as_leaving_out_each_item_makes_it():
    left_out = [stats.kendalltau(A[at != UNITS], B[at != UNITS]).statistic for at in UNITS]
    found = kendall_interval(stats.kendalltau(A, B).statistic, A, B, UNITS, SCALE)
    width = 2 * 1.97 * np.sqrt(199 * np.var(left_out))
    assert found.high - found.low == pytest.approx(width, rel=0.05)


def test_a_weight_is_the_same_as_repeating_the_item():
    weights = 1 + UNITS % 3
    found = spearman_with(A, B, 1.0 * weights, UNITS, SCALE).estimate(raters=2)
    expected = stats.spearmanr(A.repeat(weights), B.repeat(weights)).statistic
    assert found.low < found.value == pytest.approx(expected)


def test_rho_of_a_rare_flag_and_skewed_ratings_is_covered():
    generator = np.random.default_rng(0)

    def study(n):
        level, first, second = generator.normal(size=(3, n))
        return 1.0 * (level + first > 1.8), (level + 0.75 * second).round().clip(*SCALE)

    truth = stats.spearmanr(*study(100_000)).statistic
    found = [spearman_with(*study(20), np.ones(20), np.arange(20), SCALE) for _ in range(300)]
    bounded = [one for one in (own.estimate(raters=2) for own in found) if one.low is not None]
    assert np.mean([one.low <= truth <= one.high for one in bounded]) >= 0.92


def test_macro_f1_has_no_interval_and_a_perfect_share_has_one():
    found = predicted(A, B, UNITS, 3, SCALE)
    assert macro_f1(A, B) == Estimate(pytest.approx(f1_score(A, B, average="macro")))
    assert found["spearman"].value == pytest.approx(stats.spearmanr(A, B).statistic)
    perfect = predicted(A[:20], A[:20], UNITS[:20], 3, SCALE)["accuracy"]
    assert 0.75 < perfect.low < 0.9 < perfect.high == 1
