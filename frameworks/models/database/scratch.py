"""Reading the site as it was at one moment, and working on a copy in an empty database."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from django.apps import apps
from django.contrib.contenttypes.models import ContentType
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.utils import ConnectionHandler

from frameworks import progress
from frameworks.models.rater import Rater


@contextmanager
def one_moment() -> Iterator[None]:
    """Let every query in the block see the same state of the database, and block no writer."""
    site: Any = connections[DEFAULT_DB_ALIAS]
    if site.in_atomic_block:
        yield
    elif site.vendor == "postgresql":
        with transaction.atomic(), site.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    else:
        site.ensure_connection()
        # The site's transactions begin IMMEDIATE, which would take the write lock.
        usual, site.transaction_mode = site.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            site.transaction_mode = usual


class EmptyDatabase:
    """A database in memory with all of Attune's tables, which lasts for one `with` block."""

    def __enter__(self) -> Self:
        settings = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
        self._own: Any = ConnectionHandler({DEFAULT_DB_ALIAS: settings})[DEFAULT_DB_ALIAS]
        with self.in_use(), self._own.schema_editor() as editor:
            for model in apps.get_models():
                editor.create_model(model)
        return self

    def __exit__(self, *error: object) -> None:
        self._own.connection.close()  # Django never closes one that is in memory.

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Send this thread's queries to this database, and not to the site's."""
        # Django caches content types for the whole process. Fill that cache from the site first,
        # or it would keep this database's primary key for a rater's type.
        ContentType.objects.get_for_model(Rater)
        site = connections[DEFAULT_DB_ALIAS]
        connections[DEFAULT_DB_ALIAS] = self._own
        try:
            # A job saves its progress in the site's database, which is out of reach here.
            with progress.reported_to(lambda stage, share: None):
                yield
        finally:
            connections[DEFAULT_DB_ALIAS] = site
