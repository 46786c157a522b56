"""Writing files that hold a site's data, so that they are private and never half written."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRATCH = ".attune-partial-"  # Every scratch folder's name begins with this.


@contextmanager
def scratch(within: Path) -> Iterator[Path]:
    """Yield a new private folder, which is deleted with its contents after the block."""
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=within) as folder:
        yield Path(folder)


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield an empty file in a scratch folder, and move it to `path` if the block succeeds."""
    with scratch(path.parent) as folder:
        partial = folder / "partial"
        partial.touch(mode=0o600)
        yield partial
        _flush(partial, os.O_RDWR)
        partial.replace(path)
    with suppress(OSError):  # Windows and some network drives cannot flush a folder.
        _flush(path.parent, os.O_RDONLY)


def reason(error: Exception) -> str:
    """Describe an error in one line."""
    return getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # There, fsync leaves the data in the drive's own cache.
            import fcntl

            with suppress(OSError):  # Network drives do not support F_FULLFSYNC.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)
