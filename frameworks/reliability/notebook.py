"""The statistics on plain lists, arrays and data frames. None or NaN is a gap."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frameworks.reliability.alt_test import AltTest, alt_test_on
from frameworks.reliability.answers import ITEM_BASE, Answers, Floats
from frameworks.reliability.f1 import F1, f1_scores
from frameworks.reliability.group_agreement import GroupAgreement, agreement_within
from frameworks.reliability.kappa import Kappa, weighted_kappa
from frameworks.reliability.paired import Paired
from frameworks.reliability.panel import Panel
from frameworks.reliability.verdict import Verdict, verdict_on


def quadratic_kappa(a: ArrayLike, b: ArrayLike, *, spacing: str = "scale") -> Kappa:
    """Cohen's kappa with quadratic weights, for two raters of the same items in the same order."""
    return weighted_kappa(Paired(*_arrays(a, b)), spacing)


def f1_against(truth: ArrayLike, rater: ArrayLike, *, scale: tuple[int, int]) -> F1 | None:
    """Weighted, macro and binary F1. None if the two share no item."""
    return f1_scores([Paired(*_arrays(truth, rater))], scale)[0]


def group_reliability(table: ArrayLike, *, scale: tuple[int, int]) -> GroupAgreement:
    """Alpha, ICC and AC2 of a table with a row for each item and a column for each rater."""
    return agreement_within(_columns(table), scale)


def panel_verdict(
    dimensions: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    rule: str = "median",
    margin: float = 0.1,
    spacing: str = "scale",
) -> Verdict:
    """For each dimension give the rater's values and the panel's table, a row a conversation."""
    pairs = {name: _beside(rater, panel, rule) for name, (rater, panel) in dimensions.items()}
    return verdict_on(pairs, margin, spacing)


def alternative_annotator_test(
    rater: ArrayLike, panel: ArrayLike, *, epsilon: float = 0.2
) -> AltTest:
    """Whether the rater can stand in for a member of the panel, which has a column a member."""
    return alt_test_on(*_beside(rater, panel, "mean"), epsilon)


def _beside(rater: ArrayLike, panel: ArrayLike, rule: str) -> tuple[Answers, Panel]:
    own, *members = _columns(np.column_stack(_arrays(rater, panel)))
    return own, Panel(members, rule)


def _columns(table: ArrayLike) -> list[Answers]:
    (values,) = _arrays(table)
    if values.ndim != 2:
        raise ValueError("the table needs a row for each item and a column for each rater")
    rated = [np.flatnonzero(~np.isnan(column)) for column in values.T]
    return [Answers(rows * ITEM_BASE, values[rows, at]) for at, rows in enumerate(rated)]


def _arrays(*given: Any) -> list[Floats]:
    """Rows are matched by position, so pandas objects must agree on what their rows are."""
    indexes = [one.index for one in given if hasattr(one, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError("the indexes differ: align them first, as with a.align(b)")
    return [
        one.astype(float).to_numpy() if hasattr(one, "iloc") else np.asarray(one, float)
        for one in given
    ]
