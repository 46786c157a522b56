"""Restoring a backup.

The backup is checked and upgraded in a scratch folder, and then replaces the site in one step.
"""

import os
import sqlite3
import time
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from frameworks.hosting import locks, private_files, upgrade
from frameworks.hosting.backups import later_activity, later_removals, safety_copies, transfer
from frameworks.hosting.backups.backup import back_up, unpack
from frameworks.models import BaseJob, Framework, Kind, Rater, Revision, SharedKey, Study
from frameworks.models.activity import repeating
from frameworks.models.database import wiping
from frameworks.refusal import Refusal
from frameworks.studies.frameworks.files import BUILT_IN, load_built_in
from frameworks.wording import counted


def restore(path: Path, replace: bool) -> list[str]:
    """Replace the site's data with a backup, and return the messages for the user."""
    try:
        with private_files.scratch(settings.ATTUNE_HOME) as folder:
            manifest, secret_key = unpack(path, folder / "database")
            with transfer.connected(folder / "database") as staged, locks.alone():
                with transfer.as_default(staged):
                    _prepare_backup(path)
                notes = _back_up_present_data(replace)
                with repeating():
                    notes[:0] = later_removals.repeat_in(staged, secret_key)
                later_activity.keep_in(staged, manifest.made_at)
                contents = transfer.contents(staged)
                put = _into_sqlite if connection.vendor == "sqlite" else _into_postgresql
                notes += put(staged, secret_key)
    except (OSError, DatabaseError, sqlite3.Error) as error:
        raise Refusal(
            f"{path} cannot be restored: {private_files.reason(error)}. "
            "The site's data is as it was."
        ) from error
    wiping.empty_log()
    wiping.wipe_if_due()
    safety_copies.delete_expired()
    if os.environ.get("ATTUNE_SECRET_KEY", "") not in ("", secret_key):
        notes.append(
            "ATTUNE_SECRET_KEY is not the backup's key. Unset it to use that one. Otherwise "
            "pseudonyms change, and crowd workers' return links stop working."
        )
    return [f"Restored {contents}, as they were at {manifest.made_at}.", *notes]


def _prepare_backup(path: Path) -> None:
    """Check and upgrade the backup's database, and stop the jobs that it had in progress.

    The checksum cannot reveal a database that was damaged before it was copied.
    """
    with connection.cursor() as cursor:
        is_sound = cursor.execute("PRAGMA quick_check").fetchall() == [("ok",)]
        if not is_sound or cursor.execute("PRAGMA foreign_key_check").fetchone():
            raise Refusal(f"The database in {path} is damaged. Nothing was changed.")
    if upgrade.shipped_migrations() - upgrade.applied_migrations():
        upgrade.migrate()
    load_built_in()
    # Mark unfinished jobs as failed or stopped. Otherwise a worker would resume them unasked, and
    # might send conversations to a paid model endpoint.
    for model in apps.get_models():
        if issubclass(model, BaseJob):
            model._default_manager.filter(state__in=BaseJob.BUSY).update(
                state=model.STATE_AFTER_FAILURE, message="The site was restored from a backup."
            )
    _outdate_reports()


def _outdate_reports() -> None:
    """Raise each study's revision, so that no cached report is shown again.

    Open pages cache reports by revision, and so does any server still running on another machine.
    So the new revision must be a number that was never used. The time in milliseconds is higher
    than any revision that a study reached after the backup, even a study that has since been
    deleted.
    """
    for study in Study.objects.all():
        study.revision = max(study.revision + 1, time.time_ns() // 10**6)
        study.save(update_fields=["revision"])
        Revision.objects.create(study=study, number=study.revision)


def _back_up_present_data(replace: bool) -> list[str]:
    """Back up the site's present data, or refuse if it has data and `replace` is not set."""
    was_new = upgrade.is_new()
    upgrade.prepare()
    if _has_data() and not replace:
        raise Refusal(
            f"{upgrade.database_name()} already has data. Nothing was changed. "
            "Give --replace to replace it all; a backup of it is made first."
        )
    if was_new:
        return []
    copy = safety_copies.new_path(f"restore-{timezone.now():%Y%m%d-%H%M%S-%f}.zip")
    try:
        return [f"What was here, {back_up(copy)}, is kept in {copy}"]
    except Refusal as refusal:
        raise Refusal(
            f"{refusal} Nothing is replaced without a copy. Make room, or if the site's database "
            "is damaged, restore into a new folder or database."
        ) from refusal


def _has_data() -> bool:
    """Tell whether the site has any data besides the demo and the built-in frameworks."""
    return (
        User.objects.exists()
        or Study.objects.exclude(source=Study.Source.DEMO).exists()
        or Rater.objects.exclude(kind=Kind.LLM).exists()
        or Framework.objects.exclude(key__in=BUILT_IN).exists()
    )


def _into_sqlite(staged: BaseDatabaseWrapper, secret_key: str) -> list[str]:
    with private_files.written_whole(settings.ATTUNE_HOME / "secret_key") as partial:
        partial.write_text(secret_key)
        # SQLite's backup API writes into the site's own file in one transaction. Swapping the files
        # instead could leave another program writing to the old file.
        connection.ensure_connection()
        staged.connection.backup(connection.connection)
    return []


def _into_postgresql(staged: BaseDatabaseWrapper, secret_key: str) -> list[str]:
    with transfer.as_default(staged):
        SharedKey(pk=1, value=secret_key).save()
    return [
        f"In {column}, {counted(count, 'character')} that PostgreSQL cannot hold, such as NUL, "
        "became “\N{REPLACEMENT CHARACTER}”."
        for column, count in transfer.to_postgresql(staged).items()
    ]
