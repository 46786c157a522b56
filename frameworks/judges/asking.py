"""Asking a judge one question, and reading the rating from its reply.

This loads `openai`, so import it on use.
"""

import json
from dataclasses import replace
from functools import partial
from typing import Any

from frameworks.judges import prompts
from frameworks.llm import endpoints
from frameworks.llm.client import ModelClient, Unanswered, usual_parameters
from frameworks.llm.completions import Failure, Outcome
from frameworks.llm.cut_prompts import TOKENS_IN_A_CHECK, TruncationCheck, mark_truncated
from frameworks.models import Dimension, Judge

_MOST_STARTS = 50  # opening braces from which to try reading JSON in one reply


class JudgeClient(ModelClient):
    """Sends a judge's prompts. A run's threads share one client."""

    def __init__(self, judge: Judge) -> None:
        super().__init__(endpoints.named(judge.endpoint), judge.refused)
        self._judge, self._truncation = judge, TruncationCheck()

    def ask(self, prompt: str, dimension: Dimension) -> Outcome | None:
        """Send a prompt and return its outcome, or None if the run stopped first.

        A fault that every request would meet, such as a bad key, raises a Refusal.
        """
        messages = [{"role": "user", "content": prompt}]
        parameters = partial(self._parameters, dimension, self._judge.max_tokens)
        in_a_check = partial(self._parameters, dimension, TOKENS_IN_A_CHECK)
        try:
            outcome, refused = self.send(messages, parameters)
            outcome = _with_rating(outcome, dimension)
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


def _with_rating(outcome: Outcome, dimension: Dimension) -> Outcome:
    if outcome.failure:
        return outcome
    found = _answer(outcome.text, dimension)
    return replace(outcome, failure=found.failure, reason=found.reason, value=found.value)


def _answer(content: str, dimension: Dimension) -> Outcome:
    """Read the rating and its reason. Anything but one answer on the scale is a failure."""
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
