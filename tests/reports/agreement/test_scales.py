"""How raters use the scales."""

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
