"""Making a consistent backup of the site while people go on rating."""

import sqlite3
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.backends.base.base import BaseDatabaseWrapper

from frameworks.hosting import private_files, upgrade, versions
from frameworks.hosting.backups import archive, transfer
from frameworks.refusal import Refusal

# A backup omits sign-ins and unfinished jobs. The key is stored in the zip, beside the database.
# A table comes before any that it refers to.
LEFT_OUT = (
    "django_session",
    "django_tasks_database_dbtaskresult",
    "frameworks_jobfile",
    "frameworks_job",
    "frameworks_sharedkey",
    "frameworks_shortlived",
)


def back_up(path: Path) -> str:
    """Write a backup, and return a phrase on what it holds.

    An outdated site is not upgraded first.
    """
    if upgrade.is_new():
        upgrade.prepare()
    versions.refuse_newer(versions.applied(), upgrade.database_name())
    try:
        _require_replaceable(path)
        with private_files.written_whole(path.resolve()) as partial:
            database = partial.with_name("database")
            with transfer.connected(database) as staged:
                _copy_into(staged)
                contents = transfer.contents(staged)
                with transfer.as_default(staged):
                    migrations = versions.applied()
            archive.pack(partial, database, migrations, str(settings.SECRET_KEY))
    except (OSError, DatabaseError, sqlite3.Error) as error:
        raise Refusal(
            f"The backup {path} cannot be written: {private_files.reason(error)}."
        ) from error
    return contents


def _require_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_file() or (path.stat().st_size and not archive.is_backup(path)):
        raise Refusal(f"{path} exists, and is not a backup. Give the name of a new file.")


def _copy_into(staged: BaseDatabaseWrapper) -> None:
    if connection.vendor == "postgresql":
        transfer.from_postgresql(staged, LEFT_OUT)
        return
    # VACUUM INTO is one read, and blocks no writer. Copying the pages would include erased text.
    with connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(staged.settings_dict["NAME"])])
    present = staged.introspection.table_names()
    with staged.cursor() as cursor:
        for table in LEFT_OUT:
            if table in present:
                cursor.execute(f"DELETE FROM {table}")
