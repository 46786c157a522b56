"""Tests alpha, ICC and AC2 against other libraries and published examples."""

import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from frameworks.reliability import group_reliability
from tests.reliability.samples import complete, matrices

MEASURES = ("alpha_interval", "alpha_ordinal", "icc_2_1", "icc_2_k", "gwet_ac2")


def of_raters(*raters):
    return group_reliability(np.array(raters, float).T, scale=(1, 5))


def test_a_gap_is_no_category():
    assert of_raters([1, 1, 2], [1, 1, None], [None, 1, 2]).alpha_interval.value == 1


def test_skew_is_pointed_out_beside_exact_agreement():
    found = of_raters([3, 3, 3, 3, 3], [3, 3, 3, 3, 1])
    assert (found.alpha_interval.value, found.exact) == pytest.approx((0, 0.8))
    assert "look at AC2 too (90% are 3)" in " ".join(found.notes)


def test_alpha_and_ac2_use_every_item_and_icc_says_which_it_used():
    found = of_raters([1, 2, 3, 4, 5], [1, 3, 3, 5, None], [2, 2, 4, None, 4])
    assert found.n == 5
    assert "the whole group rated (3 of 5)" in " ".join(found.notes)
    assert found.icc_2_1.value == of_raters([1, 2, 3], [1, 3, 3], [2, 2, 4]).icc_2_1.value


def test_icc_measures_absolute_agreement():
    assert of_raters([1, 2, 3, 4, 2], [2, 3, 4, 5, 3]).icc_2_1.value == pytest.approx(
        0.722, abs=5e-4
    )


def test_shrout_and_fleiss_1979():
    judges = [[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]
    found = group_reliability(np.transpose(judges), scale=(1, 10))
    assert (found.icc_2_1.value, found.icc_2_k.value) == pytest.approx((0.29, 0.62), abs=0.005)


def test_one_answer_throughout_is_undefined():
    found = of_raters([4.67] * 6, [4.67] * 6)
    assert (found.alpha_interval.value, found.alpha_ordinal.value, found.icc_2_1.value) == (
        None,
    ) * 3
    assert "undefined" in " ".join(found.notes)


@pytest.mark.parametrize("level", ["interval", "ordinal"])
@given(matrices(raters=(2, 5)))
def test_alpha_matches_krippendorff(level, matrix):
    shared = matrix[(~np.isnan(matrix)).sum(axis=1) > 1]
    assume(len(shared) > 1 and np.nanmin(shared) < np.nanmax(shared))
    ours = getattr(group_reliability(matrix, scale=(1, 5)), f"alpha_{level}").value
    assert ours == pytest.approx(krippendorff.alpha(shared.T, level_of_measurement=level), abs=1e-9)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=25)
@given(matrices(raters=(2, 4), items=(6, 20)))
def test_icc_matches_a_two_way_anova_by_statsmodels(matrix):
    table = complete(matrix)
    assume(len(table) > 2 and np.ptp(table))
    n, k = table.shape
    long = pd.DataFrame(table).stack().rename_axis(["item", "rater"]).reset_index(name="y")
    items, raters, error = anova_lm(ols("y ~ C(item) + C(rater)", long).fit())["mean_sq"]
    found = group_reliability(matrix, scale=(1, 5))
    single = (items - error) / (items + (k - 1) * error + k * (raters - error) / n)
    assert found.icc_2_1.value == pytest.approx(single, abs=1e-8)
    if items + (raters - error) / n > 1e-6:
        assert found.icc_2_k.value == pytest.approx(k * single / (1 + (k - 1) * single), abs=1e-6)


@given(matrices(raters=(2, 5)))
def test_ac2_matches_gwets_formula_written_out(matrix):
    """irrCAC pins an old SciPy, so it is used only for the expected figures."""
    counts = (matrix.round()[:, :, None] == np.arange(1, 6)).sum(axis=1)
    counts = counts[counts.any(axis=1)]
    sizes = counts.sum(axis=1)
    assume((sizes > 1).sum() > 1)
    weights = np.array([[1 - (i - j) ** 2 / 16 for j in range(5)] for i in range(5)])
    observed = np.mean(
        [
            row @ (weights @ row - 1) / (m * (m - 1))
            for row, m in zip(counts, sizes, strict=True)
            if m > 1
        ]
    )
    shares = (counts / sizes[:, None]).mean(axis=0)
    chance = weights.sum() / 20 * shares @ (1 - shares)
    expected = (observed - chance) / (1 - chance)
    assert group_reliability(matrix, scale=(1, 5)).gwet_ac2.value == pytest.approx(
        expected, abs=1e-9
    )


@given(matrices(raters=(2, 4)))
def test_the_order_of_rows_and_raters_changes_no_estimate(matrix):
    one, other = (group_reliability(m, scale=(1, 5)) for m in (matrix, matrix[::-1, ::-1]))
    assert [getattr(one, m).value for m in MEASURES] == pytest.approx(
        [getattr(other, m).value for m in MEASURES], abs=1e-9
    )


def test_items_that_one_rater_alone_rated_do_not_earn_ac2_an_interval():
    table = [[1, 1], [2, 3], [3, 3]] + [[at % 5 + 1, None] for at in range(40)]
    gwet = group_reliability(table, scale=(1, 5)).gwet_ac2
    assert gwet.value is not None
    assert (gwet.low, gwet.high) == (None, None)
