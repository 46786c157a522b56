"""The copies of the data that an upgrade or a restore leaves in the data folder."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.utils import timezone

from frameworks.hosting import private_files
from frameworks.models import Removal
from frameworks.models.removal import ERASURES

LIFETIME = timedelta(days=30)


class SafetyCopy(NamedTuple):
    path: Path
    made_at: datetime
    expires_at: datetime | None  # None for the newest copy, which never expires.


def new_path(what: str) -> Path:
    folder = settings.ATTUNE_HOME / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"before-{what}"


def listed() -> list[SafetyCopy]:
    """List the safety copies, oldest first. Files that a person put in the folder are left out."""
    names = ("before-restore-*-*-*.zip", "before-*-[0-9][0-9][0-9][0-9]_*.sqlite3")
    found = _by_age(*(f"backups/{name}" for name in names))
    return [
        SafetyCopy(path, made, None if path == found[-1][1] else made + LIFETIME)
        for made, path in found
    ]


def holding(removals: Iterable[Removal]) -> list[SafetyCopy]:
    """List the safety copies that still hold text which one of these removals erased."""
    if not (copies := listed()):
        return []
    spans = [_stored_between(one) for one in removals if one.kind in ERASURES]
    return [one for one in copies if any(start < one.made_at < end for start, end in spans)]


def made_since(time: datetime) -> list[SafetyCopy]:
    return [one for one in listed() if one.made_at > time]


def delete_expired() -> None:
    """Delete old copies, and the half-written ones that a killed command has left."""
    now = timezone.now()
    for one in listed():
        if one.expires_at and one.expires_at < now:
            with suppress(OSError):  # Windows refuses while a program has the file open.
                one.path.unlink()
    for made, folder in _by_age(f"{private_files.SCRATCH}*", f"backups/{private_files.SCRATCH}*"):
        if made < now - timedelta(days=1):
            shutil.rmtree(folder, ignore_errors=True)


def _stored_between(removal: Removal) -> tuple[datetime, ...]:
    """Return the start and end of the period in which the site held the text that was erased.

    The period usually ends at the removal. If the site only learnt of the removal by restoring a
    backup, the period ends at that restore.

    A site that only learnt of the erasure from a backup stored the text until that restore.
    """
    usual = {"since": "0001-01-01T00:00Z", "learnt": removal.at.isoformat()}
    return tuple(datetime.fromisoformat(removal.details.get(name, usual[name])) for name in usual)


def _by_age(*patterns: str) -> list[tuple[datetime, Path]]:
    found = []
    for pattern in patterns:
        for path in settings.ATTUNE_HOME.glob(pattern):
            with suppress(FileNotFoundError):
                found.append((datetime.fromtimestamp(path.stat().st_mtime, UTC), path))
    return sorted(found)
