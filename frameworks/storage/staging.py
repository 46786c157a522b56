"""Working on a backup's SQLite file while it is being filled or upgraded."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.contrib.contenttypes.models import ContentType
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import ConnectionHandler

from frameworks.models import Rating, Study
from frameworks.wording import counted

# The file is thrown away after any failure, so it need not survive one. Deleted rows are wiped.
_PRAGMAS = "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF; PRAGMA secure_delete=ON"


@contextmanager
def connected(path: Path) -> Iterator[BaseDatabaseWrapper]:
    options = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": {"init_command": _PRAGMAS},
    }
    staged = ConnectionHandler({DEFAULT_DB_ALIAS: options})[DEFAULT_DB_ALIAS]
    try:
        yield staged
    finally:
        staged.close()


@contextmanager
def as_default(staged: BaseDatabaseWrapper) -> Iterator[None]:
    """Make the staged file Django's default database for the block.

    Under a second alias, a migration that forgot `using` would write to the site itself.
    """
    site = connections[DEFAULT_DB_ALIAS]
    connections[DEFAULT_DB_ALIAS] = staged
    ContentType.objects.clear_cache()
    try:
        yield
    finally:
        connections[DEFAULT_DB_ALIAS] = site
        ContentType.objects.clear_cache()


def contents(staged: BaseDatabaseWrapper) -> str:
    with as_default(staged):
        studies, ratings = Study.objects.count(), Rating.objects.count()
    return f"{studies:,} {'study' if studies == 1 else 'studies'} and {counted(ratings, 'rating')}"
