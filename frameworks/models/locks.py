"""What stands in for SQLite's one writer on PostgreSQL. Each lasts until its transaction ends.

Nothing deadlocks while every transaction takes what it needs in this order: the site's turn, a
study's turn, its crowd link, raters, judges, submissions, and last the study's row, which
`Study.bump_revision` takes. Raters never take a turn, so they do not queue behind an import.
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

_TURNS = 0x41545455  # Sets these apart from other advisory locks in the database.


def lock_site() -> None:
    """Wait for whoever is making a study or changing a framework."""
    _execute(f"SELECT pg_advisory_xact_lock({_TURNS}, 0)")


def lock_study(study: Study) -> None:
    """Wait for any import into this study, or other change by a manager."""
    _execute(f"SELECT pg_advisory_xact_lock({_TURNS}, {study.pk:d})")


def lock_raters(raters: QuerySet[Rater]) -> None:
    """Let these raters' saves finish, and keep their next ones waiting."""
    _lock(raters)
    _lock(Judge.objects.filter(rater__in=raters))
    _lock(Submission.objects.filter(rater__in=raters, number__isnull=False))


def lock_all_writes(*studies: Study) -> None:
    """Keep every other write out of these studies, for a change that a save must not cross."""
    for study in studies:
        lock_study(study)
    _lock(CrowdLink.objects.filter(study__in=studies))
    lock_raters(Rater.objects.filter(study__in=studies))
    _lock(Study.objects.filter(pk__in=[study.pk for study in studies]))


@contextmanager
def lock_for_import(study: Study) -> Iterator[None]:
    """Take the study's turn, and check foreign keys as the rows arrive.

    Otherwise they are all checked at the commit, while the study's row keeps every rater waiting.
    """
    lock_study(study)
    # A check that was planned when its table was small would scan all of it for each row.
    _execute("DISCARD PLANS; SET CONSTRAINTS ALL IMMEDIATE")
    yield
    _execute("SET CONSTRAINTS ALL DEFERRED")


def _lock(rows: QuerySet[Any]) -> None:
    if connection.vendor == "postgresql":
        # A stronger lock would hold up every row that only refers to these.
        list(rows.select_for_update(no_key=True, of=["self"]).order_by("pk").values_list("pk"))


def _execute(sql: str) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(sql)
