"""Writing rows as a stream of CSV, XLSX or JSON Lines, in which text never runs as a formula."""

import codecs
import csv
import io
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from frameworks.refusal import Refusal

Rows = Iterable[Sequence[Any]]

# Matches text that a spreadsheet would run as a formula. It also matches text that already has
# apostrophes in front, such as '=1, so that `unguard` can always remove exactly one.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_XLSX_ROWS = 1_048_576
_XLSX_CELL = 32_767


@lru_cache(maxsize=1024)
def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    """Remove the apostrophe that `guard` added."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def as_file(chunks: Iterator[bytes], format: str) -> Iterator[bytes]:
    """Add a byte-order mark to CSV, without which Excel does not read it as UTF-8."""
    # Making the first chunk now raises any refusal before the caller begins a file or a response.
    first = next(chunks, b"")
    return chain([codecs.BOM_UTF8 + first if format == "csv" else first], chunks)


def _batches(rows: Rows) -> Iterator[list[Sequence[Any]]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, 2000)):
        yield batch


def _csv(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    for batch in _batches(chain([header], rows)):
        text = io.StringIO()
        csv.writer(text).writerows(
            [guard(cell) if type(cell) is str else cell for cell in row] for row in batch
        )
        yield text.getvalue().encode()


def _jsonl(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    for batch in _batches(rows):
        records = (dict(zip(header, row, strict=True)) for row in batch)
        yield "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records).encode()


class _Exact(float):
    """A float that is written in full. XlsxWriter would write 16 digits, and some need 17."""

    def __format__(self, specification: str) -> str:
        return float.__repr__(self)


def _xlsx(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    import xlsxwriter

    with tempfile.TemporaryFile() as file:
        with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
            sheet = book.add_worksheet("Attune")
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(header), 20)
            as_text = book.add_format({"num_format": "@"})
            for y, row in enumerate(chain([header], rows)):
                if y == _XLSX_ROWS:
                    raise Refusal(f"XLSX holds only {_XLSX_ROWS:,} rows. Choose CSV.")
                for x, cell in enumerate(row):
                    if isinstance(cell, str) and len(cell) > _XLSX_CELL:
                        raise Refusal(
                            f"XLSX holds only {_XLSX_CELL:,} characters a cell. Choose CSV."
                        )
                    if isinstance(cell, str) and cell:
                        sheet.write_string(y, x, cell, as_text)
                    else:
                        sheet.write(y, x, _Exact(cell) if type(cell) is float else cell)
        file.seek(0)
        while chunk := file.read(1 << 16):
            yield chunk


WRITERS: dict[str, Callable[[Sequence[str], Rows], Iterator[bytes]]] = {
    "csv": _csv,
    "xlsx": _xlsx,
    "jsonl": _jsonl,
}
