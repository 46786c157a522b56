"""An uploaded or named file, and the grids of text that can be read from it."""

import hashlib
import io
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from frameworks.exchange.problems import BadFile, Problem
from frameworks.exchange.reading import limits

Line = tuple[int, list[str]]  # a line's number in the file, and its cells
PIECE = 1 << 20  # Bytes decoded at a time. Decoding a whole file can take four times its size.


@dataclass(frozen=True)
class File:
    name: str
    content: bytes

    @classmethod
    def at(cls, path: Path) -> "File":
        try:
            check_size(path.name, path.stat().st_size)
            with path.open("rb") as stream:  # A pipe has no size, so the read is bounded too.
                content = stream.read(settings.ATTUNE_MAX_FILE_MB * 10**6 + 1)
        except OSError as error:
            raise BadFile(Problem(f"it cannot be read ({error.strerror}).", str(path))) from error
        check_size(path.name, len(content))
        name = os.fsencode(path.name).decode(errors="replace")  # A file's name may not be UTF-8.
        return cls(name, content)

    @classmethod
    def uploaded(cls, upload: UploadedFile) -> "File":
        check_size(upload.name or "", upload.size or 0)
        return cls(upload.name or "", upload.read())

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def text(self, newline: str | None = "") -> io.TextIOWrapper:
        """Open the content as text. The file must have passed through `in_utf_8`."""
        return io.TextIOWrapper(io.BytesIO(self.content), "utf-8-sig", newline=newline)

    def fault(self, message: str, place: str = "", asks: tuple[str, str] | None = None) -> BadFile:
        """Make the error that refuses this file."""
        return BadFile(Problem(message, self.name, place, asks=asks))

    def too_long(self, place: str = "", hint: str = "") -> BadFile:
        return self.fault(
            f"a cell, row or record is over {limits.longest_row():,} characters long. A whole "
            f"conversation may have {settings.ATTUNE_MAX_CONVERSATION_BYTES:,} bytes "
            "(ATTUNE_MAX_CONVERSATION_BYTES). Shorten it, or remove its column from the file."
            + hint,
            place,
        )

    def too_wide(self, place: str = "") -> BadFile:
        most = settings.ATTUNE_MAX_COLUMNS
        return self.fault(f"the table has more than {most:,} columns (ATTUNE_MAX_COLUMNS).", place)


def check_size(name: str, size: int) -> None:
    most = settings.ATTUNE_MAX_FILE_MB
    if size > most * 10**6:
        message = f"it is larger than {most} MB. Split it, or raise ATTUNE_MAX_FILE_MB."
        raise BadFile(Problem(message, name))


@dataclass(frozen=True)
class Grid:
    """One way to read a file as rows: a worksheet, or text split at one separator."""

    lines: Callable[[], Iterator[Line]]  # Each call reads the file again, so no copy is held.
    description: str
    length: int  # about how many lines, for showing progress
    sheet: str = ""
    unit: str = "line"
    separator: str = ""
    encoding_note: str = ""  # Tells the user what effect their choice of encoding or sheet had.

    @property
    def is_delimited(self) -> bool:
        return bool(self.separator)
