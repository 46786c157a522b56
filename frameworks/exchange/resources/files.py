"""Storage for uploads and formats for exports, to plug into django-import-export.

Exports use Attune's own writers, whose escaping of spreadsheet formulas can be undone exactly. The
library's escaping deletes a cell's leading “=”.
"""

import base64
import secrets

from import_export.formats import base_formats
from import_export.tmp_storages import BaseStorage
from tablib import Dataset

from frameworks.refusal import Refusal
from frameworks.web import short_lived, spreadsheets

EXPIRED = "This preview was already confirmed, or is over an hour old. Upload the file again."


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
