"""The ranking of conversations by disagreement."""

import numpy as np
import pytest

from tests.reports.studies import (
    rows,
    three_raters,
)

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def made():
    return three_raters()


def test_disagreement_ranks_by_standard_deviation(made):
    first = rows("disagreement")[0]
    assert (first["conversation_id"], first["disagreement"]) == (
        "c7",
        pytest.approx(np.std([3, 3, 5], ddof=1)),
    )
