"""SQLite in the data folder, or PostgreSQL if DATABASE_URL names a database."""

import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit


def configured(url: str, home: Path) -> dict[str, Any]:
    return _postgresql(url) if url else _sqlite(home)


def _sqlite(home: Path) -> dict[str, Any]:
    return {
        "ENGINE": "annotation_site.sqlite",
        "NAME": home / "attune.sqlite3",
        "CONN_MAX_AGE": 600,
        # IMMEDIATE makes a writer queue for the lock; by default it fails if another is writing.
        # FULL keeps an acknowledged write through a power cut, which WAL's usual NORMAL does not.
        # macOS needs fullfsync for that too, since its plain fsync stops at the drive's cache.
        # secure_delete overwrites deleted rows, which only some builds of SQLite do by default.
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 300,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; "
            "PRAGMA fullfsync=ON; PRAGMA secure_delete=ON",
        },
    }


def _postgresql(url: str) -> dict[str, Any]:
    import dj_database_url

    try:
        parts = urlsplit(url)
        # With an unescaped / ? or # in the password, part of the password would be read as the
        # host or the database's name, which error messages show. Counting the @s detects that.
        if parts.scheme in ("postgres", "postgresql") and url.count("@") == parts.netloc.count("@"):
            found = dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True)
            if 0 < len(found["NAME"]) < 64:
                options = {"connect_timeout": 10, **found.get("OPTIONS", {})}
                return {**found, "ENGINE": "annotation_site.postgresql", "OPTIONS": options}
    except ValueError:
        pass
    sys.exit(
        "DATABASE_URL must look like postgresql://user:password@host:5432/name. "
        "In a password, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25."
    )
