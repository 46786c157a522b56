"""Making a backup while people go on rating, and reading a backup's file.

The file is a zip of a manifest, the secret key and a SQLite database, even for a PostgreSQL site.
"""

import hashlib
import json
import shutil
import sqlite3
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from frameworks import __version__
from frameworks.hosting import private_files, upgrade
from frameworks.hosting.backups import transfer
from frameworks.refusal import Refusal

# The tables that a backup leaves empty: sign-ins, unfinished jobs, and the secret key (which the
# zip holds as a separate file). They are emptied in this order, so a table must be listed before
# any table that its foreign keys point to.
LEFT_OUT = (
    "django_session",
    "django_tasks_database_dbtaskresult",
    "frameworks_jobfile",
    "frameworks_job",
    "frameworks_sharedkey",
    "frameworks_shortlived",
)
FORMAT = 1
_MANIFEST, _DATABASE, _KEY = "attune-backup.json", "attune.sqlite3", "secret_key"
# zipfile raises any of these for a damaged file, depending on which byte is wrong.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError)


@dataclass
class Manifest:
    format: int
    version: str
    made_at: str
    migrations: list[tuple[str, str]]
    sha256: str  # The checksum of the database.


def back_up(path: Path) -> str:
    """Write a backup, and return what it holds, such as “2 studies and 90 ratings”.

    An outdated site is not upgraded first, so that it can be backed up before its upgrade.
    """
    if upgrade.is_new():
        upgrade.prepare()
    upgrade.refuse_newer(upgrade.applied_migrations(), upgrade.database_name())
    try:
        _require_replaceable(path)
        with private_files.written_whole(path.resolve()) as partial:
            database = partial.with_name("database")
            with transfer.connected(database) as staged:
                _copy_into(staged)
                contents = transfer.contents(staged)
                with transfer.as_default(staged):
                    migrations = upgrade.applied_migrations()
            _pack(partial, database, migrations, str(settings.SECRET_KEY))
    except (OSError, DatabaseError, sqlite3.Error) as error:
        raise Refusal(
            f"The backup {path} cannot be written: {private_files.reason(error)}."
        ) from error
    return contents


def _require_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_file() or (path.stat().st_size and not _is_backup(path)):
        raise Refusal(f"{path} exists, and is not a backup. Give the name of a new file.")


def _copy_into(staged: BaseDatabaseWrapper) -> None:
    if connection.vendor == "postgresql":
        transfer.from_postgresql(staged, LEFT_OUT)
        return
    # VACUUM INTO reads one consistent state and blocks no writer. SQLite's backup API would also
    # copy unused pages, which can still hold erased text.
    with connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(staged.settings_dict["NAME"])])
    present = staged.introspection.table_names()
    with staged.cursor() as cursor:
        for table in LEFT_OUT:
            if table in present:
                cursor.execute(f"DELETE FROM {table}")


def _pack(path: Path, database: Path, migrations: upgrade.Migrations, secret_key: str) -> None:
    made_at = timezone.now().isoformat(timespec="seconds")
    manifest = Manifest(FORMAT, __version__, made_at, sorted(migrations), _sha256(database))
    database.chmod(0o600)  # The zip records the mode, so a copy unpacked by hand is private.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST, json.dumps(asdict(manifest)))
        archive.writestr(_KEY, secret_key)
        archive.write(database, _DATABASE)


def _is_backup(path: Path) -> bool:
    """Recognise a backup by the name in its first zip header, which a truncated file still has."""
    with path.open("rb") as file:
        start = file.read(30 + len(_MANIFEST))
    return start.startswith(b"PK") and start.endswith(_MANIFEST.encode())


def unpack(path: Path, database: Path) -> tuple[Manifest, str]:
    """Check a backup, write its database to `database`, and return its manifest and secret key."""
    try:
        if not _is_backup(path):
            raise Refusal(f"{path} is not a file that `attune backup` wrote.")
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {private_files.reason(error)}.") from error
    damaged = Refusal(f"{path} is damaged or cut short. Nothing was changed.")
    try:
        with zipfile.ZipFile(path) as archive:
            if not all(map(_is_readable, archive.infolist())):
                raise damaged
            manifest = _manifest(archive, path)
            with archive.open(_DATABASE) as packed, database.open("wb") as file:
                shutil.copyfileobj(packed, file)
            secret_key = archive.read(_KEY).decode()
    except _DAMAGE as error:
        raise damaged from error
    if _sha256(database) != manifest.sha256:
        raise damaged
    return manifest, secret_key


def _is_readable(entry: zipfile.ZipInfo) -> bool:
    """Tell whether a zip entry has a valid offset and compression method.

    Reading an entry with damage there raises OSError, which would be mistaken for a disk fault.
    """
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    return entry.header_offset >= 0 and entry.compress_type in methods


def _manifest(archive: zipfile.ZipFile, path: Path) -> Manifest:
    fields = json.loads(archive.read(_MANIFEST))
    what = f"{path}, made by Attune {fields['version']},"
    if fields["format"] > FORMAT:
        raise Refusal(f"{what} is in a newer format. Upgrade Attune to open it.")
    upgrade.refuse_newer({(app, name) for app, name in fields["migrations"]}, what)
    return Manifest(**fields)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
