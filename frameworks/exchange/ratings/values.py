"""Reading one cell of a ratings file as a value on a dimension's scale."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import TypeVar

from frameworks.exchange.options import IGNORE
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading import label_studio
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension
from frameworks.wording import quoted

T = TypeVar("T")

GAP = float("nan")  # no answer; compare with `is`

_GAPS = {"", "na", "nan", "null", "none", "<na>", "#n/a", "-", "–", "—", ".", "{}", "\\n"}
_NOT_APPLICABLE = {"n/a", "n.a.", "not applicable", "لا ينطبق"}
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?"
_WORDS = r"[^\W\d][^\d]*?"
_NUMBER_AND_WORDS = (
    re.compile(rf"(?P<number>[+-]?\d+)(?P<joint>\s*[-–—=:.)(]\s*|\s+)(?P<words>{_WORDS})\)?"),
    re.compile(rf"(?P<words>{_WORDS})(?P<joint>\s*[–—=:(]\s*|\s+-\s+|\s+)(?P<number>[+-]?\d+)\)?"),
)


def read_value(cell: str, dimension: Dimension, labels: Mapping[str, str]) -> float | None:
    """Return a number on the scale, None for "not applicable", or GAP for no answer.

    `labels` is the user's mapping from answers to numbers.
    """
    text = _unwrapped(cell.strip())
    spellings = _folded(cell), _folded(text)
    mapped = next((new for old, new in labels.items() if _folded(old) in spellings), None)
    if mapped == IGNORE:
        return GAP
    text = text if mapped is None else mapped
    folded = _folded(text)
    points = unambiguous(
        (label, int(point))
        for texts in (vars(dimension), *dimension.translations.values())
        for point, label in texts.get("point_labels", {}).items()
    )
    if folded in _NOT_APPLICABLE:
        return None if dimension.allows_not_applicable else GAP

    numeral = folded.replace("−", "-").replace(",", ".").replace("٫", ".")
    if re.fullmatch(_NUMBER, numeral):
        value = float(numeral) + 0.0
    elif plain(text) in points:
        value = points[plain(text)]
    elif folded in _GAPS:
        return GAP
    else:
        value = _number_beside_words(text, folded, points)
    low, high = dimension.scale
    if not low <= value <= high:
        raise BadCell(
            f"{quoted(text)} is outside the scale {low} to {high} of {dimension.key}. "
            f'If it marks a missing answer, give --label="{text[:40]}={IGNORE}".',
            ("labels", text),
        )
    return float(value)


def unambiguous(named: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Index things by plain name, leaving out a name that fits two, as “Good” and “Good+” do."""
    pairs = [(plain(name), thing) for name, thing in named]
    found = dict(pairs)
    doubtful = {"", *(name for name, thing in pairs if found[name] != thing)}
    return {name: thing for name, thing in found.items() if name not in doubtful}


def _number_beside_words(text: str, folded: str, points: Mapping[str, int]) -> int:
    """Read `5 - Very much` or `Very much (5)`, as survey tools write an answer."""
    for pattern in _NUMBER_AND_WORDS:
        if len(folded) < 200 and (match := pattern.fullmatch(folded)):
            number, point = int(match["number"]), points.get(plain(match["words"]))
            if point == number or (point is None and _is_caption(match)):
                return number
            if point is not None:
                raise BadCell(
                    f"{quoted(text)} disagrees with the scale, on which that label is {point}. "
                    'Say which is meant with --label "ANSWER=NUMBER".',
                    ("labels", text),
                )
    raise BadCell(
        f"{quoted(text)} is not a rating. If it stands for one, give "
        f'--label="{" ".join(text[:40].split())}=NUMBER", or ={IGNORE} for no answer.',
        ("labels", text),
    )


def _is_caption(match: re.Match[str]) -> bool:
    """Tell whether the words only label the number, as in `4 - Quite a bit`.

    `4. Mai` and `3-Apr` do not: they are what Excel makes of 4.5 and 3.4.
    """
    is_set_apart = re.fullmatch(r" [-–—] | ?= ?|: | ?\(", match["joint"])
    return bool(is_set_apart) and not re.search(r"\b(or|maybe|perhaps|unsure)\b|\?", match["words"])


def _unwrapped(text: str) -> str:
    """Remove the apostrophe or the JSON that some programs put around an answer."""
    if text.startswith(("[", '{"')) and len(text) < 500:
        try:
            inside = label_studio.answer(json.loads(text))
        except ValueError:
            return text
        return str(inside) if type(inside) in (str, int, float) else text
    return re.sub(r'^="(.*)"$|^\'(.+)$', r"\1\2", text)


def _folded(text: str) -> str:
    """Remove case, doubled spaces, and the invisible marks around right-to-left numbers."""
    visible = "".join(c for c in text[:500] if unicodedata.category(c) != "Cf")
    return " ".join(visible.casefold().split())
