"""Small pieces of English for messages."""

import difflib
import re
from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int = 12) -> str:
    """`a, b and c`, cut short after `most` names."""
    words = list(names)
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(text: str) -> str:
    """A user's text, in quotation marks and short enough for one line."""
    text = " ".join(text.split())
    return f"“{text if len(text) <= 60 else text[:57] + '…'}”"


def nearest(word: str, known: Iterable[str]) -> str | None:
    matches = difflib.get_close_matches(word[:200], list(known), n=1, cutoff=0.5)
    return matches[0] if matches else None


def loose_pattern(typed: str) -> str:
    """A regular expression for these words, with any spacing and either apostrophe."""
    return r"\s+".join(re.sub("['’]", "['’]", re.escape(word)) for word in typed.split())


def figure(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    """Write a number with a true minus sign. None is a dash, and `signed` shows a plus."""
    return "–" if value is None else with_minus(f"{value:{'+' if signed else ''}z,.{digits}f}")


def with_minus(numbers: str) -> str:
    """Give a true minus sign to numbers that are already written out."""
    return numbers.replace("-", "−")
