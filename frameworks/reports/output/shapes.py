"""Shapes a table for reading on a page: a few of its columns, or one figure as a matrix.

A table's own rows are its long form, which is what a download holds.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import column_label
from frameworks.reports.output import display
from frameworks.reports.output.display import Display, Entry
from frameworks.reports.table import Row, Table
from frameworks.wording import listed, with_minus

_SHARES = (
    "share",
    "exact",
    "within_one",
    "winning_rate",
    "advantage_probability",
    "accuracy",
    "accuracy_gain",
)
_SHARES_OF_AN_OPTION = (*_SHARES, "mean", "bias")
_DIFFERENCES = ("accuracy_gain", "bias")  # Those of shares are in percentage points.
_MINUS_IN_A_NOTE = re.compile(r"(?<=[ (])-(?=\d+\.\d)")
_MOST_COLUMNS_WITH_INTERVALS = 10


@dataclass(frozen=True)
class Shape:
    """How a page shows a table. Column names are separated by spaces.

    `Shape("dimension", "kappa exact")` has a line for each dimension, with two figures.
    `Shape("rater", across="dimension", figure="gap")` is a matrix of raters by dimensions.
    """

    rows: str  # the columns that name a line
    # More columns to show. In a matrix they come last, with the values of each line's last row. A
    # column that is empty throughout is left out.
    columns: str = ""
    across: str = ""  # Each value of this column heads a column of the matrix.
    figure: str = ""  # the column that fills the matrix
    where: Callable[[Row], Any] = lambda row: True  # which rows to show
    # Headings in place of the usual ones. For `across`, give a pattern such as "Round {}".
    labels: Mapping[str, str] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)  # words for codes in the last of `rows`
    says_n: bool = True  # whether to say below the table what its `n` is, if no column does
    # These three give a cell of the matrix its CSS class, its link, and words below its figure.
    tone: Callable[[Row], str] = lambda row: ""
    link: Callable[[Row], str] = lambda row: ""
    words: Callable[[Row], str] = lambda row: ""
    # Notes that start with one of these are about figures that the page does not show.
    without_notes: tuple[str, ...] = ()


def shaped(
    table: Table, rows: Sequence[Row], analysis: Analysis, shape: Shape | None = None
) -> Display:
    """Lay out the rows for reports/table.html. Without a shape, the columns are those of LaTeX."""
    if shape is None:
        found = laid_out(table, rows, [analysis])
    else:
        found = _with_shape(table, [row for row in rows if shape.where(row)], analysis, shape)
        found.legend = f"{found.legend} {table.left_out(analysis)}".strip()
    return replace(
        found,
        lines=[(row, list(map(_with_minus, cells)), marks) for row, cells, marks in found.lines],
        notes=[_MINUS_IN_A_NOTE.sub("−", note) for note in found.notes],
    )


def laid_out(table: Table, rows: Sequence[Row], analyses: Sequence[Analysis]) -> Display:
    """Lay out a table in its own columns, or as a matrix if it has `across`."""
    by_slug = {analysis.study.slug: analysis for analysis in analyses}
    if not (table.across and rows):
        return display.row_by_row(table, rows, by_slug)
    names: list[str] = [name for name in ("system", "versus") if name in table.brief] or ["metric"]
    names = ["study", *names] if len(by_slug) > 1 else names
    raters = dict.fromkeys(row["rater"] for row in rows if row["rater"])
    line = itemgetter(*names)
    most = {line(row): row["n"] for row in sorted(rows, key=itemgetter("n"))}

    def cell(row: Row) -> Row:
        title, n = row["metric"], most[line(row)]
        if row["dimension"]:
            name = "=".join(filter(None, (row["dimension"], row.get("option"))))
            title = display.title_of(by_slug[row["study"]], name, row)
            title += f" ({row['rater']})" if len(raters) > 1 else ""
        notes = [*([f"n is {row['n']:,}"] if 0 < row["n"] < n else []), *row["note"]]
        return row | {"title": title, "level": None, "n": n, "note": notes}

    shape = Shape(" ".join([*names, "n"]), "", "title dimension", table.across, says_n=False)
    found = _with_shape(table, list(map(cell, rows)), analyses[0], shape)
    legend = [found.legend, f"Ratings: {listed(raters)}." if raters else ""]
    if any(row.get("holds") for row in rows):
        legend.append("A star marks a figure that differs from 0 after Holm's correction.")
    legend.append(table.left_out(*analyses))
    return replace(found, legend=" ".join(filter(None, legend)), labels=len(names) + 1)


def _with_minus(cell: Entry) -> Entry:
    if not cell.is_number:
        return cell
    return cell._replace(text=with_minus(cell.text), interval=with_minus(cell.interval))


def _with_shape(table: Table, rows: list[Row], analysis: Analysis, shape: Shape) -> Display:
    names = shape.rows.split()
    # A dimension's title names its level. Without one, a column must tell the levels apart.
    has_title = any(name.startswith("dimension") for name in (*names, shape.across))
    if not has_title and len({row.get("level") for row in rows}) > 1:
        names = ["level", *names]
    sizes = {row["n"] for row in rows if row.get("n") and row.get(shape.figure, 0) is not None}
    more = [
        column
        for column in shape.columns.split()
        if any(row.get(column) not in (None, "", []) for row in rows)
        if column != "n" or len(sizes) > 1
    ]
    numeric = {column: display.is_numeric(column, rows) for column in more}

    names_option = "option" in (*names, shape.across)

    def text(row: Row, column: str) -> str:
        shares = _SHARES_OF_AN_OPTION if row.get("option") else _SHARES
        figure = column.removesuffix("_low").removesuffix("_high")
        if figure in shares and row[column] is not None:
            return f"{100 * row[column]:z.0f}" + ("\u00a0pp" if figure in _DIFFERENCES else "%")
        # Without a column for the option, its row must not pass for the whole dimension's.
        if column == "dimension" and row.get("option") and not names_option:
            return display.title_of(analysis, f"{row[column]}={row['option']}", row)
        if type(row[column]) is int:
            return f"{row[column]:,}"
        words = display.worded(analysis, row, column)
        return shape.names.get(words, words) if column == names[-1] else words

    def entry(row: Row, column: str) -> Entry:
        is_number = numeric.get(column, column in (shape.figure, "n"))
        ends = [text(row, end) for end in (f"{column}_low", f"{column}_high") if end in row]
        return Entry(text(row, column), " to ".join(ends) if all(ends) else "", is_number)

    # Two dimensions may share a label, so a line or column is identified by its keys too.
    def key(row: Row, columns: Sequence[str]) -> tuple[str, ...]:
        return tuple(part for c in columns for part in (text(row, c), str(row[c])))

    grid: dict[Any, dict[tuple[str, ...], Row]] = defaultdict(dict)
    for at, row in enumerate(rows):
        grid[key(row, names) if shape.across else at][key(row, shape.across.split())] = row
    heads = _in_order([list(own) for own in grid.values()]) if shape.across else []
    notes = _Notes(rows, shape)
    lines = []
    for own in grid.values():
        *_, last = own.values()
        line_marks, cell_marks = notes.marks(own)
        cells = [entry(last, column) for column in names]
        for head in heads:
            if (row := own.get(head, {})) == {}:
                cells.append(Entry("", "", True))
                continue
            figure, interval = entry(row, shape.figure)[:2]
            if table.across:
                figure += "*" if row.get("holds") else ""
            elif len(heads) > _MOST_COLUMNS_WITH_INTERVALS:
                interval = ""
            look = shape.tone(row), shape.link(row), shape.words(row), cell_marks[head]
            cells.append(Entry(figure or "–", interval, True, *look))
        lines.append((last, [*cells, *(entry(last, column) for column in more)], line_marks))

    def label(column: str) -> str:
        return shape.labels.get(column) or column_label(column)

    headings = [(label(column), column == "n") for column in names]
    headings += [(shape.labels.get(shape.across, "{}").format(head[0]), True) for head in heads]
    headings += [(label(column), numeric[column]) for column in more]
    legend = [f"{note}." for note in notes.shared]
    if sizes and shape.says_n and "n" not in more:
        least, most = min(sizes), max(sizes)
        legend.insert(0, f"n = {least:,}." if least == most else f"n = {least:,} to {most:,}.")
    signatures = display.signatures(rows)
    return Display(
        table, headings, lines, notes.numbered, signatures, " ".join(legend), is_matrix=bool(heads)
    )


def _in_order(lines: list[list[tuple[str, ...]]]) -> list[tuple[str, ...]]:
    """Merge the lines' columns into one list, keeping the order that each line has.

    For example, lines with the columns (a, c) and (a, b, c) give a, b, c.
    """
    merged: list[tuple[str, ...]] = []
    for line in lines:
        for at, head in enumerate(line):
            if head not in merged:
                later = (merged.index(one) for one in line[at:] if one in merged)
                merged.insert(next(later, len(merged)), head)
    return merged


class _Notes:
    """Places each note once: below the table, on a line or on a cell, as far as it applies."""

    def __init__(self, rows: list[Row], shape: Shape) -> None:
        own = [
            [note for note in row.get("note") or () if not note.startswith(shape.without_notes)]
            for row in rows
        ]
        self.shared, self._is_matrix = _in_all(own), bool(shape.across)
        self.numbered, marks = display.footnotes(
            [[note for note in notes if note not in self.shared] for notes in own]
        )
        self._marks = dict(zip(map(id, rows), marks, strict=True))

    def marks(self, cells: Mapping[Any, Row]) -> tuple[list[str], dict[Any, str]]:
        """Return the footnote marks that a whole line has, and each cell's other marks."""
        own = {head: self._marks[id(row)] for head, row in cells.items()}
        is_lone_cell = self._is_matrix and len(own) == 1
        line = [] if is_lone_cell else _in_all(list(own.values()))
        return line, {
            head: ", ".join(mark for mark in marks if mark not in line)
            for head, marks in own.items()
        }


def _in_all(lists: list[list[str]]) -> list[str]:
    return [one for one in lists[0] if all(one in other for other in lists)] if lists else []
