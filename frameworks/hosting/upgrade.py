"""Opening the database: creating a new one, upgrading an old one and refusing a newer one."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection

from frameworks.hosting import locks, private_files, versions
from frameworks.hosting.backups import safety_copies
from frameworks.models import Framework
from frameworks.refusal import Refusal
from frameworks.studies.frameworks.files import BUILT_IN, load_built_in

_held: list[sqlite3.Connection] = []


@contextmanager
def opened() -> Iterator[None]:
    with closing(locks.in_use()):
        prepare()
        yield


def prepare_and_block_restores() -> None:
    """Upgrade the database if it needs it, and block restores until this process ends.

    On failure, exit with a message. Call this when a process starts.
    """
    try:
        _held.append(locks.in_use())
        prepare()
    except Refusal as refusal:
        sys.exit(str(refusal))
    except DatabaseError as error:
        sys.exit(failure(error))
    connection.close()  # A server may fork next, and its children cannot share a connection.


def prepare() -> None:
    if not _is_blank_file() and versions.shipped() == versions.applied() and _has_frameworks():
        return
    with locks.upgrading():
        applied = versions.applied()  # Another process may have done the work meanwhile.
        versions.refuse_newer(applied, database_name())
        if missing := versions.shipped() - applied:
            if applied and connection.vendor == "sqlite":
                _copy_before(missing)
            versions.migrate()
            safety_copies.delete_expired()
        load_built_in()


def is_new() -> bool:
    return _is_blank_file() or not versions.applied()


def database_name() -> str:
    if connection.vendor == "sqlite":
        return f"The database of {settings.ATTUNE_HOME}"
    return f"The PostgreSQL database {connection.settings_dict['NAME']}"


def failure(error: DatabaseError) -> str:
    return f"{database_name()} failed: {error}"


def _is_blank_file() -> bool:
    """Tell, without connecting, whether the SQLite file is missing or empty.

    If two processes connect at once and switch a new file to WAL, one of them can fail.
    """
    if connection.vendor != "sqlite":
        return False
    path = Path(connection.settings_dict["NAME"])
    return not path.exists() or not path.stat().st_size


def _has_frameworks() -> bool:
    return Framework.objects.filter(key__in=BUILT_IN).count() == len(BUILT_IN)


def _copy_before(missing: versions.Migrations) -> None:
    """Copy the database before an upgrade.

    The copy is named after the missing migrations, so that retrying a failed upgrade overwrites it
    and cannot fill the disk.
    """
    app, name = min(missing, key=lambda key: (key[0] != "frameworks", key))
    try:
        path = safety_copies.new_path(f"{app}-{name}-{len(missing)}.sqlite3")
        with private_files.written_whole(path) as partial, connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(partial)])
    except (OSError, DatabaseError) as error:
        raise Refusal(
            f"{database_name()} needs an upgrade, but cannot be copied first: "
            f"{private_files.reason(error)}. Nothing was changed. If the disk is full, make room."
        ) from error
    print(f"Upgrading the database. A copy of it as it was is in {path}", file=sys.stderr)
