"""A report table as text, CSV, JSON, XLSX or LaTeX."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from frameworks import spreadsheets
from frameworks.reports.display import Entry, display, is_numeric, shown, statement
from frameworks.reports.tables import Row, Table

if TYPE_CHECKING:
    from frameworks.reports.analysis import Analysis

FORMATS = ("text", "csv", "json", "xlsx", "latex")

_NAMED = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
}
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"\\text{name}{{}}" for character, name in _NAMED.items()}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "–": "--"}
    | dict.fromkeys(map(chr, range(32)), " ")
)


def render(table: Table, analyses: Sequence["Analysis"], format: str) -> Iterator[bytes]:
    rows = table.rows(analyses)
    if format in spreadsheets.WRITERS:
        values = ([row[column] for column in table.header] for row in rows)
        yield from spreadsheets.WRITERS[format](table.header, values)
    elif format == "json":
        yield json.dumps(list(rows), ensure_ascii=False, allow_nan=False, indent=1).encode() + b"\n"
    else:
        lines = (_text if format == "text" else _latex)(table, list(rows), analyses)
        yield "".join(f"{line}\n" for line in lines).encode()


def _text(table: Table, rows: list[Row], analyses: Sequence["Analysis"]) -> list[str]:
    padded = []
    for column in sorted(("study",) * (len(analyses) > 1) + table.brief, key="note".__eq__):
        cells = [column, *(" ".join(shown(column, row[column]).split()) for row in rows)]
        width, pad = max(map(len, cells)), str.rjust if is_numeric(column, rows) else str.ljust
        padded.append([pad(cell, width) for cell in cells])
    body = ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]
    return [table.title, *map(statement, analyses), "", *(body if rows else [table.empty])]


def _latex(table: Table, rows: list[Row], analyses: Sequence["Analysis"]) -> list[str]:
    """A `longtable` with `booktabs` rules. Each interval goes under its figure, to fit a page."""
    found = display(table, rows, analyses)

    def cell(entry: Entry) -> str:
        text = entry.text.translate(_LATEX)
        if not entry.is_number:
            return text if len(text) <= 40 else rf"\parbox[t]{{4cm}}{{\raggedright {text}}}"
        if entry.interval:
            text = rf"\shortstack[r]{{{text}\\{{\tiny {entry.interval}}}}}"
        return text.replace("-", "$-$")

    def line(cells: Iterable[str], marks: Sequence[int] = ()) -> str:
        return (
            " & ".join(cells) + (f" $^{{{','.join(map(str, marks))}}}$" if marks else "") + r" \\"
        )

    def heading(text: str, is_number: bool) -> str:
        words = text.translate(_LATEX).replace(" ", r"\\")
        return rf"\shortstack[{'r' if is_number else 'l'}]{{{words}}}"

    caption = " ".join([f"{table.title}.", *map(statement, analyses)]).translate(_LATEX)
    return [
        r"% Needs \usepackage{booktabs,longtable}",
        r"{\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{longtable}}{{{''.join('r' if right else 'l' for _, right in found.headings)}}}",
        rf"\caption{{{caption}}} \\",
        r"\toprule",
        line(heading(*one) for one in found.headings),
        r"\midrule",
        *(line(map(cell, entries), marks) for _, entries, marks in found.lines),
        r"\bottomrule",
        r"\end{longtable}",
        *(
            rf"\noindent$^{{{n}}}${note.translate(_LATEX)}.\par"
            for n, note in enumerate(found.notes, 1)
        ),
        "}",
    ]
