"""Checking and mending text that a database would refuse.

PostgreSQL cannot hold a NUL character, and UTF-8 cannot hold half of a surrogate pair.
"""

import re
from collections.abc import Callable
from typing import Any

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def is_storable(text: str) -> bool:
    return not _UNSTORABLE.search(text)


def storable(value: Any, on_replace: Callable[[int], None] | None = None) -> Any:
    """Replace each NUL or lone surrogate with U+FFFD, in a text or inside lists and dicts.

    `on_replace` is called with the number of characters replaced in each text that had some.
    """
    if isinstance(value, str):
        value, count = _UNSTORABLE.subn("\N{REPLACEMENT CHARACTER}", value)
        if count and on_replace:
            on_replace(count)
    elif isinstance(value, dict):
        return dict(storable(item, on_replace) for item in value.items())
    elif isinstance(value, list | tuple):
        return [storable(item, on_replace) for item in value]
    return value
