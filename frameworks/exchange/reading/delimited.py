"""Reading CSV, TSV and other text whose cells are separated by one character."""

import csv
import re
from collections.abc import Iterator
from functools import partial

from frameworks.exchange.problems import BadFile
from frameworks.exchange.reading import limits
from frameworks.exchange.reading.file import File, Grid, Line

COMMA = "_comma_"  # how EmpatheticDialogues, and data made from it, write a comma in a text
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}

_MOST_CELLS = 2_000_000  # Splitting a line into more cells would fill the memory.

# Lift the csv module's limit on a cell's length. `_lines` limits the length of a whole row instead.
csv.field_size_limit(2**31 - 1)


def delimited_grids(file: File, head: str) -> list[Grid]:
    """Make a grid for each separator that occurs in `head`. `read_table` picks the best grid."""
    grids, length = [], file.content.count(b"\n")
    for separator in [one for one in _SEPARATORS if one in head] or [","]:
        are_quotes_text = separator == "," and COMMA in head and _are_quotes_text(file)
        lines = partial(_lines, file, separator, _is_padded(head, separator), are_quotes_text)
        description = f"text, separated by {_SEPARATORS[separator]}"
        grids.append(Grid(lines, description, length, separator=separator))
    return grids


def _is_padded(head: str, separator: str) -> bool:
    """Tell whether the file pads its separators with a space, as in the hand-typed `a, b, c`."""
    first = next(line for line in [*head.splitlines(), separator] if separator in line)
    return not re.search(re.escape(separator) + "(?! |$)", first) or separator == " "


def _are_quotes_text(file: File) -> bool:
    """Tell whether quotation marks in this CSV file are ordinary text, and do not enclose cells.

    A file that writes its commas as `_comma_` may never quote a cell. Assume so if every line is a
    whole row, and normal CSV quoting would fail or would join lines.
    """
    if b'"' not in file.content:
        return False
    widths = [len(cells) for _, cells in _lines(file, ",", False, True) if cells]
    if min(widths) < widths[0]:
        return False
    try:
        return sum(bool(cells) for _, cells in _lines(file, ",", False, False)) < len(widths)
    except BadFile:
        return True


def _lines(file: File, separator: str, padded: bool, are_quotes_text: bool) -> Iterator[Line]:
    longest, length, number = limits.longest_row(), 0, 1

    def bounded() -> Iterator[str]:
        nonlocal length
        for line in iter(partial(file.text().readline, longest + 1), ""):
            length += len(line)
            if length > _MOST_CELLS:
                if line.count(separator) > _MOST_CELLS:
                    raise file.too_wide()
                if length > longest:
                    hint = " Or a quotation mark is not closed." if length > len(line) else ""
                    raise file.too_long(f"line {number}", hint)
            yield line

    reader = csv.reader(
        bounded(),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if are_quotes_text else csv.QUOTE_MINIMAL,
        skipinitialspace=padded,
        strict=True,
    )
    try:
        for cells in reader:
            yield number, cells
            length, number = 0, reader.line_num + 1
    except csv.Error as error:
        raise file.fault(
            "a quotation mark here is not closed, or is inside a cell without being doubled. "
            "The file may be cut short.",
            f"line {number}",
        ) from error
