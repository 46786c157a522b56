"""Noticing that an endpoint read only a part of a prompt, as Ollama does without saying so.

Ollama drops the oldest turns until the rest fit (see its server/prompt.go). If the last turn is
still too long, Ollama cuts it to a fixed length. The only sign is the count of the prompt's tokens,
so a doubtful count is tested: does the count grow when the first turn is made longer?
"""

from collections.abc import Callable

from frameworks.llm.client import ModelClient, Parameters
from frameworks.llm.completions import BYTES_A_TOKEN, Failure, Outcome
from frameworks.studies.replies import Messages

# The token limit for the reply to a truncation check. The reply is not used.
TOKENS_IN_A_CHECK = 16

_DEFAULT_CONTEXT = 4000  # tokens, roughly what Ollama reads unless it is configured otherwise
_SMALLEST_CUT = 1000  # tokens; a cut prompt keeps at least half of the smallest usual context
_PADDING = " something"  # Each repetition adds one token to a prompt.
_LEAST_PADDING = 16


class TruncationCheck:
    """Tells whether a prompt was cut short. A run's threads share one check."""

    def __init__(self) -> None:
        # A prompt is checked if the endpoint's token count is below this share of our estimate. The
        # share is lowered whenever a checked prompt proves whole, so that a language with long
        # tokens is not checked every time.
        self._lowest_share = 0.75

    def is_truncated(
        self, client: ModelClient, messages: Messages, reply: Outcome, parameters: Parameters
    ) -> bool:
        """Tell whether the model wrote `reply` after reading only a part of `messages`.

        This may send up to two more requests, with `parameters`, and raises what `send` raises.
        """
        count = reply.tokens_read if client.endpoint.check_truncation else None
        if not count or reply.failure in (Failure.REFUSAL, Failure.ERROR):
            return False
        estimate = _estimate(messages)
        # Estimate from characters here, not bytes. A character of Hindi or Thai takes three bytes,
        # which would inflate the estimate.
        is_under_half = count < sum(len(one["content"]) for one in messages) / BYTES_A_TOKEN / 2
        if estimate > _DEFAULT_CONTEXT and is_under_half and not reply.cached_tokens:
            return True
        first = next(at for at, one in enumerate(messages) if one["role"] != "system")
        # The most tokens that the whole prompt could have. The endpoint's count omits any turns
        # that it dropped, and it may have dropped all but the last.
        most = count + _estimate(messages[first:-1])
        written = reply.completion_tokens or 0
        is_doubtful = most >= _SMALLEST_CUT and (
            count < self._lowest_share * estimate
            or _is_at_a_context_size(count)
            or (reply.is_from_ollama and most + written > _DEFAULT_CONTEXT / 2)
        )
        if not is_doubtful:
            return False

        def count_with(padding: int) -> int | None:
            longer = [dict(one) for one in messages]
            longer[first]["content"] += _PADDING * padding
            return client.send(longer, parameters)[0].tokens_read

        # Pad by about the reply's length, because Ollama also drops a part of the prompt if the
        # prompt and the reply together fill the context.
        if _stops_growing(count, min(max(written, _LEAST_PADDING), count), count_with):
            return True
        self._lowest_share = min(self._lowest_share, 0.9 * count / estimate)
        return False


def mark_truncated(outcome: Outcome, advice: str = "") -> None:
    outcome.failure, outcome.value = Failure.TRUNCATED, None
    outcome.reason = (
        "The model's context is too small, so it read only a part of the prompt "
        f"({outcome.tokens_read:,} tokens). For Ollama, raise OLLAMA_CONTEXT_LENGTH "
        f"and restart it. {advice}"
    ).strip()


def _estimate(messages: Messages) -> float:
    return sum(len(one["content"].encode()) for one in messages) / BYTES_A_TOKEN


def _is_at_a_context_size(count: int) -> bool:
    """Tell whether a count is near a round context size, as that of a cut prompt would be.

    Ollama cuts a prompt to the whole context, or to half of the context plus two or three tokens.
    """
    return any((count + 1) % step <= 4 for step in (500, 1024))


def _stops_growing(count: int, padding: int, count_with: Callable[[int], int | None]) -> bool:
    """Tell whether the prompt's count of tokens stays the same when padding is added.

    Only two equal counts prove a cut, since a cache or a router can also lower a count.
    """
    longer = count_with(padding)
    if longer is None or longer >= count + padding:
        return False
    return longer == count or longer == count_with(padding + 7)
