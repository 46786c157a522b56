"""Where raters disagree: the conversations ranked, a rater's misses, and a confusion matrix."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frameworks.models import Conversation, Dimension, Rater
from frameworks.reliability.answers import ITEM_BASE, Answers, Floats
from frameworks.reliability.confusion import points_of
from frameworks.reliability.group import Group
from frameworks.reliability.rater_pairs import Paired
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.table import NO_OVERLAP, Row, Table, table

_MOST_MISSES = 10  # how many of a rater's largest differences from gold their page lists


def _ranking_described(analysis: Analysis) -> str:
    """Describe the ranking options that the reader chose. Return "" if they chose none."""
    if not (analysis.among or analysis.only_dimension or analysis.order):
        return ""
    who = "the panel" if analysis.among == "panel" else "all raters"
    who = f"the chosen ones of {who}" if analysis.only else who
    on = analysis.chosen_dimensions[0].title if analysis.only_dimension else "every dimension"
    return f"among {who}, on {on}, the {analysis.order or 'highest'} first"


def _with_chosen_ranking(usual: Table, analysis: Analysis) -> Table:
    """Add the reader's ranking options to the table's title, and as a last column in downloads."""
    if not (how := _ranking_described(analysis)):
        return usual
    return replace(
        usual,
        title=f"{usual.title}: {how}",
        columns=f"{usual.columns} ranking",
        only_in_files="ranking",
        last_in_files="ranking",
    )


@table(
    title="Conversations by disagreement",
    reading="Disagreement is the standard deviation of the raters' answers, in points of the "
    "scale, averaged over the dimensions. A pooled rater (a mean of several people) is included "
    "only when ranking among the panel.",
    columns="rank conversation_id n disagreement most_disputed",
    empty=NO_OVERLAP,
    hides_raters_in_latex=False,  # Leaving raters out would change each conversation's figure.
    adjust=_with_chosen_ranking,
)
def disagreement(analysis: Analysis) -> Iterator[Row]:
    how = {"ranking": described} if (described := _ranking_described(analysis)) else {}
    for rank, row in enumerate(ranking(analysis).itertuples(), 1):
        yield {
            "rank": rank,
            "conversation_id": row.id,
            "n": row.n,
            "disagreement": row.disagreement,
            "most_disputed": row.most_disputed,
        } | how


def ranking(analysis: Analysis) -> pd.DataFrame:
    """Rank the conversations by disagreement, with the raters and order that the reader chose.

    The web page and the downloads both use this ranking.
    """
    ranked = by_disagreement(analysis, ranked_raters(analysis), analysis.chosen_dimensions)
    return ranked[::-1] if analysis.order == "lowest" else ranked


def ranked_raters(analysis: Analysis) -> list[Rater]:
    if analysis.among == "panel":
        return [rater for rater in analysis.chosen(analysis.members) if rater in analysis.members]
    return [rater for rater in analysis.chosen(analysis.active_raters) if not rater.pooled]


def furthest_answers(
    analysis: Analysis, raters: list[Rater], dimensions: Mapping[int, AtLevel], *, are_open: bool
) -> dict[int, list[tuple[str, float]]]:
    """For each conversation, list the raters' answers to its most disputed item.

    `dimensions` gives the dimension to look at, by the conversation's primary key. With
    `are_open`, items that are adjudicated are passed over.
    """
    by_item: defaultdict[int, list[tuple[str, float]]] = defaultdict(list)
    for dimension in set(dimensions.values()):
        wanted = np.array(sorted(pk for pk, own in dimensions.items() if own == dimension))
        decided = set(analysis.gold.panel(dimension).adjudicated.items.tolist() if are_open else ())
        for rater in raters:
            own = analysis.answers(rater, dimension).in_conversations(wanted)
            for item, value in zip(own.items.tolist(), own.values.tolist(), strict=True):
                if item not in decided:
                    by_item[item].append((rater.name, value))
    disputed = [item for item, given in sorted(by_item.items(), reverse=True) if len(given) > 1]
    disputed.sort(key=lambda item: statistics.variance(value for _, value in by_item[item]))
    # A conversation's most disputed item comes last, and so replaces its others.
    return {item // ITEM_BASE: by_item[item] for item in disputed}


def by_disagreement(
    analysis: Analysis, raters: list[Rater], dimensions: list[AtLevel]
) -> pd.DataFrame:
    """Rank conversations by how much these raters disagree, the largest disagreement first.

    An item counts only if at least two of the raters answered it.
    """
    frames = []
    for dimension in dimensions:
        group = Group([analysis.answers(rater, dimension) for rater in raters])
        sd = standard_deviations(group)
        frame = pd.DataFrame(
            {"sd": sd, "n": group.sizes, "key": dimension.name}, group.conversations
        )
        frames.append(frame[group.sizes > 1])
    by_spread = pd.concat(frames).sort_values("sd", ascending=False, kind="stable").groupby(level=0)
    ranked = by_spread.agg(
        disagreement=("sd", "mean"), n=("n", "max"), most_disputed=("key", "first")
    )
    ranked["most_disputed"] = ranked["most_disputed"].where(ranked["disagreement"] > 0, "")
    ranked["id"] = ranked.index.map(analysis.snapshot.conversations.by_number)
    return ranked.round(12).sort_values(["disagreement", "id"], ascending=[False, True])


def standard_deviations(group: Group) -> Floats:
    """Return the standard deviation of the raters' answers to each item."""
    pairs = (group.sizes * (group.sizes - 1)).clip(min=1)
    return np.sqrt(group.squared_differences(group.values).round(9) / pairs / 2)


class Miss(NamedTuple):
    """An item on which a rater's answer differs from gold."""

    conversation: Conversation
    turn: int
    dimension: Dimension
    gold: float
    own: float


def largest_misses(analysis: Analysis, rater: Rater) -> list[Miss]:
    """Return the rater's answers that are furthest from gold.

    Distance is measured as a share of the scale's range, so that different scales are comparable.
    """
    found: list[tuple[Any, ...]] = []
    for dimension in analysis.dimensions:
        gold, own = analysis.sides(None, rater, dimension)
        gold_values, span = gold.at(own.items), dimension.scale.high - dimension.scale.low
        distance = np.nan_to_num(np.abs(gold_values - own.values)) / span
        for at in np.argsort(-distance, kind="stable")[:_MOST_MISSES]:
            if distance[at]:
                pk, turn = divmod(int(own.items[at]), ITEM_BASE)
                found.append((distance[at], pk, turn, dimension, gold_values[at], own.values[at]))
    found = sorted(found, key=lambda miss: -miss[0])[:_MOST_MISSES]
    conversations = analysis.study.conversations.in_bulk([miss[1] for miss in found])
    return [Miss(conversations[pk], *rest) for _, pk, *rest in found if pk in conversations]


class Square(NamedTuple):
    """A cell of a confusion matrix. `shade` is its count as a share of the largest count."""

    row: int
    column: int
    total: int
    shade: float


def squares(paired: Paired, dimension: Dimension) -> list[list[Square]]:
    """Return the confusion matrix of two raters, with a row for each answer of the first."""
    from sklearn.metrics import confusion_matrix

    size, low = len(dimension.points), dimension.scale.low
    a, b = (points_of(side, dimension.scale) for side in paired.expanded())
    matrix = confusion_matrix(a, b, labels=range(size)) if paired.n else np.zeros((size, size), int)
    most = max(matrix.max(), 1)
    return [
        [Square(row, column, count, count / most) for column, count in enumerate(counts, low)]
        for row, counts in enumerate(matrix.tolist(), low)
    ]


def conversations_in(a: Answers, b: Answers, square: tuple[int, int] | None) -> list[int]:
    """List the conversations in one cell of two raters' confusion matrix.

    `square` is that cell, as (a's answer, b's answer). If it is None, list every conversation that
    both rated. Conversations with the largest difference between the answers come first.
    """
    first, second = a.at(b.items), b.values
    wanted = ~np.isnan(first)
    if square:
        wanted &= (first.round() == square[0]) & (second.round() == square[1])
    order = np.argsort(-np.abs(first - second)[wanted], kind="stable")
    return list(dict.fromkeys(b.conversations[wanted][order].tolist()))
