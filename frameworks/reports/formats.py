"""A report table as text, CSV, JSON, XLSX or LaTeX."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from frameworks import spreadsheets
from frameworks.reports.display import is_numeric, shown, statement, with_level
from frameworks.reports.latex import latex_lines
from frameworks.reports.tables import Row, Table
from frameworks.reports.tables.options import with_options

if TYPE_CHECKING:
    from frameworks.reports.analysis import Analysis

FORMATS = ("text", "csv", "json", "xlsx", "latex")


def render(table: Table, analyses: Sequence["Analysis"], format: str) -> Iterator[bytes]:
    if analyses:
        table = with_options(table, analyses[0])
    rows = table.rows(analyses)
    if format in spreadsheets.WRITERS:
        values = ([row[column] for column in table.header] for row in rows)
        yield from spreadsheets.WRITERS[format](table.header, values)
    elif format == "json":
        yield json.dumps(list(rows), ensure_ascii=False, allow_nan=False, indent=1).encode() + b"\n"
    else:
        lines = (
            _text(table, list(rows), analyses) if format == "text" else latex_lines(table, analyses)
        )
        yield "".join(f"{line}\n" for line in lines).encode()


def _text(table: Table, rows: list[Row], analyses: Sequence["Analysis"]) -> list[str]:
    padded = []
    columns = ["study"] * (len(analyses) > 1) + with_level(list(table.brief), rows)
    for column in sorted(columns, key="note".__eq__):
        cells = [column, *(" ".join(shown(column, row[column]).split()) for row in rows)]
        width, pad = max(map(len, cells)), str.rjust if is_numeric(column, rows) else str.ljust
        padded.append([pad(cell, width) for cell in cells])
    body = ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]
    return [table.title, *map(statement, analyses), "", *(body if rows else [table.empty])]
