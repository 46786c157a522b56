"""How raters use the scales."""

import pytest
from scipy.stats import pearsonr, spearmanr

from tests import make
from tests.reports.studies import (
    rows,
    three_raters,
)

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def made():
    return three_raters()


def test_distributions_reverse_where_higher_is_worse(made):
    counts = {
        key: [r["count"] for r in rows("distributions", dimension=key, kind="llm")]
        for key in make.KEYS[2:4]
    }
    assert counts == {
        "demonstrating_understanding": [1, 2, 2, 3, 4],
        "advice_giving": [4, 3, 2, 2, 1],
    }
    assert rows("correlations", rater="model")[0]["pearson"] == pytest.approx(-1)


def test_two_dimensions_are_correlated_on_the_conversations_that_have_both(write):
    first, second = [1, 2, 2, 5, 4, 3], [2, 1, 3, 5, 5]
    make.study_of({"a": first})
    lines = "".join(f"c{n},{value},3\n" for n, value in enumerate(second, 1))
    file = write(f"id,{make.KEYS[1]},{make.KEYS[2]}\n{lines}", "a.csv")
    make.command("import_ratings", file, "--study", "made")
    varied, constant, _ = rows("correlations")
    assert varied["n"] == 5
    assert varied["pearson"] == pytest.approx(pearsonr(first[1:], second).statistic)
    assert varied["spearman"] == pytest.approx(spearmanr(first[1:], second).statistic)
    assert (constant["n"], constant["pearson"], constant["spearman"]) == (5, None, None)
