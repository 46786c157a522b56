"""Flattening a table. Records become columns. Lists and repeated column groups become rows.

A file can hold several lists, such as turns and ratings, so the importer chooses which to unpack.
Rows are reshaped as they are read. pandas is not used, because a DataFrame holds the whole file in
memory and loses each row's line number.
"""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from django.conf import settings

from frameworks.exchange.problems import BadCell, Problems
from frameworks.exchange.reading.column_values import cleaned
from frameworks.exchange.reading.json_records import FieldNames, as_text, deeper_than, flattened
from frameworks.exchange.reading.table import Table, plain
from frameworks.wording import listed, quoted

Groups = dict[str, dict[str, int]]  # a column's position, by its group's label and then its field

PLACE = "place in the list"
# Numbers stay text, so that a long id keeps every digit.
_DECODE = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
_NOT_PARSED = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
_ITEM = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?[\d.]++)"""
_WITHOUT_COMMAS = re.compile(rf"\[\s*+(?:{_ITEM}\s*+)++\]")
_NUMBERS = re.compile(r"\[(?:[-\d.,\s]|nan|None)*+\]")
_JOINT = re.compile(r"[\s_.:/-]+|(?<=[^\W\d_])(?=\d+$)")


def nested(cell: str) -> dict[str, Any] | list[Any] | None:
    """Parse a cell as a dict or list in JSON, Python or NumPy notation. Return None on failure."""
    text = cell.strip()
    if text.startswith("```"):  # Models often write it as a block of Markdown.
        text = text.strip("`").removeprefix("json").strip()
    if not text.startswith(("{", "[")):
        return None
    try:
        value = _DECODE(text)
    except _NOT_PARSED:
        value = _as_python_prints(text)
    most = settings.ATTUNE_MAX_JSON_DEPTH
    is_deep = text.count("[") + text.count("{") > most and deeper_than(value or [], most)
    return value if isinstance(value, dict | list) and not is_deep else None


def _as_python_prints(text: str) -> Any:
    if _WITHOUT_COMMAS.fullmatch(text):  # NumPy puts no commas between items or records.
        text = f"[{','.join(re.findall(_ITEM, text))}]"
    text = re.sub(r"\}\r?\n \{", "}, {", text)
    if _NUMBERS.fullmatch(text):
        text = text.replace("nan", "null").replace("None", "null")
    for parse in (_DECODE, ast.literal_eval):
        with suppress(*_NOT_PARSED), warnings.catch_warnings(action="ignore"):
            return parse(text)
    return None


def holds(table: Table, at: int, kind: type) -> bool:
    """Tell whether most of a column's cells are records (`dict`) or lists (`list`)."""
    cells = [row[at] for _, row in table.sample[:200] if row[at].strip()]
    return 2 * sum(isinstance(nested(cell), kind) for cell in cells) >= len(cells) > 0


def fields_in(cell: str) -> dict[str, str]:
    """Return the fields of a cell's record. For a list of records, each field becomes a list."""
    value = nested(cell)
    if not isinstance(value, list):
        return dict(flattened(value or {}))
    records = [dict(flattened(one)) if isinstance(one, dict) else {} for one in value]
    names = FieldNames(records)
    lists = zip(*map(names.cells, records), strict=True)
    return dict(zip(names, map(as_text, lists), strict=True))


def spread_records(table: Table, places: Iterable[int]) -> None:
    """Replace each column of records at `places` with a column per field, named `column.field`."""
    names = {at: FieldNames() for at in places}
    for _, cells in table.rows(Problems()) if names else ():  # Any row may bring a new field.
        for at, own in names.items():
            own.add(fields_in(cells[at]))
            if len(own) > settings.ATTUNE_MAX_COLUMNS:
                raise table.file.too_wide()
    names = {at: own for at, own in names.items() if own}
    headers = [header.strip() for header in table.header]

    def spread(number: int, cells: list[str]) -> Iterator[list[str]]:
        new = []
        for at, own in names.items():
            fields = fields_in(cell := cells[at])
            is_other = not fields and cleaned(cell) and nested(cell) is None
            if is_other and len(own) > 1:  # The plain text could belong to any of the fields.
                pair = f"{headers[at]}={cell.strip()}"
                raise BadCell(
                    f"{quoted(cell)} is no record, unlike the rest of {quoted(headers[at])}. "
                    f'Correct it, or give --leave-out "{pair[:200]}".',
                    ("leave_out", pair[:200]),
                )
            new += [cell] if is_other else own.cells(fields)
        yield new

    if names:
        table.reshape(
            names, [f"{headers[at]}.{name}" for at in names for name in names[at]], spread
        )


def unpack_lists(table: Table, places: Sequence[int], are_of_one_length: bool = True) -> None:
    """Make a row of the lists' first items, another of their second, and so on.

    The columns keep their names, and an added column numbers the new rows from 1.
    """
    headers, blank = [table.header[at] for at in places], [""] * len(places)

    def unpack(number: int, cells: list[str]) -> Iterator[list[str]]:
        lists = [items_in(cells[at]) for at in places]
        if are_of_one_length and len(set(map(len, lists)) - {0}) > 1:
            raise BadCell(f"the lists of {listed(map(quoted, headers))} differ in length.")
        if max(map(len, lists)) > (most := settings.ATTUNE_MAX_TURNS):
            raise BadCell(f"a list has more than {most:,} items (ATTUNE_MAX_TURNS).")
        for place, items in enumerate(list(zip_longest(*lists, fillvalue="")) or [blank], 1):
            yield [*items, str(place)]

    table.reshape(places, [*headers, PLACE], unpack)


def items_in(cell: str) -> list[str]:
    """Return a list's items as text. Any other filled cell is a list of one."""
    value = nested(cell)
    return list(map(as_text, value)) if isinstance(value, list) else [cell][: bool(cell.strip())]


def two_parts(header: str) -> list[tuple[str, str]]:
    """List each way to split a header into (field, label), with the longest field first.

    For example, `score_cedar` gives ("score", "cedar") and ("cedar", "score").
    """
    header = header.strip()[:200]
    splits = [(header[: j.start()], header[j.end() :]) for j in _JOINT.finditer(header)]
    readings = [*((after, before) for before, after in splits), *splits]
    found = [(field, label.strip("()[]")) for field, label in readings]
    return sorted(filter(all, found), key=lambda reading: len(reading[1]))


def repeated_groups(table: Table, places: Iterable[int], is_key: Callable[[str], Any]) -> Groups:
    """Find repeated groups of columns, and return their indexes as {label: {field: index}}.

    For example, `reply_cedar`, `score_cedar`, `reply_olive` and `score_olive` are two groups,
    labelled `cedar` and `olive`. The labels come from the headers whose field passes `is_key`, here
    `reply`. If there are `rater2` and `score2`, then plain `rater` and `score` are group 1.
    """
    readings = {at: two_parts(table.header[at]) for at in places}
    by_key: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for own in readings.values():
        for field, label in (reading for reading in own if is_key(reading[0])):
            by_key[plain(field)].setdefault(plain(label), label)
    labels = max(by_key.values(), key=len, default={})
    groups: Groups = defaultdict(dict)
    spellings: dict[str, str] = {}
    for at, own in readings.items():
        # Try the longest label first, so that `score_gpt_4` gets the label `gpt_4` and not `4`.
        for field, label in reversed(own):
            if plain(label) in labels:
                field = spellings.setdefault(plain(field), field)
                if groups[labels[plain(label)]].setdefault(field, at) != at:
                    return {}  # Two columns have one name, which the importer refuses.
                break
    if not (groups and all(map(str.isdecimal, groups))):
        return dict(groups) if len(groups) > 1 else {}
    bare, lowest = {plain(table.header[at]): at for at in readings}, min(groups, key=int)
    first = {field: bare[plain(field)] for field in groups[lowest] if plain(field) in bare}
    return ({str(int(lowest) - 1): first} if len(first) == len(groups[lowest]) > 1 else {}) | groups


def stack(
    table: Table, groups: Groups, name: str, keep: bool = False, with_empty: bool = False
) -> None:
    """Make a row of each group of columns, with the group's label in a last column called `name`.

    With `keep`, the groups' own columns stay too. With `with_empty`, an empty group gets a row.
    """
    fields = list(dict.fromkeys(field for group in groups.values() for field in group))

    def rows(number: int, cells: list[str]) -> Iterator[list[str]]:
        for label, group in groups.items():
            own = [cells[group[field]] if field in group else "" for field in fields]
            if with_empty or any(map(str.strip, own)):
                yield [*own, label]

    stacked = [at for group in groups.values() for at in group.values()]
    table.reshape(() if keep else stacked, [*fields, name], rows)


def is_named_within(table: Table, at: int, names: Iterable[str]) -> bool:
    """Tell whether `names` has a field nested in column `at`, such as `dialog.who` in `dialog`."""
    start = f"{table.header[at].strip()}."
    return any(name.startswith(start) and not table.named(name) for name in names)
