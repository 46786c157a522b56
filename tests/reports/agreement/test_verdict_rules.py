"""A verdict allows for its chances to be lucky: dimensions, variants, and looks at a live page."""

import numpy as np
import pytest

from frameworks.models import Judge, Study
from frameworks.reliability import alternative_annotator_test, panel_verdict
from frameworks.studies.setup import update_study
from tests import make
from tests.reliability.test_verdict import study as simulated


def with_margin_at(p, dimensions):
    """Return the margin at which the test for a pass of these ratings has this one-sided p."""
    from scipy.special import stdtrit

    centre, error, freedom = panel_verdict(dimensions).gap.t
    return {"margin": -centre - error * stdtrit(freedom, p)}


def stored(rater, panel, **more):
    ratings = dict(zip("abc", panel.T, strict=True)) | {"m": rater} | more
    given = {name: own.astype(int).tolist() for name, own in ratings.items()}
    return make.study_of(given, gold="abc", kinds=dict.fromkeys(["m", *more], "llm"))


def row(table):
    return make.report(table, "--rater", "m")[0]


@pytest.mark.parametrize(
    ("rule", "why"),
    [({"so_far": True}, "ratings that are still arriving"), ({"variants": 10}, "the 10 variants")],
)
def test_a_pass_at_95_percent_is_not_enough_after_many_chances(rule, why):
    ratings = simulated(50)
    near, far = with_margin_at(0.01, ratings), with_margin_at(0.0001, ratings)
    plain, strict = panel_verdict(ratings, **near), panel_verdict(ratings, **near, **rule)
    assert (plain.verdict, strict.verdict, strict.gap) == ("at_panel_level", "undecided", plain.gap)
    assert f"clears the margin, but a pass must allow for {why}" in " ".join(strict.notes)
    assert panel_verdict(ratings, **far, **rule).verdict == "at_panel_level"


def test_more_conversations_are_needed_at_a_smaller_error_rate():
    ratings = simulated(20, noise=0.85, seed=1)
    plain, strict = (panel_verdict(ratings, so_far=one) for one in (False, True))
    assert strict.more_conversations > 1.3 * plain.more_conversations


def test_a_shortfall_allows_for_the_other_dimensions_unless_it_is_on_the_primary_one():
    candidates = (simulated(50, noise=1.1, seed=seed)["d0"] for seed in range(50))
    weak = next(d for d in candidates if 0.008 < panel_verdict({"d": d}).gap.p_below(0) < 0.02)
    ratings = simulated(50, noise=0.4) | {"d3": weak, "d0": simulated(50, noise=9)["d0"]}
    found = panel_verdict(ratings)
    assert found.dimensions_below == ["d0"]
    assert "a shortfall must allow for testing 6 dimensions" in " ".join(
        found.by_dimension["d3"].notes
    )
    assert panel_verdict(ratings, primary="d3").dimensions_below == ["d3", "d0"]


def test_the_alt_test_gains_nothing_from_copies_within_a_unit():
    truth = np.array([1, 5] * 15)
    own, panel = np.append([3] * 4, truth[4:]), np.column_stack([truth] * 3)
    copies = own.repeat(20), panel.repeat(20, axis=0)
    once = alternative_annotator_test(own, panel)
    assert (once.passed, alternative_annotator_test(*copies).passed) == (False, True)
    by_unit = alternative_annotator_test(*copies, units=np.arange(30).repeat(20))
    assert (by_unit.passed, by_unit.winning_rate) == (False, once.winning_rate)


def test_the_alt_test_keeps_its_winning_rate_but_not_its_pass_after_very_many_variants():
    own, panel = simulated(100, noise=0.5)["d0"]
    plain, strict = (alternative_annotator_test(own, panel, variants=n) for n in (1, 10**12))
    assert (plain.passed, strict.passed, strict.winning_rate) == (True, None, plain.winning_rate)


def test_a_live_verdict_says_so_far_until_the_study_is_closed(frameworks, manager):
    ratings = simulated(60)["d0"]
    study = stored(*ratings)
    update_study(study, **with_margin_at(0.01, {"d": ratings}))
    assert row("verdicts")["verdict"] == "at_panel_level"

    judge = Judge.objects.create(rater=study.raters.get(name="m"), parts={})
    judge.runs.create(conversations=[study.conversations.last().pk], requests=1)
    study.bump_revision()
    page = manager.get("/admin/studies/made/").text
    assert "Undecided, so far" in page
    assert "until the judge&#x27;s run ends" in page
    assert "still arriving" in row("alt_test")["note"]

    update_study(Study.objects.get(), state="closed")
    assert row("verdicts")["verdict"] == "at_panel_level"
    assert "so far" not in manager.get("/admin/studies/made/").text


def test_the_primary_dimension_leads_the_sentence(frameworks, manager):
    update_study(stored(*simulated(60, noise=9)["d0"]), primary_dimension=make.KEYS[0])
    first = manager.get("/admin/studies/made/").context["verdicts"][0]
    assert first.detail.startswith("On Validating emotions, the primary dimension: below the panel")


def test_a_variant_is_better_only_after_allowing_for_all_the_pairs(frameworks):
    own, panel = simulated(60, noise=0.3)["d0"]
    stored(own, panel, same=own, backwards=6 - own)
    rows = [one for one in make.report("variants") if one["dimension"] is None]
    assert [one["better"] for one in rows] == [None, "m", "same"]
    chosen = make.report("variants", "--rater", "m", "--rater", "backwards")[0]
    assert chosen["p_adjusted"] == rows[1]["p_adjusted"]
