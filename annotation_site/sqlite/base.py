"""Django's SQLite backend, with checkpoints that cannot lose a commit.

A checkpoint copies the write-ahead log into the database. Up to SQLite 3.51.2, a commit can be lost
if another connection restarts the log just as a checkpoint begins:
https://sqlite.org/wal.html#walresetbug

So SQLite's automatic checkpoints are off, and each of ours runs beside an open read. In `wal.c`,
that read holds either read lock 0, without which a checkpoint copies nothing, or another read lock,
without which no writer restarts the log.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base

_LONGEST_LOG = 4 * 2**20  # In bytes. SQLite's own checkpoints begin at about this size.


class _Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        """Turn each `%s` into `?`. Django's way takes half as long as answering a small query."""
        if param_names is not None:
            return query % {name: f":{name}" for name in param_names}
        return "%".join([part.replace("%s", "?") for part in query.split("%%")])


class DatabaseWrapper(base.DatabaseWrapper):
    @property
    def path(self) -> Path:
        return Path(self.settings_dict["NAME"])

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        connection.execute("PRAGMA wal_autocheckpoint=0")
        connection.execute(f"PRAGMA journal_size_limit={_LONGEST_LOG}")
        return connection

    def create_cursor(self, name: str | None = None) -> Any:
        return self.connection.cursor(factory=_Cursor)

    def commit(self) -> None:
        super().commit()
        # The commit is safe in the log even if the checkpoint fails, as on a full disk.
        with suppress(sqlite3.Error):
            if self._log_size() > _LONGEST_LOG:
                self._checkpoint("PASSIVE")

    def empty_log(self) -> bool:
        """Move all of the log into the database, and tell whether that succeeded.

        It gives up at once if another connection is busy, since waiting would block every writer.
        """
        with self.cursor() as cursor, self.wrap_database_errors:
            (patience,) = cursor.execute("PRAGMA busy_timeout").fetchone()
            cursor.execute("PRAGMA busy_timeout=0")
            try:
                # The read that `_checkpoint` holds open lets TRUNCATE succeed only if the whole log
                # was already copied, so PASSIVE copies it first.
                self._checkpoint("PASSIVE")
                return self._checkpoint("TRUNCATE")
            finally:
                cursor.execute(f"PRAGMA busy_timeout={patience}")

    def _checkpoint(self, mode: str) -> bool:
        with closing(sqlite3.connect(self.path, isolation_level=None)) as reader:
            reader.execute("BEGIN")
            reader.execute("PRAGMA schema_version").fetchall()
            is_blocked, *_ = self.connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
        return not is_blocked

    def _log_size(self) -> int:
        try:
            return Path(f"{self.path}-wal").stat().st_size
        except FileNotFoundError:
            return 0
