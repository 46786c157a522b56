"""The Disagreements page: its sentence, its order, and the answers that it shows."""

import pytest

from tests import make
from tests.reports.adjudicating import adjudicate
from tests.reports.by_turn import rate, sense7_study
from tests.reports.studies import shared_study

pytestmark = pytest.mark.usefixtures("frameworks")

PAGE = "/admin/studies/made/disagreements/"
CODERS = {"a": [1, 2, 3, 4], "b": [1, 3, 3, 1]}


def answers(page):
    return [(one.key, figures.get("answers")) for one, figures, _ in page.context["rows"]]


def test_two_coders_see_where_they_differ_without_a_gold_set(manager):
    shared_study(CODERS, keys=make.KEYS[:2])
    page = manager.get(PAGE)
    assert page.context["lead"] == "a and b are most often furthest apart on Validating emotions."
    assert "They differ on something in 2 of 4 conversations." in page.text
    assert answers(page)[:2] == [("c3", [("a", 4), ("b", 1)]), ("c1", [("a", 2), ("b", 3)])]
    assert "Adjudicate" not in page.text
    assert answers(manager.get(PAGE, {"show": "open"})) == answers(page)


@pytest.mark.parametrize(
    ("given", "lead"),
    [
        ({"a": [1, 2], "b": [1, 2]}, "a and b give the same answers in the 2 conversations"),
        ({"a": [1, None], "b": [None, 2]}, "No two raters have rated the same conversation"),
    ],
)
def test_the_sentence_says_why_there_is_no_disagreement(manager, given, lead):
    make.study_of(given)
    assert manager.get(PAGE).context["lead"].startswith(lead)


def test_the_ranking_runs_both_ways_and_among_either_group(manager):
    shared_study(CODERS | {"c": [5, 2, 3, 2], "d": [1, 2, 3, 3]}, gold="ab")
    assert answers(manager.get(PAGE))[0][0] == "c3"
    among_all = manager.get(PAGE, {"among": "all"})
    assert answers(among_all)[0][0] == "c0"
    assert "<b>1</b> to <b>5</b>" in among_all.text
    assert answers(manager.get(PAGE, {"among": "all", "order": "lowest"}))[0][0] == "c2"


def test_the_ranking_marks_what_is_adjudicated(manager):
    adjudicate(manager, make.study_of(CODERS, gold="ab"), "c3", 2)
    text = manager.get(PAGE).text
    assert "1 has adjudicated gold, and 1 is still open." in text
    assert text.count('<span class="tag good">adjudicated') == 1


def test_the_answers_are_those_to_the_most_disputed_turn(manager):
    given = [("a", 2, 2), ("b", 2, 3), ("a", 4, 5), ("b", 4, 1)]
    rate(sense7_study(1), [(0, rater, turn, "interest", value) for rater, turn, value in given])
    page = manager.get("/admin/studies/sense/disagreements/")
    assert answers(page) == [("c0", [("a", 5), ("b", 1)])]
