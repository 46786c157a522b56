"""Reading a model's reply. Whatever is not plainly one answer on the scale is a failure."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from frameworks.models import Dimension, JudgeReply

Failure = JudgeReply.Failure

_THINKING_TAG = "(think|thinking|thought)"
_THINKING = re.compile(rf"^.*</{_THINKING_TAG}>", re.DOTALL | re.IGNORECASE)
# Gemini adds its reason, as in "content_filter: OTHER", and a proxy may pass on that reason alone.
_FILTERED = re.compile("content_filter|refusal|safety|prohibited_content|blocklist|spii|recitation")
_MOST_STARTS = 50


@dataclass
class Outcome:
    """What came from the endpoint. The fields that a `JudgeReply` also has are stored."""

    failure: str = ""
    reason: str = ""
    value: float | None = None
    raw: str = ""
    sent: dict[str, Any] = field(default_factory=dict)
    model: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    is_from_ollama: bool = False

    @property
    def tokens_read(self) -> int | None:
        """Most endpoints include the cached tokens in `prompt_tokens`, and some leave them out."""
        counted, cached = self.prompt_tokens or 0, self.cached_tokens or 0
        return (counted + cached if cached > counted else counted) or None


def read(raw: str, dimension: Dimension) -> Outcome:
    """Read the rating or the failure from the body of a chat completion."""
    try:
        body = json.loads(raw)
        choice = body["choices"][0]
        message = choice.get("message") or {}
        content, refusal = message.get("content") or "", message.get("refusal")
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        content = _THINKING.sub("", content)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Outcome(Failure.ERROR, "The endpoint's answer is not a chat completion.")

    finish = str(choice.get("finish_reason"))[:60].lower()
    if refusal or _FILTERED.match(finish):
        said = refusal or f"The endpoint's filter stopped it ({finish})."
        outcome = Outcome(Failure.REFUSAL, str(said))
    elif finish == "length":
        outcome = Outcome(Failure.CUT_OFF, "The reply ran out of tokens.")
    elif finish in ("error", "abort"):
        outcome = Outcome(Failure.ERROR, "The endpoint broke the reply off.")
    elif re.match(rf"\s*<{_THINKING_TAG}>", content, re.IGNORECASE):
        outcome = Outcome(Failure.CUT_OFF, "The reply ends while the model is still thinking.")
    else:
        outcome = _answer(content, dimension)
    outcome.prompt_tokens = _count(body, "usage", "prompt_tokens")
    outcome.completion_tokens = _count(body, "usage", "completion_tokens")
    outcome.cached_tokens = (
        _count(body, "usage", "prompt_tokens_details", "cached_tokens")
        or _count(body, "usage", "cache_read_input_tokens")
        or _count(body, "usage", "prompt_cache_hit_tokens")
    )
    outcome.model = str(body.get("model") or "")[:200]
    outcome.is_from_ollama = body.get("system_fingerprint") == "fp_ollama"
    return outcome


def _count(found: Any, *path: str) -> int | None:
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    return found if type(found) is int and 0 <= found < 2**31 else None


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
