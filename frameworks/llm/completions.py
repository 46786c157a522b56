"""Reading a chat completion, whole or as a stream: its text, its tokens and why it ended."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from frameworks.llm.errors import filtered_for
from frameworks.models import JudgeReply

Failure = JudgeReply.Failure

BYTES_A_TOKEN = 4  # an average, for estimating tokens without the model's tokenizer

_NAME = "(?i:think|thinking|thought)"
_CLOSING = f"</{_NAME}>"
OPENING_TAG, THINKING_TAG = re.compile(f"<{_NAME}>"), re.compile(f"</?{_NAME}>")
_STILL_THINKING = re.compile(rf"\s*<{_NAME}>")
# Matches a closing tag such as </think>. The group `end` is set if the tag ends the thinking, and
# not if the tag is merely mentioned: in quotation marks, in a block of code or inside a sentence.
_QUOTED_OR_END = re.compile(
    rf"""[`'"“‘(]{_CLOSING}[`'"”’).,]|```\w*\n{_CLOSING}\n```"""
    rf"""|[\w,:] {_CLOSING}( (?![A-Z\s])|[.,;:?!"”)]|\Z)|(?P<end>{_CLOSING})"""
)
_UNFINISHED_TAG = re.compile(r"\s*<\w{0,8}")
# The values of `finish_reason` that mean a filter. Gemini adds a detail, as in
# "content_filter: SAFETY", and a proxy may pass on the detail alone.
_FILTERED = re.compile("content_filter|refusal|safety|prohibited_content|blocklist|spii|recitation")
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_LONGEST_STREAMED = 100_000  # characters, for an endpoint that takes no limit on tokens


@dataclass
class Outcome:
    """The result of one request. A judge's run stores the fields that `JudgeReply` also has."""

    failure: str = ""
    reason: str = ""
    text: str = ""
    value: float | None = None
    raw: str = ""
    sent: dict[str, Any] = field(default_factory=dict)
    model: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None  # including the model's thinking
    cached_tokens: int | None = None
    is_from_ollama: bool = False
    # The model's thinking, if it ended in `</think>` but had no opening tag. Some models' chat
    # templates put the opening tag in the prompt, so the reply lacks it.
    unmarked_thinking: str = ""

    @property
    def tokens_read(self) -> int | None:
        """The prompt's tokens with the cached ones, which some endpoints count separately."""
        counted, cached = self.prompt_tokens or 0, self.cached_tokens or 0
        return (counted + cached if cached > counted else counted) or None


def read(raw: str) -> Outcome:
    """Read the text or the failure from the body of a chat completion."""
    try:
        body = json.loads(raw)
        choice = body["choices"][0]
        message = choice.get("message") or {}
        whole, refusal = _content(message), message.get("refusal")
        thinking, content = _split_off_thinking(whole)
    except _MALFORMED:
        return Outcome(Failure.ERROR, "The endpoint's answer is not a chat completion.")

    finish = str(choice.get("finish_reason"))[:60].lower()
    if refusal or _FILTERED.match(finish):
        said = refusal or f"The endpoint's filter stopped it ({filtered_for(choice) or finish})."
        outcome = Outcome(Failure.REFUSAL, str(said))
    elif finish == "length":
        outcome = Outcome(Failure.CUT_OFF, "The reply ran out of tokens.", _visible(content))
    elif finish in ("error", "abort"):
        outcome = Outcome(Failure.ERROR, "The endpoint broke the reply off.", _visible(content))
    elif _STILL_THINKING.match(content):
        outcome = Outcome(Failure.CUT_OFF, "The reply ends while the model is still thinking.")
    else:
        outcome = Outcome(text=content.strip())
    outcome.prompt_tokens = _count(body, "usage", "prompt_tokens")
    outcome.completion_tokens = _count(body, "usage", "completion_tokens")
    outcome.cached_tokens = (
        _count(body, "usage", "prompt_tokens_details", "cached_tokens")
        or _count(body, "usage", "cache_read_input_tokens")
        or _count(body, "usage", "prompt_cache_hit_tokens")
    )
    # Gemini bills its thinking as output, and includes it only in the total.
    if (total := _count(body, "usage", "total_tokens")) and outcome.tokens_read:
        outcome.completion_tokens = max(outcome.completion_tokens or 0, total - outcome.tokens_read)
    outcome.model = str(body.get("model") or "")[:200]
    outcome.is_from_ollama = body.get("system_fingerprint") == "fp_ollama"
    outcome.unmarked_thinking = thinking
    return outcome


def assembled(chunks: Iterable[bytes], on_text: Callable[[str], None]) -> str:
    """Join a stream's events into the body of one completion, passing on the text as it grows.

    An error event is returned unchanged, and so is the body from an endpoint that does not stream.
    """
    body: dict[str, Any] = {}
    # A stream that ends without a `finish_reason` was broken off.
    ending: dict[str, Any] = {"finish_reason": "abort"}
    message, others = {"content": "", "refusal": ""}, []
    for line in _lines(chunks):
        if not line.startswith("data:"):
            others.append(line)
            continue
        if (data := line.removeprefix("data:").strip()) == "[DONE]":
            break
        try:
            event = json.loads(data)
            choice = (event.get("choices") or [{}])[0]
            if event.get("error") or choice.get("error"):
                return data
            delta = choice.get("delta") or {}
            message["content"] += _content(delta)
            message["refusal"] += delta.get("refusal") or ""
        except _MALFORMED:
            return data
        body |= {name: value for name, value in event.items() if value}
        ending = choice if choice.get("finish_reason") else ending
        on_text(_visible(_after_marked_thinking(message["content"])))
        if len(message["content"]) > _LONGEST_STREAMED:
            ending = {"finish_reason": "length"}
            break
    if not body:
        return "\n".join(others)
    return json.dumps(body | {"choices": [ending | {"message": message}]})


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """Split a stream into lines, at line feeds only.

    The HTTP client's own method also splits at U+2028, which can occur inside a reply.
    """
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line.decode(errors="replace") for line in lines)
    yield rest.decode(errors="replace")


def _content(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return "".join(p.get("text", "") for p in content) if isinstance(content, list) else content


def _split_off_thinking(whole: str) -> tuple[str, str]:
    """Separate a model's thinking from its reply, and return both.

    The thinking is returned only if it lacks an opening `<think>` tag. Otherwise it is dropped.
    """
    if not _STILL_THINKING.match(whole):
        end = _end_of_thinking(whole)
        reply = whole[end:].lstrip()
        return whole.removesuffix(reply).lstrip(), reply
    reply = _after_marked_thinking(whole)
    if _STILL_THINKING.match(reply):  # Every closing tag looks quoted, so take the first.
        reply = re.split(_CLOSING, reply, maxsplit=1)[-1]
    return "", reply


def _after_marked_thinking(text: str) -> str:
    while _STILL_THINKING.match(text) and (end := _end_of_thinking(text)):
        text = text[end:]
    return text


def _end_of_thinking(text: str) -> int:
    """Return the index just after the first `</think>` tag that is not quoted, or 0 if none."""
    return next((found.end() for found in _QUOTED_OR_END.finditer(text) if found["end"]), 0)


def _visible(unfinished: str) -> str:
    """Return the text of an unfinished reply, or "" while the model is still thinking.

    Thinking is hidden because it may quote the prompt.
    """
    is_hidden = _STILL_THINKING.match(unfinished) or _UNFINISHED_TAG.fullmatch(unfinished)
    return "" if is_hidden else unfinished.lstrip()


def _count(found: Any, *path: str) -> int | None:
    """Return the count at this path of keys, or None if it is missing or cannot be stored."""
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    return found if type(found) is int and 0 <= found < 2**31 else None
