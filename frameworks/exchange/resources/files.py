"""How django-import-export reads, keeps and writes files: by Attune's own readers and writers.

The library's CSV format assumes commas and UTF-8, and cannot say which line a row came from.
Its protection against formulas deletes a cell's leading “=”, while ours can be undone exactly.
"""

import base64
import secrets
from collections.abc import Collection, Mapping

from import_export.formats import base_formats
from import_export.tmp_storages import BaseStorage
from tablib import Dataset

from frameworks.exchange.imports.columns import ID, clean_id
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadCell, BadFile, Problems
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import Table, plain, read_table
from frameworks.refusal import Refusal
from frameworks.storable import is_storable
from frameworks.web import short_lived, spreadsheets
from frameworks.wording import listed, quoted

PLACE = "place"  # An added column that says where a row is in the file, such as “line 7”.
EXPIRED = "This preview was already confirmed, or is over an hour old. Upload the file again."


class FileRows(Dataset):
    """A file's rows as text, with warnings about how the file was read."""

    warnings: list[str]


def reading_format(
    columns: Mapping[str, str], required: Collection[str], most_rows: int, encoding: str
) -> type[base_formats.Format]:
    """Make a format for any table. `columns` leads from a `plain` header to its column."""

    class AnyTable(base_formats.Format):
        def __init__(self, encoding: str | None = None) -> None:
            """Ignore the encoding that the library passes, which is the same for every file."""

        def can_import(self) -> bool:
            return True

        def create_dataset(self, in_stream: bytes) -> FileRows:
            options = Options(encoding=encoding)
            table = read_table(File("", in_stream), options, lambda name: plain(name) in columns)
            return _rows(table, _positions(table, columns, required), required, most_rows)

    return AnyTable


def _positions(
    table: Table, columns: Mapping[str, str], required: Collection[str]
) -> dict[str, int]:
    """Find each column in the header. Refuse a header that lacks one or has one twice."""
    positions: dict[str, int] = {}
    for at, header in enumerate(table.header):
        if (column := columns.get(plain(header))) and positions.setdefault(column, at) != at:
            both = f"{quoted(table.header[positions[column]])} and {quoted(header)}"
            message = f"the columns {both} both stand for {column}. Remove or rename one."
            raise BadFile(table.problem(message, table.header_end))
    if missing := [column for column in required if column not in positions]:
        found = listed(quoted(header) for header in table.header if header)
        message = f"the header lacks {listed(missing)}. It has {found or 'nothing'}."
        raise BadFile(table.problem(message, table.header_end))
    return positions


def _rows(
    table: Table, positions: dict[str, int], required: Collection[str], most: int
) -> FileRows:
    rows, problems = FileRows(headers=[*positions, PLACE]), Problems()
    for number, cells in table.rows(problems):
        if not any(map(str.strip, cells)):
            continue
        if len(rows) == most:
            raise table.file.fault(f"the file has more than {most:,} rows. Split it.")
        texts = dict.fromkeys(positions, "")
        for column, at in positions.items():
            try:
                if column in required or cells[at].strip():
                    texts[column] = _text(table, column, cells[at])
            except BadCell as error:
                problems.add(table.problem(str(error), number, at))
        rows.append([*texts.values(), table.place(number)])
    if problems or not rows:
        raise BadFile(problems or table.problem("the file has a header, but no rows."))
    notes = filter(None, [*table.notes, table.grid.encoding_note])
    rows.warnings = [note.replace("--encoding", "Encoding") for note in notes]
    names = (name for at, name in enumerate(table.header) if at not in positions.values())
    if unused := listed(map(quoted, filter(None, names))):
        rows.warnings.append(f"These columns are not imported: {unused}.")
    return rows


def _text(table: Table, column: str, cell: str) -> str:
    if column == ID:
        return clean_id(table, [cell])
    if not is_storable(cell):
        raise BadCell("it holds a character that is not text.")
    return table.text(cell.strip()).strip()


class DatabaseStorage(BaseStorage):
    """Keeps the file in the database for an hour, encrypted, where every server process finds it.

    The library's default is a temporary file, which it never deletes unless the user confirms.
    """

    name: str

    def save(self, data: bytes) -> None:
        self.name = secrets.token_urlsafe(24)
        short_lived.put(self.name, base64.b64encode(data).decode())

    def read(self) -> bytes:
        if (content := short_lived.get(self.name)) is None:
            raise Refusal(EXPIRED)
        return base64.b64decode(content)

    def remove(self) -> None:
        short_lived.discard(self.name)


class _AttuneWriter(base_formats.TablibFormat):
    def is_binary(self) -> bool:
        return True

    def export_data(self, dataset: Dataset, **kwargs: object) -> bytes:
        suffix = self.get_extension()
        chunks = spreadsheets.WRITERS[suffix](dataset.headers, dataset)
        return b"".join(spreadsheets.as_file(chunks, suffix))


class CSV(_AttuneWriter, base_formats.CSV):
    CONTENT_TYPE = "text/csv; charset=utf-8"


class XLSX(_AttuneWriter, base_formats.XLSX):
    pass


EXPORT_FORMATS = {"csv": CSV, "xlsx": XLSX}
