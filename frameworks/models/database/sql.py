"""Helpers for the plain SQL that runs on every key press of a rater.

The ORM takes about ten times as long to build a small query as the database takes to answer it. In
a statement, `{rater}` stands for that model's table.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Field, Model


def rows(statement: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(_with_tables(statement), parameters)
        return cursor.fetchall() if cursor.description else []


def load(models: tuple[type[Model], ...], source: str, *parameters: Any) -> list[list[Any]]:
    """Run a SELECT, and return an instance of each model for each row. `source` follows FROM."""
    database = connections[DEFAULT_DB_ALIAS]  # Faster than `connection`, which is a proxy.
    columns, readers = _selection(models, database.vendor)
    found = []
    for row in rows(f"SELECT {columns} FROM {source}", *parameters):
        values, instances = iter(row), []
        for model, own in zip(models, readers, strict=True):
            read = []
            for (column, converters), value in zip(own, values, strict=False):
                for convert in converters:
                    value = convert(value, column, database)
                read.append(value)
            instances.append(model.from_db(database.alias, [], read))
        found.append(instances)
    return found


def reload(instance: Model, fields: Sequence[str]) -> None:
    """Read these fields again, and lock the row until the transaction ends."""
    model = type(instance)
    lock = " FOR NO KEY UPDATE" if connection.features.has_select_for_no_key_update else ""
    found = load((model,), f"{model._meta.db_table} WHERE id = %s{lock}", instance.pk)
    if not found:
        raise model.DoesNotExist  # type: ignore[attr-defined]
    for name in fields:
        setattr(instance, name, getattr(found[0][0], name))


def update(instance: Model, fields: Sequence[str]) -> None:
    own = [field for field in instance._meta.concrete_fields if field.name in fields]
    settings = ", ".join(f'"{field.column}" = %s' for field in own)
    statement = f"UPDATE {instance._meta.db_table} SET {settings} WHERE id = %s"
    rows(statement, *_values(instance, own), instance.pk)


def _values(instance: Model, fields: Sequence[Field]) -> list[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    return [field.get_db_prep_save(getattr(instance, field.attname), database) for field in fields]


@cache
def _with_tables(statement: str) -> str:
    models = apps.get_app_config("frameworks").get_models()
    return statement.format_map({model._meta.model_name: model._meta.db_table for model in models})


@cache
def _selection(models: tuple[type[Model], ...], vendor: str) -> tuple[str, list[list[Any]]]:
    """Return the columns to select, and the converters from each column to its Python value."""
    columns = [[f.get_col(m._meta.db_table) for f in m._meta.concrete_fields] for m in models]
    names = ", ".join(f'{c.alias}."{c.target.column}"' for own in columns for c in own)
    return names, [
        [(c, connection.ops.get_db_converters(c) + c.get_db_converters(connection)) for c in own]
        for own in columns
    ]
