"""Ratings against length and metadata, compared with SciPy."""

import numpy as np
import pytest
from scipy import stats

from tests import make
from tests.reports.studies import (
    THREE_RATERS,
    rows,
    three_raters,
)

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def made():
    return three_raters()


def test_length_bias_counts_the_supporters_words(made):
    row = rows("length_bias", rater="model")[0]
    fit = stats.linregress(np.arange(1, 13), THREE_RATERS["model"])
    assert (row["n"], row["slope"]) == pytest.approx((12, fit.slope))


def test_differences_go_by_any_field(made):
    row = rows("differences", rater="model")[0]
    assert (row["field"], row["h"]) == (
        "topic",
        pytest.approx(stats.kruskal(THREE_RATERS["model"][::2], THREE_RATERS["model"][1::2])[0]),
    )
    assert "It has topic" in make.refusal("report", "differences", "--field", "mood")
