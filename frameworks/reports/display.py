"""A table as people read it, on a page, in the HTML report and in LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from frameworks.reports.labels import VERDICTS, column_label
from frameworks.reports.tables import Row, Table
from frameworks.wording import counted, listed

if TYPE_CHECKING:
    from frameworks.reports.analysis import Analysis


class Entry(NamedTuple):
    text: str
    interval: str
    is_number: bool


@dataclass
class Display:
    """Intervals join their figures, and notes become numbered footnotes."""

    table: Table
    headings: list[tuple[str, bool]]
    lines: list[tuple[Row, list[Entry], list[int]]]
    notes: list[str]


def display(table: Table, rows: Sequence[Row], analyses: Sequence["Analysis"]) -> Display:
    labels = {(a.study.slug, d.key): d.label for a in analyses for d in a.dimensions}
    columns = [c for c in table.brief if c != "note" and not c.endswith(("_low", "_high"))]
    columns = ["study"] * (len(analyses) > 1) + columns
    numeric = {column: is_numeric(column, rows) for column in columns}
    notes: dict[str, int] = {}

    def entry(row: Row, column: str) -> Entry:
        text = shown(column, row[column])
        if column == "verdict":
            text = VERDICTS[text]
        elif column.startswith("dimension") or column == "most_disputed":
            text = ", ".join(labels.get((row["study"], key), key) for key in text.split("; "))
        ends = [shown(column, row.get(f"{column}_{end}")) for end in ("low", "high")]
        return Entry(text, " to ".join(ends) if all(ends) else "", numeric[column])

    def marks(row: Row) -> list[int]:
        own = filter(None, row.get("note", "").split("; "))
        return [notes.setdefault(note[0].upper() + note[1:], len(notes) + 1) for note in own]

    lines = [(row, [entry(row, column) for column in columns], marks(row)) for row in rows]
    return Display(table, [(column_label(c), numeric[c]) for c in columns], lines, list(notes))


def shown(column: str, value: Any) -> str:
    """A value rounded for reading. CSV, JSON and XLSX keep full precision instead."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if column == "p" or column.startswith("p_") or column.endswith("_p"):
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    return f"{value:z.{5 if column.startswith('slope') else 2}f}"


def is_numeric(column: str, rows: Sequence[Row]) -> bool:
    return not any(isinstance(row[column], str | bool) for row in rows)


def statement(analysis: "Analysis") -> str:
    """Whose ratings of how many conversations a table rests on, and how they were weighed."""
    facts, partial = analysis.provenance, analysis.partial_gold_items
    demo = " (made up and model-labelled)" if analysis.study.is_demo else ""
    raters = listed((rater.name for rater in analysis.active_raters), 7) or "nobody"
    return (
        f"{analysis.study.slug}{demo}: {counted(analysis.conversation_count, 'conversation')}, "
        f"rated by {raters}. Gold: {facts['gold']}"
        f"{f' ({partial:,} of its values rest on part of the panel)' if partial else ''}. "
        f"Quadratic weights, {facts['spacing']} spacing. "
        f"Attune {facts['version']}, ratings checksum {facts['checksum']}."
    )
