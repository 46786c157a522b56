"""Reading JSON and JSON Lines as a grid with a row for each record."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.conf import settings

from frameworks.exchange.reading.file import File, Grid, Line
from frameworks.exchange.reading.label_studio import annotation_records, is_label_studio
from frameworks.wording import quoted

Record = dict[str, Any]

_SPACE = re.compile(r"\s*")
_MOST_VALUES = 10_000_000
_MESSAGE_KEYS = {"role", "speaker", "from", "author", "sender"}


def json_grid(file: File, text: str) -> Grid:
    # Each value costs some 60 bytes once parsed, however short it is in the file.
    if text.count(",") + text.count("[") > _MOST_VALUES * (1 + text.count("}\n{") // 1000):
        raise file.fault("it holds too many values for one JSON document. Use JSON Lines or CSV.")
    documents = _documents(file, text)
    first = next(documents)
    is_lines = next(documents, None) is not None
    whole = None if is_lines else list(enumerate(_records(first[1]), 1))

    def flat() -> Iterator[tuple[int, dict[str, str]]]:
        unit = "line" if is_lines else "record"
        for number, value in _documents(file, text) if whole is None else whole:
            record = {"messages": value} if isinstance(value, list) else value
            if not isinstance(record, dict):
                raise file.fault(
                    "a record must be an object with named fields.", f"{unit} {number}"
                )
            for one in annotation_records(record) if is_label_studio(record) else [record]:
                yield number, dict(flattened(one))

    header: dict[str, None] = {}
    for _, record in flat():
        header |= dict.fromkeys(record)
        if len(header) > settings.ATTUNE_MAX_COLUMNS:
            break  # `read_table` refuses a header this wide.

    def lines() -> Iterator[Line]:
        rows = ((number, [record.get(name, "") for name in header]) for number, record in flat())
        return chain([(0, list(header))], rows)

    if whole is None:
        return Grid(lines, "JSON Lines", text.count("\n"))
    return Grid(lines, "JSON", len(whole), unit="record")


def _documents(file: File, text: str) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value with its line. Numbers stay text, so long ids keep every digit."""
    line, position, counted_to = 1, 0, 0
    most = settings.ATTUNE_MAX_JSON_DEPTH
    too_deep = f"the JSON is nested more than {most} levels deep (ATTUNE_MAX_JSON_DEPTH)."

    def without_repeats(pairs: list[tuple[str, Any]]) -> Record:
        record = dict(pairs)
        if len(record) < len(pairs):
            remaining = dict(record)
            name = next(name for name, _ in pairs if remaining.pop(name, pairs) is pairs)
            raise file.fault(
                f"the field {quoted(name)} stands twice in one object.", f"line {line}"
            )
        return record

    decoder = json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=without_repeats
    )
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", counted_to, position)
        counted_to = position
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            message = f"this is not valid JSON ({error.msg}). The file may be cut short."
            raise file.fault(message, f"line {error.lineno}") from error
        except RecursionError as error:
            raise file.fault(too_deep, f"line {line}") from error
        if _deeper_than(value, most):
            raise file.fault(too_deep, f"line {line}")
        yield line, value


def _deeper_than(value: Any, most: int) -> bool:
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
    if len(tables) == len(values) > 1 and all(map(_is_chat, tables)):
        return [{"id": key, "messages": messages} for key, messages in document.items()]
    if len(tables) == 1 and not _is_chat(tables[0]) and not is_label_studio(document):
        return tables[0]
    if not tables and _is_list_of(values, list) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _is_list_of(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _is_chat(records: list[Record]) -> bool:
    return bool(_MESSAGE_KEYS & records[0].keys()) and "conversation_id" not in records[0]


def flattened(record: Record, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield a record's fields as text, naming nested ones like `outer.inner`."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        elif isinstance(value, str):
            yield prefix + name, value
        else:
            yield prefix + name, "" if value is None else json.dumps(value, ensure_ascii=False)
