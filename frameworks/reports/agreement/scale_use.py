"""Builds `distributions`, `redundancy` and `correlations`, which show how the scales are used."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial, reduce
from itertools import combinations, product

import numpy as np

from frameworks.models import GOLD, Dimension, Rater
from frameworks.reliability.answers import Answers, Floats
from frameworks.reliability.confusion import points_of
from frameworks.reliability.intervals import or_none
from frameworks.reliability.redundancy import cronbach_alpha, variance_inflation
from frameworks.reports.agreement.spread import kind_of
from frameworks.reports.data.analysis import Analysis, name_of
from frameworks.reports.data.levels import AtLevel, by_level, higher_is_better
from frameworks.reports.table import NO_RATINGS, Row, table

_NO_VIF = "No VIF: too few conversations, no variation, or the others explain all of it"
_ONE_DIMENSION = "This needs ratings on two or more dimensions."


def point_totals(values: Floats, dimension: Dimension) -> list[int]:
    """Count the values at each point of the scale, from the lowest point."""
    return np.bincount(points_of(values, dimension.scale), minlength=len(dimension.points)).tolist()


@table(
    title="Scores by kind of rater",
    reading="How often each kind of rater gives each score. Dimensions on which higher is worse "
    "are reversed, so a higher score is always better.",
    columns="dimension option kind reversed n mean score count share",
    last_in_files="option",
    on_categories="A category has a row for each option. Gold counts shares of the members' votes.",
    empty=NO_RATINGS,
    only_for="conversation",
)
def distributions(analysis: Analysis) -> Iterator[Row]:
    kinds: defaultdict[str, list[Rater | None]] = defaultdict(list, {GOLD: [None]})
    for rater in analysis.active_raters:
        kinds[kind_of(rater)].append(rater)
    for whole, (kind, raters) in product(analysis.dimensions, kinds.items()):
        for dimension in whole.each_option or [whole]:
            values = np.concatenate([analysis.answers(rater, dimension).values for rater in raters])
            row: Row = {"dimension": dimension, "kind": kind, "n": len(values)}
            for counted in _counts(values, dimension) if len(values) else ():
                yield row | counted | {"share": counted["count"] / len(values)}


def _counts(values: Floats, dimension: AtLevel) -> list[Row]:
    """Count the values at each point of a scale, or count the votes for one option."""
    if dimension.option:
        votes = round(float(values.sum()), 6)  # Gold's shares of a vote need not sum to a whole.
        return [{"count": int(votes) if votes.is_integer() else float(values.sum())}]
    # Round first and then reverse, so that a value such as 2.5 goes to the same point as in other
    # tables.
    counts = point_totals(values, dimension)[:: -1 if dimension.higher_is_worse else 1]
    mean = float(higher_is_better(values, dimension).mean())
    return [
        {"reversed": dimension.higher_is_worse, "mean": mean, "score": score, "count": count}
        for score, count in enumerate(counts, dimension.scale.low)
    ]


@table(
    title="Redundancy among dimensions",
    reading="A variance inflation factor (VIF) above 5 means that the other dimensions explain "
    "over 80% of this one. A Cronbach's alpha near 1 means that all the dimensions measure much "
    "the same thing.",
    columns="rater dimension n vif cronbach_alpha cronbach_without note",
    is_for_scales=True,
    empty=_ONE_DIMENSION,
    only_for="conversation",
)
def redundancy(analysis: Analysis) -> Iterator[Row]:
    for rater, rated in _answers_by_dimension(analysis):
        if len(rated) < 2:
            continue
        items = reduce(
            partial(np.intersect1d, assume_unique=True), (own.items for own in rated.values())
        )
        matrix = np.column_stack([answers.at(items) for answers in rated.values()])
        alpha = cronbach_alpha(matrix)
        for column, dimension in enumerate(rated):
            vif = variance_inflation(matrix, column)
            yield {
                "rater": name_of(rater),
                "dimension": dimension,
                "n": len(matrix),
                "vif": vif,
                "cronbach_alpha": alpha,
                "cronbach_without": cronbach_alpha(np.delete(matrix, column, axis=1)),
                "note": [] if vif else [_NO_VIF],
            }


@table(
    title="Correlations among dimensions",
    reading="A correlation near 1 or −1 means that two dimensions give nearly the same "
    "information. Dimensions on which higher is worse are reversed.",
    columns="rater dimension_a dimension_b n pearson spearman note",
    is_for_scales=True,
    empty=_ONE_DIMENSION,
    only_for="conversation",
)
def correlations(analysis: Analysis) -> Iterator[Row]:
    import pandas as pd

    for rater, rated in _answers_by_dimension(analysis):
        if len(rated) < 2:
            continue
        items = np.unique(np.concatenate([own.items for own in rated.values()]))
        frame = pd.DataFrame(np.column_stack([own.at(items) for own in rated.values()]))
        is_rated, each_two = frame.notna().to_numpy(float), np.triu_indices(len(rated), 1)
        sizes = (is_rated.T @ is_rated)[each_two].astype(int).tolist()
        # For each two columns, pandas takes the items that have both.
        pearsons, spearmans = (
            or_none(frame.corr(method, min_periods=3).to_numpy()[each_two].clip(-1, 1))
            for method in ("pearson", "spearman")
        )
        figures = zip(combinations(rated, 2), sizes, pearsons, spearmans, strict=True)
        for (a, b), n, r, rho in figures:
            yield {
                "rater": name_of(rater),
                "dimension_a": a,
                "dimension_b": b,
                "n": n,
                "pearson": r,
                "spearman": rho,
                "note": ["Undefined: too few conversations, or no variation"] if r is None else [],
            }


def _answers_by_dimension(
    analysis: Analysis,
) -> Iterator[tuple[Rater | None, dict[AtLevel, Answers]]]:
    """Yield each rater with their answers by dimension, reversed where higher is worse.

    Dimensions of whole conversations and dimensions of turns are yielded separately.
    """
    for rater, dimensions in product(analysis.series, by_level(analysis.scales)):
        given = {d: own for d in dimensions if len(own := analysis.answers(rater, d))}
        yield rater, {d: Answers(a.items, higher_is_better(a.values, d)) for d, a in given.items()}
