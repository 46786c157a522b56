"""Replacements for three of Django's lookups, and one function, where SQLite falls short.

`icontains` and `iexact` match É with é, although SQLite's LIKE ignores case only from A to Z.

`in` takes a list of any length. Django gives each value a variable, of which SQLite allows only so
many, so a long list is sent as one JSON array instead.

`Unrounded` keeps every digit of a float that the database writes as text.
"""

import json
import re
import sqlite3
from typing import Any

from django.db.backends.signals import connection_created
from django.db.models import CharField, Field, ForeignObject, Func, Lookup, TextField, lookups
from django.db.models.fields.related_lookups import RelatedIn
from django.dispatch import receiver


class _AnyCase(Lookup):
    pattern: str

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        if isinstance(self.rhs, str) and not self.rhs.isascii():
            return compiler.compile(lookups.IRegex(self.lhs, self.pattern % re.escape(self.rhs)))
        return self.as_sql(compiler, connection)


@CharField.register_lookup
@TextField.register_lookup
class _IContains(_AnyCase, lookups.IContains):
    pattern = "%s"


@CharField.register_lookup
@TextField.register_lookup
class _IExact(_AnyCase, lookups.IExact):
    pattern = r"\A%s\Z"


MOST_VARIABLES = 32_766  # https://sqlite.org/limits.html#max_variable_number
# An `IN (...)` list with more values than this is sent as one JSON array. Keep it below 500, since
# Django's cascading delete can put enough lists of 500 into a statement to pass `MOST_VARIABLES`.
_LONGEST_PLAIN_LIST = 400


@receiver(connection_created)
def _apply_default_limit(connection: Any, **kwargs: Any) -> None:
    """Allow only SQLite's default number of variables.

    Some builds, such as Debian's, allow more, which would hide a query that fails elsewhere.
    """
    if connection.vendor == "sqlite":
        connection.connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, MOST_VARIABLES)


@Field.register_lookup
class _In(lookups.In):
    def process_rhs(self, compiler: Any, connection: Any) -> Any:
        sql, values = super().process_rhs(compiler, connection)
        is_long = len(values) > _LONGEST_PLAIN_LIST and self.rhs_is_direct_value()
        if is_long and connection.vendor == "sqlite":
            return "(SELECT value FROM json_each(%s))", [json.dumps(values)]
        return sql, values


@ForeignObject.register_lookup
class _RelatedIn(_In, RelatedIn):
    pass


class Unrounded(Func):
    """A float field's value, such that its text reads back as the very same float.

    SQLite would round it to 15 digits, so Python writes those that are not whole numbers.
    """

    template = "%(expressions)s"

    def as_sqlite(self, compiler: Any, connection: Any, **more: Any) -> Any:
        whole, exact = "CAST(%(expressions)s AS INTEGER)", "PYTHON_REPR(%(expressions)s)"
        template = f"CASE %(expressions)s WHEN {whole} THEN {whole} ELSE {exact} END"
        return self.as_sql(compiler, connection, template=template, **more)


@receiver(connection_created)
def _add_python_repr(connection: Any, **kwargs: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("PYTHON_REPR", 1, repr, deterministic=True)
