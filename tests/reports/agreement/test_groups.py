"""Agreement within the panel and within each kind of rater."""

import pytest

from tests import make
from tests.reports.studies import (
    rows,
    three_raters,
)

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def made():
    return three_raters()


def test_a_newcomer_moves_the_experts_group_but_not_the_panel(made, write):
    def alphas():
        return {r["group"]: r["alpha_interval"] for r in rows("groups", dimension="advice_giving")}

    before = alphas()
    make.command(
        "import_ratings",
        write("id,advice_giving\nc0,5\nc4,1"),
        "--study",
        "made",
        "--kind",
        "expert",
    )
    assert alphas()["panel"] == before["panel"] == before["expert"] != alphas()["expert"]
