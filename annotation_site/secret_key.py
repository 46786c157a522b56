"""The site's secret key: made on first use, and kept where only the site can read it."""

import secrets
from functools import cache, partial
from pathlib import Path

from django.db import ProgrammingError, connection

from frameworks.hosting import locks, private_files


def read_or_create(home: Path) -> str:
    if connection.vendor != "postgresql":
        return _in_folder(home)
    try:
        return _in_database(home)
    except ProgrammingError:  # There are no tables yet, as when `check` is the first command.
        return _in_folder(home)


@cache
def _in_database(home: Path) -> str:
    """Return the key that all machines share.

    The first machine stores its own, so a site that moves from SQLite keeps its key.
    """
    from frameworks.models import SharedKey

    first = {"value": partial(_in_folder, home)}
    return SharedKey.objects.get_or_create(pk=1, defaults=first)[0].value


@cache
def _in_folder(home: Path) -> str:
    path = home / "secret_key"
    if not path.exists():
        with locks.making_key():
            if not path.exists():  # Another process may have made it meanwhile.
                with private_files.written_whole(path) as new:
                    new.write_text(secrets.token_urlsafe(50))
    return path.read_text().strip()
