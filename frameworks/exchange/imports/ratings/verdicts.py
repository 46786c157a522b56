"""The words with which files say which of two conversations is better, as `plain` spells them."""

import re

from frameworks.exchange.reading.table import plain
from frameworks.models.question_types import Preference

BETTER, TIE, WORSE = map(float, (Preference.BETTER, Preference.TIE, Preference.WORSE))

NAME = "name:"  # Before a label's meaning, this says that it is a system or an id.

_TIES = "tie tied draw equal same tiebothbad tiebothgood bothbad bothgood nopreference"
FIXED = {"better": BETTER, "worse": WORSE, **dict.fromkeys(_TIES.split(), TIE)}

_NOUN = "(?:model|system|response|reply|conversation|option|id)?"
_PLACE = re.compile(rf"{_NOUN}(?:(a|first)|b|second){_NOUN}(?:isbetter|better|wins)?")
_SIDE = re.compile(rf"{_NOUN}(?:(left)|right){_NOUN}(?:isbetter|better|wins)?")


def by_place(word: str) -> float | None:
    """Read an answer such as `A` or `model_b`, as how the first of the two compares."""
    return _read(_PLACE, word)


def by_side(word: str) -> float | None:
    """Read `left` or `right`, as how the one on the left compares."""
    return _read(_SIDE, word)


def is_verdict(cell: str) -> bool:
    word = plain(cell)
    return word in FIXED or by_place(word) is not None or by_side(word) is not None


def _read(pattern: re.Pattern[str], word: str) -> float | None:
    match = pattern.fullmatch(word)
    return None if match is None else BETTER if match[1] else WORSE
