"""Attune's own checkpoints of SQLite's write-ahead log."""

import sqlite3
from contextlib import closing

import pytest
from django.db import connection, transaction

pytestmark = pytest.mark.slow


def write(cursor):
    cursor.execute("INSERT INTO filler VALUES (randomblob(300000))")


@pytest.fixture
def log(site):
    home = site("a")
    connection.cursor().execute("CREATE TABLE filler (x)")
    return home / "attune.sqlite3-wal"


def test_the_log_stays_short_without_sqlites_own_checkpoints(log):
    assert connection.cursor().execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
    for _ in range(60):
        with transaction.atomic():
            write(connection.cursor())
        assert log.stat().st_size < 5_000_000


@pytest.mark.parametrize("was_copied", [True, False])
def test_no_checkpoint_copies_from_a_log_that_restarted_as_it_began(log, was_copied):
    """This is the race in which SQLite, up to 3.51.2, loses a commit."""
    assert connection.empty_log()
    write(connection.cursor())
    if was_copied:  # Only then can the next writer restart the log.
        connection.cursor().execute("PRAGMA wal_checkpoint")

    def salt():
        return log.read_bytes()[16:24]

    def database():
        found = (log.parent / "attune.sqlite3").stat()
        return found.st_size, found.st_mtime_ns

    with closing(sqlite3.connect(log.parent / "attune.sqlite3", isolation_level=None)) as other:
        other.execute("PRAGMA wal_autocheckpoint=0")
        salt_before, database_before = salt(), database()
        connection.connection.set_trace_callback(lambda statement: write(other))
        connection._checkpoint("PASSIVE")
        connection.connection.set_trace_callback(None)
        has_restarted, has_copied = salt() != salt_before, database() != database_before
        assert (has_restarted, has_copied) == (was_copied, not was_copied)
        assert other.execute("SELECT count(*) FROM filler").fetchone() == (2,)
