"""The public statistics, for lists, arrays and data frames. None or NaN is a missing rating."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from frameworks.reliability.alt_test import AltTest, alt_test_on
from frameworks.reliability.answers import CONVERSATIONS, ITEM_BASE, Answers, Floats, Ints, Units
from frameworks.reliability.confusion import F1, f1_scores
from frameworks.reliability.group_agreement import GroupAgreement, agreement_within
from frameworks.reliability.group_estimates import GroupEstimates, Observed, Result
from frameworks.reliability.kappa import Kappa, weighted_kappas
from frameworks.reliability.panel import Panel
from frameworks.reliability.rater_pairs import Paired
from frameworks.reliability.verdict import Rule, Verdict, verdicts_on


def quadratic_kappa(
    a: ArrayLike,
    b: ArrayLike,
    *,
    spacing: str = "scale",
    scale: tuple[int, int] | None = None,
    units: ArrayLike | None = None,
) -> Kappa:
    """Return Cohen's kappa with quadratic weights, with a 95% interval and a test.

    Use it for two raters on an ordered scale. `a` and `b` list the same items in the same order.
    The spacing "scale" measures distance in points; "rank" reproduces the published study, which
    measures it among the values that the two raters used. Give the lowest and highest point as
    `scale`, and each item's participant or context as `units`, to get the interval of the reports.
    """
    first, second = _arrays(a, b)
    paired = Paired.of_values(first, second, np.arange(len(first)), _units(units, a))
    return weighted_kappas([paired], scale, spacing)[0]


def f1_against(truth: ArrayLike, rater: ArrayLike, *, scale: tuple[int, int]) -> F1 | None:
    """Return weighted, macro and binary F1 on rounded values, or None if no item is shared.

    Use it to compare with work that treats rating as classification. `scale` is the lowest and the
    highest point.
    """
    first, second = _arrays(truth, rater)
    return f1_scores([Paired.of_values(first, second)], scale)[0]


def group_reliability(
    table: ArrayLike, *, scale: tuple[int, int], units: ArrayLike | None = None
) -> GroupAgreement:
    """Return Krippendorff's alpha (interval and ordinal), ICC(2,1), ICC(2,k) and Gwet's AC2.

    Use it for agreement among two or more raters, none of whom is the truth. `table` has a row for
    each item and a column for each rater. ICC uses only the rows without a missing rating.
    """
    return agreement_within(_columns(table), scale, _units(units, table))


def panel_verdict(
    dimensions: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    rule: str = "median",
    margin: float = 0.1,
    spacing: str = "scale",
    scale: tuple[int, int] | None = None,
    units: ArrayLike | None = None,
    primary: str = "",
    variants: int = 1,
    so_far: bool = False,
) -> Verdict:
    """Judge whether a rater agrees with gold as well as the panel's own members do.

    `dimensions` maps each name to the rater's values and the panel's table, which has a row for
    each conversation and a column for each member. `margin` is how far the rater's kappa may fall
    below the members' and still be at their level.

    `units` names what is independent, such as each conversation's participant. The dimensions'
    verdicts get Holm's correction, except the `primary` one. Give the number of `variants` that you
    tried on this gold, and `so_far=True` while ratings are still arriving.
    """
    given = {}
    for name, columns in dimensions.items():
        rater, panel = _rater_and_panel(*columns, rule)
        given[name] = [rater], panel, scale
    if primary and primary not in dimensions:
        raise ValueError("primary must be the name of one of the dimensions")
    own = _units(units, *(rater for rater, _ in dimensions.values()))
    return verdicts_on(given, [None], margin, spacing, own, [_rule(so_far, variants, primary)])[0]


def alternative_annotator_test(
    rater: ArrayLike,
    panel: ArrayLike,
    *,
    epsilon: float = 0.2,
    units: ArrayLike | None = None,
    variants: int = 1,
    so_far: bool = False,
) -> AltTest:
    """Test whether the rater could replace a member of the panel (Calderon et al. 2025).

    `panel` has a column for each member. `epsilon` is the allowance that the rater gets for being
    cheaper: 0.2 against experts, or 0.1 against a crowd. `passed` is None where a constant answer
    passes too. See `panel_verdict` for the rest.
    """
    given = _rater_and_panel(rater, panel, "mean")
    return alt_test_on(*given, epsilon, _units(units, rater), _rule(so_far, variants))


class GroupComparison(NamedTuple):
    means: dict[Any, Result]
    differences: dict[tuple[Any, Any], Result]  # the first group minus the second


def compare_groups(
    ratings: ArrayLike,
    groups: ArrayLike,
    *,
    judge: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    units: ArrayLike | None = None,
    scale: tuple[int, int] | None = None,
) -> GroupComparison:
    """Return each group's mean and each difference between two, with jackknife intervals.

    Every array has an entry for each conversation. `ratings` holds the trusted human ratings
    (gold), which are missing outside the rated sample. If it is a table with a column for each
    rater, their mean is used, and the raters count as a random sample too. `weights` is one over
    each conversation's chance of being sampled.

    `judge` holds an LLM judge's values for all conversations, and is used to correct the estimates.
    With it, give only ratings that the judge's prompt was not tuned on.

    `units` names what is independent, such as the participant or the context. Give the lowest and
    highest point as `scale` to get the same intervals as the reports.
    """
    observed = _observed(ratings, judge, weights, units, groups)
    labels, numbers = _numbered(groups)
    found = GroupEstimates(replace(observed, groups=numbers, scale=scale), len(labels))
    differences = {(labels[a], labels[b]): one for (a, b), one in found.differences.items()}
    return GroupComparison(dict(zip(labels, found.means, strict=True)), differences)


def rating_slope(
    ratings: ArrayLike,
    x: ArrayLike,
    *,
    judge: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    units: ArrayLike | None = None,
    scale: tuple[int, int] | None = None,
) -> Result:
    """Return the least-squares slope of the ratings on `x`. See `compare_groups` for the rest."""
    observed, (numbers,) = _observed(ratings, judge, weights, units, x), _arrays(x)
    if not np.isfinite(numbers).all():
        raise ValueError("x has missing values: drop those conversations first")
    return GroupEstimates(replace(observed, x=numbers, scale=scale), 1).means[0]


def _observed(ratings: Any, judge: Any, weights: Any, units: Any, field: Any) -> Observed:
    given = [one for one in (ratings, judge, weights, units, field) if one is not None]
    _require_same_index(given)
    if len({len(one) for one in given}) > 1 or not len(field):
        raise ValueError("every argument needs one entry for each conversation")
    (values,), rows, removals = _arrays(ratings), np.arange(len(field)), None
    if values.ndim == 2:
        people = Panel(_columns(values), "mean", 1)
        values, removals = people.gold.at(rows * ITEM_BASE), people.removals(rows)
    judge, weights = (None if one is None else _arrays(one)[0] for one in (judge, weights))
    if weights is not None and not (weights[~np.isnan(values)] > 0).all():
        raise ValueError("every rated conversation needs a weight above 0")
    unit_numbers = rows if units is None else _numbered(units)[1]
    return Observed(values, np.zeros_like(rows), unit_numbers, weights, judge, removals=removals)


def _rule(so_far: bool, variants: int, primary: str = "") -> Rule:
    if variants < 1:
        raise ValueError("variants counts this rater too, so it is at least 1")
    return Rule(so_far, variants, primary)


def _units(labels: Any, *ratings: Any) -> Units:
    if labels is None:
        return CONVERSATIONS
    _require_same_index([labels, *ratings])
    if any(len(one) != len(labels) for one in ratings):
        raise ValueError("units needs one entry for each conversation")
    return Units("units", np.arange(len(labels)), _numbered(labels)[1])


def _numbered(labels: ArrayLike) -> tuple[list[Any], Ints]:
    """Return the distinct labels in order, and each entry's index among them."""
    import pandas as pd

    numbers, distinct = pd.factorize(pd.Series(labels), sort=True)
    if (numbers < 0).any():
        raise ValueError("a group or unit is missing: drop those conversations first")
    return distinct.tolist(), numbers


def _rater_and_panel(rater: ArrayLike, panel: ArrayLike, rule: str) -> tuple[Answers, Panel]:
    own, *members = _columns(np.column_stack(_arrays(rater, panel)))
    return own, Panel(members, rule)


def _columns(table: ArrayLike) -> list[Answers]:
    (values,) = _arrays(table)
    if values.ndim != 2:
        raise ValueError("the table needs a row for each item and a column for each rater")
    rated = [np.flatnonzero(~np.isnan(column)) for column in values.T]
    return [Answers(rows * ITEM_BASE, values[rows, at]) for at, rows in enumerate(rated)]


def _arrays(*given: Any) -> list[Floats]:
    _require_same_index(given)
    return [
        one.astype(float).to_numpy() if hasattr(one, "iloc") else np.asarray(one, float)
        for one in given
    ]


def _require_same_index(given: Sequence[Any]) -> None:
    """Refuse pandas objects whose indexes differ, since rows are matched by position."""
    indexes = [one.index for one in given if hasattr(one, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError("the indexes differ: align them first, as with a.align(b)")
