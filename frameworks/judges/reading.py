"""Reading a model's reply. Whatever is not plainly one answer on the scale is a failure."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from frameworks.models import Dimension, JudgeReply

Failure = JudgeReply.Failure

_THINKING = re.compile(r"^.*</think>", re.DOTALL)
_MOST_STARTS = 50


@dataclass
class Outcome:
    """The fields of a `JudgeReply` that come from the endpoint."""

    failure: str = ""
    reason: str = ""
    value: float | None = None
    raw: str = ""
    sent: dict[str, Any] = field(default_factory=dict)
    model: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


def read(raw: str, dimension: Dimension) -> Outcome:
    """`raw` is the body of a chat completion."""
    try:
        body = json.loads(raw)
        choice = body["choices"][0]
        message = choice.get("message") or {}
        content, refusal = message.get("content") or "", message.get("refusal")
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        content = _THINKING.sub("", content)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Outcome(Failure.ERROR, "The endpoint's answer is not a chat completion.", raw=raw)

    if refusal or choice.get("finish_reason") in ("content_filter", "refusal"):
        outcome = Outcome(Failure.REFUSAL, str(refusal or "The endpoint's filter stopped it."))
    elif choice.get("finish_reason") == "length":
        outcome = Outcome(Failure.CUT_OFF, "The reply ran out of tokens.")
    elif choice.get("finish_reason") in ("error", "abort"):
        outcome = Outcome(Failure.ERROR, "The endpoint broke the reply off.")
    elif content.lstrip().startswith("<think>"):
        outcome = Outcome(Failure.CUT_OFF, "The reply ends while the model is still thinking.")
    else:
        outcome = _answer(content, dimension)
    usage = body.get("usage") if isinstance(body.get("usage"), dict) else {}
    for name in ("prompt_tokens", "completion_tokens"):
        if type(count := usage.get(name)) is int and 0 <= count < 2**31:
            setattr(outcome, name, count)
    outcome.raw, outcome.model = raw, str(body.get("model") or "")[:200]
    return outcome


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
    """Those of every outermost object. Without a schema, models wrap theirs in fences and prose."""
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
