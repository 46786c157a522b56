"""A rater's agreement over time."""

import pytest

from tests import make
from tests.reports.studies import (
    rows,
)

pytestmark = pytest.mark.usefixtures("frameworks")


def test_over_time_follows_the_order_of_rating():
    truth = [1, 2, 3, 4, 5] * 4
    study = make.study_of({"a": truth, "b": truth}, gold="ab")
    client, rater = make.rater(study), study.raters.get(name="newcomer")
    for number in range(1, 21):
        right = truth[rater.submissions.get(number=number).conversation.position]
        make.send(
            client,
            f"/rate/made/{number}/",
            str(right if number <= 10 else 6 - right) * 6,
            seconds=number,
        )
    early, late = rows("over_time")
    assert (early["kappa_mean"], early["median_seconds"], late["first"]) == (1, 5.5, 11)
    assert late["kappa_mean"] < -0.5
    assert "11–20" in make.command("chart", "over_time").out
