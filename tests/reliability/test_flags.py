"""How often each flag is raised for honest raters and for planted cheats. `-s` prints the rates."""

import numpy as np
import pytest

from frameworks.models import Study
from frameworks.reliability.flags import drift, sameness, speeding, straight_lining
from frameworks.reports.data.analysis import Analysis
from tests import make

TRIALS = 200
# The true level of each of six dimensions, its spread, and a rater's noise, on a scale of 1 to 5.
SETTINGS = {
    "even": ([3] * 6, 1, 0.8),
    "half nearly always 1": ([3, 3, 3, 0, 0, 0], 1, 0.6),
    "all nearly always 1": ([-0.5] * 6, 1, 0.5),
    "strong halo": ([3] * 6, 1, 0.25),
}


def share_flagged(name, found):
    share = float(np.mean([bool(one) for one in found]))
    print(f"{name}: {share:.1%}")
    return share


def simulated(generator, setting, n):
    """Return an array of four raters by conversations by dimensions. Each has a leniency."""
    means, spread, noise = SETTINGS[setting]
    level = means + generator.normal(0, spread, (n, 1 if "halo" in setting else 6))
    return generator.normal(level + generator.normal(0, 0.3, (4, 1, 1)), noise).round().clip(1, 5)


def sameness_of(raters):
    return [sameness(own, len(own)) for own in raters]


def is_straight(own, usual):
    return straight_lining(sameness(own, len(own)), usual)


def drifts(own, gold, span=4):
    errors = (own - gold) / span
    return drift(errors, abs(errors), np.ones(own.shape[1]))


def cheats(generator, shape, low, high):
    """Return a rater who nearly always gives one answer, and one with one answer a conversation."""
    points = generator.integers(low, high + 1, shape).astype(float)
    slips = generator.random((shape[0], 1)) < 0.05
    return np.where(slips, points, points[0, 0]), np.broadcast_to(points[:, :1], shape)


def drifting_raters(generator, own, low, high):
    """Return a rater who turns random halfway, and one who shifts by a quarter of the scale."""
    half, random, shifted = len(own) // 2, own.copy(), own.copy()
    random[half:] = generator.integers(low, high + 1, random[half:].shape)
    step = np.ceil((high - low) / 4) * (1 if own.mean() < (low + high) / 2 else -1)
    shifted[half:] = (shifted[half:] + step).clip(low, high)
    return random, shifted


@pytest.mark.parametrize("setting", SETTINGS)
def test_honest_raters_are_rarely_flagged(setting):
    generator = np.random.default_rng(0)
    for n in (20, 50, 200):
        studies = [simulated(generator, setting, n) for _ in range(TRIALS)]
        straight = (is_straight(s[0], sameness_of(s[1:])) for s in studies)
        assert share_flagged(f"honest, {setting}, {n}, straight", straight) <= 0.03
        drifting = (drifts(s[0], np.median(s[1:], 0)) for s in studies)
        assert share_flagged(f"honest, {setting}, {n}, drift", drifting) <= 0.03


@pytest.mark.parametrize("setting", ["even", "half nearly always 1"])
def test_planted_cheats_are_nearly_always_flagged(setting):
    generator = np.random.default_rng(1)
    for n in (20, 50):
        studies = [simulated(generator, setting, n) for _ in range(TRIALS)]
        straight = (
            is_straight(cheat, usual)
            for usual in (sameness_of(s[1:]) for s in studies)
            for cheat in cheats(generator, (n, 6), 1, 5)
        )
        assert share_flagged(f"cheat, {setting}, {n}, straight", straight) >= 0.95
        drifting = (
            drifts(own, np.median(s[1:], 0))
            for s in studies
            for own in drifting_raters(generator, s[0], 1, 5)
        )
        assert share_flagged(f"cheat, {setting}, {n}, drift", drifting) >= (
            0.95 if n == 50 else 0.7
        )


def test_speeding_is_flagged_and_honest_reading_is_not():
    """Honest readers differ, around 240 words a minute and 2.5 s a question."""
    generator = np.random.default_rng(2)

    def trial(n, rushed):
        words = generator.lognormal(np.log(generator.choice([40, 150, 400])), 0.5, n)
        own = words * 60 / generator.lognormal(np.log(240), 0.3)
        own += 6 * generator.lognormal(np.log(2.5), 0.4)
        clicking = 1 + 6 * generator.uniform(0.2, 0.6)
        seconds = np.where(np.arange(n) < rushed * n, clicking, own)
        return speeding(seconds * generator.lognormal(0, 0.4, n), words, np.full(n, 6))

    for n in (10, 50):
        assert share_flagged(f"honest, {n}, speed", (trial(n, 0) for _ in range(1000))) <= 0.01
        assert share_flagged(f"clicks through, {n}", (trial(n, 1) for _ in range(1000))) >= 0.95
    assert share_flagged("clicks through half, 50", (trial(50, 0.5) for _ in range(1000))) >= 0.85


@pytest.mark.slow
def test_published_experts_are_rarely_flagged_and_cheats_among_them_are(published):
    """The order of rating is not published, so each trial draws one, in which nobody drifts."""
    generator = np.random.default_rng(3)
    found = {}
    for study in Study.objects.filter(gold_sets__is_default=True):
        analysis = Analysis.of(study, study.gold_sets.get())
        experts = np.array(
            [[analysis.answers(m, d).values for d in analysis.dimensions] for m in analysis.members]
        ).transpose(0, 2, 1)
        low, high = analysis.dimensions[0].scale
        for n in (20, 50):
            for trial in range(75):
                own, *others = np.roll(experts, trial, 0)[:, generator.permutation(50)[:n]]
                gold, usual = np.median(others, 0), sameness_of(others)
                for name, flags in {
                    "experts, straight": [is_straight(own, usual)],
                    "experts, drift": [drifts(own, gold, high - low)],
                    "cheats, straight": [
                        is_straight(one, usual) for one in cheats(generator, own.shape, low, high)
                    ],
                    "cheats, drift": [
                        drifts(one, gold, high - low)
                        for one in drifting_raters(generator, own, low, high)
                    ],
                }.items():
                    found.setdefault((name, n), []).extend(flags)
                    found.setdefault((name, n, study.slug), []).extend(flags)
    rates = {key: share_flagged(key, flags) for key, flags in found.items()}
    assert max(share for (name, *_), share in rates.items() if "experts" in name) <= 0.03
    assert rates["cheats, straight", 50] >= 0.95
    assert rates["cheats, drift", 50] >= 0.9


def test_the_page_flags_no_published_rater_and_gives_the_reports_kappa(published, manager):
    for study in Study.objects.filter(gold_sets__is_default=True):
        url = f"/admin/studies/{study.slug}/raters/"
        assert manager.get(url, {"show": "flagged"}).context["rows"] == []
    page = manager.get("/admin/studies/lend_an_ear/raters/")
    shown = {row["rater"].name: row["agreement"] for row in page.context["rows"]}
    table = make.report("gold", "--study", "lend_an_ear")
    for name in ("expert1", "crowd", "gemini"):
        kappas = [row["kappa"] for row in table if row["rater_b"] == name]
        assert shown[name] == (50, pytest.approx(np.mean(kappas)))
    assert page.text.count("too early") == 18  # the single crowd workers on this page


def test_a_lone_rater_is_flagged_only_for_never_varying():
    answers = np.ones((30, 6))
    assert is_straight(answers, [])
    assert not is_straight(answers[:9], [])
    answers[0, 0] = 2
    assert not is_straight(answers, [])


def test_getting_closer_to_gold_is_no_drift():
    gold, own = np.full((40, 2), 3.0), np.full((40, 2), 3.0)
    own[:20] += np.resize([2, -2], 20)[:, None]
    assert not drifts(own, gold)
    assert drifts(own[::-1], gold) == (False, None, 0, 0.5)
