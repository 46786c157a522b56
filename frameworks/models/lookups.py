"""`icontains` and `iexact` that take É for é on SQLite too, whose LIKE knows only A to Z."""

import re
from typing import Any

from django.db.models import CharField, Lookup, TextField, lookups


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
