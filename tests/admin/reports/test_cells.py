"""The page behind a cell of the heat map."""

import pytest

from tests import make
from tests.reports.adjudicating import ANSWERS, adjudicate

pytestmark = pytest.mark.usefixtures("frameworks")

CELL = "/admin/studies/made/cell/"


@pytest.mark.parametrize("against", ["gold", "a"])
def test_raters_without_overlap_get_an_empty_matrix(manager, against):
    make.study_of({"a": [1, 2, None], "b": [1, 3, None], "c": [None, None, 4]}, gold="ab")
    page = manager.get(CELL, {"a": against, "b": "c", "dimension": make.KEYS[0]})
    assert [[one.total for one in line] for line in page.context["squares"]] == [[0] * 5] * 5
    assert "No conversation has a value from both" in page.text


def test_a_members_cell_shows_a_decision_and_why_it_stays(manager):
    adjudicate(manager, make.study_of(ANSWERS, gold="ab"), "c3", 4, reason="Named, if briefly")
    page = manager.get(CELL, {"b": "a", "dimension": make.KEYS[0]})
    assert "Named, if briefly" in page.text
    assert page.text.count("never with adjudicated gold") == 1
    item = page.context["reviews"][0].whole.columns[0]
    assert (item.gold, item.is_adjudicated) == (5, False)
