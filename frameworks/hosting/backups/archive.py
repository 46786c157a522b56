"""Writing and reading a backup file: a zip of a SQLite database, the secret key and a manifest."""

import hashlib
import json
import shutil
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from django.utils import timezone

from frameworks import __version__
from frameworks.hosting import private_files, versions
from frameworks.refusal import Refusal

FORMAT = 1
_MANIFEST, _DATABASE, _KEY = "attune-backup.json", "attune.sqlite3", "secret_key"
# Which of these zipfile raises depends on the byte that is wrong.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError)


@dataclass
class Manifest:
    format: int
    version: str
    made_at: str
    migrations: list[tuple[str, str]]
    sha256: str  # of the database


def pack(path: Path, database: Path, migrations: versions.Migrations, secret_key: str) -> None:
    made_at = timezone.now().isoformat(timespec="seconds")
    manifest = Manifest(FORMAT, __version__, made_at, sorted(migrations), _sha256(database))
    database.chmod(0o600)  # The zip records it, for whoever unpacks by hand.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST, json.dumps(asdict(manifest)))
        archive.writestr(_KEY, secret_key)
        archive.write(database, _DATABASE)


def is_backup(path: Path) -> bool:
    """Recognise a backup by the name in its first zip header, which a truncated file still has."""
    with path.open("rb") as file:
        start = file.read(30 + len(_MANIFEST))
    return start.startswith(b"PK") and start.endswith(_MANIFEST.encode())


def unpack(path: Path, database: Path) -> tuple[Manifest, str]:
    """Check a backup, write its database to `database`, and return its manifest and secret key."""
    try:
        if not is_backup(path):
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
    """Check a zip entry's offset and method, where damage would look like a disk error."""
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    return entry.header_offset >= 0 and entry.compress_type in methods


def _manifest(archive: zipfile.ZipFile, path: Path) -> Manifest:
    fields = json.loads(archive.read(_MANIFEST))
    what = f"{path}, made by Attune {fields['version']},"
    if fields["format"] > FORMAT:
        raise Refusal(f"{what} is in a newer format. Upgrade Attune to open it.")
    versions.refuse_newer({(app, name) for app, name in fields["migrations"]}, what)
    return Manifest(**fields)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
