"""Reading XLSX workbooks, with a grid for each worksheet.

This uses openpyxl's internal classes, to parse nothing until a row needs it. Even in read-only
mode, `load_workbook` first parses every shared text, and all of each sheet that does not declare
its size. With a million rows, it takes most of a minute before a bad file can be refused.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from typing import IO, Any

from django.conf import settings
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import column_index_from_string
from openpyxl.worksheet._read_only import ReadOnlyWorksheet
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from frameworks.exchange.reading import limits
from frameworks.exchange.reading.archives import DAMAGE, check_unpacked, open_zip
from frameworks.exchange.reading.file import PIECE, File, Grid, Line

Merged = dict[int, dict[int, int]]  # a merged cell's last row, by its first row and its column

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})"')
_LAST_ROW = 1_048_576
# The files in the zip that openpyxl parses. It holds their XML in memory until the end of a row or
# of a shared text.
_READ_PART = re.compile(r"(?i)worksheets/|strings|styles|workbook|content_types")
_MOST_TAGS_HELD = 500_000
_ESCAPED = re.compile(r"_x(00[015][0-9A-F]|FFF[EF])_")
# A formula that no spreadsheet has calculated yet. It would otherwise read as an empty cell.
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]{0,80}><f[^>]{0,200}>[^<]{0,2000}</f>(?:<v ?/>|<v></v>)?</c>'
)

# openpyxl warns of each feature that it passes over, such as a style or an extension.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


class _Worksheet(ReadOnlyWorksheet):
    """A sheet whose rows hold only the cells that the file has."""

    declared_rows = 0

    def _get_size(self) -> None:
        """Use the sheet's declared size only to show progress. A wrong size would cut rows off."""
        with self._get_source() as source:
            if size := re.search(rb'dimension ref="\w+:[A-Z]+(\d{1,7})"', source.read(4000)):
                self.declared_rows = int(size[1])

    def _get_row(self, row: list[dict[str, Any]], *bounds: Any) -> list[ReadOnlyCell]:
        """Do not pad the row up to its last formatted cell, which can be the 16,384th."""
        return [ReadOnlyCell(self, **cell) for cell in row]


class _SharedTexts:
    """The texts that cells refer to by number, read only as far as they have been asked for."""

    def __init__(self, source: IO[bytes] | None) -> None:
        elements = iterparse(source) if source else ()
        self._unread = (one for _, one in elements if one.tag == f"{{{SHEET_MAIN_NS}}}si")
        self._read: list[str] = []

    def __getitem__(self, number: int) -> str:
        while number >= len(self._read) and (element := next(self._unread, None)) is not None:
            self._read.append(Text.from_tree(element).content.replace("x005F_", ""))  # as openpyxl
            element.clear()
        return self._read[number]


def workbook_grids(file: File) -> list[Grid]:
    archive, content = open_zip(file), io.BytesIO(file.content)
    if "[Content_Types].xml" not in archive.namelist():
        raise file.fault("it is a zip or ODS file. Unpack it, or save it as XLSX or CSV.")
    with _reading(file):
        parts = (name for name in archive.namelist() if name.endswith((".xml", ".rels")))
        merged = {name: _scan_part(file, archive, name) for name in parts}
        reader = ExcelReader(content, read_only=True, data_only=True, keep_links=False)
        reader.read_manifest()
        reader.read_workbook()
        apply_stylesheet(archive, reader.wb)
        part = reader.package.find(SHARED_STRINGS)
        texts = _SharedTexts(archive.open(part.PartName[1:]) if part else None)
        grids = []
        for entry, link in reader.parser.find_sheets():
            if link.target in reader.valid_files and "chartsheet" not in link.Type:
                name, sheet = entry.name, _Worksheet(reader.wb, entry.name, link.target, texts)
                lines = partial(_lines, file, sheet, merged.get(link.target, {}))
                grids.append(Grid(lines, f"XLSX, sheet {name}", sheet.declared_rows, name, "row"))
        return grids


@contextmanager
def _reading(file: File) -> Iterator[None]:
    """Refuse the file if openpyxl fails on it.

    openpyxl has no error of its own for a damaged workbook, so this catches what its parsers raise.
    """
    try:
        yield
    except (*DAMAGE, AttributeError, LookupError, SyntaxError, TypeError) as error:
        raise file.fault("it is damaged, or is not an XLSX workbook.") from error


def _scan_part(file: File, archive: zipfile.ZipFile, name: str) -> Merged:
    """Find the cells that are merged down a column, which a sheet lists after its last row.

    Also refuse the file if it has an uncalculated formula, or so much text or markup in one place
    that openpyxl would run out of memory.
    """
    merged: Merged = {}
    is_sheet, tail, since_tag = name.startswith("xl/worksheets/"), b"", 0
    tags_held = 0
    with archive.open(name) as stream:
        while chunk := stream.read(PIECE):
            since_tag = 0 if b"<" in chunk else since_tag + len(chunk)
            if since_tag > limits.longest_row():
                raise file.too_long()
            tags_held = 0 if b"row>" in chunk or b"si>" in chunk else tags_held + chunk.count(b"<")
            if tags_held > _MOST_TAGS_HELD and _READ_PART.search(name):
                raise file.fault(
                    f"its formatting, or one row, has more than {_MOST_TAGS_HELD:,} XML tags. "
                    "Paste its values into a new workbook, or save it as CSV."
                )
            window, tail = tail + chunk, chunk[-2500:]
            if is_sheet and b"</f>" in window and (cell := _UNCALCULATED.search(window)):
                raise file.fault(
                    "this formula has no result yet. Open the workbook in a spreadsheet "
                    "program, and save it.",
                    f"cell {cell[1].decode()}",
                )
            for column, top, bottom in _MERGED.findall(window) if b"mergeCell" in window else ():
                at = column_index_from_string(column.decode()) - 1
                merged.setdefault(int(top), {})[at] = int(bottom)
    return merged


def _lines(file: File, sheet: _Worksheet, merged: Merged) -> Iterator[Line]:
    spanning: dict[int, tuple[int, str]] = {}  # by column: a merged cell's last row, and its text
    characters, most, longest = 0, settings.ATTUNE_MAX_COLUMNS, limits.longest_row()
    with _reading(file):
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > _LAST_ROW:
                raise file.fault(f"it has more than the {_LAST_ROW:,} rows that a sheet can hold.")
            cells = _cells(file, row, most)
            for at, (bottom, text) in spanning.items():
                if number <= bottom and any(cells):
                    cells += [""] * (at + 1 - len(cells))
                    cells[at] = text
            spanning |= {
                at: (bottom, cells[at])
                for at, bottom in merged.get(number, {}).items()
                if at < len(cells)
            }
            characters += (length := sum(map(len, cells)))
            if length > longest:
                raise file.too_long(f"row {number}")
            # Limit the total text too. Many cells can refer to one stored text, so the total can be
            # far larger than the unpacked file.
            check_unpacked(file, characters)
            yield number, cells


def _cells(file: File, row: list[Any], most: int) -> list[str]:
    texts = {cell.column: _text(cell) for cell in row if cell.column <= most}
    if len(texts) < len(row):
        for cell in row:
            if cell.column > most and cell.value is not None:  # Empty formatted cells are harmless.
                raise file.too_wide(f"cell {cell.coordinate}")
    return [texts.get(column, "") for column in range(1, max(texts, default=0) + 1)]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        # XML cannot hold control characters, so XLSX writes them as _x0007_.
        return _ESCAPED.sub(lambda m: chr(int(m[1], 16)), value) if "_x" in value else value
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 1e15:  # Excel keeps only 15 digits. `clean_id` refuses an id in this form.
        return f"{value:.14E}"
    if value != int(value):
        return repr(value)
    shown_as = cell.number_format or ""
    return str(int(value)).zfill(len(shown_as) if set(shown_as) == {"0"} else 0)
