"""Tests the F1 scores against scikit-learn."""

import numpy as np
import pytest
from hypothesis import assume, given
from sklearn.metrics import f1_score

from frameworks.reliability.confusion import f1_scores
from frameworks.reliability.rater_pairs import Paired
from tests.reliability.samples import complete, matrices


def test_unused_points_do_not_lower_macro_f1():
    assert f1_scores([Paired.of_values([1, 2], [1, 2])], (1, 5))[0].macro == 1


def test_halves_round_to_even():
    assert f1_scores([Paired.of_values([2.5, 3.5], [2, 4])], (1, 5))[0].weighted == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(matrices())
def test_it_matches_f1_score_on_the_items(matrix):
    a, b = complete(matrix).round().T
    assume(len(a))
    _, empty, f1 = f1_scores(
        [Paired.of_values([5], [1]), Paired.of_values([], []), Paired.of_values(*matrix.T)], (1, 5)
    )
    assert empty is None
    binary = [f1_score(a >= t, b >= t, average="weighted") for t in range(2, 6)]
    assert f1.weighted == pytest.approx(f1_score(a, b, average="weighted"))
    assert f1.macro == pytest.approx(f1_score(a, b, average="macro"))
    assert list(f1.binary.values()) == pytest.approx(binary)
    assert f1.binary_mean == pytest.approx(np.mean(binary))
