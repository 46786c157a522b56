"""Writing and deleting many rows at once, without making a model instance of each."""

from collections.abc import Iterable, Sequence
from itertools import chain, groupby, islice
from typing import Any

from django.db import connection
from django.db.models import Model, QuerySet

_ROWS_A_STATEMENT = 500


def insert(
    model: type[Model], fields: Sequence[str], rows: Iterable[Sequence[Any]], many: bool = False
) -> None:
    """Insert plain tuples. `bulk_create` spends ten times as long on building model instances."""
    columns = {f.name: f.column for f in model._meta.concrete_fields}
    names = ", ".join(connection.ops.quote_name(str(columns[name])) for name in fields)
    target = f"{model._meta.db_table} ({names})"
    if not many:
        execute_many(f"INSERT INTO {target} VALUES {_places(len(fields))}", rows)
    elif connection.vendor == "postgresql":
        with (
            connection.cursor() as cursor,
            connection.wrap_database_errors,
            cursor.copy(f"COPY {target} FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)
    else:
        insert_in_batches(target, len(fields), rows)


def insert_in_batches(target: str, width: int, rows: Iterable[Sequence[Any]]) -> None:
    """Insert many rows with each statement, which SQLite stores four times as quickly."""
    values = chain.from_iterable(rows)
    batches = iter(lambda: list(islice(values, _ROWS_A_STATEMENT * width)), [])
    for size, same_size in groupby(batches, len):
        places = ", ".join([_places(width)] * (size // width))
        execute_many(f"INSERT INTO {target} VALUES {places}", same_size)


def execute(statement: str, *parameters: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)


def execute_many(statement: str, rows: Iterable[Sequence[Any]]) -> None:
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(statement, rows)  # type: ignore[arg-type]


def erase(rows: QuerySet[Any]) -> None:
    """Delete in one statement, with no cascade. `delete` would first load every row."""
    keys, parameters = rows.order_by().values("pk").query.sql_with_params()
    execute(f"DELETE FROM {rows.model._meta.db_table} WHERE id IN ({keys})", *parameters)


def _places(width: int) -> str:
    return f"({', '.join(['%s'] * width)})"
