"""Seeded simulations of options' shares: their intervals cover, and equal groups rarely differ."""

from itertools import product

import numpy as np
import pytest

from frameworks.reliability.group_estimates import GroupEstimates, Observed
from frameworks.reliability.intervals import holm

STUDIES = 400


def estimated(gold, groups, judge=None, turns=1):
    units, each = np.arange(len(gold)), np.full(len(gold), turns)
    observed = Observed(gold, groups, units, judge=judge, scale=(0, 1), is_share=True, turns=each)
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
    found = estimated(known, groups, judge / turns if is_corrected else None, turns).means
    assert all(0 <= one.low <= one.value <= one.high <= 1 for one in found)
    assert np.mean([one.low <= share <= one.high for one in found]) >= 0.92


@pytest.mark.slow
@pytest.mark.parametrize("turns", [1, 6])
def test_a_judge_that_favours_an_option_in_one_group_makes_no_false_difference(turns):
    generator, groups = np.random.default_rng(2), np.arange(300) % 2
    shares, claims = [0.45, 0.3, 0.2, 0.05], []

    def differs(gold, judge=None):
        each = (
            estimated(gold[at], groups, None if judge is None else judge[at], turns)
            for at in range(4)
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


def chances(generator, share, variation, size):
    """Return each conversation's chance of the option. With "full", 1 in 50 has nothing else."""
    if variation == "none":
        return np.full(size, share)
    if variation == "full":
        return np.where(generator.random(size) < 0.02, 1, (share - 0.02) / 0.98)
    alike = {"moderate": 30, "strong": 2}[variation]
    return generator.beta(alike * share, alike * (1 - share), size)


@pytest.mark.slow
@pytest.mark.parametrize("turns", [1, 5, 60, 600])
@pytest.mark.parametrize("variation", ["none", "moderate", "strong", "full"])
def test_shares_of_many_turns_are_covered_and_equal_groups_rarely_differ(turns, variation):
    """Each group is compared with the next. A quarter of its conversations have gold."""
    pairs = [(group, (group + 1) % STUDIES) for group in range(STUDIES)]
    for sample, share in product([5, 12, 30], [0.03, 0.3]):
        generator, size = np.random.default_rng(1), STUDIES * sample * 4
        gold = generator.binomial(turns, chances(generator, share, variation, size))
        judge = generator.binomial(gold, generator.beta(17, 3, size))
        judge += generator.binomial(turns - gold, generator.beta(1, 24, size))
        groups, places = np.divmod(np.arange(size), sample * 4)
        known = np.where(places < sample, gold / turns, np.nan)
        for correction in (None, judge / turns):
            found = estimated(known, groups, correction, turns)
            assert np.mean([one.low <= share <= one.high for one in found.means]) >= 0.92
            assert np.mean([one.p < 0.05 for one in found._results(pairs)]) <= 0.08


def test_a_few_long_transcripts_give_a_narrow_difference():
    gold = np.random.default_rng(3).binomial(600, 0.04, 12) / 600
    found = estimated(gold, np.arange(12) % 2, turns=600).differences[0, 1]
    assert -0.08 < found.low < 0 < found.high < 0.08


@pytest.mark.slow
@pytest.mark.parametrize("variation", ["strong", "full"])
@pytest.mark.parametrize("sample", [5, 12, 30])
def test_a_steady_and_an_uneven_group_with_one_share_rarely_differ(variation, sample):
    generator, groups = np.random.default_rng(4), np.arange(2 * STUDIES).repeat(sample)
    each = np.where(groups % 2, 0.03, chances(generator, 0.03, variation, len(groups)))
    found = estimated(generator.binomial(600, each) / 600, groups, turns=600)
    pairs = [(group, group + 1) for group in range(0, 2 * STUDIES, 2)]
    assert np.mean([one.p < 0.05 for one in found._results(pairs)]) <= 0.08
