"""Reading a cell as a number, in any script and with either decimal mark."""

import re
from collections import defaultdict
from collections.abc import Iterable

from frameworks.exchange.problems import BadCell
from frameworks.wording import quoted

# This also matches `50%`, so that a column of percentages is refused and not silently ignored.
LIKE_A_NUMBER = re.compile(r"'?[-−+]?[.,]?\d[\d.,٫\s]*([eE][-+]?\d+)?%?")

_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?")
_SIGNS = {"comma": ",", "point": "."}
# Patterns for numbers in which a comma, or a point, may separate thousands.
_GROUPED = {
    "comma": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"),
    "point": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}
_GROUPED_BY_SPACES = re.compile(r"[-+]?\d{1,3}(\s\d{3})+([.,]\d+)?")
_INVISIBLE = "\u061c\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"
_USUAL_SIGNS = str.maketrans("−－＋٫．，", "--+..,", _INVISIBLE + "\u2066\u2067\u2068\u2069")
_LONGEST, _LARGEST, _MOST_EXACT = 100, 1e100, 1e15


def number_in(text: str) -> float | None:
    """Read a cell that is just a number. A comma or a point in it is its decimal mark."""
    numeral = _numeral(text).replace(",", ".")
    return float(numeral) + 0.0 if _NUMBER.fullmatch(numeral) else None


def whole_number_in(text: str) -> int | None:
    """Read 3, 3.0 or 3,0 as 3, but nothing that would have to be rounded."""
    number = number_in(text)
    is_whole = number is not None and abs(number) < _MOST_EXACT and number.is_integer()
    return int(number or 0) if is_whole else None


def may_have_thousands(text: str, mark: str) -> bool:
    return bool(_GROUPED[mark].fullmatch(_numeral(text)))


def marks_in(text: str) -> set[str]:
    return {name for name, sign in _SIGNS.items() if sign in _numeral(text)}


def decimal_marks(numbers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Work out each metric's decimal mark: "comma", "point", or "" if that is unclear.

    `numbers` has (metric, cell) pairs. Metrics may come from different tools. So a mark is taken to
    separate thousands only if the same metric's numbers show that.
    """
    used: dict[str, set[str]] = defaultdict(set)
    decimal: dict[str, set[str]] = defaultdict(set)  # the marks that cannot separate thousands
    for metric, text in numbers:
        used[metric] |= (own := marks_in(text))
        decimal[metric] |= {name for name in own if not may_have_thousands(text, name)}
    in_file = set().union(*decimal.values()) or {"point"}
    marks = {metric: decimal[metric] or in_file | used[metric] for metric in used}
    return {metric: min(own) if len(own) == 1 else "" for metric, own in marks.items()}


def read_number(text: str, mark: str) -> float:
    """Read a number whose decimal mark is `mark`. The other mark may separate thousands."""
    grouping = [name for name in _SIGNS if name != mark and may_have_thousands(text, name)]
    if grouping and not mark:
        raise BadCell(
            f"the mark in {quoted(text)} may be a decimal one, or may separate thousands. "
            "Say which the file has with --decimal-mark.",
            ("decimal_mark", ""),
        )
    number = number_in(_numeral(text).replace(_SIGNS[grouping[0]], "") if grouping else text)
    if number is None or not abs(number) < _LARGEST:
        raise BadCell(f"{quoted(text)} is not a number. Leave the cell empty if there is none.")
    return number


def _numeral(text: str) -> str:
    """Convert a number's signs and separators to ASCII, and remove spaces and invisible marks."""
    if len(text := text.strip()) > _LONGEST:
        return ""
    text = text if text.isascii() else text.translate(_USUAL_SIGNS).strip()
    return "".join(text.split()) if _GROUPED_BY_SPACES.fullmatch(text) else text
