"""The summaries of many pairs' kappas."""

import pytest

from tests.reports.studies import (
    rows,
    three_raters,
)

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def made():
    return three_raters()


def test_spread_and_ranking_summarise_the_pairs(made):
    kappa = rows("pairs", rater_a="a", rater_b="b", dimension="advice_giving")[0]["kappa"]
    assert {r["pair_kind"]: r["n"] for r in rows("spread")} == {
        "panel – panel": 2,
        "member – llm": 4,
        "gold – llm": 2,
    }
    assert [(r["rank"], r["kappa_median"], r["line"]) for r in rows("ranking")][:2] == [
        (1, kappa, kappa),
        (2, kappa, kappa),
    ]
