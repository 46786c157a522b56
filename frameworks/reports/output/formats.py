"""Writes a report table as text, CSV, JSON, XLSX or LaTeX."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from frameworks.web import spreadsheets

if TYPE_CHECKING:
    from frameworks.reports.data.analysis import Analysis
    from frameworks.reports.table import Row, Table

FORMATS = ("text", "csv", "json", "xlsx", "latex")


def render(table: "Table", analyses: Sequence["Analysis"], format: str) -> Iterator[bytes]:
    # Imported here because these modules load NumPy. The site imports this module at start-up, only
    # for `FORMATS`.
    from frameworks.reports.agreement.main_table import header_of, summary
    from frameworks.reports.output import display, latex
    from frameworks.reports.output.main_table import files, layout
    from frameworks.reports.table import printed

    table.require_readable(analyses)
    if table is summary and format in files.WRITERS:
        yield files.WRITERS[format](layout.lay_out(analyses))
        return
    if analyses and table.adjust:
        table = table.adjust(table, analyses[0])
    header: Sequence[str] = table.header
    rows: Iterable[Row] = map(printed, table.rows(analyses))
    if table is summary:
        header = header_of(rows := list(rows))
        rows = [dict.fromkeys(header) | row for row in rows]
    if format in spreadsheets.WRITERS:
        values = ([row[column] for column in header] for row in rows)
        yield from spreadsheets.WRITERS[format](header, values)
    elif format == "json":
        yield json.dumps(list(rows), ensure_ascii=False, allow_nan=False, indent=1).encode() + b"\n"
    else:
        table = table.worded_for(*analyses)
        if format == "text":
            lines = display.text_lines(table, list(rows), analyses)
        else:
            lines = latex.latex_lines(table, analyses)
        yield "".join(f"{line}\n" for line in lines).encode()
