"""Finding the options that a cell names, for a dimension or for an item of a questionnaire."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from frameworks.exchange.reading.numbers import whole_number_in
from frameworks.exchange.reading.table import plain
from frameworks.models.question_types import SEPARATOR

MARKS = (SEPARATOR, ";", ",", "،")  # what may stand between several options

_SIGNS = re.compile(r"[+<>=?|]|^[-−–]|[-−–]$")
_JOINT = re.compile(r"\s*[=:(]\s*|\s+[-–—]\s+|(?<=\d)[.)]\s+")
_MOST_PIECES = 100


def folded(text: str) -> str:
    """Remove case, doubled spaces, and the invisible marks around right-to-left text."""
    visible = "".join(c for c in text[:500] if unicodedata.category(c) != "Cf")
    return " ".join(unicodedata.normalize("NFC", visible).casefold().split())


def _loose(text: str) -> str:
    """Also remove punctuation, unless it may tell options apart, as in `R+` and `R-` or `<18`."""
    if (number := whole_number_in(text)) is not None:
        return str(number)
    if re.search(r"\d", text) or not plain(text):
        return folded(text)
    return plain(text) + "".join(_SIGNS.findall(folded(text)))


class OptionNames:
    """Looks up an option's key by any of its names. `named` has (name, key) pairs."""

    def __init__(self, named: Iterable[tuple[str, str]]) -> None:
        pairs = list(named)
        self._indexes: list[tuple[Callable[[str], str], dict[str, set[str]]]] = []
        for form in (str, folded, _loose):
            index: dict[str, set[str]] = {}
            self._indexes.append((form, index))
            for name, key in pairs:
                index.setdefault(form(name), set()).add(key)
        self._keys = {key for _, key in pairs}

    def one(self, text: str) -> str | None:
        """Return the key of the option with this name, or None if there is not exactly one."""
        if (text := text.strip()) in self._keys:
            return text
        for form, index in self._indexes:
            if found := index.get(form(text)):
                return min(found) if len(found) == 1 else None
        return None

    def captioned(self, text: str) -> str | None:
        """Like `one`, but also read `2 - Advice` or `Advice (2)`, as survey tools write them."""
        if key := self.one(text):
            return key
        parts = _JOINT.split(text[:500].strip().removesuffix(")"), maxsplit=1)
        keys = {self.one(part) for part in parts if self.one(part) or not part.isdecimal()}
        return keys.pop() if len(keys) == 1 < len(parts) else None

    def several(self, text: str) -> list[str] | None:
        """Return the keys of the options in a text, or None if any part of it is unknown.

        Attune puts `|` between options. Survey tools put a comma or a semicolon, which an option's
        own name may have too.
        """
        for mark in MARKS:
            pieces = text.removesuffix(mark).split(mark)
            keys: list[str] = []
            while 0 < len(pieces) <= _MOST_PIECES:
                longest_first = range(1 if mark == SEPARATOR else len(pieces), 0, -1)
                tried = ((n, self._piece(mark.join(pieces[:n]))) for n in longest_first)
                size, key = next((one for one in tried if one[1]), (0, None))
                if key is None:
                    break
                pieces, keys = pieces[size:], [*keys, key]
            if not pieces:
                return keys
        return None

    def _piece(self, text: str) -> str | None:
        """Look up one option. Ignoring punctuation must not turn `a,b` into an option `ab`."""
        key = self.captioned(text)
        is_list = key and re.search("[;,،]", text) and folded(text) not in self._indexes[1][1]
        return None if is_list and all(map(self.one, re.split("[;,،]", text))) else key
