"""Reading and checking the TOML documents that describe frameworks and questionnaires.

The admin's editors build the same tables, so a file and an editor get the same checks. In these
functions, `where` names the table for a refusal, such as "dimension 3".
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, TypeVar

import webencodings
from django.conf import settings
from django.conf.locale import LANG_INFO
from django.utils.translation import get_language_info

from frameworks.refusal import Refusal
from frameworks.wording import listed, quoted

T = TypeVar("T")
Fields = dict[str, Any]

MOST_BYTES = 500_000
_DEEPEST, _MOST_DIGITS = 16, 18
_TOO_DEEP = f"its keys, tables or lists are nested more than {_DEEPEST} deep."
_TOO_MANY_DIGITS = f"it has a number of more than {_MOST_DIGITS} digits."
# These patterns find a dotted key with too many parts before the file is parsed. The memory that
# tomllib needs for a key such as a.b.c grows with the square of its length.
_KEY_PART = r"""(?:[A-Za-z0-9_-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY_PART}[ \t]*+){{{_DEEPEST}}}")
_TYPE_NAMES = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    dict: "a table",
    list: "a list",
}


def parsed_file(name: str, content: bytes, parse: Callable[[Fields], T]) -> T:
    """Read a TOML file and pass its tables to `parse`. Any refusal names the file."""
    try:
        return parse(_tables_in(content))
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{name} is not a TOML file: {error}.") from error
    except Refusal as error:
        raise Refusal(f"{name}: {error}") from error


def decoded(content: bytes) -> str:
    """Read a small file as UTF-8, or as its byte-order mark says."""
    try:
        return webencodings.decode(content, "utf-8", "strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refusal(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from error


def _tables_in(content: bytes) -> Fields:
    """Read TOML, refusing a file that is too large or too deeply nested. tomllib has no limits."""
    if len(content) > MOST_BYTES:
        raise Refusal(f"it is larger than {MOST_BYTES // 1000} kB.")
    if _LONG_KEY.search(text := decoded(content)):
        raise Refusal(_TOO_DEEP)
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise Refusal(_TOO_DEEP) from None
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:  # Python refuses to read a number of thousands of digits.
        raise Refusal(_TOO_MANY_DIGITS) from None
    _check_values(tables, 0)
    return tables


def _check_values(value: Any, depth: int) -> None:
    if depth > _DEEPEST:
        raise Refusal(_TOO_DEEP)
    if isinstance(value, int) and abs(value) >= 10**_MOST_DIGITS:
        raise Refusal(_TOO_MANY_DIGITS)
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            _check_values(inner, depth + 1)


def within_size(head: Fields, parts: Iterable[Fields]) -> list[Fields]:
    """Return `parts` as a list, or refuse if they and `head` exceed `MOST_BYTES` as JSON.

    `parts` are a document's questions, and `head` is the rest of it. Even a small file can exceed
    the limit, because each question gets its own copy of a shared scale.
    """
    found, size = [], 0
    for part in chain([head], parts):
        found.append(part)
        if (size := size + len(json.dumps(part, ensure_ascii=False).encode())) > MOST_BYTES:
            raise Refusal(
                f"its texts, with each question's labels, are over {MOST_BYTES // 1000} kB."
            )
    return found[1:]


def translation_of(where: str, code: str) -> str:
    return f"the {get_language_info(code)['name']} translation of {where}"


def translations_in(
    table: Fields, texts: tuple[str, ...], where: str, **others: type
) -> dict[str, Fields]:
    """Check a table of translations, and return it by language code.

    Blank entries are dropped, so that the original text is shown in their place.
    """
    types = {**dict.fromkeys(texts, str), "labels": dict, **others}
    found = {}
    for code, entries in table.items():
        if code not in LANG_INFO:
            raise Refusal(
                f"{where} has a translation for {quoted(code)}, which is not a language's code, "
                "such as ar."
            )
        own = checked(entries, types, (), translation_of(where, code))
        if given := {name: value for name, value in own.items() if not _is_blank(value)}:
            found[code] = given
    return found


def scale_in(table: Any, where: str) -> Fields:
    """Check a scale's table, and return its ends and labels under the model's field names."""
    scale = checked(table or {}, {"min": int, "max": int, "labels": dict}, ("min", "max"), where)
    low, high, most = scale["min"], scale["max"], settings.ATTUNE_MAX_SCALE_POINTS
    if not (low < high < low + most and max(-low, high) <= 10_000):
        raise Refusal(f"{where} must rise from min to max in 2 to {most} points, within ±10,000.")
    ends = {"scale_min": low, "scale_max": high}
    return ends | {"point_labels": labels_in(scale["labels"], ends, where)}


def labels_in(labels: Fields, scale: Fields, where: str) -> dict[str, str]:
    """Check that each label is a text for a point of the scale, and drop the empty labels."""
    points = {str(point) for point in range(scale["scale_min"], scale["scale_max"] + 1)}
    for point, label in labels.items():
        if point not in points:
            raise Refusal(
                f"{where} has a label for {point[:60]}, which is not a point from "
                f"{scale['scale_min']} to {scale['scale_max']}. "
                "Remove that label, or move it to another point."
            )
        if not isinstance(label, str) or "\0" in label:
            raise Refusal(f"{where} has a label for {point} that is not text.")
    return {point: label for point, label in labels.items() if label}


def checked(table: Any, types: dict[str, Any], required: tuple[str, ...], where: str) -> Fields:
    """Check a table's entries against `types`, and fill in each omitted one with an empty value."""
    if not isinstance(table, dict):
        raise Refusal(f"{where} must be a table.")
    for name, value in table.items():
        if name not in types:
            raise Refusal(
                f"{where} has the unknown entry {quoted(name)}; it takes {listed(types)}."
            )
        if type(value) is not types[name] or (isinstance(value, str) and "\0" in value):
            raise Refusal(f"{name} in {where} must be {_TYPE_NAMES[types[name]]}.")
        if name in ("name", "label") and len(value) > 200:
            raise Refusal(f"{name} in {where} is longer than 200 characters.")
    for name in required:
        if _is_blank(table.get(name, "")):
            raise Refusal(f"{where} has no {name}.")
    if "key" in table and not re.fullmatch(r"[a-z][a-z0-9_]{0,79}", table["key"]):
        raise Refusal(f"the key of {where} must be small letters, digits and underscores.")
    return {name: table.get(name, kind()) for name, kind in types.items()}


def _is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in ({}, [])
