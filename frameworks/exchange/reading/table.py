"""Finding the table in a file: its format, sheet or separator, and the header under any titles."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import PurePath

from django.conf import settings

from frameworks import progress
from frameworks.exchange.options import Options
from frameworks.exchange.problems import MOST_PROBLEMS, BadCell, BadFile, Problem, Problems
from frameworks.exchange.reading import limits
from frameworks.exchange.reading.column_values import ColumnValues
from frameworks.exchange.reading.delimited import delimited_grids
from frameworks.exchange.reading.encodings import in_utf_8
from frameworks.exchange.reading.file import File, Grid, Line
from frameworks.exchange.reading.headers import (
    Score,
    has_row_names,
    has_unnamed_last_column,
    header_place,
)
from frameworks.exchange.reading.json_records import json_grid
from frameworks.storable import is_storable
from frameworks.web.spreadsheets import unguard
from frameworks.wording import counted, listed, quoted

Computed = Callable[[int, list[str]], str]  # makes a new cell from a row's number and cells
NewCells = Callable[[int, list[str]], Iterable[list[str]]]  # makes the new cells of each new row

# The header of an extra column that holds the file's name. It is added only if an import option
# refers to it.
FILE_NAME = "file name"

_HEAD_ROWS = 40
_HEAD_LINES = 10_000  # counting empty ones
_SAMPLE_ROWS = 2000
_SAMPLE_CHARACTERS = 5_000_000
# What pandas, R and readr call a column of row numbers.
_INDEX = re.compile(r"(unnamed\d*|x|index|level0|\d*)")
_JSON_UNDER_TEXT = re.compile(r'(?:[^"]{0,300}\n)?(?:```|#|//).{0,300}\n[\s\[]*+\{\s*+"')
_SAVE = "Save it as CSV, XLSX or JSON."
_NOT_READ = {
    (b"$FL2", b"$FL3"): "an SPSS file. In SPSS, choose File, Save As, and the type CSV.",
    (b"<stata_dta>",): "a Stata file. In Stata, save it as CSV with `export delimited`.",
    (b"PAR1",): "a Parquet file. Save it as CSV, for example with pandas's `to_csv`.",
    (b"\x1f\x8b",): "compressed with gzip, or is R data. Unpack it, or save it as CSV from R.",
    (b"\xd0\xcf\x11\xe0",): f"an old Office file such as XLS, or it has a password. {_SAVE}",
    (b"%PDF", b"\x89PNG"): "a PDF or a picture, not CSV, XLSX or JSON. Export the data as a table.",
}


def plain(text: str) -> str:
    """Strip a header or label of its case, spacing and punctuation, for comparing."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text[:500]).casefold()))


@dataclass
class Table:
    """A grid whose header has been found."""

    file: File
    grid: Grid
    header: list[str]
    captions: list[str]  # Qualtrics gives each column its question in a second header row
    header_end: int  # the number of the header's last line
    short_lines: list[int] = field(default_factory=list)
    is_sample_whole: bool = False
    leave_out: Sequence[str] = ()  # the rows to skip, each as HEADER=VALUE
    _steps: list[tuple[list[int], NewCells]] = field(default_factory=list)  # see `reshape`
    _left_out: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.own_header = self.header  # as in the file, before any reshaping

    @cached_property
    def sample(self) -> list[Line]:
        """The first rows, which are enough to tell what each column holds."""
        found, room = [], _SAMPLE_CHARACTERS
        # Ignore a bad row for now. The error is raised again when the whole file is read, so that
        # errors are reported in file order.
        with suppress(BadFile):
            for line in islice(self.rows(Problems()), _SAMPLE_ROWS):
                found.append(line)
                if (room := room - sum(map(len, line[1])) - len(line[1])) < 0:
                    break
        self.is_sample_whole = len(found) < _SAMPLE_ROWS and room >= 0
        return found

    @property
    def first_rows(self) -> list[list[str]]:
        return [cells for _, cells in self.sample[:_HEAD_ROWS]]

    def values(self, at: int) -> ColumnValues:
        return ColumnValues(cells[at] for _, cells in self.sample)

    def place(self, number: int) -> str:
        return f"{self.grid.unit} {number}"

    def problem(
        self,
        message: str,
        number: int = 0,
        column: int | None = None,
        asks: tuple[str, str] | None = None,
    ) -> Problem:
        name = "" if column is None else self.header[column][:80] or str(column + 1)
        return Problem(message, self.file.name, self.place(number) if number else "", name, asks)

    def text(self, cell: str) -> str:
        """Remove the apostrophe that keeps a spreadsheet from running a cell as a formula."""
        return unguard(cell) if self.grid.is_delimited else cell

    def is_index(self, column: int) -> bool:
        """Tell whether a column has no name, or one that programs give to row numbers."""
        name = self.header[column]
        return bool(_INDEX.fullmatch(plain(name)) and not name.isdigit())

    def named(self, name: str, header: Sequence[str] = ()) -> list[int]:
        """Find the columns with this name. Failing an exact match, ignore case and punctuation."""
        names = list(enumerate(header or self.header))
        exact = [at for at, own in names if own.strip() == name.strip()]
        return exact or [at for at, own in names if plain(own) == plain(name)]

    def reshape(self, removed: Collection[int], names: Sequence[str], new_cells: NewCells) -> None:
        """Remove some columns, and add others at the end. A row may become several, or none."""
        kept = [at for at in range(len(self.header)) if at not in removed]
        if len(kept) + len(names) > settings.ATTUNE_MAX_COLUMNS + 1:
            raise self.file.too_wide()
        self._steps.append((kept, new_cells))
        self.header = [*(self.header[at] for at in kept), *names]
        self.captions = [*(self.captions[at] for at in kept), *names]
        vars(self).pop("sample", None)

    def add_column(self, name: str, cell: Computed) -> int:
        """Add a column that is computed from each row, and return its position."""
        self.reshape((), [name], lambda number, cells: [[cell(number, cells)]])
        return len(self.header) - 1

    def add_file_name(self) -> int:
        name = PurePath(self.file.name).stem
        return self.add_column(FILE_NAME, lambda number, cells: name)

    def rows(self, problems: Problems) -> Iterator[Line]:
        """Yield each row that is not empty or left out, with the number of its line."""
        self._left_out = Counter()
        rows = self._wanted(self._lines(problems), self.own_header, self.leave_out)
        for kept, new_cells in self._steps:
            rows = self._reshaped(rows, kept, new_cells, problems)
        return self._wanted(rows, self.header, self.leave_out if self._steps else ())

    def _lines(self, problems: Problems) -> Iterator[Line]:
        """Yield the lines under the header, each padded to the header's width."""
        header, width = self.own_header, len(self.own_header)
        self.short_lines = []
        for number, cells in self.grid.lines():
            if not number % 5000:
                progress.report(f"Reading {self.file.name}", number, self.grid.length)
            if problems.count >= MOST_PROBLEMS:
                message = f"reading stopped here, after {MOST_PROBLEMS:,} problems."
                problems.add(self.problem(message, number))
                return
            if number <= self.header_end or not any(cells):
                continue
            if len(cells) != width:
                # Skip a blank line, a comment, or the fence that closes a block of Markdown.
                if len(cells) == 1 < width and re.match(r"\s*$|#|```", cells[0]):
                    continue
                if any(cell.strip() for cell in cells[width:]):
                    message = (
                        f"it has {len(cells)} cells, but the header has {width}. "
                        "A cell that holds the separator needs quotation marks."
                    )
                    problems.add(self.problem(message, number))
                    continue
                if len(cells) < width and self.grid.is_delimited and any(header[len(cells) :]):
                    self.short_lines.append(number)
                cells = (cells + [""] * width)[:width]
            if cells != header:  # Files that were joined end to end repeat their header.
                yield number, cells

    def _reshaped(
        self, rows: Iterator[Line], kept: list[int], new_cells: NewCells, problems: Problems
    ) -> Iterator[Line]:
        for number, cells in rows:
            shared = [cells[at] for at in kept]
            try:
                for new in new_cells(number, cells):
                    yield number, shared + new
            except BadCell as fault:
                problems.add(self.problem(str(fault), number, asks=fault.asks))

    def _wanted(
        self, rows: Iterator[Line], header: list[str], pairs: Sequence[str]
    ) -> Iterator[Line]:
        """Skip the rows that match any of the HEADER=VALUE pairs, and count them for the notes."""
        marks = [
            (pair, at, pair.partition("=")[2].strip().casefold())
            for pair in pairs
            for at in self.named(pair.partition("=")[0], header)
        ]

        def is_wanted(row: Line) -> bool:
            found = [pair for pair, at, value in marks if row[1][at].strip().casefold() == value]
            self._left_out.update(found[:1])
            return not found

        return filter(is_wanted, rows) if marks else rows

    @property
    def notes(self) -> Iterator[str]:
        for pair in self.leave_out:
            name, _, value = pair.partition("=")
            if self.named(name, [*self.own_header, *self.header]):
                rows = counted(self._left_out[pair], "row")
                yield f"left out {rows} whose {quoted(name.strip())} is {quoted(value.strip())}."
        if self.short_lines:
            yield (
                f"{counted(len(self.short_lines), 'line')} had fewer cells than the header, and "
                f"the last columns were read as empty: check "
                f"{listed(map(str, self.short_lines), 5)}."
            )


def read_table(file: File, options: Options, knows: Callable[[str], bool]) -> Table:
    """Find the table whose header has the most columns that `knows` or the options recognise."""
    mapped = {plain(name) for name in options.columns}

    def score(cells: list[str]) -> Score:
        familiar = {cell for cell in cells if cell and (knows(cell) or plain(cell) in mapped)}
        return len(familiar), len(cells) > 1

    grids, note = grids_in(file, options)
    found: list[tuple[Score, bool, Table]] = []
    for grid in grids:
        # Try the space as a separator only if no other separator fits. Prose that is split at
        # spaces would always seem to hold some familiar headers.
        if grid.separator == " " and any(own[1] and (own[0] or even) for own, even, _ in found):
            break
        if head := _head(grid):
            at = header_place(head, [score(cells) for _, cells in head])
            # If no column name is recognised, prefer a separator that gives every row the same
            # number of cells.
            widths = {len(cells) for _, cells in head}
            is_even = grid.separator not in ("", " ") and not at and len(widths) == 1
            found.append((score(head[at][1]), is_even, _table(file, grid, head, at)))
    if not found:
        if any(any(map(str.strip, cells)) for grid in grids for _, cells in grid.lines()):
            raise file.fault(f"it has no header in its first {_HEAD_LINES:,} rows.")
        raise file.fault("it is empty.")

    sheets = [table.grid.sheet for own, _, table in found if table.grid.sheet and own[0] > 1]
    if len(sheets) > 1:
        message = f"the sheets {listed(sheets)} each hold a table. Choose one with --sheet."
        raise file.fault(message, asks=("sheet", "\n".join(sheets)))
    table = max(found, key=lambda candidate: candidate[:2])[2]
    if len(table.header) > settings.ATTUNE_MAX_COLUMNS:
        raise file.too_wide()
    if not table.header:
        list(table.grid.lines())  # Not one line could be read. Reading again raises the cause.
    if not is_storable("".join(table.header)):
        raise file.fault("its header is not text. Save the file as CSV, XLSX or JSON.")
    table.leave_out, table.grid = options.leave_out, replace(table.grid, encoding_note=note)
    if plain(FILE_NAME) in mapped and not table.named(FILE_NAME):
        table.add_file_name()
    return table


def grids_in(file: File, options: Options) -> tuple[list[Grid], str]:
    """Return each way to read the file as rows, and a note on the effect of --encoding."""
    if file.content.startswith(b"PK\x03\x04"):
        from frameworks.exchange.reading.workbooks import workbook_grids  # openpyxl loads slowly.

        grids = workbook_grids(file)
        chosen = [grid for grid in grids if options.sheet in ("", grid.sheet)]
        if grids and not chosen:
            names = [grid.sheet for grid in grids]
            message = f"it has no sheet {quoted(options.sheet)}, only {listed(names)}."
            raise file.fault(message, asks=("sheet", "\n".join(names)))
        return chosen, "It is a workbook, and needs no --encoding." if options.encoding else ""
    for signatures, what in _NOT_READ.items():
        if file.content.startswith(signatures):
            raise file.fault(f"it is {what}")
    file, note = in_utf_8(file, options.encoding)
    if options.sheet:
        note = f"It is no workbook, so --sheet does not apply. {note}".strip()
    head = file.content[:200_000].decode("utf-8-sig", "ignore")
    if _JSON_UNDER_TEXT.match(head):
        raise file.fault("a comment or Markdown's ``` stands above its JSON. Keep only the JSON.")
    is_json = re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]"])', head)
    return [json_grid(file)] if is_json else delimited_grids(file, head), note


def _head(grid: Grid) -> list[Line]:
    """Return the first lines that are not empty.

    A wrong separator can break the quoting, so an error in delimited text only ends the list early.
    """
    head: list[Line] = []
    room = 2 * limits.longest_row()
    try:
        for number, cells in islice(grid.lines(), _HEAD_LINES):
            if any(map(str.strip, cells)):
                head.append((number, cells[: settings.ATTUNE_MAX_COLUMNS + 1]))
                room -= sum(map(len, cells))
            if len(head) == _HEAD_ROWS or room < 0:
                break
    except BadFile:
        if not grid.is_delimited:
            raise
        return head or [(0, [])]
    return head


def _table(file: File, grid: Grid, head: list[Line], at: int) -> Table:
    """Make a table whose header is `head[at]`.

    Handle the extra header rows that Qualtrics writes, and the unnamed row numbers that R writes.
    """
    if at and _is_qualtrics(head[at - 1 : at + 1]):
        at -= 1
    end, header = head[at]
    captions, below = header, head[at + 1 :]
    if _is_qualtrics(head[at : at + 2]):
        (end, captions), *below = below
        if below and "ImportId" in below[0][1][0]:
            (end, _), *below = below
    if grid.is_delimited and has_row_names(header, below):
        header, captions = ["", *header], ["", *captions]
    elif grid.is_delimited and has_unnamed_last_column(header, below):
        header, captions = [*header, ""], [*captions, ""]
    return Table(file, grid, header, (captions + header)[: len(header)], end)


def _is_qualtrics(lines: list[Line]) -> bool:
    names = [set(map(plain, cells)) for _, cells in lines]
    return len(names) == 2 and bool(names[0] & names[1] & {"responseid", "startdate"})
