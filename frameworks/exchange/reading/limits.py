"""The limits on a conversation, and the points at which reading a file stops early."""

from collections.abc import Mapping

from django.conf import settings

from frameworks.models import Turn
from frameworks.wording import quoted

# Reading stops only at this multiple of a size limit, so that one error message can list every
# conversation that is slightly too large. The margin also leaves room in a row for JSON's escapes
# and for several systems' replies.
_MARGIN = 8


def longest_row() -> int:
    """Return the most characters that a row may have. Parsing a row takes many times its size."""
    return _MARGIN * max(settings.ATTUNE_MAX_CONVERSATION_BYTES, 10**6)


def most_rows_of_a_conversation() -> int:
    return _MARGIN * settings.ATTUNE_MAX_TURNS


def broken_by(turns: list[Turn], metadata: Mapping[str, str]) -> str:
    """Say which limit a conversation breaks, or return an empty string."""
    if len(turns) > settings.ATTUNE_MAX_TURNS:
        return f"has over {settings.ATTUNE_MAX_TURNS:,} turns (ATTUNE_MAX_TURNS)"
    most = settings.ATTUNE_MAX_CONVERSATION_BYTES
    too_large = f"is over {most:,} bytes (ATTUNE_MAX_CONVERSATION_BYTES)"
    text = _bytes("".join(turn["text"] for turn in turns))
    if text > most:
        return too_large
    if text + _bytes("".join([*metadata, *metadata.values()])) > most:
        largest = max(metadata, key=lambda name: len(metadata[name]))
        return f"{too_large} with its metadata, of which {quoted(largest)} is the largest"
    return ""


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
