"""Reading one cell of a ratings file as a value on a dimension's scale."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading import label_studio
from frameworks.exchange.reading.closing_number import closing_number
from frameworks.exchange.reading.column_values import GAPS
from frameworks.exchange.reading.numbers import number_in
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension
from frameworks.wording import quoted

T = TypeVar("T")

GAP = float("nan")  # No answer. Compare with `is`, since NaN equals nothing.

_NOT_APPLICABLE = re.compile(r"(n/a|n\.a\.|not applicable|لا ينطبق)( ?\(.*| [-–] .*|: .*)?")
_WORDS = r"[^\W\d][^\d]*?"
_NUMBER_AND_WORDS = (
    re.compile(rf"(?P<number>[+-]?\d+)(?P<joint>\s*[-–—=:.)(]\s*|\s+)(?P<words>{_WORDS})\)?"),
    re.compile(rf"(?P<words>{_WORDS})(?P<joint>\s*[–—=:(]\s*|\s+-\s+|\s+)(?P<number>[+-]?\d+)\)?"),
)


class OffScale(BadCell):
    def __init__(self, text: str, value: float, dimension: Dimension, shift: int | None) -> None:
        low, high = dimension.scale
        shifted = f", shifted by {shift}," if shift else ""
        self.value, self.dimension = value, dimension
        self.cause = (
            f"{quoted(text)}{shifted} is outside the scale {low} to {high} of {dimension.key}."
        )
        advice = (
            "If a rater or a question was coded otherwise, correct the file. "
            f'If it marks a missing answer, give --label="{text[:40]}={IGNORE}".'
        )
        super().__init__(f"{self.cause} {advice}", ("labels", text))


def read_value(
    cell: str, dimension: Dimension, options: Options, others: Sequence[Dimension] = ()
) -> float | None:
    """Return a number on the scale, None for "not applicable", or GAP for no answer."""
    text = _unwrapped(cell.strip())
    spellings = _folded(cell), _folded(text)
    mapped = next((new for old, new in options.labels.items() if _folded(old) in spellings), None)
    if mapped == IGNORE:
        return GAP
    text, shift = (text, options.shift) if mapped is None else (mapped, None)
    folded = _folded(text)
    labels = dimension.in_each_language("point_labels")
    points = unambiguous((label, int(point)) for own in labels for point, label in own.items())
    if _NOT_APPLICABLE.fullmatch(folded):
        return None if dimension.allows_not_applicable else GAP

    has_comma_mark = options.decimal_mark != "point" or mapped is not None
    if (number := number_in(text)) is not None and (has_comma_mark or "," not in text):
        value = number + (shift or 0)
    elif plain(text) in points:
        value = points[plain(text)]
    elif folded in GAPS:
        return GAP
    elif (beside := _number_beside_words(text, folded, points, shift or 0)) is not None:
        value = beside
    elif (closing := closing_number(text, dimension, others)) is None:
        runs = " If it lists repeated runs, give --repeats with mean, first or last."
        raise BadCell(
            f"{quoted(text)} is not a rating. If it stands for one, give "
            f'--label="{" ".join(text[:500].split())}=NUMBER", or ={IGNORE} for no answer.'
            + (runs if text.startswith("[") and text.endswith("]") else ""),
            ("labels", text),
        )
    elif options.closing_number:
        value = closing + (shift or 0)
    else:
        message = "it holds a text that ends with its rating. To take that, give --closing-number."
        raise BadCell(message, ("closing_number", ""))
    if not dimension.scale.low <= value <= dimension.scale.high:
        raise OffScale(text, value, dimension, shift)
    return round(float(value), 12) if shift else float(value)


def is_answer(cell: str, dimension: Dimension, options: Options) -> bool:
    """Tell whether a cell is on the scale, or one point beyond it as in a file that is shifted."""
    try:
        read_value(cell, dimension, options)
    except OffScale as fault:
        return fault.value in (dimension.scale.low - 1, dimension.scale.high + 1)
    except BadCell:
        return False
    return True


def unambiguous(named: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Index things by their names, ignoring case, spacing and punctuation.

    If different things would get the same key, as “Good” and “Good+” would, leave that key out.
    """
    pairs = [(plain(name), thing) for name, thing in named]
    found = dict(pairs)
    doubtful = {"", *(name for name, thing in pairs if found[name] != thing)}
    return {name: thing for name, thing in found.items() if name not in doubtful}


def _number_beside_words(
    text: str, folded: str, points: Mapping[str, int], shift: int
) -> int | None:
    """Read `5 - Very much` or `Very much (5)`, as survey tools write an answer."""
    for pattern in _NUMBER_AND_WORDS:
        if len(folded) < 200 and (match := pattern.fullmatch(folded)):
            number, point = int(match["number"]) + shift, points.get(plain(match["words"]))
            if point == number or (point is None and _is_caption(match)):
                return number
            if point is not None:
                raise BadCell(
                    f"{quoted(text)} disagrees with the scale, on which that label is {point}. "
                    'Say which is meant with --label "ANSWER=NUMBER".',
                    ("labels", text),
                )
    return None


def _is_caption(match: re.Match[str]) -> bool:
    """Tell whether the words beside a number are just its label, as in `4 - Often` or `Often (4)`.

    `Code: 4` does not count. Nor do `4. Mai` and `3-Apr`, which are the dates that Excel makes of
    4.5 and 3.4.
    """
    joint = r" ?\(" if match.start("number") else r" [-–—] | ?= ?|: | ?\("
    doubt = r"\b(or|maybe|perhaps|unsure|error|failed|retry)\b|\?|\. "
    return bool(re.fullmatch(joint, match["joint"])) and not re.search(doubt, match["words"])


def _unwrapped(text: str) -> str:
    """Remove the apostrophe or the JSON that some programs put around an answer."""
    if text.startswith(("[", '{"')) and len(text) < 500:
        try:
            value = json.loads(text)
        except ValueError:
            return text
        # Do not unwrap a record with several fields: the user must say which field is the rating.
        inside = value if isinstance(value, dict) and len(value) > 1 else label_studio.answer(value)
        return str(inside) if type(inside) in (str, int, float) else text
    return re.sub(r'^="(.*)"$|^\'(.+)$', r"\1\2", text)


def _folded(text: str) -> str:
    """Remove case, doubled spaces, and the invisible marks around right-to-left numbers."""
    visible = "".join(c for c in text[:500] if unicodedata.category(c) != "Cf")
    return " ".join(visible.casefold().split())
