"""A report table as text, CSV, JSON, XLSX or LaTeX."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from frameworks import spreadsheets
from frameworks.reports.tables import Row, Table
from frameworks.wording import counted

if TYPE_CHECKING:
    from frameworks.reports.analysis import Analysis

FORMATS = ("text", "csv", "json", "xlsx", "latex")

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " ", "–": "--"}
    | {
        character: f"\\text{name}{{}}"
        for character, name in zip(
            "\\~^<>|",
            ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"),
            strict=True,
        )
    }
)


def render(table: Table, analyses: Sequence["Analysis"], format: str) -> Iterator[bytes]:
    rows = table.rows(analyses)
    if format in spreadsheets.WRITERS:
        values = ([row[column] for column in table.header] for row in rows)
        yield from spreadsheets.WRITERS[format](table.header, values)
    elif format == "json":
        yield json.dumps(list(rows), ensure_ascii=False, allow_nan=False, indent=1).encode() + b"\n"
    else:
        columns = ("study", *table.brief) if len(analyses) > 1 else table.brief
        write = _text if format == "text" else _latex
        lines = write(table, columns, list(rows), [statement(a) for a in analyses])
        yield "".join(f"{line}\n" for line in lines).encode()


def statement(analysis: "Analysis") -> str:
    facts = analysis.provenance
    partial = analysis.partial_gold_items
    demo = " (made up and model-labelled)" if analysis.study.is_demo else ""
    return (
        f"{analysis.study.slug}{demo}: "
        f"{counted(len(analysis.active_raters), 'rater')}. Gold: {facts['gold']}"
        f"{f' ({partial:,} of its values rest on part of the panel)' if partial else ''}. "
        f"Quadratic weights, {facts['spacing']} spacing. "
        f"Attune {facts['version']}, ratings checksum {facts['checksum']}."
    )


def shown(column: str, value: Any) -> str:
    """A value as people read it. CSV and JSON keep full precision instead."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if column == "p" or column.startswith("p_") or column.endswith("_p"):
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    return f"{value:z.{5 if column.startswith('slope') else 2}f}"


def numeric(column: str, rows: Sequence[Row]) -> bool:
    return not any(isinstance(row[column], str | bool) for row in rows)


def _text(table: Table, columns: Sequence[str], rows: list[Row], notes: list[str]) -> list[str]:
    padded = []
    for column in columns:
        cells = [column, *(shown(column, row[column]) for row in rows)]
        width, pad = max(map(len, cells)), str.rjust if numeric(column, rows) else str.ljust
        padded.append([pad(cell, width) for cell in cells])
    return [table.title, *notes, "", *("  ".join(ln).rstrip() for ln in zip(*padded, strict=True))]


def _latex(table: Table, columns: Sequence[str], rows: list[Row], notes: list[str]) -> list[str]:
    """A `longtable` with `booktabs` rules. Notes go under it, so that it fits a page."""
    remarks = list(dict.fromkeys(row["note"] for row in rows if row.get("note")))
    marks = {remark: f"$^{{{number}}}$" for number, remark in enumerate(remarks, 1)}
    columns = [column for column in columns if column != "note"]

    def line(cells: Iterator[str], mark: str = "") -> str:
        return " & ".join(cell.translate(_LATEX) for cell in cells) + mark + r" \\"

    return [
        r"% Needs \usepackage{booktabs,longtable}",
        r"{\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{longtable}}{{{''.join('r' if numeric(c, rows) else 'l' for c in columns)}}}",
        rf"\caption{{{' '.join([table.title + '.', *notes]).translate(_LATEX)}}} \\",
        r"\toprule",
        line(column.replace("_", " ") for column in columns),
        r"\midrule",
        *(
            line((shown(c, row[c]) for c in columns), marks.get(row.get("note"), ""))
            for row in rows
        ),
        r"\bottomrule",
        r"\end{longtable}",
        *(rf"\noindent{mark}{remark.translate(_LATEX)}.\par" for remark, mark in marks.items()),
        "}",
    ]
