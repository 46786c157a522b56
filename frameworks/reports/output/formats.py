"""Writes a report table as text, CSV, JSON, XLSX or LaTeX."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from frameworks.web import spreadsheets

if TYPE_CHECKING:
    from frameworks.reports.data.analysis import Analysis
    from frameworks.reports.table import Table

FORMATS = ("text", "csv", "json", "xlsx", "latex")


def render(table: "Table", analyses: Sequence["Analysis"], format: str) -> Iterator[bytes]:
    # Imported here because these modules load NumPy. The site imports this module at start-up, only
    # for `FORMATS`.
    from frameworks.reports.output import display, latex
    from frameworks.reports.table import printed

    if analyses and table.adjust:
        table = table.adjust(table, analyses[0])
    rows = map(printed, table.rows(analyses))
    if format in spreadsheets.WRITERS:
        values = ([row[column] for column in table.header] for row in rows)
        yield from spreadsheets.WRITERS[format](table.header, values)
    elif format == "json":
        yield json.dumps(list(rows), ensure_ascii=False, allow_nan=False, indent=1).encode() + b"\n"
    else:
        if format == "text":
            lines = display.text_lines(table, list(rows), analyses)
        else:
            lines = latex.latex_lines(table, analyses)
        yield "".join(f"{line}\n" for line in lines).encode()
