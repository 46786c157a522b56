"""The jackknife with pseudo-units, against a plain calculation and in simulated studies."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from frameworks.reliability import compare_groups, group_reliability, panel_verdict, quadratic_kappa
from frameworks.reliability.answers import Units
from frameworks.reliability.intervals import Figures, holm
from frameworks.reliability.kappa import weighted_kappas
from frameworks.reliability.rater_pairs import Paired

SCALE = (1, 5)


def skewed(generator, n):
    """Conversations by dimensions by raters, with 90% of the answers on the lowest point."""
    return (
        generator.normal(generator.normal(-0.1, 1, (n, 3, 1)), 0.75, (n, 3, 4)).round().clip(1, 5)
    )


def plain_interval(a, b, units, pseudo):
    """Kappa's interval as docs/statistics.md describes it, one unit at a time."""
    a, b = np.append(a, pseudo[0]), np.append(b, pseudo[1])
    units, weights = np.append(units, [-1, -2, -3, -4]), np.append(np.ones(len(units)), [0.25] * 4)

    def z(without):
        w = weights * (units != without)
        expected = np.average(np.subtract.outer(a, b) ** 2, weights=np.outer(w, w))
        return np.arctanh(1 - np.average((a - b) ** 2, weights=w) / expected)

    centre, real = z(None), np.unique(units[units >= 0])
    variance = (len(real) - 1) * np.var([z(unit) for unit in real])
    variance += 4 * sum((z(unit) - centre) ** 2 for unit in (-1, -2, -3, -4))
    return np.tanh(stats.t.interval(0.95, len(real) - 1, centre, np.sqrt(variance)))


@pytest.mark.parametrize("each", [1, 4])
def test_kappas_interval_is_that_of_the_manual(each):
    generator = np.random.default_rng(1)
    a = generator.choice([2, 3, 4, 5], 40, p=[0.1, 0.1, 0.1, 0.7])
    b = (a + generator.integers(-1, 2, 40)).clip(1, 5)
    conversations = np.arange(40)
    units = Units("participant", conversations, conversations // each * each)
    (kappa,) = weighted_kappas([Paired.of_values(a, b, conversations, units)], SCALE)
    expected = plain_interval(a, b, units.numbers, ([5, 3, 4, 5], [5, 3, 5, 4]))
    assert (kappa.low, kappa.high) == pytest.approx(expected)
    assert (kappa.p is None) == (each > 1)
    assert quadratic_kappa(a, b, scale=SCALE, units=units.numbers) == kappa


def test_a_mean_without_pseudo_units_gets_students_interval_and_test():
    values = np.random.default_rng(2).normal(0.4, 1, 12)
    terms = np.column_stack([values, np.ones(12)])
    found = Figures.of(lambda sums: sums[:, 0] / sums[:, 1], terms, np.arange(12)).estimate()
    test = stats.ttest_1samp(values, 0)
    assert (found.low, found.high, found.p) == pytest.approx((*test.confidence_interval(), test[1]))
    assert (found.p_above(found.low), found.p_below(found.high)) == pytest.approx((0.025, 0.025))


def test_a_difference_is_paired_where_units_are_shared():
    generator = np.random.default_rng(3)
    first = generator.normal(0, 1, 15)
    second = first + generator.normal(0.2, 0.3, 15)
    means = [
        Figures.of(lambda s: s[:, 0] / s[:, 1], np.column_stack([own, np.ones(15)]), np.arange(15))
        for own in (first, second)
    ]
    found = Figures.joined(means).combined([-1, 1]).estimate()
    assert found.p == pytest.approx(stats.ttest_rel(second, first).pvalue)


def test_perfect_agreement_on_few_conversations_is_not_certainty():
    kappa = quadratic_kappa([1] * 19 + [3], [1] * 19 + [3], scale=SCALE)
    assert (kappa.value, kappa.high) == (1, 1)
    assert kappa.low < 0.6


@pytest.mark.slow
def test_intervals_hold_the_truth_on_skewed_ratings():
    def figures(ratings):
        within = group_reliability(ratings[:, 0, :3], scale=SCALE)
        dimensions = {str(d): (ratings[:, d, 3], ratings[:, d, :3]) for d in range(3)}
        return (
            quadratic_kappa(ratings[:, 0, 0], ratings[:, 0, 1], scale=SCALE),
            *(within.alpha_interval, within.alpha_ordinal, within.icc_2_1, within.gwet_ac2),
            panel_verdict(dimensions, scale=SCALE).gap,
        )

    generator = np.random.default_rng(4)
    studies = [figures(skewed(generator, 20)) for _ in range(150)]
    for truth, found in zip(
        figures(skewed(generator, 30_000)), zip(*studies, strict=True), strict=True
    ):
        held = [one.low <= truth.value <= one.high for one in found if one.low is not None]
        assert len(held) > 130
        assert np.mean(held) >= 0.92


def test_a_mean_at_the_end_of_its_scale_allows_for_rare_answers_far_away():
    (mean,) = compare_groups([5] * 20, ["a"] * 20, scale=SCALE).means.values()
    assert (mean.value, mean.high) == (5, 5)
    assert mean.low < 4.75  # the mean if a tenth of the answers are spread over the other points


def test_holm_matches_statsmodels():
    p = [0.01, 0.04, 0.03, 0.5]
    first, missing, *rest = holm([p[0], None, *p[1:]])
    assert ([first, *rest], missing) == (pytest.approx(multipletests(p, method="holm")[1]), None)
