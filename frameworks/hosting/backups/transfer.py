"""Using a backup's SQLite file through Django, and copying its rows to and from PostgreSQL.

The list of tables comes from the migrations, so a new table is copied with no change here.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from django.apps import apps
from django.contrib.contenttypes.models import ContentType
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.utils import ConnectionHandler

from frameworks import progress
from frameworks.hosting import upgrade
from frameworks.models import Rating, Study
from frameworks.storable import storable
from frameworks.wording import counted

Table = type[models.Model]

_NUMBERS = (models.IntegerField, models.FloatField, models.BooleanField)
# The backup's working copy is thrown away after any failure, so it needs no journal on disk.
# `secure_delete` overwrites deleted rows, which would otherwise stay readable in the backup.
_PRAGMAS = "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF; PRAGMA secure_delete=ON"


@contextmanager
def connected(path: Path) -> Iterator[BaseDatabaseWrapper]:
    """Open a SQLite file as a Django connection that is apart from the site's own."""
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

    Adding it as a second database would be unsafe: a migration that forgot `using` would write to
    the live database.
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
    """Say how many studies and ratings the staged database holds."""
    with as_default(staged):
        studies, ratings = Study.objects.count(), Rating.objects.count()
    return f"{studies:,} {'study' if studies == 1 else 'studies'} and {counted(ratings, 'rating')}"


def from_postgresql(staged: BaseDatabaseWrapper, left_out: Collection[str]) -> None:
    """Fill an empty SQLite file with a snapshot of the site, at the site's present migrations."""
    site = transaction.get_connection()
    with transaction.atomic(), site.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        made = _make_tables(staged, upgrade.applied_migrations())
        tables = [table for table in made if table._meta.db_table not in left_out]
        with staged.constraint_checks_disabled(), staged.cursor() as writer:
            writer.execute("BEGIN")
            for done, table in enumerate(tables):
                progress.report("Copying", done, len(tables))
                marks = ", ".join(["?"] * len(_fields(table)))
                writer.execute(f"DELETE FROM {site.ops.quote_name(table._meta.db_table)}")
                staged.connection.executemany(
                    f"INSERT INTO {_columns(table)} VALUES ({marks})", _rows(table, site, staged)
                )
            writer.execute("COMMIT")


@transaction.atomic
def to_postgresql(staged: BaseDatabaseWrapper) -> Counter[str]:
    """Replace all rows of the PostgreSQL database with those of the backup.

    Characters that PostgreSQL cannot hold are replaced. Return how many there were in each column.
    """
    site, tables = transaction.get_connection(), tables_of(apps)
    names = [table._meta.db_table for table in tables]
    replaced: Counter[str] = Counter()
    with site.cursor() as cursor:
        # The foreign keys are dropped now and added again at the end. Each is then checked with one
        # join, and not with one query for each row.
        cursor.execute(
            "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) "
            "FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY(%s::regclass[])",
            [[site.ops.quote_name(name) for name in names]],
        )
        keys = cursor.fetchall()
        for name, key, _ in keys:
            cursor.execute(f"ALTER TABLE {name} DROP CONSTRAINT {key}")
        # Empty the tables and restart their sequences. The restart lets a rollback also undo the
        # `setval` calls at the end, which PostgreSQL would otherwise keep.
        site.ops.execute_sql_flush(site.ops.sql_flush(no_style(), names, reset_sequences=True))
        for done, table in enumerate(tables):
            progress.report("Copying", done, len(tables))
            with site.wrap_database_errors, cursor.copy(f"COPY {_columns(table)} FROM STDIN") as to:
                for row in _rows(table, staged, site, replaced):
                    to.write_row(row)
            cursor.execute(f"ANALYZE {site.ops.quote_name(table._meta.db_table)}")
        for name, key, definition in keys:
            cursor.execute(f"ALTER TABLE {name} ADD CONSTRAINT {key} {definition}")
        for statement in site.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)
    return replaced


def tables_of(registry: Any) -> list[Table]:
    found = registry.get_models(include_auto_created=True)
    own = [table for table in found if table._meta.managed and not table._meta.proxy]
    return [*own, MigrationRecorder.Migration]


def _make_tables(staged: BaseDatabaseWrapper, applied: upgrade.Migrations) -> list[Table]:
    """Run exactly these migrations on the staged database, and return its tables."""
    with as_default(staged):
        executor = MigrationExecutor(staged)
        graph = executor.loader.graph
        whole = executor.migration_plan(graph.leaf_nodes(), clean_start=True)
        plan = [step for step in whole if (step[0].app_label, step[0].name) in applied]
        return tables_of(executor.migrate(None, plan).apps)


def _fields(table: Table) -> list[Any]:
    return [field for field in table._meta.local_fields if field.column and not field.generated]


def _columns(table: Table) -> str:
    quote = connection.ops.quote_name
    return f"{quote(table._meta.db_table)} ({', '.join(quote(f.column) for f in _fields(table))})"


def _rows(
    table: Table,
    source: BaseDatabaseWrapper,
    target: BaseDatabaseWrapper,
    replaced: Counter[str] | None = None,
) -> Iterator[Any]:
    """Yield a table's rows, converted for the target database.

    Given `replaced`, characters that PostgreSQL cannot hold are replaced, and counted there.
    Numbers, which are nearly all the values, need no conversion.
    """
    fields = _fields(table)
    to_convert = [
        (index, field, f"{table._meta.db_table}.{field.column}")
        for index, field in enumerate(fields)
        if not isinstance(field.target_field if field.is_relation else field, _NUMBERS)
    ]
    query = table._base_manager.order_by("pk").values_list(*(f.attname for f in fields)).query
    compiler = query.get_compiler(connection=source)
    for row in compiler.results_iter(chunked_fetch=True, chunk_size=100 if to_convert else 5000):
        if to_convert:
            row = list(row)
        for index, field, name in to_convert:
            if (value := row[index]) is not None:
                if replaced is not None:
                    value = storable(value, partial(_count_replaced, replaced, name))
                row[index] = field.get_db_prep_save(value, target)
        yield row


def _count_replaced(replaced: Counter[str], column: str, count: int) -> None:
    replaced[column] += count
