"""Reading a judge's rating. Whatever is not plainly one answer on the scale is a failure.

Asking a judge one question, and checking that its model read the whole prompt.
"""

import json
from dataclasses import replace
from functools import partial
from typing import Any

from frameworks.judges import prompts
from frameworks.llm.client import ModelClient, Unanswered, usual_parameters
from frameworks.llm.completions import Failure, Outcome
from frameworks.llm.cut_prompts import TOKENS_IN_A_CHECK, TruncationCheck, mark_truncated
from frameworks.llm.endpoints import Endpoint
from frameworks.models import Dimension, Judge

_MOST_STARTS = 50


def with_rating(outcome: Outcome, dimension: Dimension) -> Outcome:
    if outcome.failure:
        return outcome
    found = _answer(outcome.text, dimension)
    return replace(outcome, failure=found.failure, reason=found.reason, value=found.value)


def _answer(content: str, dimension: Dimension) -> Outcome:
    entries = _entries(content)
    ratings = [value for name, value in entries if name == "rating"]
    reason = next((str(value) for name, value in entries if name == "reason"), "")
    if len(set(map(repr, ratings))) != 1:
        fault = "several ratings" if ratings else "no JSON object with a rating"
        return Outcome(Failure.UNREADABLE, f"The reply holds {fault}.")
    rating = ratings[0]
    if rating is None and dimension.allows_not_applicable:
        return Outcome(reason=reason)
    for point, _ in dimension.points:
        if not isinstance(rating, bool) and rating in (point, str(point)):
            return Outcome(reason=reason, value=point)
    return Outcome(Failure.OFF_SCALE, f"{json.dumps(rating)[:60]} is not a point of the scale.")


def _entries(content: str) -> list[tuple[str, Any]]:
    """List the entries of every outermost JSON object, which a model may wrap in prose."""
    decoder, place = json.JSONDecoder(object_pairs_hook=list), 0
    entries: list[tuple[str, Any]] = []
    for _ in range(_MOST_STARTS):
        if (start := content.find("{", place)) < 0:
            return entries
        try:
            found, place = decoder.raw_decode(content, start)
            entries += found
        except (ValueError, RecursionError):
            place = start + 1
    return []


class JudgeClient(ModelClient):
    """Sends a judge's prompts. A run's threads share it."""

    def __init__(self, judge: Judge, endpoint: Endpoint) -> None:
        super().__init__(endpoint, judge.refused)
        self._judge, self._truncation = judge, TruncationCheck()

    def ask(self, prompt: str, dimension: Dimension) -> Outcome | None:
        """Send a prompt and return its outcome, or None if the run stopped first.

        It raises a Refusal when no other request could succeed either.
        """
        messages = [{"role": "user", "content": prompt}]
        parameters = partial(self._parameters, dimension, self._judge.max_tokens)
        in_a_check = partial(self._parameters, dimension, TOKENS_IN_A_CHECK)
        try:
            outcome, refused = self.send(messages, parameters)
            outcome = with_rating(outcome, dimension)
            self.refused |= refused
            if self._truncation.is_truncated(self, messages, outcome, in_a_check):
                mark_truncated(outcome, "Or make a variant with fewer examples.")
        except Unanswered as unanswered:
            return unanswered.outcome
        return outcome

    def _parameters(
        self, dimension: Dimension, room: int, refused: frozenset[str]
    ) -> dict[str, Any]:
        sent = usual_parameters(self._judge.model, self._judge.temperature, room, refused)
        if "json_schema" not in refused:
            schema = {"name": "rating", "strict": True, "schema": prompts.schema(dimension)}
            sent["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json_object" not in refused:
            sent["response_format"] = {"type": "json_object"}
        return sent
