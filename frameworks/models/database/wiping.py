"""Removing the last traces of erased text from SQLite's files.

`secure_delete` zeroes a deleted row. But earlier versions of the row stay in the write-ahead log,
and sometimes in the unused part of a page from which SQLite moved the row. Only emptying the log
and rewriting the file clears those.
"""

import shutil
import time
from typing import Any

from django.db import transaction

from frameworks.models import Removal

# Raters' saves wait while the file is rewritten. So a file larger than `_SMALL_BYTES` is rewritten
# only once it has not changed for `_QUIET_SECONDS`.
_SMALL_BYTES = 30_000_000
_QUIET_SECONDS = 120


def wipe_after_commit() -> None:
    transaction.on_commit(wipe_if_due, robust=True)


def empty_log() -> bool:
    """Empty SQLite's write-ahead log, and tell whether that could be done now."""
    database: Any = transaction.get_connection()
    # The method is missing on PostgreSQL, and on the connection to a backup that is being prepared.
    return hasattr(database, "empty_log") and database.empty_log()


def wipe_if_due() -> None:
    """Rewrite the SQLite file if it may still hold erased text, unless that would hold up raters.

    The worker calls this regularly, so a wipe that is put off is done later.
    """
    due = list(Removal.objects.filter(is_wiped=False).values_list("pk", "at"))
    if not due or not empty_log():
        return
    database: Any = transaction.get_connection()
    file = database.path.stat()
    is_quiet = file.st_mtime < time.time() - _QUIET_SECONDS
    has_room = shutil.disk_usage(database.path).free > 3 * file.st_size
    if has_room and (file.st_size < _SMALL_BYTES or is_quiet):
        with database.cursor() as cursor:
            cursor.execute("VACUUM")
        if empty_log():
            latest = max(at for _, at in due)
            Removal.objects.filter(pk__in=dict(due), at__lte=latest).update(is_wiped=True)
