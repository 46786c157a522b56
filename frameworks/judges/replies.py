"""Reading the answers in a judge's reply, and storing them with the ratings that they complete."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from frameworks.judges import requests
from frameworks.judges.requests import Request, Values
from frameworks.llm.completions import Failure, Outcome
from frameworks.models import WHOLE, Dimension, JudgeReply, JudgeRun, Origin, rating_writes
from frameworks.models.question_types import Preference
from frameworks.storable import storable

_MOST_STARTS = 50  # opening braces from which to try reading JSON in one reply
_REPLY_FIELDS = {one.name for one in JudgeReply._meta.fields}
# This reads a JSON object as a tuple of its entries. That keeps a key that is given twice, and
# tells an object from a list.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple)

_Entries = list[tuple[str, Any]]


def store(
    run: JudgeRun, every: Sequence[Dimension], request: Request, outcome: Outcome
) -> Outcome | None:
    """Store a `JudgeReply` for each question of a request, and the ratings that are now complete.

    `every` is all the framework's dimensions. The caller must lock the judge's row. This returns
    the first failure, or else the first answer. It returns None if another run has stored them all.
    """
    judge, (conversation, _, turn, repeat, is_swapped) = run.judge, request
    role = "" if turn == WHOLE else conversation.turns[turn - 1]["role"]
    dimensions = [one for one in every if (one.is_asked_of(role) if role else one.is_of_whole)]
    item = {"conversation": conversation, "turn": turn}
    orders: list[list[Values]] = [
        [{} for _ in range(judge.repeats)] for _ in requests.orders_of(conversation)
    ]
    stored = judge.replies.filter(**item, dimension__in=dimensions, failure="").order_by()
    for order, number, key, value in stored.values_list(
        "is_swapped", "repeat", "dimension__key", "value"
    ):
        orders[order][number - 1][key] = value
    before = requests.ratings(dimensions, orders)

    found = _answers(outcome, request, orders[is_swapped][repeat - 1], judge.is_joint)
    if not found:
        return None
    # The reply's text and tokens are stored once: with the first failure, if there is one.
    main = next((one for one in found.values() if one.failure), next(iter(found.values())))
    rows, place = [], item | {"repeat": repeat, "is_swapped": is_swapped}
    for dimension, answer in found.items():
        if answer is not main:
            answer = replace(answer, raw="", sent={}, prompt_tokens=None, completion_tokens=None)
        kept = {name: storable(one) for name, one in vars(answer).items() if name in _REPLY_FIELDS}
        rows.append(JudgeReply(judge=judge, run=run, dimension=dimension, **place, **kept))
    JudgeReply.objects.bulk_create(rows)

    study, after = judge.rater.study, requests.ratings(dimensions, orders)
    new = {(d.pk, turn): after[d.key] for d in dimensions if d.key in after.keys() - before.keys()}
    if new:
        rating_writes.write(
            study,
            rating_writes.compare(study, {(judge.rater_id, conversation.pk): new}, own=True),
            origin=Origin.JUDGE,
            codebook=judge.codebook,
        )
    else:
        study.bump_revision()  # The report counts answers, failures and tokens.
    return main


def _answers(
    outcome: Outcome, request: Request, values: Values, is_joint: bool
) -> dict[Dimension, Outcome]:
    """Read the answer to each question that `values` lacks, and add the valid answers to `values`.

    A question with `only_if` is passed over unless the same reply's answers meet its condition. If
    the earlier answer is invalid, nobody knows yet whether the question is asked, so it waits too.
    """
    asked = request.dimensions
    keys = {one.key for one in asked}
    found: dict[Dimension, Outcome] = {}
    for one in asked:
        conditions = (requests.meets(one, key, asked, values) for key in keys & one.only_if.keys())
        if one.key not in values and all(conditions):
            answer = found[one] = read(outcome, one, is_joint)
            if request.is_swapped and answer.value is not None:
                answer.value = Preference.turned(answer.value)
            if not answer.failure:
                values[one.key] = answer.value
    return found


def read(outcome: Outcome, dimension: Dimension, is_joint: bool) -> Outcome:
    """Return a copy of the outcome with one question's rating and reason, or with its failure.

    Anything but one valid answer is a failure.
    """
    if outcome.failure:
        return replace(outcome)
    entries = _entries_under(dimension.key, outcome.text) if is_joint else _entries(outcome.text)
    ratings = [value for name, value in entries if name == "rating"]
    if len(set(map(repr, ratings))) != 1:
        fault = "several ratings" if ratings else "no JSON object with a rating"
        return replace(outcome, failure=Failure.UNREADABLE, reason=f"The reply holds {fault}.")
    value = dimension.answers.from_json(rating := ratings[0])
    if value is None and not (rating is None and dimension.allows_not_applicable):
        said = "An object" if isinstance(rating, tuple) else json.dumps(rating)[:60]
        is_number = dimension.answers.schema["type"] == "integer"
        valid = "a point of the scale" if is_number else "among the options"
        return replace(outcome, failure=Failure.OFF_SCALE, reason=f"{said} is not {valid}.")
    reason = next((str(text) for name, text in entries if name == "reason"), "")
    return replace(outcome, reason=reason, value=value)


def _entries(content: str) -> _Entries:
    """List the entries of every outermost JSON object, which a model may wrap in prose."""
    place = 0
    entries: _Entries = []
    for _ in range(_MOST_STARTS):
        if (start := content.find("{", place)) < 0:
            return entries
        try:
            found, place = _DECODER.raw_decode(content, start)
            entries += found
        except (ValueError, RecursionError):
            place = start + 1
    return []


def _entries_under(key: str, content: str) -> _Entries:
    """List the entries of every JSON object that follows `"key":`, or none if one is malformed.

    Each question's object is read by itself, so that broken JSON in one answer spares the others.
    """
    starts = list(islice(re.finditer(rf'"{re.escape(key)}"\s*:\s*(?=\{{)', content), _MOST_STARTS))
    try:
        found = [entry for one in starts for entry in _DECODER.raw_decode(content, one.end())[0]]
    except (ValueError, RecursionError):
        return []
    return found if len(starts) < _MOST_STARTS else []
