"""The tables that compare two raters."""

import pytest

from tests import make

pytestmark = pytest.mark.usefixtures("frameworks")


def row(table, a, b, *arguments):
    rows = make.report(table, *arguments)
    return next(r for r in rows if (r["rater_a"], r["rater_b"]) == (a, b))


def test_raters_who_share_no_conversation_have_no_figure():
    make.study_of({"a": [1, 2, None, None], "b": [None, None, 1, 2]}, gold="a")
    found = row("gold", "gold", "b")
    assert (found["n"], found["kappa"], found["exact"], found["note"]) == (
        0,
        None,
        None,
        "No overlap",
    )
    assert not [r for r in make.report("pairs") if r["rater_a"] == "a"]


def test_constant_answers_give_no_kappa_but_full_exact_agreement():
    make.study_of({"a": [3] * 12, "b": [3] * 12})
    found = row("pairs", "a", "b")
    assert (found["kappa"], found["spearman"], found["exact"]) == (None, None, 1)
    assert "undefined" in found["note"]
    text = make.command("report", "pairs", "--format", "csv").out
    assert make.records(text)[0]["kappa"] == ""


def test_five_conversations_are_too_early_to_tell(manager):
    make.study_of({"a": [1, 2, 3, 4, 5], "b": [1, 2, 3, 4, 4]}, gold="a")
    assert "Too early to tell" in row("gold", "gold", "b")["note"]
    page = manager.get("/admin/studies/made/").text
    assert "too early to tell" in page
    assert "shade-" not in page


def test_a_member_is_scored_against_the_other_members():
    make.study_of({"a": [1, 2, 5], "b": [2, 2, 4], "c": [1, 3, 4]}, gold="abc")
    found = row("gold", "gold", "a")
    assert found["bias"] == pytest.approx((1 + 2 + 5 - 1.5 - 2.5 - 4) / 3)
    assert "that gold to whole points (67%)" in found["note"]


def test_another_gold_set_can_be_chosen(rated):
    make.command("set_gold", "--study", "pilot", "--raters", "r3", "--name", "solo")
    assert row("gold", "gold", "r1", "--gold", "solo")["kappa"] == row("pairs", "r1", "r3")["kappa"]
    assert "no gold set “duo”" in make.refusal("report", "gold", "--gold", "duo")


def test_without_gold_the_command_says_what_to_do(study):
    assert "set_gold" in make.refusal("report", "gold")
