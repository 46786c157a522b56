"""Reading one cell of a ratings file as a rating: a value on a scale, or options."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from frameworks.exchange.imports.ratings import codes
from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading import label_studio
from frameworks.exchange.reading.closing_number import closing_number
from frameworks.exchange.reading.column_values import GAPS
from frameworks.exchange.reading.numbers import number_in
from frameworks.exchange.reading.option_names import MARKS, folded
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension
from frameworks.models.question_types import NO_OPTION, SEPARATOR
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
    """Return the number to store, None for "not applicable", or GAP for no answer.

    `others` are the framework's dimensions, which the same file may rate too.
    """
    mapped = meaning_of(cell, dimension, options, others)
    if mapped == IGNORE:
        return GAP
    if dimension.answers.has_mean:
        return _on_scale(_unwrapped(cell.strip()), mapped, dimension, options, others)
    text = cell.strip() if mapped is None else mapped
    if (value := codes.read_code(text, dimension)) is not None:
        return value
    if _NOT_APPLICABLE.fullmatch(folded(_unwrapped(text))):
        return None if dimension.allows_not_applicable else GAP
    if is_no_code(text):
        return GAP
    raise codes.unknown_code(cell.strip(), dimension)


def is_no_code(text: str) -> bool:
    """Tell whether a text marks a missing answer. `None` does not, since it may be a code."""
    words = folded(_unwrapped(text))
    return words in {*GAPS, "[]"} - {NO_OPTION} or bool(_NOT_APPLICABLE.fullmatch(words))


def meaning_of(
    cell: str, dimension: Dimension, options: Options, others: Sequence[Dimension]
) -> str | None:
    """Return what the user said with --label that this cell means, or None.

    In a cell with several options, such as `1,3`, each can have been given its own meaning.
    """
    if not options.labels:
        return None
    whole = _meaning_of_one(cell, dimension, options, others)
    if whole is not None or not dimension.answers.takes_several:
        return whole
    text = SEPARATOR.join(codes.parts_of(cell.strip()))
    mark = next((one for one in MARKS if one in text), SEPARATOR)
    pieces = text.split(mark)
    meant = [_meaning_of_one(one, dimension, options, others) or one for one in pieces]
    return None if meant == pieces else mark.join(one for one in meant if one != IGNORE) or IGNORE


def _meaning_of_one(
    cell: str, dimension: Dimension, options: Options, others: Sequence[Dimension]
) -> str | None:
    """Look up a text among the labels.

    `behaviour: 1=advice` holds for one dimension. `1=advice` holds for each that has that answer.
    """
    labels = {
        folded(re.sub(r"^([\w-]+): ?", r"\1: ", old)): new for old, new in options.labels.items()
    }
    spellings = cell.strip(), _unwrapped(cell.strip())
    for text in spellings:
        if (own := labels.get(folded(f"{dimension.key}: {text}"))) is not None:
            return own
    wanted = set(map(folded, spellings))
    new = next((new for old, new in options.labels.items() if folded(old) in wanted), None)
    if new is None:
        return None
    fitting = [one for one in others if new == IGNORE or is_answer(new, one, Options())]
    if fitting and dimension not in fitting:
        return None
    is_option = (
        not dimension.answers.has_mean and codes.read_code(cell.strip(), dimension) is not None
    )
    if is_option and any(one.answers.has_mean for one in fitting):
        subject = f"{dimension.key}: {cell.strip()}"
        raise BadCell(
            f"{quoted(cell)} is an answer to {dimension.key}, but was given the meaning "
            f'{quoted(new)}, perhaps for a scale. Say what it means here with --label="{subject}='
            f'{cell.strip()}", or ={new}.',
            ("labels", subject),
        )
    return new


def _on_scale(
    text: str,
    mapped: str | None,
    dimension: Dimension,
    options: Options,
    others: Sequence[Dimension],
) -> float | None:
    text, shift = (text, options.shift) if mapped is None else (mapped, None)
    words = folded(text)
    labels = dimension.in_each_language("point_labels")
    points = unambiguous((label, int(point)) for own in labels for point, label in own.items())
    if _NOT_APPLICABLE.fullmatch(words):
        return None if dimension.allows_not_applicable else GAP

    has_comma_mark = options.decimal_mark != "point" or mapped is not None
    if (number := number_in(text)) is not None and (has_comma_mark or "," not in text):
        value = number + (shift or 0)
    elif plain(text) in points:
        value = points[plain(text)]
    elif words in GAPS:
        return GAP
    elif (beside := _number_beside_words(text, points, shift or 0)) is not None:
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
    """Tell whether a cell is an answer, or one point beyond a scale as in a shifted file."""
    try:
        if not dimension.answers.has_mean and codes.read_code(cell.strip(), dimension) is not None:
            return True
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


def _number_beside_words(text: str, points: Mapping[str, int], shift: int) -> int | None:
    """Read `5 - Very much` or `Very much (5)`, as survey tools write an answer."""
    for pattern in _NUMBER_AND_WORDS:
        if len(words := folded(text)) < 200 and (match := pattern.fullmatch(words)):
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


def shown(value: float | None, dimension: Dimension) -> str:
    """Write a rating for a message or a preview, as a file would have it."""
    if value is None:
        return "N/A"
    written = dimension.answers.in_files(value)
    return written if isinstance(written, str) else repr(written).removesuffix(".0")
