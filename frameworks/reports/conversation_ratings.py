"""One conversation beside everyone's ratings, quotes and comments, and its gold."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from frameworks.models import (
    WHOLE,
    Adjudication,
    Conversation,
    Dimension,
    GoldSet,
    Phase,
    Quote,
    Rater,
    Rating,
    Status,
    Submission,
)
from frameworks.models.rating import quoted_runs
from frameworks.reliability.answers import ITEM_BASE
from frameworks.reports.analysis import why_uncounted
from frameworks.reports.levels import AtLevel, at_each_level
from frameworks.reports.snapshot import read_gold
from frameworks.studies.adjudication import replies_in


class Sheet(NamedTuple):
    submission: Submission
    is_member: bool
    uncounted: str  # why, or empty


@dataclass
class Item:
    dimension: AtLevel
    turn: int
    gold: float | None
    is_adjudicated: bool
    is_disputed: bool
    typed: str = ""  # what an adjudicator chose in a form that was refused

    @property
    def field(self) -> str:
        return f"gold-{self.dimension.pk}-{self.turn}"


class Grid(NamedTuple):
    """Raters by dimensions, for one turn or the whole conversation."""

    turn: int
    columns: list[Item]
    rows: list[tuple[Sheet, list[Rating | None]]]


class Said(NamedTuple):
    number: int
    role: str
    runs: list[tuple[str, str]]  # its text in pieces, each with who quoted it and for what


@dataclass
class Review:
    conversation: Conversation
    gold_set: GoldSet | None
    exchanges: list[tuple[list[Said], Grid | None]]  # some turns, and the ratings of the last
    whole: Grid
    sheets: list[Sheet]
    quotes: list[Quote]
    decisions: list[list[Adjudication]]  # those that share an adjudicator and a reason

    @property
    def is_by_turn(self) -> bool:
        return any(grid for _, grid in self.exchanges)

    @property
    def items(self) -> list[Item]:
        grids = [*(grid for _, grid in self.exchanges if grid), self.whole]
        return [item for grid in grids for item in grid.columns]


def review(
    conversation: Conversation,
    gold_set: GoldSet | None,
    about: Dimension | None = None,
    scored: Rater | None = None,
    every_reply: bool = False,
) -> Review:
    """With `about`, only the quotes on that dimension; with `scored`, that member's gold.

    `every_reply` gives a grid even to the supporter's turns that nobody rated.
    """
    dimensions = list(conversation.study.framework.dimensions.all())
    entries = at_each_level(dimensions)
    sheets = _sheets(conversation, gold_set)
    ratings = Rating.objects.filter(submission__conversation=conversation)
    placed = {(r.submission_id, r.dimension_id, r.turn): r for r in ratings}
    gold: dict[tuple[int, int], float] = {}
    standing: list[Adjudication] = []
    if gold_set:
        without = scored.pk if scored else None
        found = read_gold(gold_set, ratings, dimensions, without, [conversation.pk])
        for dimension, answers in zip(dimensions, found, strict=True):
            items = ((dimension.pk, turn) for turn in (answers.items % ITEM_BASE).tolist())
            gold.update(zip(items, answers.values.tolist(), strict=True))
        if not scored:
            own = gold_set.adjudications.current().filter(conversation=conversation)
            standing = list(own.select_related("dimension", "user"))
    adjudicated = {(one.dimension_id, one.turn) for one in standing}

    def grid(turn: int) -> Grid:
        asked = [entry for entry in entries if entry.is_of_turns == (turn != WHOLE)]
        rows = [(s, [placed.get((s.submission.pk, d.pk, turn)) for d in asked]) for s in sheets]
        panel = [given for sheet, given in rows if sheet.is_member and not sheet.uncounted]
        columns = []
        for place, entry in enumerate(asked):
            item = entry.pk, turn
            values = {rating.value for given in panel if (rating := given[place])}
            columns.append(Item(entry, turn, gold.get(item), item in adjudicated, len(values) > 1))
        return Grid(turn, columns, [row for row in rows if any(row[1])])

    turns = {key[-1] for key in (*placed, *adjudicated)} - {WHOLE}
    if every_reply and any(entry.is_of_turns for entry in entries):
        turns |= replies_in(conversation)
    quotes = _quotes(conversation, about)
    said = [
        Said(number, turn["role"], _runs(turn["text"], [q for q in quotes if q.turn == number]))
        for number, turn in enumerate(conversation.turns, 1)
    ]
    edges = [0, *sorted(turns)]
    exchanges: list[tuple[list[Said], Grid | None]] = [
        (said[start:end], grid(end)) for start, end in pairwise(edges)
    ]
    if said[edges[-1] :] or not exchanges:
        exchanges.append((said[edges[-1] :], None))
    decisions = defaultdict(list)
    for one in standing:
        decisions[one.user_id, one.reason].append(one)
    return Review(
        conversation, gold_set, exchanges, grid(WHOLE), sheets, quotes, list(decisions.values())
    )


def _sheets(conversation: Conversation, gold_set: GoldSet | None) -> list[Sheet]:
    """The panel first, and those who do not count last."""
    members = set(gold_set.members.values_list("pk", flat=True)) if gold_set else set()
    done = conversation.submissions.filter(status__in=(Status.SUBMITTED, Status.SKIPPED))
    sheets = [
        Sheet(
            one,
            one.rater_id in members,
            why_uncounted(one.rater) or "had it as practice" * (one.phase == Phase.PRACTICE),
        )
        for one in done.select_related("rater").order_by("rater")
    ]
    return sorted(sheets, key=lambda sheet: (bool(sheet.uncounted), not sheet.is_member))


def _quotes(conversation: Conversation, about: Dimension | None) -> list[Quote]:
    quotes = Quote.objects.filter(rating__submission__conversation=conversation)
    if about:
        quotes = quotes.filter(rating__dimension=about.pk)
        quotes = (quotes.filter if about.is_of_whole else quotes.exclude)(rating__turn=WHOLE)
    return list(
        quotes.select_related("rating__dimension", "rating__submission__rater").order_by(
            "rating__turn", "rating__dimension__position", "pk"
        )
    )


def _runs(text: str, quotes: list[Quote]) -> list[tuple[str, str]]:
    def source(quote: Quote) -> str:
        return f"{quote.rating.submission.rater.name}: {quote.rating.dimension.label}"

    runs = quoted_runs(text, quotes)
    return [(run, "\n".join(dict.fromkeys(map(source, own)))) for run, own in runs]
