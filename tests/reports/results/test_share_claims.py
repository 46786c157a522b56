"""Seeded simulations of options' shares: their intervals cover, and equal groups rarely differ."""

import numpy as np
import pytest

from frameworks.reliability.group_estimates import GroupEstimates, Observed
from frameworks.reliability.intervals import holm

STUDIES = 400


def estimated(gold, groups, judge=None):
    units = np.arange(len(gold))
    observed = Observed(gold, groups, units, judge=judge, scale=(0, 1), is_share=True)
    return GroupEstimates(observed, groups.max() + 1)


@pytest.mark.parametrize("share", [0.03, 0.1, 0.25, 0.5])
@pytest.mark.parametrize("sample", [10, 40])
@pytest.mark.parametrize("turns", [1, 20])
@pytest.mark.parametrize("is_corrected", [False, True])
def test_a_share_is_covered_and_stays_within_0_and_1(share, sample, turns, is_corrected):
    """Each group is one study. With several turns, the option clusters in a few conversations."""
    generator, size = np.random.default_rng(1), 5 * sample
    gold = generator.binomial(turns, generator.beta(2 * share, 2 * (1 - share), STUDIES * size))
    judge = generator.binomial(gold, 0.85) + generator.binomial(turns - gold, 0.06)
    groups, places = np.divmod(np.arange(STUDIES * size), size)
    known = np.where(places < sample, gold / turns, np.nan)
    found = estimated(known, groups, judge / turns if is_corrected else None).means
    assert all(0 <= one.low <= one.value <= one.high <= 1 for one in found)
    assert np.mean([one.low <= share <= one.high for one in found]) >= 0.92


@pytest.mark.slow
@pytest.mark.parametrize("turns", [1, 6])
def test_a_judge_that_favours_an_option_in_one_group_makes_no_false_difference(turns):
    generator, groups = np.random.default_rng(2), np.arange(300) % 2
    shares, claims = [0.45, 0.3, 0.2, 0.05], []

    def differs(gold, judge=None):
        each = (
            estimated(gold[at], groups, None if judge is None else judge[at]) for at in range(4)
        )
        return any(p and p < 0.05 for p in holm([one.differences[0, 1].p for one in each]))

    def shares_in(codes):
        return np.array([(codes == option).mean(axis=-1) for option in range(4)])

    def coded(truth):
        other = generator.choice(4, truth.shape, p=shares)
        return np.where(generator.random(truth.shape) < 0.15, other, truth)

    for study in range(250):
        truth = generator.choice(4, (len(groups), turns), p=shares)
        judge = coded(truth)
        judge[(generator.random(judge.shape) < 0.35) & (groups[:, None] == 1)] = 2
        votes = (shares_in(coded(truth)) + shares_in(coded(truth))) / 2
        votes[:, 80:] = np.nan
        claims.append(differs(votes, shares_in(judge)))
        assert study > 4 or differs(shares_in(judge))
    assert np.mean(claims) <= 0.08
