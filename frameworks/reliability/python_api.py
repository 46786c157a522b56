"""The public statistics, for lists, arrays and data frames. None or NaN is a missing rating.

Where a function takes a `scale`, give its lowest and highest point. For categories, give a `Choice`
or `Choices` there instead.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from frameworks.reliability.alt_test import AltTest, alt_test_on
from frameworks.reliability.answers import CONVERSATIONS, ITEM_BASE, Answers, Floats, Ints, Units
from frameworks.reliability.categories import Space
from frameworks.reliability.confusion import F1, confusion_counts, f1_scores
from frameworks.reliability.group_agreement import GroupAgreement, agreement_within
from frameworks.reliability.group_estimates import GroupEstimates, Observed, Result
from frameworks.reliability.kappa import Kappa, weighted_kappas
from frameworks.reliability.named_options import Choice
from frameworks.reliability.panel import Panel
from frameworks.reliability.pseudo_units import Scale
from frameworks.reliability.rater_pairs import Paired
from frameworks.reliability.verdict import Rule, Verdict, verdicts_on

Ratings = Any  # a list, array or data frame of numbers, or of options' names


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
    if isinstance(scale, Choice):
        raise ValueError("categories have no distances to weight by: use cohen_kappa")
    return weighted_kappas([_paired(a, b, scale, units)], scale, spacing)[0]


def cohen_kappa(a: Ratings, b: Ratings, *, scale: Choice, units: ArrayLike | None = None) -> Kappa:
    """Return Cohen's unweighted kappa for two raters of categories, with a 95% interval."""
    return weighted_kappas([_paired(a, b, _categories(scale), units)], scale.space)[0]


def confusion_matrix(a: Ratings, b: Ratings, *, scale: Choice) -> Floats:
    """Count the items by the option of `a` (the row) and of `b` (the column), in the given order.

    For `Choices`, the diagonal counts the items on which both picked the option. Any other cell
    counts those on which only `a` picked the row's option, and only `b` the column's.
    """
    return confusion_counts(_paired(a, b, _categories(scale)), scale.space)


def f1_against(truth: Ratings, rater: Ratings, *, scale: Scale | Choice) -> F1 | None:
    """Return weighted, macro and binary F1 on rounded values, or None if no item is shared.

    Use it to compare with work that treats rating as classification. Categories have no binary F1.
    """
    return f1_scores([_paired(truth, rater, scale)], _space(scale))[0]


def group_reliability(
    table: Ratings, *, scale: Scale | Choice, units: ArrayLike | None = None
) -> GroupAgreement:
    """Return Krippendorff's alpha (interval and ordinal), ICC(2,1), ICC(2,k) and Gwet's AC2.

    Use it for agreement among two or more raters, none of whom is the truth. `table` has a row for
    each item and a column for each rater. ICC uses only the rows without a missing rating.
    Categories get nominal alpha, Fleiss's kappa and Gwet's AC1 instead.
    """
    members = _columns(_stored(table, scale, is_table=True))
    return agreement_within(members, _space(scale), _units(units, table))


def panel_verdict(
    dimensions: Mapping[str, tuple[Ratings, Ratings]],
    *,
    rule: str = "median",
    margin: float = 0.1,
    spacing: str = "scale",
    scale: Scale | Choice | Mapping[str, Scale | Choice] | None = None,
    units: ArrayLike | None = None,
    primary: str = "",
    variants: int = 1,
    so_far: bool = False,
) -> Verdict:
    """Judge whether a rater agrees with gold as well as the panel's own members do.

    `dimensions` maps each name to the rater's values and the panel's table, which has a row for
    each conversation and a column for each member. `margin` is how far the rater's kappa may fall
    below the members' and still be at their level. If the dimensions differ in their scales or
    options, `scale` can map each name to its own.

    `units` names what is independent, such as each conversation's participant. The dimensions'
    verdicts get Holm's correction, except the `primary` one. Give the number of `variants` that you
    tried on this gold, and `so_far=True` while ratings are still arriving.
    """
    if isinstance(scale, Mapping) and scale.keys() != dimensions.keys():
        raise ValueError("scale must have the same names as dimensions")
    given = {}
    for name, columns in dimensions.items():
        answers = scale[name] if isinstance(scale, Mapping) else scale
        rater, panel = _rater_and_panel(*columns, rule, answers)
        given[name] = [rater], panel, panel.space
    if primary and primary not in dimensions:
        raise ValueError("primary must be the name of one of the dimensions")
    own = _units(units, *(rater for rater, _ in dimensions.values()))
    return verdicts_on(given, [None], margin, spacing, own, [_rule(so_far, variants, primary)])[0]


def alternative_annotator_test(
    rater: Ratings,
    panel: Ratings,
    *,
    scale: Scale | Choice | None = None,
    epsilon: float = 0.2,
    units: ArrayLike | None = None,
    variants: int = 1,
    so_far: bool = False,
) -> AltTest:
    """Test whether the rater could replace a member of the panel (Calderon et al. 2025).

    `panel` has a column for each member. `epsilon` is the allowance that the rater gets for being
    cheaper: 0.2 against experts, or 0.1 against a crowd. `passed` is None where a constant answer
    passes too. Only categories need `scale`. See `panel_verdict` for the rest.
    """
    given = _rater_and_panel(rater, panel, "mean", scale)
    return alt_test_on(*given, epsilon, _units(units, rater), _rule(so_far, variants))


class GroupComparison(NamedTuple):
    means: dict[Any, Result]
    differences: dict[tuple[Any, Any], Result]  # the first group minus the second


def compare_groups(
    ratings: Ratings,
    groups: ArrayLike,
    *,
    judge: Ratings | None = None,
    weights: ArrayLike | None = None,
    units: ArrayLike | None = None,
    scale: Scale | Choice | None = None,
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

    For categories, name an option as `only`, whose share is then the mean. With `Choices`, a table
    of several raters must be a data frame.
    """
    observed = _observed(ratings, judge, weights, units, groups, scale)
    labels, numbers = _numbered(groups)
    found = GroupEstimates(replace(observed, groups=numbers), len(labels))
    differences = {(labels[a], labels[b]): one for (a, b), one in found.differences.items()}
    return GroupComparison(dict(zip(labels, found.means, strict=True)), differences)


def rating_slope(
    ratings: Ratings,
    x: ArrayLike,
    *,
    judge: Ratings | None = None,
    weights: ArrayLike | None = None,
    units: ArrayLike | None = None,
    scale: Scale | Choice | None = None,
) -> Result:
    """Return the least-squares slope of the ratings on `x`. See `compare_groups` for the rest."""
    observed, (numbers,) = _observed(ratings, judge, weights, units, x, scale), _arrays(x)
    if not np.isfinite(numbers).all():
        raise ValueError("x has missing values: drop those conversations first")
    return GroupEstimates(replace(observed, x=numbers), 1).means[0]


def _observed(
    ratings: Any, judge: Any, weights: Any, units: Any, field: Any, scale: Scale | Choice | None
) -> Observed:
    given = [one for one in (ratings, judge, weights, units, field) if one is not None]
    _require_same_index(given)
    if len({len(one) for one in given}) > 1 or not len(field):
        raise ValueError("every argument needs one entry for each conversation")
    if isinstance(scale, Choice):
        ratings = _share(ratings, scale)
        judge, scale = None if judge is None else _share(judge, scale), (0, 1)
    (values,), rows, removals = _arrays(ratings), np.arange(len(field)), None
    if values.ndim == 2:
        people = Panel(_columns(values), "mean", 1)
        values, removals = people.gold.at(rows * ITEM_BASE), people.removals(rows)
    judge, weights = (None if one is None else _arrays(one)[0] for one in (judge, weights))
    if weights is not None and not (weights[~np.isnan(values)] > 0).all():
        raise ValueError("every rated conversation needs a weight above 0")
    unit_numbers = rows if units is None else _numbered(units)[1]
    groups = np.zeros_like(rows)
    return Observed(values, groups, unit_numbers, weights, judge, removals=removals, scale=scale)


def _share(answers: Any, scale: Choice) -> Floats:
    """Return 1 for each answer that has the `only` option, 0 for any other, and NaN for none."""
    if scale.space.only is None:
        raise ValueError("categories have no mean: name one option as `only` to get its share")
    if scale.are_several:  # A list of lists is then one rater's answers.
        is_table = getattr(answers, "ndim", 1) == 2
    else:
        is_table = np.asarray(answers, object).ndim == 2
    (values,) = _arrays(scale.stored(answers, is_table))
    shares = scale.space.shares(np.nan_to_num(values).ravel()).reshape(values.shape)
    return np.where(np.isnan(values), np.nan, shares)


def _stored(answers: Any, scale: Scale | Choice | None, is_table: bool = False) -> Any:
    return scale.stored(answers, is_table) if isinstance(scale, Choice) else answers


def _space(scale: Scale | Choice) -> Space:
    return scale.space if isinstance(scale, Choice) else scale


def _categories(scale: Any) -> Choice:
    if not isinstance(scale, Choice):
        raise ValueError("this is for categories: scale must be a Choice or Choices")
    return scale


def _paired(a: Any, b: Any, scale: Scale | Choice | None, units: Any = None) -> Paired:
    first, second = _arrays(_stored(a, scale), _stored(b, scale))
    return Paired.of_values(first, second, np.arange(len(first)), _units(units, a))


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


def _rater_and_panel(
    rater: Any, panel: Any, rule: str, scale: Scale | Choice | None
) -> tuple[Answers, Panel]:
    given = _arrays(_stored(rater, scale), _stored(panel, scale, is_table=True))
    own, *members = _columns(np.column_stack(given))
    return own, Panel(members, rule, space=None if scale is None else _space(scale))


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
