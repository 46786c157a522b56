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
from django.db.models.base import ModelState


def rows(statement: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(_with_tables(statement), parameters)
        return cursor.fetchall() if cursor.description else []


def load(models: tuple[type[Model], ...], source: str, *parameters: Any) -> list[list[Any]]:
    """Run a SELECT, and return an instance of each model for each row. `source` follows FROM."""
    found = []
    for row in _select(_fields_of(models, connection.vendor), source, *parameters):
        values = iter(row)
        found.append([_instance(model, values) for model in models])
    return found


def reload(instance: Model, names: Sequence[str]) -> None:
    """Read these fields again, and lock the row until the transaction ends."""
    model = type(instance)
    lock = " FOR NO KEY UPDATE" if connection.features.has_select_for_no_key_update else ""
    fields = _named(model, connection.vendor, "id", *names)
    found = _select(fields, f"{model._meta.db_table} WHERE id = %s{lock}", instance.pk)
    if not found:
        raise model.DoesNotExist  # type: ignore[attr-defined]
    for name, value in zip(names, found[0][1:], strict=True):
        setattr(instance, name, value)


def update(instance: Model, names: Sequence[str]) -> None:
    database = connections[DEFAULT_DB_ALIAS]  # Faster than `connection`, which is a proxy.
    fields = _named(type(instance), database.vendor, *names).fields
    settings = ", ".join([f'"{field.column}" = %s' for field in fields])
    values = [one.get_db_prep_save(getattr(instance, one.attname), database) for one in fields]
    rows(f"UPDATE {instance._meta.db_table} SET {settings} WHERE id = %s", *values, instance.pk)


class _Columns:
    """Some fields as a SELECT lists them, and the converters from its values to Python's."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields = fields
        columns = [field.get_col(field.model._meta.db_table) for field in fields]
        self.names = ", ".join(f'{one.alias}."{one.target.column}"' for one in columns)
        self.converters = [
            (at, one, convert)
            for at, one in enumerate(columns)
            for convert in connection.ops.get_db_converters(one) + one.get_db_converters(connection)
        ]


# The next two are cached by `vendor` too, because each kind of database has its own converters.


@cache
def _fields_of(models: tuple[type[Model], ...], vendor: str) -> _Columns:
    return _Columns([field for model in models for field in model._meta.concrete_fields])


@cache
def _named(model: type[Model], vendor: str, *names: str) -> _Columns:
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    return _Columns(fields)


def _select(columns: _Columns, source: str, *parameters: Any) -> list[list[Any]]:
    database = connections[DEFAULT_DB_ALIAS]
    found = [list(row) for row in rows(f"SELECT {columns.names} FROM {source}", *parameters)]
    for row in found:
        for at, column, convert in columns.converters:
            if row[at] is not None:
                row[at] = convert(row[at], column, database)
    return found


def _instance(model: type[Model], values: Any) -> Model:
    """Make a stored row's instance from the next values, as unpickling does.

    The model's constructor would take several times as long, to handle defaults and signals.
    """
    instance, state = object.__new__(model), ModelState()
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    vars(instance).update(zip(_attributes(model), values, strict=False), _state=state)
    return instance


@cache
def _attributes(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


@cache
def _with_tables(statement: str) -> str:
    models = apps.get_app_config("frameworks").get_models()
    return statement.format_map({model._meta.model_name: model._meta.db_table for model in models})
