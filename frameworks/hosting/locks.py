"""Locks between processes. Each is released when its process ends, even by a crash."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from django.conf import settings
from django.db import connection

from frameworks.refusal import Refusal

_UPGRADE = int.from_bytes(b"attune")  # PostgreSQL names its advisory locks by number.
_SHARED = "BEGIN; SELECT count(*) FROM sqlite_master"
_EXCLUSIVE = "PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE"
_STOP_FIRST = "Stop every server, worker and command of this site, and try again."


def in_use() -> sqlite3.Connection:
    """Wait for any running restore, then block restores until the returned connection is closed."""
    return _wait_for("in-use.lock", _SHARED)


def making_key() -> AbstractContextManager[object]:
    """Let only one process at a time make the secret key."""
    return closing(_wait_for("secret-key.lock", _EXCLUSIVE))


@contextmanager
def upgrading() -> Iterator[None]:
    """Let only one process at a time upgrade the database."""
    if connection.vendor == "sqlite":
        with closing(_wait_for("upgrade.lock", _EXCLUSIVE)):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_UPGRADE])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_UPGRADE])


@contextmanager
def alone() -> Iterator[None]:
    """Hold the site exclusively, or refuse if anything else is using it."""
    if (lock := _take("in-use.lock", _EXCLUSIVE)) is None:
        raise Refusal(f"Attune is running on {settings.ATTUNE_HOME}. {_STOP_FIRST}")
    with closing(lock):
        if connection.vendor == "postgresql":
            _require_no_other_client()
        yield


def _require_no_other_client() -> None:
    """Refuse if another client is connected to the PostgreSQL database.

    The lock files only reveal processes on this machine.
    """
    with connection.cursor() as cursor:
        for _ in range(5):  # A connection is listed for a moment after it is closed.
            cursor.execute(
                "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
                "AND usename = session_user AND backend_type = 'client backend' "
                "AND pid <> pg_backend_pid()"
            )
            if not cursor.fetchall():
                return
            time.sleep(0.2)
    raise Refusal(f"Something else is connected to the database. {_STOP_FIRST}")


def _wait_for(name: str, sql: str) -> sqlite3.Connection:
    # Ctrl+C cannot interrupt SQLite's wait for a lock, so this makes many short waits.
    while (lock := _take(name, sql)) is None:
        pass
    return lock


def _take(name: str, sql: str) -> sqlite3.Connection | None:
    """Try to lock a file, and return None if it is busy.

    An empty SQLite file gives shared and exclusive locks on every system, unlike `fcntl`.
    """
    path = settings.ATTUNE_HOME / name
    lock = None
    try:
        lock = sqlite3.connect(path, timeout=0.5, isolation_level=None, check_same_thread=False)
        lock.executescript(sql)
    except sqlite3.Error as error:
        if lock:
            lock.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return None
        raise Refusal(f"Attune cannot use {path}: {error}.") from error
    return lock
