"""One conversation beside everyone's ratings, quotes and comments."""

from dataclasses import dataclass
from itertools import pairwise

from frameworks.models import (
    WHOLE,
    Conversation,
    Dimension,
    GoldSet,
    Quote,
    Rater,
    Rating,
    Status,
    Submission,
)
from frameworks.reliability.answers import ITEM_BASE
from frameworks.reports.snapshot import read_gold


@dataclass
class Review:
    conversation: Conversation
    dimensions: list[Dimension]
    turns: list[tuple[str, list[tuple[str, bool]]]]  # a role, and its text in quoted and plain runs
    rows: list[tuple[Submission, list[Rating | None]]]
    gold: list[float | None]
    quotes: list[Quote]


def review(
    conversation: Conversation,
    gold_set: GoldSet | None,
    about: Dimension | None = None,
    scored: Rater | None = None,
) -> Review:
    """With `about`, only the quotes on that dimension; with `scored`, that rater's gold."""
    study = conversation.study
    dimensions = list(study.framework.dimensions.all())
    submissions = conversation.submissions.exclude(status=Status.DRAFT).select_related("rater")
    ratings = Rating.objects.filter(submission__conversation=conversation)
    placed = {(r.submission_id, r.dimension_id): r for r in ratings.filter(turn=WHOLE)}
    quotes = list(
        Quote.objects.filter(rating__in=ratings.filter(dimension=about) if about else ratings)
        .select_related("rating__dimension", "rating__submission__rater")
        .order_by("rating__dimension__position", "pk")
    )
    gold = []
    if gold_set:
        for answers in read_gold(gold_set, ratings, dimensions, scored.pk if scored else None):
            whole = answers.values[answers.items % ITEM_BASE == WHOLE]
            gold.append(float(whole[0]) if len(whole) else None)
    return Review(
        conversation,
        dimensions,
        [
            (turn["role"], _runs(turn["text"], [q for q in quotes if q.turn == number]))
            for number, turn in enumerate(conversation.turns, 1)
        ],
        [
            (s, [placed.get((s.pk, d.pk)) for d in dimensions])
            for s in submissions.order_by("rater")
        ],
        gold,
        quotes,
    )


def _runs(text: str, quotes: list[Quote]) -> list[tuple[str, bool]]:
    spans = [(quote.start or 0, quote.end or 0) for quote in quotes]
    edges = sorted({0, len(text), *(edge for span in spans for edge in span)})
    return [(text[a:b], any(start <= a < end for start, end in spans)) for a, b in pairwise(edges)]
