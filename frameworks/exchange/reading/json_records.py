"""Reading JSON and JSON Lines as a grid with a row for each record.

Large files are parsed a record at a time, to save memory. No streaming JSON library is used,
because they refuse the NaN that Python writes and do not report a record's line number.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from django.conf import settings

from frameworks.exchange.problems import BadCell, BadFile
from frameworks.exchange.reading import limits
from frameworks.exchange.reading.file import File, Grid, Line
from frameworks.exchange.reading.label_studio import annotation_records, is_label_studio
from frameworks.wording import quoted

Record = dict[str, Any]
Values = Callable[[bool], Iterator[tuple[int, Any]]]  # given `is_strict`, yields numbered records

TEXT_FIELDS = "content text value message utterance body parts"  # of a chat's message
_MOST_VALUES = 10_000_000  # A parsed value takes some 60 bytes, however short it is in the file.
_SPACE = re.compile(r"\s*+")
_OPENING, _COMMA, _CLOSING = (re.compile(rf"\s*+\{sign}\s*+") for sign in "[,]")
# Only JSON Lines has a line break and no comma between a closing and an opening bracket.
_NEXT_DOCUMENT = re.compile(rb"[\]}] *+[\r\n]\s*+[\[{]")
_LIST_OF_RECORDS = re.compile(r'\s*\[[\s\[]*\{\s*"')
_MESSAGE_KEYS = {"role", "speaker", "from", "author", "sender"}
_ID = re.compile(r"(?i)(\b|_)id$")
_TREE = (
    "it holds a tree of messages, as ChatGPT exports them, in which a chat can branch. Write one "
    "branch of each chat in a shape that Attune reads: a list of messages, a row for each turn, "
    "a transcript in one cell, or a post and its reply."
)


class FieldNames(dict[str, None]):
    """The names of many records' fields, in the order in which they first appear.

    `score` and `Score` are one field under the first spelling, unless some record has both.
    """

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._first_spellings: dict[str, str] = {}
        self._respelled: dict[str, str] = {}
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        for name in () if record.keys() <= self.keys() else record:
            if (first := self._first_spellings.setdefault(name.casefold(), name)) in record:
                self[name] = None
                self._respelled.pop(name, "")
            elif name not in self:
                self._respelled[name] = first

    def cells(self, record: dict[str, str]) -> list[str]:
        if self._respelled:
            record = {self._respelled.get(name, name): value for name, value in record.items()}
        return [record.get(name, "") for name in self]


def json_grid(file: File) -> Grid:
    """Make a grid of a JSON file. All records are read first, since any may bring a new column."""
    values, unit = _numbered_values(file)
    # In a single document, the list around the records has already used one level of nesting.
    deepest, longest = settings.ATTUNE_MAX_JSON_DEPTH - (unit == "record"), limits.longest_row()

    def flat(number: int, value: Any) -> list[dict[str, str]]:
        record = {"messages": value} if isinstance(value, list) else value
        if not isinstance(record, dict):
            raise file.fault("a record must be an object with named fields.", f"{unit} {number}")
        if set(map(type, record.values())) == {str}:
            rows = [record]
        elif deeper_than(value, deepest):
            raise _too_deep(file, f"{unit} {number}")
        elif _is_tree(record.get("mapping")):
            raise file.fault(_TREE, f"{unit} {number}")
        else:
            own = annotation_records(record) if is_label_studio(record) else [record]
            rows = [dict(flattened(one)) for one in own]
        for row in rows:
            if sum(map(len, row.values())) > longest:
                raise file.too_long(f"{unit} {number}")
        return rows

    header = FieldNames()
    number, names = 0, header.keys()
    # Ignore a bad record for now. `lines` raises the error later, so that errors are reported in
    # file order.
    with suppress(BadFile):
        for number, value in values(False):
            is_flat = type(value) is dict and dict not in map(type, value.values())
            if is_flat and value.keys() <= names:
                continue  # Most records bring no new name, and this is the quick way to tell.
            for record in flat(number, value):
                header.add(record)
            if len(header) > settings.ATTUNE_MAX_COLUMNS:
                break  # `read_table` refuses a header this wide.

    def lines() -> Iterator[Line]:
        yield 0, list(header)
        for number, value in values(True):
            for record in flat(number, value):
                yield number, header.cells(record)

    return Grid(lines, "JSON" if unit == "record" else "JSON Lines", number, unit=unit)


def _numbered_values(file: File) -> tuple[Values, str]:
    """Return a function that yields (number, record) pairs, and the numbers' unit.

    The unit is "line" for JSON Lines, and "record" for a single JSON document.
    """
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
        raise _too_deep(file, "line 1")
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
        rows = [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
        index = document.get("index", [])
        return _indexed(index, rows) if _is_list_of(index, str) and rows else rows
    if _is_list_of(values, dict):
        is_by_column = "0" in values[0] or any(map(_ID.search, document))
        if is_by_column and not _is_list_of(list(values[0].values()), dict):
            keys = dict.fromkeys(key for column in values for key in column)
            return [{name: column.get(key) for name, column in document.items()} for key in keys]
        is_numbered = list(document) == list(map(str, range(len(document))))
        keyed = [({"id": key}, record) for key, record in document.items()]
        return values if is_numbered and "id" in values[0] else _joined(keyed)

    tables = [value for value in values if _is_list_of(value, dict)]
    if len(tables) == len(values) > 1:
        names = ("id", "messages") if all(map(_is_chat, tables)) else ("key", "items")
        return [dict(zip(names, pair, strict=True)) for pair in document.items()]
    if len(tables) == 1 and not _is_chat(tables[0]) and not is_label_studio(document):
        shared = {k: v for k, v in document.items() if not isinstance(v, dict | list)}
        return _joined([(shared, record) for record in tables[0]]) if shared else tables[0]
    if not tables and _is_list_of(values, list) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _indexed(index: list[str], rows: list[Record]) -> list[Record]:
    """Add a pandas index to the rows as a column.

    An index of words is named `id`. An index of digits may be mere row numbers, so it is named
    `index`. It is dropped if it counts up from 0, or if the rows already have an id.
    """
    name = "index" if all(map(str.isdigit, index)) else "id"
    is_spare = index == list(map(str, range(len(index)))) or any(map(_ID.search, rows[0]))
    pairs = [({name: key}, row) for key, row in zip(index, rows, strict=False)]
    return rows if len(index) != len(rows) or (is_spare and name == "index") else _joined(pairs)


def _joined(pairs: list[tuple[Record, Record]]) -> list[Record]:
    """Merge each (outer, inner) pair of records into one record.

    If the two have different ids, keep both, as `outer id` and `inner id`. The importer then asks
    the user which to use.
    """
    ids = {name for name in pairs[0][0] if name.casefold() == "id"}
    if all(inner.get(name, outer[name]) == outer[name] for outer, inner in pairs for name in ids):
        return [outer | inner for outer, inner in pairs]
    sides = (zip(("outer", "inner"), pair, strict=True) for pair in pairs)
    return [
        {f"{side} {name}" if name in ids else name: one[name] for side, one in own for name in one}
        for own in sides
    ]


def _is_list_of(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _is_tree(nodes: Any) -> bool:
    first = next(iter(nodes.values()), None) if isinstance(nodes, dict) else None
    return isinstance(first, dict) and bool(first.keys() & {"parent", "children"})


def _is_chat(records: list[Record]) -> bool:
    has_text = any(name.casefold() in TEXT_FIELDS.split() for name in records[0])
    return has_text and bool(_MESSAGE_KEYS & {*records[0]}) and "conversation_id" not in records[0]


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


def json_values(
    file: File, longest: int, in_list: bool = False, is_strict: bool = True
) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value with its line, or with `in_list` each item of the file's list.

    Numbers stay text, so that long ids keep every digit. With `is_strict`, an object that has a
    field twice is refused. That check doubles the time.
    """
    hook = _without_repeats if is_strict else None
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=hook
    )
    before, between, end = (_OPENING, _COMMA, _CLOSING) if in_list else (_SPACE, _SPACE, _SPACE)
    stream, text, at, line, has_more = file.text(newline=None), "", 0, 1, True
    while True:
        # Keep more than `longest` characters in the buffer. A value that runs past its end is then
        # known to be too long.
        while has_more and len(text) - at < longest * 1.1:
            text, at = text[at:], 0
            more = stream.read(longest * 3 // 2 - len(text))
            text, has_more = text + more, bool(more)
        if not has_more and end.fullmatch(text, at):
            return
        try:
            if not (gap := before.match(text, at)):
                raise json.JSONDecodeError("Expecting ',' delimiter", text, at)
            line, at = line + gap[0].count("\n"), gap.end()
            value, after = decoder.raw_decode(text, at)
        except BadCell as fault:
            raise file.fault(str(fault), f"line {line}") from fault
        except RecursionError as error:
            raise _too_deep(file, f"line {line}") from error
        except json.JSONDecodeError as error:
            reached = len(text) if "Unterminated" in error.msg else error.pos
            if has_more and reached > len(text) - len("-Infinity"):
                raise file.too_long(f"line {line}") from error
            line += text.count("\n", at, error.pos)
            message = f"this is not valid JSON ({error.msg}). The file may be cut short."
            raise file.fault(message, f"line {line}") from error
        yield line, value
        line, at, before = line + text.count("\n", at, after), after, between


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise BadCell(f"the field {quoted(name)} stands twice in one object.")
    return record


def _too_deep(file: File, place: str) -> BadFile:
    most = settings.ATTUNE_MAX_JSON_DEPTH
    return file.fault(
        f"the JSON is nested more than {most} levels deep (ATTUNE_MAX_JSON_DEPTH).", place
    )
