"""Reading XLSX workbooks, with a grid for each worksheet."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from typing import Any

from django.conf import settings

from frameworks.exchange.reading.archives import DAMAGE, open_zip
from frameworks.exchange.reading.file import File, Grid, Line

_LAST_ROW = 1_048_576
# A formula that no spreadsheet has calculated yet. It would otherwise read as an empty cell.
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]{0,80}><f[^>]{0,200}>[^<]{0,2000}</f>(?:<v ?/>|<v></v>)?</c>'
)


def workbook_grids(file: File) -> list[Grid]:
    import openpyxl

    archive = open_zip(file)
    if "[Content_Types].xml" not in archive.namelist():
        raise file.fault("it is a zip or ODS file. Unpack it, or save it as XLSX or CSV.")
    with _reading(file):
        _refuse_uncalculated(file, archive)
        book = openpyxl.load_workbook(
            io.BytesIO(file.content), read_only=True, data_only=True, keep_links=False
        )
        return [
            Grid(
                partial(_lines, file, sheet),
                f"XLSX, sheet {sheet.title}",
                sheet.max_row or 0,
                sheet.title,
                "row",
            )
            for sheet in book.worksheets
        ]


@contextmanager
def _reading(file: File) -> Iterator[None]:
    """Refuse the file if openpyxl fails on it.

    openpyxl has no error of its own for a damaged workbook, so this catches what its parsers raise.
    """
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except (*DAMAGE, AttributeError, LookupError, SyntaxError, TypeError) as error:
        raise file.fault("it is damaged, or is not an XLSX workbook.") from error


def _refuse_uncalculated(file: File, archive: zipfile.ZipFile) -> None:
    for name in archive.namelist():
        if not name.startswith("xl/worksheets/"):
            continue
        with archive.open(name) as stream:
            tail = b""
            while chunk := stream.read(1 << 20):
                if b"</f>" in (window := tail + chunk) and (cell := _UNCALCULATED.search(window)):
                    raise file.fault(
                        "this formula has no result yet. Open the workbook in a spreadsheet "
                        "program, and save it.",
                        f"cell {cell[1].decode()}",
                    )
                tail = chunk[-2500:]


def _lines(file: File, sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs declare a wrong size, which would cut rows off.
    rows = iter(sheet.iter_rows())
    most, too_wide = settings.ATTUNE_MAX_COLUMNS, 0
    for number in range(1, _LAST_ROW + 1):
        with _reading(file):
            row = next(rows, None)
            cells = [_text(cell) for cell in (row or ())[:most]]
        if row is None:
            return
        too_wide += len(row) > most  # Formatting alone can reach that far, in a few rows.
        if too_wide > 100 or any(cell.value is not None for cell in row[most:]):
            raise file.too_wide(f"row {number}")
        yield number, cells


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        # XML cannot hold control characters, so XLSX writes them as _x0007_.
        return re.sub(r"_x(00[015][0-9A-F]|FFF[EF])_", lambda m: chr(int(m[1], 16)), value)
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 1e15:  # Excel keeps 15 digits. In this form, a rounded id is refused later.
        return f"{value:.14E}"
    if value != int(value):
        return repr(value)
    shown_as = cell.number_format or ""
    return str(int(value)).zfill(len(shown_as) if set(shown_as) == {"0"} else 0)
