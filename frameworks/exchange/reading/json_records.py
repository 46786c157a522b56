"""Reading JSON and JSON Lines as a grid with a row for each record."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from django.conf import settings

from frameworks.exchange.problems import BadFile
from frameworks.exchange.reading import limits
from frameworks.exchange.reading.file import File, Grid, Line
from frameworks.exchange.reading.json_text import json_values, too_deep
from frameworks.exchange.reading.label_studio import annotation_records, is_label_studio

Record = dict[str, Any]
Values = Callable[[bool], Iterator[tuple[int, Any]]]  # numbered; the argument is `is_strict`

_MOST_VALUES = 10_000_000  # Each costs some 60 bytes once parsed, however short it is in the file.
# Within one document a comma would stand between these brackets, and no text holds a line break.
_NEXT_DOCUMENT = re.compile(rb"[\]}] *+[\r\n]\s*+[\[{]")
_LIST_OF_RECORDS = re.compile(r'\s*\[[\s\[]*\{\s*"')
_MESSAGE_KEYS = {"role", "speaker", "from", "author", "sender"}
_TREE = (
    "it holds a tree of messages, as ChatGPT exports them, in which a chat can branch. Write one "
    "branch of each chat in a shape that Attune reads: a list of messages, a row for each turn, "
    "a transcript in one cell, or a post and its reply."
)


def json_grid(file: File) -> Grid:
    """Any record may bring a new column, so this reads them all."""
    values, unit = _numbered_values(file)
    # A record of one document lies a level below that document.
    deepest, longest = settings.ATTUNE_MAX_JSON_DEPTH - (unit == "record"), limits.longest_row()

    def flat(number: int, value: Any) -> list[dict[str, str]]:
        record = {"messages": value} if isinstance(value, list) else value
        if not isinstance(record, dict):
            raise file.fault("a record must be an object with named fields.", f"{unit} {number}")
        if set(map(type, record.values())) == {str}:
            rows = [record]
        elif deeper_than(value, deepest):
            raise too_deep(file, f"{unit} {number}")
        elif _is_tree(record.get("mapping")):
            raise file.fault(_TREE, f"{unit} {number}")
        else:
            own = annotation_records(record) if is_label_studio(record) else [record]
            rows = [dict(flattened(one)) for one in own]
        for row in rows:
            if sum(map(len, row.values())) > longest:
                raise file.too_long(f"{unit} {number}")
        return rows

    header: dict[str, None] = {}
    number, names = 0, header.keys()
    with suppress(BadFile):  # Reading the rows reports it, after any earlier fault.
        for number, value in values(False):
            is_flat = type(value) is dict and dict not in map(type, value.values())
            if is_flat and value.keys() <= names:
                continue  # Most records bring no new name, and this is the quick way to tell.
            for record in flat(number, value):
                header |= dict.fromkeys(record)
            if len(header) > settings.ATTUNE_MAX_COLUMNS:
                break  # `read_table` refuses a header this wide.

    def lines() -> Iterator[Line]:
        yield 0, list(header)
        for number, value in values(True):
            for record in flat(number, value):
                yield number, [record.get(name, "") for name in header]

    return Grid(lines, "JSON" if unit == "record" else "JSON Lines", number, unit=unit)


def _numbered_values(file: File) -> tuple[Values, str]:
    """Return what reads the file's records, and whether it numbers them by line or by record."""
    size, longest = len(file.content), limits.longest_row()

    def items(is_strict: bool) -> Iterator[tuple[int, Any]]:
        found = json_values(file, longest, in_list=True, is_strict=is_strict)
        return enumerate((item for _, item in found), 1)

    if _NEXT_DOCUMENT.search(file.content):
        return lambda is_strict: json_values(file, longest, is_strict=is_strict), "line"
    if size > longest and _LIST_OF_RECORDS.match(file.text().read(1000)):
        return items, "record"
    if file.content.count(b",") + file.content.count(b"[") > _MOST_VALUES:
        raise file.fault(
            f"it holds too many values for one JSON document (over {_MOST_VALUES:,}). "
            "Use JSON Lines or CSV."
        )
    try:
        documents = [document for _, document in json_values(file, size)]
    except MemoryError:
        message = "this JSON object is too large for the memory. Use JSON Lines or CSV."
        raise file.fault(message) from None
    if deeper_than(documents[0], settings.ATTUNE_MAX_JSON_DEPTH):
        raise too_deep(file, "line 1")
    records = _records(documents[0]) if len(documents) == 1 else documents
    return lambda is_strict: enumerate(records, 1), "record"


def deeper_than(value: Any, most: int) -> bool:
    level = [value]
    for _ in range(most):
        inside = (one.values() if isinstance(one, dict) else one for one in level)
        level = [child for one in inside if one for child in one if isinstance(child, dict | list)]
        if not level:
            return False
    return True


def _records(document: Any) -> list[Any]:
    """Return the records of a JSON document, in any of the layouts that pandas and R write."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or not document:
        return []
    values = list(document.values())
    if _is_list_of(document.get("columns"), str) and _is_list_of(document.get("data"), list):
        return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    if (
        _is_list_of(values, dict)
        and "0" in values[0]
        and not _is_list_of(list(values[0].values()), dict)
    ):
        rows = dict.fromkeys(row for column in values for row in column)
        return [{name: column.get(row) for name, column in document.items()} for row in rows]
    if _is_list_of(values, dict):
        return [{"id": key} | record for key, record in document.items()]

    tables = [value for value in values if _is_list_of(value, dict)]
    if len(tables) == len(values) > 1:
        names = ("id", "messages") if all(map(_is_chat, tables)) else ("key", "items")
        return [dict(zip(names, pair, strict=True)) for pair in document.items()]
    if len(tables) == 1 and not _is_chat(tables[0]) and not is_label_studio(document):
        shared = {k: v for k, v in document.items() if not isinstance(v, dict | list)}
        return [shared | record for record in tables[0]] if shared else tables[0]
    if not tables and _is_list_of(values, list) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _is_list_of(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _is_tree(nodes: Any) -> bool:
    first = next(iter(nodes.values()), None) if isinstance(nodes, dict) else None
    return isinstance(first, dict) and bool(first.keys() & {"parent", "children"})


def _is_chat(records: list[Record]) -> bool:
    return bool(_MESSAGE_KEYS & records[0].keys()) and "conversation_id" not in records[0]


def flattened(record: Record, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield a record's fields as text, naming nested ones like `outer.inner`."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", as_text(value)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)
