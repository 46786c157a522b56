"""Writing and deleting many rows at once, without making a model instance of each."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models import Model, QuerySet


def insert(
    model: type[Model], fields: Sequence[str], rows: Iterable[Sequence[Any]], many: bool = False
) -> None:
    """Insert plain tuples. `bulk_create` spends ten times as long on building model instances."""
    columns = {f.name: f.column for f in model._meta.concrete_fields}
    names = ", ".join(connection.ops.quote_name(str(columns[name])) for name in fields)
    if many and connection.vendor == "postgresql":
        statement = f"COPY {model._meta.db_table} ({names}) FROM STDIN"
        with (
            connection.cursor() as cursor,
            connection.wrap_database_errors,
            cursor.copy(statement) as copy,
        ):
            for row in rows:
                copy.write_row(row)
        return
    places = ", ".join(["%s"] * len(fields))
    execute_many(f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({places})", rows)


def execute_many(statement: str, rows: Iterable[Sequence[Any]]) -> None:
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(statement, rows)  # type: ignore[arg-type]


def erase(rows: QuerySet[Any]) -> None:
    """Delete in one statement, with no cascade. `delete` would first load every row."""
    keys, parameters = rows.order_by().values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {rows.model._meta.db_table} WHERE id IN ({keys})", parameters)
