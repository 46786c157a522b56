"""Tests that a pair's figures are the same, to the last digit, alone and among other pairs."""

from functools import partial
from itertools import permutations

import numpy as np
import pytest

from frameworks.reliability.answers import ITEM_BASE, NO_ANSWERS, Answers
from frameworks.reliability.confusion import closenesses, f1_scores
from frameworks.reliability.correlation import kendall_taus, spearmans
from frameworks.reliability.kappa import kappa_values, weighted_kappas
from frameworks.reliability.rater_pairs import Paired


def crowd(turns):
    """Raters of few and of many items, in whole points and in thirds, and one who never varies."""
    generator = np.random.default_rng(0)
    every = (np.arange(20)[:, None] * ITEM_BASE + turns).ravel()
    raters = [NO_ANSWERS, Answers(every, np.full(len(every), 3.0))]
    for size, steps in ((1, 1), (3, 1), (8, 3), (9, 1), (14, 1), (20, 3)):
        items = np.sort(generator.choice(every, size, replace=False))
        raters.append(Answers(items, generator.integers(steps, 5 * steps + 1, size) / steps))
    return raters


@pytest.mark.parametrize("turns", [[0], [2, 4]])
@pytest.mark.parametrize(
    "statistic",
    [
        partial(weighted_kappas, space=(1, 5)),
        partial(weighted_kappas, space=(1, 5), spacing="rank"),
        kappa_values,
        partial(spearmans, scale=(1, 5)),
        kendall_taus,
        closenesses,
        partial(f1_scores, space=(1, 5)),
    ],
)
def test_many_pairs_at_once_give_what_each_gives_alone(statistic, turns):
    sides = list(permutations(crowd(turns), 2))
    alone = [statistic([Paired.of(*pair)])[0] for pair in sides]
    assert statistic(Paired.of_each(sides)) == alone


def test_raters_without_any_answer_share_nothing():
    assert [paired.n for paired in Paired.of_each([(NO_ANSWERS, NO_ANSWERS)] * 2)] == [0, 0]
