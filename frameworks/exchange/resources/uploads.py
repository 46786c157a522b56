"""Keeping an uploaded file between its preview and its confirmation."""

import base64
import secrets

from import_export.tmp_storages import BaseStorage

from frameworks.forms import short_lived
from frameworks.refusal import Refusal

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
