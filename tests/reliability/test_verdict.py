"""Tests the verdict and the alt-test against their definitions, on simulated raters."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.stats import false_discovery_control, ttest_1samp

from benchmarks.more_conversations import share_decided
from frameworks.reliability import alternative_annotator_test, panel_verdict, quadratic_kappa
from tests.reliability.samples import matrices


def study(n, noise=0.7, seed=0):
    """A rater with this much noise, and a panel of three, on six dimensions."""
    generator = np.random.default_rng(seed)
    level = generator.normal(3, 1, (6, n, 1))
    ratings = generator.normal(level, [noise, 0.7, 0.7, 0.7]).round().clip(1, 5)
    return {f"d{at}": (own[:, 0], own[:, 1:]) for at, own in enumerate(ratings)}


def test_a_peer_is_at_the_panels_level_and_a_noisy_rater_below_it():
    assert panel_verdict(study(100)).verdict == "at_panel_level"
    noisy = panel_verdict(study(100, noise=3))
    assert (noisy.verdict, len(noisy.dimensions_below)) == ("below_panel", 6)


def test_one_weak_dimension_is_named():
    found = panel_verdict(study(200, noise=0.4) | {"d0": study(200, noise=3)["d0"]})
    assert (found.verdict, found.dimensions_below) == ("at_panel_level", ["d0"])


def test_under_ten_conversations_or_two_members_it_is_undecided():
    early = panel_verdict(study(9, noise=9))
    assert (early.verdict, early.more_conversations, early.dimensions_below) == ("undecided", 1, [])
    lone = panel_verdict({key: (own, panel[:, :1]) for key, (own, panel) in study(50).items()})
    assert (lone.verdict, lone.gap.value) == ("undecided", None)
    assert "two members" in " ".join(lone.notes)


def test_an_undefined_kappa_drops_from_both_sides():
    flat = panel_verdict(study(30) | {"flat": ([3] * 29 + [4], [[3, 3, 3]] * 30)})
    assert flat.gap.value == panel_verdict(study(30)).gap.value
    assert "undefined kappa are left out (3 of 21)" in " ".join(flat.notes)


def test_the_estimated_number_of_further_conversations_decides_a_verdict():
    small = study(20, noise=0.85, seed=1)
    found = panel_verdict(small)
    assert found.verdict == "undecided"
    times = -(-(20 + found.more_conversations) // 20) + 1
    large = {
        key: (np.tile(own, times), np.tile(panel, (times, 1)))
        for key, (own, panel) in small.items()
    }
    assert panel_verdict(large).verdict != "undecided"


def test_the_interval_narrows_with_the_root_of_n():
    widths = [(gap := panel_verdict(study(n)).gap).high - gap.low for n in (2000, 8000)]
    assert widths[0] / widths[1] == pytest.approx(2, rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("spacing", ["scale", "rank"])
@given(matrices(raters=(3, 5), items=(4, 25)))
def test_the_gap_is_the_definition_written_out(spacing, matrix):
    frame, gaps = pd.DataFrame(matrix), {}
    for member in frame.columns[1:]:
        gold = (
            frame.drop(columns=[0, member])
            .median(axis=1)
            .where(frame[0].notna() & frame[member].notna())
        )
        ours, theirs = (
            quadratic_kappa(gold, frame[who], spacing=spacing).value for who in (0, member)
        )
        gaps.setdefault(gold.count() >= 10, []).extend(
            [] if None in (ours, theirs) else [ours - theirs]
        )
    gaps = gaps[max(gaps)]
    found, turned = (
        panel_verdict({"d": (m[:, 0], m[:, :0:-1])}, spacing=spacing).gap
        for m in (matrix, matrix[::-1])
    )
    assert found.value == (pytest.approx(np.mean(gaps), abs=1e-9) if gaps else None)
    assert (turned.value, turned.low) == pytest.approx((found.value, found.low), abs=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_the_alt_test_is_the_definition_written_out_with_scipy(seed):
    own, panel = study(60, noise=0.5 + seed / 8, seed=seed)["d0"]
    generator = np.random.default_rng(seed)
    own = own + (seed % 2) / 3
    panel = np.where(generator.random(panel.shape) < [0.1, 0.1, seed / 10], np.nan, panel)
    p_values, advantages = [], []
    for member in range(3):
        others = np.delete(panel, member, axis=1)
        kept = ~np.isnan(panel[:, member]) & ~np.isnan(others).all(axis=1)
        if kept.sum() >= 30:
            ours, theirs = (
                np.sqrt(np.nanmean((x[kept, None] - others[kept]) ** 2, axis=1))
                for x in (own, panel[:, member])
            )
            with warnings.catch_warnings(action="ignore"):
                p_values.append(
                    ttest_1samp(
                        1.0 * (theirs <= ours) - (ours <= theirs), 0.2, alternative="less"
                    ).pvalue
                )
            advantages.append(np.mean(ours <= theirs))
    found = alternative_annotator_test(own, panel)
    assert found.winning_rate == np.mean(false_discovery_control(p_values, method="by") <= 0.05)
    assert found.advantage_probability == pytest.approx(np.mean(advantages))


def test_the_alt_test_needs_thirty_items():
    found = alternative_annotator_test(*study(29)["d0"])
    assert (found.n, found.passed) == (29, None)
    assert alternative_annotator_test([1, 5] * 15, [[1, 1], [5, 5]] * 15).passed


def test_a_member_who_has_only_just_begun_cannot_swing_the_gap():
    established = study(200, noise=1.2)
    for own, panel in established.values():
        panel[:2] = [[1, 1, 1], [5, 5, 5]]
        own[:2] = [1, 5]
    begun = [5, 1, *[np.nan] * 198]
    joined = panel_verdict(
        {key: (own, np.column_stack([panel, begun])) for key, (own, panel) in established.items()}
    )
    assert (joined.verdict, joined.gap.value) == (
        "below_panel",
        pytest.approx(panel_verdict(established).gap.value, abs=0.02),
    )
    assert "under 10 conversations are left out (6)" in " ".join(joined.notes)


def test_unrated_dimensions_are_pointed_out_and_a_panel_of_dice_passes_nobody():
    one = {
        key: (own if key == "d0" else own * np.nan, panel)
        for key, (own, panel) in study(100).items()
    }
    assert "some of the dimensions (1 of 6)" in " ".join(panel_verdict(one).notes)
    dice = np.random.default_rng(0).integers(1, 6, (400, 4))
    found = panel_verdict({"d": (dice[:, 0], dice[:, 1:])}, margin=0.3)
    assert (found.gap.low > -0.3, found.verdict) == (True, "undecided")
    assert "needs a panel whose own kappa is at least 0.2" in " ".join(found.notes)


def test_the_estimate_of_more_conversations_usually_comes_true():
    assert share_decided(conversations=50, noise=0.85, dimensions=2, trials=80) >= 0.8
