"""What could flatter a rater: unanswered items, a careless member, and an easy alt-test."""

import numpy as np
import pytest

from frameworks.models import Dimension, Submission
from frameworks.reliability.alt_test import alt_test_on
from frameworks.reliability.answers import CONVERSATIONS, ITEM_BASE, Answers
from frameworks.reliability.panel import Panel
from frameworks.reliability.verdict import Rule
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.methods import methods_text
from tests import make

TRUTH = [1 + n % 5 for n in range(100)]
PANEL = {
    name: [min(value + 1, 5) if n % 7 == at else value for n, value in enumerate(TRUTH)]
    for at, name in enumerate("abc")
}


def row(table, rater, key=None):
    rows = [one for one in make.report(table) if one["rater"] == rater]
    return next(one for one in rows if one.get("dimension") == key)


def test_a_pass_that_rests_on_not_applicable_answers_is_undecided(frameworks):
    Dimension.objects.update(allows_not_applicable=True)
    picky = ["N/A" if value in (1, 5) and n < 75 else value for n, value in enumerate(TRUTH)]
    unasked = [None if value == "N/A" else value for value in picky]
    nearly = ["N/A", *TRUTH[1:]]
    study = make.study_of(
        PANEL | {"picky": picky, "unasked": unasked, "nearly": nearly}, gold="abc"
    )
    found = {name: row("verdicts", name) for name in ("picky", "unasked", "nearly", "a")}
    assert {name: (one["verdict"], one["coverage"]) for name, one in found.items()} == {
        "picky": ("undecided", 0.7),
        "unasked": ("at_panel_level", 1),
        "nearly": ("at_panel_level", 0.99),
        "a": ("at_panel_level", 1),
    }
    assert found["picky"]["gap"] == found["unasked"]["gap"]
    assert (
        "not answer all the gold items that they were given (70 of 100)" in found["picky"]["note"]
    )
    assert "does not hold" in found["picky"]["note"]
    assert row("dimension_verdicts", "picky", make.KEYS[0])["verdict"] == "undecided"
    assert row("dimension_verdicts", "picky", make.KEYS[1])["coverage"] is None
    passed = [row("alt_test", name, make.KEYS[0])["passed"] for name in ("picky", "unasked")]
    assert passed == [None, True]

    rater = study.raters.get(name="unasked")
    Submission.objects.bulk_create(
        Submission(rater=rater, conversation=one, status="skipped", origin="browser")
        for one in study.conversations.unseen_by(rater)
    )
    study.bump_revision()
    skipper = row("verdicts", "unasked")
    assert (skipper["verdict"], skipper["coverage"]) == ("undecided", 0.7)
    paragraph = methods_text([Analysis.of(study, study.gold_sets.get())])
    assert "31 “not applicable” answers and 30 skipped conversations as missing." in paragraph


def test_a_pass_must_hold_without_a_careless_member(frameworks):
    generator = np.random.default_rng(0)
    weak = (TRUTH + generator.integers(-1, 2, 100)).clip(1, 5).tolist()
    careless = generator.integers(1, 6, 100).tolist()
    make.study_of(PANEL | {"careless": careless, "weak": weak}, gold=[*"abc", "careless"])
    flattered, member = row("verdicts", "weak"), row("verdicts", "a")
    make.command("set_gold", "--study", "made", "--raters", "a,b,c")
    fair = row("verdicts", "weak")
    assert flattered["gap"] > 0 > fair["gap_high"]
    assert (flattered["verdict"], member["verdict"]) == ("undecided", "at_panel_level")
    assert flattered["gap_without_low"] == fair["gap_low"]
    assert "without careless, who agrees less" in flattered["note"]
    assert f"that gap is {fair['gap']:.2f}" in flattered["note"]
    assert (fair["gap_without"], member["gap_without"]) == (None, None)


@pytest.mark.parametrize(("truth", "passes"), [(TRUTH, False), ([1] * 97 + [4] * 3, True)])
def test_the_alt_test_gives_no_pass_where_a_constant_answer_passes(frameworks, truth, passes):
    make.study_of(dict.fromkeys("abcm", truth), gold="abc")
    found = row("alt_test", "m", make.KEYS[0])
    assert (found["passed"], found["constant_passes"]) == (None if passes else True, passes)
    assert ("the same answer" in found["note"]) == passes


@pytest.mark.parametrize(("conversations", "passed"), [(29, None), (30, True)])
def test_the_alt_tests_minimum_counts_conversations_and_not_turns(conversations, passed):
    items = (np.arange(conversations)[:, None] * ITEM_BASE + np.arange(1, 11)).ravel()
    answers = Answers(items, items % 5.0)
    assert (
        alt_test_on(answers, Panel([answers] * 3, "mean"), 0.2, CONVERSATIONS, Rule()).passed
        is passed
    )
