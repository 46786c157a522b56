"""Locks that order writes on PostgreSQL. SQLite needs none, since it allows one writer at a time.

Each lock lasts until its transaction ends. To avoid deadlocks, take them in this order:
`lock_site`, `lock_study`, the crowd link, raters, judges, submissions, and last the study's row,
which `Study.bump_revision` locks. A rater's save takes neither of the first two, so it does not
wait for an import.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection
from django.db.models import QuerySet

from frameworks.models.crowd import CrowdLink
from frameworks.models.judge import Judge
from frameworks.models.rater import Rater
from frameworks.models.study import Study
from frameworks.models.submission import Submission

_LOCK_SPACE = 0x41545455  # Keeps Attune's advisory locks apart from other programs'.


def lock_site() -> None:
    """Take the site-wide lock, which is held while creating a study or changing a framework."""
    _execute(f"SELECT pg_advisory_xact_lock({_LOCK_SPACE}, 0)")


def lock_study(study: Study) -> None:
    """Take the study's lock, which is held during an import or any other change by a manager."""
    _execute(f"SELECT pg_advisory_xact_lock({_LOCK_SPACE}, {study.pk:d})")


def lock_raters(raters: QuerySet[Rater]) -> None:
    """Wait for these raters' saves in progress, and block their next saves."""
    _lock(raters)
    _lock(Judge.objects.filter(rater__in=raters))
    _lock(Submission.objects.filter(rater__in=raters, number__isnull=False))


def lock_all_writes(*studies: Study) -> None:
    """Block every other write to these studies, raters' saves included."""
    for study in studies:
        lock_study(study)
    _lock(CrowdLink.objects.filter(study__in=studies))
    lock_raters(Rater.objects.filter(study__in=studies))
    _lock(Study.objects.filter(pk__in=[study.pk for study in studies]))


@contextmanager
def without_waiting() -> Iterator[None]:
    """Make a write in the block raise DatabaseError if an import holds SQLite's lock."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout=250")  # Enough for raters' saves to pass.
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA busy_timeout={usual}")


@contextmanager
def lock_for_import(study: Study) -> Iterator[None]:
    """Lock the study for an import, and check foreign keys as its rows arrive.

    By default, foreign keys are checked at the commit. By then the import has locked the study's
    row, so every rater's save would wait for the checks.
    """
    lock_study(study)
    # Discard cached query plans. A plan made when a table was small would scan the whole table for
    # each new row.
    _execute("DISCARD PLANS; SET CONSTRAINTS ALL IMMEDIATE")
    yield
    if not connection.needs_rollback:  # A rollback restores this setting by itself.
        _execute("SET CONSTRAINTS ALL DEFERRED")


def _lock(rows: QuerySet[Any]) -> None:
    if connection.vendor == "postgresql":
        # Use FOR NO KEY UPDATE. Plain FOR UPDATE would also block inserting any row with a foreign
        # key to these rows.
        list(rows.select_for_update(no_key=True, of=["self"]).order_by("pk").values_list("pk"))


def _execute(sql: str) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(sql)
