"""Tests quadratic kappa and its interval against statsmodels and scikit-learn."""

import numpy as np
import pytest
from hypothesis import assume, given
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import cohens_kappa

from frameworks.reliability.kappa import weighted_kappas
from frameworks.reliability.rater_pairs import Paired
from tests.reliability.samples import complete, matrices


def weighted_kappa(paired, spacing="scale"):
    return weighted_kappas([paired], None, spacing)[0]


def test_an_unused_point_still_counts_in_the_distance():
    a, b = [1, 2, 5, 5], [2, 1, 5, 2]
    assert weighted_kappa(Paired.of_values(a, b)).value == pytest.approx(0.5417, abs=5e-5)
    by_rank = cohen_kappa_score(a, b, weights="quadratic")
    assert (
        weighted_kappa(Paired.of_values(a, b), "rank").value
        == pytest.approx(by_rank)
        == pytest.approx(0.4)
    )


def test_no_overlap_is_not_perfect_agreement():
    kappa = weighted_kappa(Paired.of_values([1, 2, None, None], [None, None, 1, 2]))
    assert (kappa.n, kappa.value, kappa.note) == (0, None, "No overlap")


@pytest.mark.parametrize("answer", [3, 4.67])
def test_one_shared_answer_throughout_is_undefined(answer):
    kappa = weighted_kappa(Paired.of_values([answer] * 12, [answer] * 12))
    assert (kappa.value, kappa.low, kappa.se, kappa.p) == (None,) * 4
    assert "undefined" in kappa.note


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("spacing", ["scale", "rank"])
@given(matrices())
def test_it_matches_statsmodels(spacing, matrix):
    both = complete(matrix)
    points, codes = np.unique(both if spacing == "scale" else both.round(2), return_inverse=True)
    assume(len(both) > 1 and len(points) > 1)
    table = np.zeros((len(points),) * 2)
    np.add.at(table, tuple(codes.reshape(-1, 2).T), 1)
    places = points if spacing == "scale" else np.arange(len(points))
    weights = (places[:, None] - places) ** 2 / np.ptp(places) ** 2
    expected = cohens_kappa(table, weights=weights)

    kappa = weighted_kappa(Paired.of_values(*matrix.T), spacing)
    assert kappa.n == len(both)
    assert kappa.value == pytest.approx(expected.kappa, abs=1e-9)
    assert kappa.se**2 == pytest.approx(expected.var_kappa, abs=1e-9)


@given(matrices(items=(6, 30)))
def test_the_order_of_rows_changes_nothing(matrix):
    assert weighted_kappa(Paired.of_values(*matrix.T)) == weighted_kappa(
        Paired.of_values(*matrix[::-1].T)
    )


def test_the_interval_matches_a_plain_resampling_of_rows():
    generator = np.random.default_rng(1)
    a = generator.integers(1, 6, 300)
    b = (a + generator.integers(-2, 3, 300)).clip(1, 5)
    rows = generator.integers(0, 300, (4000, 300))
    x, y = a[rows], b[rows]
    draws = 1 - ((x - y) ** 2).mean(1) / (x.var(1) + y.var(1) + (x.mean(1) - y.mean(1)) ** 2)
    kappa = weighted_kappa(Paired.of_values(a, b))
    assert (kappa.low, kappa.high) == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.008)


def test_turns_are_left_out_by_conversation():
    generator = np.random.default_rng(2)
    a = generator.integers(1, 6, 30)
    b = (a + generator.integers(-2, 3, 30)).clip(1, 5)
    once = weighted_kappa(Paired.of_values(a, b))
    tenfold = weighted_kappa(Paired.of_values(a.repeat(10), b.repeat(10), np.arange(30).repeat(10)))
    assert (tenfold.n, tenfold.se, tenfold.p) == (300, None, None)
    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high), abs=0.05)


@pytest.mark.parametrize("step", [0.5, 1 / 3, 1e-3])
def test_large_samples_match_the_formula(step):
    generator = np.random.default_rng(3)
    a, b = (generator.normal(generator.normal(0, 1, 5000), 1, (2, 5000)) / step).round() * step
    kappa = weighted_kappa(Paired.of_values(a, b))
    assert kappa.value == pytest.approx(
        1 - ((a - b) ** 2).mean() / (a.var() + b.var() + (a.mean() - b.mean()) ** 2)
    )
    assert (kappa.high - kappa.low) / kappa.se == pytest.approx(3.92, rel=0.1)


def test_a_handful_of_conversations_gets_no_test():
    kappa = weighted_kappa(Paired.of_values([1, 5], [2, 5]))
    assert (kappa.value > 0.9, kappa.low, kappa.p) == (True, None, None)


@pytest.mark.parametrize("conversations", [None, np.arange(24) // 2])
def test_the_interval_is_the_same_whichever_rater_comes_first(conversations):
    generator = np.random.default_rng(3)
    a = generator.integers(1, 6, 24)
    b = (a + generator.integers(-1, 2, 24)).clip(1, 5)
    one, other = (
        weighted_kappa(Paired.of_values(*pair, conversations)) for pair in ((a, b), (b, a))
    )
    assert (one.low, one.high) == pytest.approx((other.low, other.high))
