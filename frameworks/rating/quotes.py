"""Words that a rater picks out of a turn as evidence. Offsets are in code points."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any, TypedDict

from frameworks.models import Quote, Submission, Turn
from frameworks.rating.questions import question_key
from frameworks.wording import loose_pattern

MOST_A_QUESTION = 20


class Picked(TypedDict):
    """A quote as a form or a draft holds it. `question` is the key of the question it supports."""

    question: str
    turn: int
    start: int
    end: int
    text: str


def read(sent: str, turns: list[Turn], questions: Collection[str]) -> list[Picked]:
    """Read the quotes in a form's JSON. Raises ValueError if one is not in the conversation."""
    try:
        given = json.loads(sent or "[]")
        if len(given) > MOST_A_QUESTION * len(questions):
            raise ValueError("too many quotes")
        return [_checked(one, turns) for one in given if one["question"] in questions]
    except (TypeError, KeyError, RecursionError) as error:
        raise ValueError("not a list of quotes") from error


def found(question: str, text: str, turns: list[Turn], prefer: int = 0) -> Picked | None:
    """Find these words in the conversation, and return them as a quote, or None if they are absent.

    The turn numbered `prefer` is searched first, then the supporter's turns, and then the rest.
    Typed words may differ in case, spacing and apostrophes. `quotes.js` searches in the same way.
    """
    numbered = sorted(enumerate(turns, 1), key=lambda t: (t[0] != prefer, t[1]["role"] == "seeker"))
    for number, turn in numbered:
        if match := re.search(loose_pattern(text), turn["text"], re.IGNORECASE):
            start, end = match.span()
            return Picked(question=question, turn=number, start=start, end=end, text=match[0])
    return None


def in_order(quotes: Iterable[Picked]) -> list[Picked]:
    """Sort quotes and drop repeats, so that two lists of the same quotes are equal."""
    distinct = {(q["question"], q["turn"], q["start"], q["end"]): q for q in quotes}
    return [distinct[key] for key in sorted(distinct)]


def stored(submission: Submission) -> list[Picked]:
    """Return the quotes that the rater has submitted in the browser."""
    own = Quote.objects.filter(rating__submission=submission, run=None).exclude(turn=None)
    return in_order(
        _picked(question_key(quote.rating.dimension.key, quote.rating.turn), quote)
        for quote in own.select_related("rating__dimension")
    )


def store(submission: Submission, quotes: list[Picked]) -> None:
    """Replace the quotes that the rater submitted in the browser. Imported quotes stay."""
    if quotes == stored(submission):
        return
    rows = submission.ratings.values_list("dimension__key", "turn", "pk")
    ratings = {question_key(key, turn): pk for key, turn, pk in rows}
    Quote.objects.filter(rating__submission=submission, run=None).exclude(turn=None).delete()
    Quote.objects.bulk_create(
        Quote(
            rating_id=ratings[q["question"]],
            turn=q["turn"],
            start=q["start"],
            end=q["end"],
            text=q["text"],
        )
        for q in quotes
    )


def _checked(one: dict[str, Any], turns: list[Turn]) -> Picked:
    """Return a quote from a form with its true offsets, or raise ValueError if it is not valid."""
    question, turn, start, text = one["question"], one["turn"], one["start"], one["text"]
    if not (type(turn) is type(start) is int and isinstance(text, str) and text.strip()):
        raise ValueError("not a quote")
    if 0 < turn <= len(turns) and start >= 0 and turns[turn - 1]["text"].startswith(text, start):
        return Picked(question=question, turn=turn, start=start, end=start + len(text), text=text)
    if moved := found(question, text, turns, turn):  # An import may have changed the turn's text.
        return moved
    raise ValueError("not in the conversation")


def _picked(question: str, quote: Quote) -> Picked:
    turn, start, end = quote.turn or 0, quote.start or 0, quote.end or 0
    return Picked(question=question, turn=turn, start=start, end=end, text=quote.text)
