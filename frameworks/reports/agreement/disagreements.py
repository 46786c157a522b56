"""Where raters disagree: the conversations ranked, and a rater's largest misses."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frameworks.models import Conversation, Dimension, Rater
from frameworks.reliability.answers import ITEM_BASE, Floats
from frameworks.reliability.categories import Options
from frameworks.reliability.group import Group
from frameworks.reliability.pseudo_units import Preferences
from frameworks.reports.agreement.confusion import distances
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.table import NO_OVERLAP, Row, Table, table

_MOST_MISSES = 10  # how many of a rater's largest differences from gold their page lists
_POOLED = "A pooled rater (a mean of several people) is included only when ranking among the panel."
_OF_SCALES = (
    "Disagreement is the standard deviation of the raters' answers, in points of the scale, "
    f"averaged over the dimensions. {_POOLED}"
)
_OF_PREFERENCES = (
    "Disagreement is how far apart two raters' answers are, averaged over every two raters and the "
    f"questions. Opposite winners are 1 apart, and a win and a tie are 0.5 apart. {_POOLED}"
)
_WITH_CATEGORIES = (
    "Disagreement is how far apart two raters' answers are, from 0 to 1, averaged over pairs of "
    "raters and the questions answered. Two different options are 1 apart. With several options to "
    "an answer, it is the share of options on which they differ, and on a scale the share of its "
    f"length. {_POOLED}"
)


def _are_scales(dimensions: Sequence[Dimension]) -> bool:
    return all(dimension.answers.control == "scale" for dimension in dimensions)


def reading_for(dimensions: Sequence[Dimension]) -> str:
    """Say how disagreement is measured when these dimensions are ranked together."""
    if any(isinstance(dimension.answers.space, Preferences) for dimension in dimensions):
        return _OF_PREFERENCES
    return _OF_SCALES if _are_scales(dimensions) else _WITH_CATEGORIES


def _ranking_described(analysis: Analysis) -> str:
    """Describe the ranking options that the reader chose. Return "" if they chose none."""
    if not (analysis.among or analysis.only_dimension or analysis.order):
        return ""
    who = "the panel" if analysis.among == "panel" else "all raters"
    who = f"the chosen ones of {who}" if analysis.only else who
    on = analysis.chosen_dimensions[0].title if analysis.only_dimension else "every dimension"
    return f"among {who}, on {on}, the {analysis.order or 'highest'} first"


def _with_chosen_ranking(usual: Table, analysis: Analysis) -> Table:
    """Add the reader's ranking options to the table's title, and as a last column in downloads.

    With categories, also say how their disagreement is measured.
    """
    usual = replace(usual, reading=reading_for(analysis.chosen_dimensions))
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
    reading=_OF_SCALES,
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


class Dispute(NamedTuple):
    """The item of a conversation on which raters are furthest apart."""

    dimension: AtLevel
    turn: int
    answers: list[tuple[str, float]]  # each rater's name and answer


def furthest_answers(
    analysis: Analysis, raters: list[Rater], dimensions: Mapping[int, AtLevel], *, are_open: bool
) -> dict[int, Dispute]:
    """Find each conversation's most disputed item. Among equals, take the earliest turn.

    `dimensions` gives the dimension to look at, by the conversation's primary key. With
    `are_open`, items that are adjudicated are passed over.
    """
    found = {}
    for dimension in set(dimensions.values()):
        wanted = np.array(sorted(pk for pk, own in dimensions.items() if own == dimension))
        given = [analysis.stored(rater, dimension).in_conversations(wanted) for rater in raters]
        group = Group(given)
        counts = group.sizes > 1
        if are_open:
            counts &= ~np.isin(group.items, analysis.gold.stored(dimension).adjudicated.items)
        widest_first = np.argsort(-spreads(group, dimension, [dimension])[counts], kind="stable")
        ordered = group.items[counts][widest_first]
        items = ordered[np.unique(ordered // ITEM_BASE, return_index=True)[1]]
        columns = {r.name: own.at(items).tolist() for r, own in zip(raters, given, strict=True)}
        for at, item in enumerate(items.tolist()):
            answers = [(name, own[at]) for name, own in columns.items() if not math.isnan(own[at])]
            found[item // ITEM_BASE] = Dispute(dimension, item % ITEM_BASE, answers)
    return found


def by_disagreement(
    analysis: Analysis, raters: list[Rater], dimensions: list[AtLevel]
) -> pd.DataFrame:
    """Rank conversations by how much these raters disagree, the largest disagreement first.

    An item counts only if at least two of the raters answered it.
    """
    frames = []
    for dimension in dimensions:
        group = Group([analysis.stored(rater, dimension) for rater in raters])
        sd = spreads(group, dimension, dimensions)
        if isinstance(space := dimension.space, Options) and space.are_several:
            # Take the share of the options in use, so that merely adding an option changes nothing.
            sd = sd * len(space.numbers) / (len(analysis.used_options(dimension)) or 1)
        frame = pd.DataFrame(
            {"sd": sd, "n": group.sizes, "key": dimension.name}, group.conversations
        )
        frames.append(frame[group.sizes > 1])
    items = pd.concat(frames)
    items["dispute"] = items["sd"]
    if not _are_scales(dimensions):
        # Nearly every coded conversation has an item at the full distance, so go by the mean.
        items["dispute"] = items.groupby([items.index, "key"])["sd"].transform("mean").round(12)
    by_spread = items.sort_values("dispute", ascending=False, kind="stable").groupby(level=0)
    ranked = by_spread.agg(
        disagreement=("sd", "mean"), n=("n", "max"), most_disputed=("key", "first")
    )
    ranked["most_disputed"] = ranked["most_disputed"].where(ranked["disagreement"] > 0, "")
    ranked["id"] = ranked.index.map(analysis.snapshot.conversations.by_number)
    return ranked.round(12).sort_values(["disagreement", "id"], ascending=[False, True])


def spreads(group: Group, dimension: Dimension, among: Sequence[Dimension]) -> Floats:
    """Return how far apart the raters' answers to each item are. It is 0 where all agree.

    If the dimensions that are ranked together, `among`, are all scales, this is the standard
    deviation. Otherwise it is the mean distance between two answers, which every type has.
    """
    pairs = (group.sizes * (group.sizes - 1)).clip(min=1)
    if _are_scales(among):
        return np.sqrt(group.squared_differences(group.values).round(9) / pairs / 2)
    # Count each item's equal answers together, so that a crowd costs no more than its options.
    item_of = np.arange(len(group.items)).repeat(group.sizes)
    distinct, counts = np.unique(item_of + 1j * group.values, return_counts=True)
    item_of, values = distinct.real.astype(np.int64), distinct.imag
    totals, step = np.zeros(len(group.items)), 1
    while len(at := np.flatnonzero(item_of[step:] == item_of[:-step])):
        apart = distances(dimension, values[at], values[at + step])
        totals += np.bincount(item_of[at], apart * counts[at] * counts[at + step], len(totals))
        step += 1
    return (2 * totals / pairs).round(12)


def opening_of(pair: Conversation) -> str:
    """Return the first turn of a pair, which its two conversations usually share."""
    return next((turn["text"] for turn in pair.sides()[0].turns), "")


class Miss(NamedTuple):
    """An item on which a rater's answer differs from gold."""

    conversation: Conversation
    turn: int
    dimension: Dimension
    gold: float
    own: float

    @property
    def text(self) -> str:
        """The turn that was coded. For a scale or a whole conversation, it is the first reply."""
        if self.conversation.is_pair:
            return opening_of(self.conversation)
        turns = self.conversation.turns[self.turn - 1 : self.turn] if self.turn else []
        is_coded = turns and not self.dimension.answers.has_mean
        return turns[0]["text"] if is_coded else self.conversation.first_reply


def largest_misses(analysis: Analysis, rater: Rater) -> list[Miss]:
    """Return the rater's answers that are furthest from gold.

    Distance runs from 0 to 1, so that different questions are comparable. Where gold is tied, no
    answer is a miss.
    """
    found: list[tuple[Any, ...]] = []
    for dimension in analysis.dimensions:
        gold, own = analysis.sides(None, rater, dimension)
        gold = gold.decided
        own = own[~np.isnan(gold.at(own.items))]
        gold_values = gold.at(own.items)
        distance = distances(dimension, gold_values, own.values)
        for at in np.argsort(-distance, kind="stable")[:_MOST_MISSES]:
            if distance[at]:
                pk, turn = divmod(int(own.items[at]), ITEM_BASE)
                found.append((distance[at], pk, turn, dimension, gold_values[at], own.values[at]))
    found = sorted(found, key=lambda miss: -miss[0])[:_MOST_MISSES]
    conversations = analysis.study.items.select_related("first", "second").in_bulk(
        [miss[1] for miss in found]
    )
    return [Miss(conversations[pk], *rest) for _, pk, *rest in found if pk in conversations]
