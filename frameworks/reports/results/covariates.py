"""Builds `length_bias` and `differences`, which relate ratings to facts about conversations."""

from collections.abc import Iterator

import numpy as np

from frameworks.models import Dimension, Kind
from frameworks.refusal import Refusal
from frameworks.reliability.answers import Answers, Floats, Ints
from frameworks.reliability.group_estimates import estimate_of
from frameworks.reliability.intervals import false_discovery_adjusted
from frameworks.reliability.means import conversation_means
from frameworks.reliability.redundancy import pearson
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis, name_of
from frameworks.reports.data.participants import Series
from frameworks.reports.data.units import units_of
from frameworks.reports.labels import MEAN_OF_ALL
from frameworks.reports.results.grouping import Grouping, in_groups, units_for
from frameworks.reports.table import Row, table, with_interval
from frameworks.studies.fields import MOST_GROUPS, Fields
from frameworks.studies.systems import named_field
from frameworks.wording import quoted

_UNCORRECTED = "Uncorrected: this rests on a model. The table contrasts corrects a model with gold"


@table(
    title="Ratings against length",
    reading="The slope is the change in rating for each further word from the supporter. Longer "
    "replies may truly be better, so compare a rater's slope with gold's. The adjusted p allows "
    "for testing every dimension. An option's slope is the change in its share, from 0 to 1.",
    columns="rater dimension option n slope r p p_adjusted note",
    last_in_files="option",
    intervals="slope",
    empty="This needs ratings of conversations with text, or with response_length in their "
    "metadata.",
    needs_study=True,
    uses_set_aside=True,
    only_for="conversation",
)
def length_bias(analysis: Analysis) -> Iterator[Row]:
    words = fields.supporter_words(analysis)
    for rater in analysis.series if words else ():
        rows = []
        for dimension in analysis.amounts:
            x, y, conversations = _facts_and_ratings(words, analysis.answers(rater, dimension))
            row: Row = {"p": None, "note": ["Undefined: too few conversations, or no variation"]}
            if (r := pearson(x, y)) is not None:
                units = units_of(analysis).of(conversations)
                slope = estimate_of(y, units, dimension.scale, x, is_share=bool(dimension.option))
                row = with_interval("slope", slope) | {"r": r, "p": slope.p, "note": [*slope.notes]}
            rows.append({"rater": name_of(rater), "dimension": dimension, "n": len(x)} | row)
        yield from _with_adjusted_p(rows)


@table(
    title="Differences by metadata",
    reading="The Kruskal-Wallis test asks whether ratings differ among the groups that a field "
    "forms. There is a p only where the conversations are independent. The adjusted p allows for "
    "testing every dimension. An option is tested by its share in each conversation.",
    columns="field rater dimension option n groups h p p_adjusted means note",
    last_in_files="option",
    empty="This needs metadata that sorts the conversations into groups, such as a topic column.",
    needs_study=True,
    uses_set_aside=True,
    only_for="conversation",
)
def differences(analysis: Analysis) -> Iterator[Row]:
    # Also test the mean of gold and all raters together, because the published study does so.
    every = [Series(MEAN_OF_ALL, analysis, [None, *analysis.regular_raters])]
    every += [Series(name_of(rater), analysis, [rater]) for rater in analysis.series]
    for field, values in _fields_to_compare(analysis).items():
        grouping = in_groups(field, sorted(set(values.values())), values)
        for series in every:
            rows = [_test_of_groups(series, grouping, one) for one in analysis.amounts]
            yield from _with_adjusted_p([{"field": field, "rater": series.name} | r for r in rows])


def _test_of_groups(series: Series, grouping: Grouping, dimension: Dimension) -> Row:
    """Test by Kruskal-Wallis whether the ratings differ among the groups.

    There is no p if conversations are not independent, or if the groups had different raters.
    """
    # Imported here because it is slow to load, and the charts import this module.
    from scipy.stats import kruskal

    analysis, raters = series.analysis, series.raters
    groups = Answers(grouping.conversations, grouping.groups.astype(float))
    x, y, conversations = _facts_and_ratings(groups, series.answers(dimension))
    by_group = {grouping.labels[int(group)]: y[x == group] for group in np.unique(x)}
    h = p = None
    if len(by_group) > 1 and np.ptp(y):
        h, p = map(float, kruskal(*by_group.values()))

    behind = [one for rater in raters for one in ([rater] if rater else analysis.members)]
    rated = (_facts_and_ratings(groups, analysis.answers(one, dimension))[0] for one in behind)
    units, notes = units_for(analysis, grouping), []
    if h is None:
        notes = ["Undefined: one group, or no variation"]
    elif len(np.unique(units.of(conversations))) < len(conversations):
        p, notes = None, [f"No p: conversations share a {units.name}. Use the table contrasts"]
    elif any(0 < len(np.unique(own)) < len(by_group) for own in rated):
        p, notes = None, ["No p: the groups had different raters. Use the table contrasts"]
    if any(rater and rater.kind == Kind.LLM for rater in raters):
        notes.append(_UNCORRECTED)
    return {
        "dimension": dimension,
        "n": len(y),
        "groups": len(by_group),
        "h": h,
        "p": p,
        "means": "; ".join(f"{label}: {values.mean():.2f}" for label, values in by_group.items()),
        "note": notes,
    }


def _with_adjusted_p(rows: list[Row]) -> Iterator[Row]:
    """Add `p_adjusted` (by false discovery rate) to one rater's rows, and drop rows with no data.

    Each rater is adjusted separately, so that adding a rater changes nobody else's figures.
    """
    for row, p in zip(rows, false_discovery_adjusted([row["p"] for row in rows]), strict=True):
        if row["n"]:
            yield row | {"p_adjusted": p}


def _facts_and_ratings(facts: Answers, answers: Answers) -> tuple[Floats, Floats, Ints]:
    """Return three aligned arrays: each conversation's fact, its rating and its primary key.

    A fact is a number such as the length. Only conversations with both a fact and a rating are
    included. Ratings of turns are averaged for each conversation.
    """
    means = conversation_means(answers)
    means = means[~np.isnan(facts.at(means.items))]
    return facts.at(means.items), means.values, means.items


def _fields_to_compare(analysis: Analysis) -> Fields:
    """Return the field that the reader asked for. By default, return every categorical field."""
    own = fields.fields_of(analysis)
    if not analysis.field:
        return {name: own[name] for name in fields.with_groups(analysis)}
    name = analysis.field
    if name not in own:
        name, _ = named_field(analysis.study, own, name)
    if name not in fields.with_few_values(analysis):
        raise Refusal(
            f"{quoted(name)} has over {MOST_GROUPS} values, so forms no groups. "
            "If they are numbers, the table contrasts gives their slope."
        )
    return {name: own[name]}
