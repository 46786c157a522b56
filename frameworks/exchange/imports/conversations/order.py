"""Sorting turns by a column of times or numbers, and detecting columns that may give the order."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from itertools import chain, islice, pairwise, repeat, takewhile
from typing import Any, NamedTuple

from frameworks.exchange.imports import columns
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading.numbers import may_have_thousands, number_in
from frameworks.models import Role, Turn
from frameworks.wording import quoted

ORDER = "order"
Cells = Sequence[Sequence[str]]  # the cells of one column, grouped by conversation

_NAMED = re.compile(
    r"((?<![a-z])(time_?stamp|created?|sent|order|sequence|position|index|idx|turn|step|start)"
    r"|(^|\.)(time|date|ts|seq))s?([\W_]?(at|on|time|utc|ms|no|number))?$",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# A time of day, a date, or a Unix timestamp, which begins with 1 and has ten digits or more.
_TIME = re.compile(r"\d[:h时時]\d|\d[/.-]\d+[/.-]\d|^1\d{9}")
_CLOCK = re.compile(r"\d{1,3}(:\d\d){1,2}([.,]\d{1,9})?")
_DATE = re.compile(r"(?<![\d/.:-])(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b")


class Part(NamedTuple):
    """The turns that one row adds to its conversation."""

    line: int
    turns: list[Turn]
    cells: Sequence[str]  # the row's cells in the columns that may be used for sorting


def _value(cell: str, is_day_first: bool) -> float | None:
    """Read a number or a time. With `is_day_first`, dates are day/month and `1,000` means 1.0."""
    cell = cell.strip().strip("[]()")
    if cell[4:5] == "-":
        with suppress(ValueError):
            time = datetime.fromisoformat(cell)
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    if not is_day_first and may_have_thousands(cell, "comma"):
        cell = cell.replace(",", "")
    if cell.isdecimal() and len(cell) < 30:
        return int(cell)  # A float would round a long number.
    if (number := number_in(cell)) is not None:
        return number
    if _CLOCK.fullmatch(cell):
        parts = reversed(cell.replace(",", ".").split(":"))
        return sum(float(part) * 60.0**at for at, part in enumerate(parts))
    if len(cell) > 60 or not re.search(r"\d:\d\d|\d{4}\b|\d[/.-]\d+[/.-]\d", cell):
        return None
    if date := _DATE.search(cell):
        day, month = (date[1], date[3]) if is_day_first else (date[3], date[1])
        if int(month) > 12:
            return None
        cell = cell.replace(date[0], f"{('20' + date[4])[-4:]}-{month}-{day}")
    import pandas as pd  # pandas is slow to load, and few files need it.

    with suppress(ValueError, OverflowError):
        return float(pd.Timestamp(cell).timestamp())
    return None


def _wording(cell: str) -> str:
    """Return a cell's pattern, with every number replaced by 0: `m9` and `m10` both give `m0`.

    Any date in the cell is appended, so that different dates never share a pattern. Dates cannot be
    sorted by their numbers alone, because the day may come before the month.
    """
    return _NUMBER.sub("0", cell.strip()) + str(_DATE.findall(cell))


def _rankings(cells: Sequence[str], readings: Sequence[bool]) -> list[list[int]]:
    """Rank the cells as times or numbers, once for each date format that can parse them all.

    `readings` lists the formats to try: True for day first, and False for month first.

    If no format works but the cells differ only in their numbers, like `m9` and `m10`, rank them by
    those numbers. This is not done if the hours 12 and 1 both occur, since a twelve-hour clock
    would be sorted wrongly.
    """
    # Parse lazily and stop at the first cell that fails, because a failed parse is slow.
    tries = (map(_value, cells, repeat(one)) for one in readings)
    read = (list(takewhile(lambda value: value is not None, values)) for values in tries)
    found: list[list[Any]] = [values for values in read if len(values) == len(cells)]
    if not found and len(set(map(_wording, cells))) == 1 and _NUMBER.search(cells[0]):
        hours = set(re.findall(r"(?<![\d:])0?(\d+):\d", " ".join(cells)))
        numbers = [tuple(map(Decimal, _NUMBER.findall(cell))) for cell in cells]
        found = [] if hours >= {"12", "1"} else [numbers]
    ranks = ({value: at for at, value in enumerate(sorted(set(own)))} for own in found)
    return [[rank[value] for value in own] for rank, own in zip(ranks, found, strict=True)]


def readings(conversations: Cells) -> list[bool]:
    """List the date formats that parse the most cells: True for day first, False for month first.

    Return [] if the column cannot be used to sort turns. It can be used if at least half of its
    cells with digits are times or numbers, or share a pattern, as `m9` and `m10` do.
    """
    cells = list(islice(filter(_has_number, chain(*conversations)), 2000))
    has_two = any(_DATE.search(cell) or "," in cell for cell in cells)
    both = [True, False][: 1 + has_two]
    read = {one: sum(_value(cell, one) is not None for cell in cells) for one in both}
    most = max(*read.values(), len(cells) - len(set(map(_wording, cells))))
    return [one for one in read if read[one] == max(read.values()) and 2 * most >= len(cells) > 0]


def _has_number(cell: str) -> bool:
    return len(cell) < 100 and bool(_NUMBER.search(cell))


def _ranks(header: str, cells: Sequence[str], possible: Sequence[bool]) -> list[int]:
    """Rank one conversation's cells in a column that is known to give the order."""
    if not (found := _rankings(cells, possible or [True, False])):
        cell = next((cell for cell in cells if not readings([[cell]])), cells[0])
        message = f"{quoted(cell)} in {quoted(header)} is no time or number like the others."
        raise BadCell(message, columns.ASK_COLUMNS)
    if found[0] != found[-1]:
        cell = next(cell for cell in cells if _value(cell, True) != _value(cell, False))
        raise BadCell(
            f"{quoted(cell)} in {quoted(header)} can be read in two ways, which give different "
            "orders. Write dates like 2026-03-01, and numbers without commas."
        )
    return found[0]


def arranged(parts: list[Part], headers: list[str], possible: list[list[bool]]) -> list[Part]:
    """Sort one conversation's rows by the columns named in `headers`. Ties keep their order."""
    if len(parts) < 2:
        return parts
    by_column = zip(*(part.cells for part in parts), strict=True)
    keys = list(zip(*map(_ranks, headers, by_column, possible), strict=True))
    if 1 < len(set(keys)) < len(keys) and keys == sorted(keys, reverse=True):
        raise BadCell(
            "its turns run backwards, and some have the same time. Put the oldest first, or "
            f'settle those with a second --column "HEADER={ORDER}".'
        )
    return [parts[at] for at in sorted(range(len(keys)), key=keys.__getitem__)]


def first_out_of_order(header: str, conversations: Cells, speakers: Cells) -> int:
    """Return the index of the first conversation whose turns this column would reorder, or -1.

    A column of lengths or scores must not be mistaken for an order. So a column counts only if it
    has a header like `timestamp`, holds times, numbers the turns without gaps, or makes the
    speakers alternate when sorted.
    """
    if not (possible := readings(conversations)):
        return -1
    is_time = any(map(_TIME.search, islice(chain(*conversations), 2000)))
    is_likely, first, all_count = is_time or _NAMED.search(header.strip()), -1, True
    for at, (cells, who) in enumerate(zip(conversations, speakers, strict=True)):
        filled = list(filter(_has_number, cells))
        for own in _rankings(filled, possible):
            by_rank = [speaker for _, speaker in sorted(zip(own, who, strict=False))]
            takes_turns = len(who) == len(own) and all(a != b for a, b in pairwise(by_rank))
            all_count &= (is_count := counts([_NUMBER.findall(cell)[-1] for cell in filled]))
            if not (is_likely or (len(set(own)) == len(own) and (takes_turns or is_count))):
                return -1
            first = at if first < 0 and own != sorted(own) else first
    # With only two turns, the speakers alternate in either order. So require more evidence: the
    # numbers have no gaps, or the supporter speaks first in the file.
    is_odd = all_count or Role.SUPPORTER in speakers[first][:1]
    return first if is_likely or is_odd or any(cells[2:] for cells in conversations) else -1


def counts(cells: Sequence[str]) -> bool:
    """Tell whether these are whole numbers with no gap between them, in any order."""
    numbers = {int(cell) for cell in cells if re.fullmatch(r"[0-9]{1,9}", cell)}
    return len(numbers) == len(set(cells)) > max(numbers, default=0) - min(numbers, default=0)
