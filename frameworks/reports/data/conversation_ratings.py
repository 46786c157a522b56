"""What a page shows of one conversation: its text, ratings, quotes, comments and gold."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from django.db.models import Q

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
from frameworks.models.framework import asked_after
from frameworks.models.question_types import Option
from frameworks.models.rating import quoted_runs
from frameworks.reliability.answers import ITEM_BASE
from frameworks.reports.data.levels import AtLevel, at_each_level
from frameworks.reports.data.provenance import why_uncounted
from frameworks.reports.data.snapshot import read_gold
from frameworks.studies.winners import Names, in_words, options_for

TURNS_BEFORE = 2  # how many earlier turns an excerpt shows, as the context of a turn


class Rated(NamedTuple):
    """One rater's submission, with whether the rater is on the panel and whether it counts."""

    submission: Submission
    is_member: bool
    uncounted: str  # why the submission does not count, or empty if it does


@dataclass
class Item:
    """One question about one turn, or about the whole conversation."""

    dimension: AtLevel
    turn: int
    gold: float | None
    is_adjudicated: bool
    panel_differs: bool
    is_tied: bool = False  # The members' votes are tied, so `gold` is None.
    gold_in_words: str = ""
    options: Sequence[Option] = ()  # what an adjudicator can set gold to
    # The options that the adjudicator picked, to show again after the form was rejected.
    typed: Sequence[str] = ()

    @property
    def field(self) -> str:
        return f"gold-{self.dimension.pk}-{self.turn}"


class Shown(NamedTuple):
    """One rater's answer to one item, in words. The text is empty if the answer is missing."""

    text: str
    is_asked: bool = True


_NOT_ASKED = Shown("not asked", is_asked=False)


class Grid(NamedTuple):
    """A table of raters by dimensions, for one turn or the whole conversation."""

    turn: int
    columns: list[Item]
    rows: list[tuple[Rated, list[Shown]]]


class MarkedTurn(NamedTuple):
    number: int
    role: str
    # The text, cut into (piece, label) pairs. The label names each rater who quoted that piece, and
    # the dimension that they quoted it for.
    runs: list[tuple[str, str]]


@dataclass
class Review:
    """One conversation with all that raters and adjudicators said about it, ready for a page."""

    conversation: Conversation
    gold_set: GoldSet | None
    dimension: Dimension | None  # the dimension that the page highlights
    # The turns, split after each rated turn. Each run of turns is paired with the grid of ratings
    # of its last turn. The final run may have no grid.
    exchanges: list[tuple[list[MarkedTurn], Grid | None]]
    whole: Grid
    submissions: list[Rated]
    quotes: list[Quote]
    decisions: list[list[Adjudication]]  # grouped by adjudicator and reason

    @property
    def names(self) -> Names:
        """The headings of a pair's two conversations."""
        return Names.of(self.conversation)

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
    *,
    quoted_by: Sequence[Rater] | None = None,
    gold_without: Rater | None = None,
    every_reply: bool = False,
    only_turns: Collection[int] | None = None,
) -> Review:
    """Collect a conversation's ratings, quotes and gold.

    `quoted_by` keeps only those raters' quotes, and `about` only the quotes on that dimension.
    `gold_without` computes gold without that member of the panel. `every_reply` adds a grid for
    each turn that a question is asked of, even if nobody rated it. `only_turns` keeps just those
    turns, each with the turns that lead up to it.
    """
    dimensions = conversation.study.dimensions
    entries = at_each_level(dimensions)
    submissions = _submissions(conversation, gold_set)
    ratings = Rating.objects.filter(submission__conversation=conversation)
    stored = ratings.values_list("submission", "dimension", "turn", "value")
    placed = {(submission, pk, turn): value for submission, pk, turn, value in stored}
    gold: dict[tuple[int, int], float] = {}
    current: list[Adjudication] = []
    if gold_set:
        without = gold_without.pk if gold_without else None
        found = read_gold(gold_set, ratings, dimensions, without, [conversation.pk])
        for dimension, answers in zip(dimensions, found, strict=True):
            items = ((dimension.pk, turn) for turn in (answers.items % ITEM_BASE).tolist())
            gold.update(zip(items, answers.values.tolist(), strict=True))
        own = gold_set.adjudications.current().filter(conversation=conversation)
        current = list(own.select_related("dimension", "user"))
    adjudicated = set() if gold_without else {(one.dimension_id, one.turn) for one in current}

    answered = {(pk, turn) for _, pk, turn in placed} | adjudicated
    types = {entry.pk: entry.answers for entry in entries}
    voters = {
        rated.submission.pk
        for rated in submissions
        if rated.is_member and not rated.uncounted and rated.submission.rater != gold_without
    }

    def shown(rated: Rated, asked: list[AtLevel], turn: int) -> list[Shown]:
        own = {
            d.key: placed[at] for d in asked if (at := (rated.submission.pk, d.pk, turn)) in placed
        }
        due = asked_after(asked, own) if len(own) < len(asked) and own else asked
        cells = []
        for entry in asked:
            if entry.key not in own:
                cells.append(Shown("") if entry in due else _NOT_ASKED)
            else:
                value = own[entry.key]
                cells.append(
                    Shown("N/A" if value is None else in_words(value, entry, conversation))
                )
        return cells

    def item_of(entry: AtLevel, turn: int) -> Item:
        item, answers = (entry.pk, turn), types[entry.pk]
        panel = [(r.submission.pk, *item) for r in submissions if r.is_member and not r.uncounted]
        differs = len({placed[at] for at in panel if at in placed}) > 1
        votes = [v for pk in voters if (v := placed.get((pk, *item))) is not None]
        is_tied = (
            differs and item not in adjudicated and bool(votes) and answers.pooled(votes) is None
        )
        value = None if is_tied else gold.get(item)
        words = "" if value is None else in_words(value, entry, conversation)
        options = options_for(entry, conversation)
        return Item(entry, turn, value, item in adjudicated, differs, is_tied, words, options)

    def grid(turn: int) -> Grid:
        asked = _asked_of(conversation, turn, entries, answered)
        rows = [(rated, shown(rated, asked, turn)) for rated in submissions]
        rows = [row for row in rows if any(cell.text for cell in row[1])]
        return Grid(turn, [item_of(entry, turn) for entry in asked], rows)

    finished = {rated.submission.pk for rated in submissions}
    turns = {turn for submission, _, turn in placed if submission in finished}
    turns |= {turn for _, turn in adjudicated}
    if every_reply:
        numbers = range(1, len(conversation.turns) + 1) or {turn for _, turn in answered}
        turns |= {turn for turn in numbers if _asked_of(conversation, turn, entries, answered)}
    turns = (turns if only_turns is None else turns.intersection(only_turns)) - {WHOLE}
    quotes = _quotes(conversation, about, quoted_by)
    labels = {dimension.pk: dimension.label for dimension in dimensions}
    marked = [
        MarkedTurn(
            number,
            turn["role"],
            _runs(turn["text"], [q for q in quotes if q.turn == number], labels),
        )
        for number, turn in enumerate(conversation.turns, 1)
    ]
    edges = [0, *sorted(turns)]
    exchanges: list[tuple[list[MarkedTurn], Grid | None]] = [
        (marked[start:end][0 if only_turns is None else -TURNS_BEFORE - 1 :], grid(end))
        for start, end in pairwise(edges)
    ]
    if not exchanges or (marked[edges[-1] :] and only_turns is None):
        exchanges.append((marked[edges[-1] :], None))
    decisions = defaultdict(list)
    for one in current:
        decisions[one.user_id, one.reason].append(one)
    return Review(
        conversation,
        gold_set,
        about,
        exchanges,
        grid(WHOLE),
        submissions,
        quotes,
        list(decisions.values()),
    )


def _asked_of(
    conversation: Conversation,
    turn: int,
    entries: list[AtLevel],
    answered: Collection[tuple[int, int]],
) -> list[AtLevel]:
    """List the questions about this turn's speaker, or about the whole conversation.

    `answered` has a (dimension's primary key, turn) pair for each item with an answer. In a
    conversation without text, the questions that were answered show who spoke.
    """
    if turn == WHOLE:
        return [entry for entry in entries if not entry.is_of_turns]
    rated = [entry for entry in entries if entry.is_of_turns and (entry.pk, turn) in answered]
    roles = [one["role"] for one in conversation.turns[turn - 1 : turn]]
    roles = roles or [entry.speaker for entry in rated]
    return [entry for entry in entries if entry in rated or any(map(entry.is_asked_of, roles))]


def _submissions(conversation: Conversation, gold_set: GoldSet | None) -> list[Rated]:
    """List the submitted and skipped submissions: the panel's first, and uncounted ones last."""
    members = set(gold_set.members.values_list("pk", flat=True)) if gold_set else set()
    done = conversation.submissions.filter(status__in=(Status.SUBMITTED, Status.SKIPPED))
    # Hide judges' answers on a conversation that is set aside, so that nobody tunes a prompt on it.
    if conversation.is_set_aside:
        done = done.filter(Q(rater__judge=None) | Q(rater__in=members))
    found = []
    for one in done.select_related("rater").order_by("rater"):
        practice = "had it as practice" if one.phase == Phase.PRACTICE else ""
        found.append(Rated(one, one.rater_id in members, why_uncounted(one.rater) or practice))
    return sorted(found, key=lambda rated: (bool(rated.uncounted), not rated.is_member))


def _quotes(
    conversation: Conversation, about: Dimension | None, raters: Sequence[Rater] | None
) -> list[Quote]:
    quotes = Quote.objects.filter(rating__submission__conversation=conversation)
    if raters is not None:
        quotes = quotes.filter(rating__submission__rater__in=raters)
    if about:
        quotes = quotes.filter(rating__dimension=about.pk)
        quotes = (quotes.filter if about.is_of_whole else quotes.exclude)(rating__turn=WHOLE)
    return list(
        quotes.select_related("rating__dimension", "rating__submission__rater").order_by(
            "rating__turn", "rating__dimension__position", "pk"
        )
    )


def _runs(text: str, quotes: list[Quote], labels: dict[int, str]) -> list[tuple[str, str]]:
    """Cut a turn's text into (piece, label) pairs, at the edges of the quotes.

    The label has a line “rater: dimension” for each rater who quoted that piece.
    """

    def source(quote: Quote) -> str:
        return f"{quote.rating.submission.rater.name}: {labels[quote.rating.dimension_id]}"

    runs = quoted_runs(text, quotes)
    return [(run, "\n".join(dict.fromkeys(map(source, own)))) for run, own in runs]
