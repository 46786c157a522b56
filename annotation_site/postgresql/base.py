"""Django's PostgreSQL backend, adjusted to store and return the same values as SQLite."""

import json
from typing import Any

import psycopg
from django.db.backends.postgresql import base, operations
from psycopg.types.string import StrDumperUnknown


class _Text(StrDumperUnknown):
    """Replaces NUL in the text of a query, since PostgreSQL would answer with an error.

    Files and forms refuse a NUL, so no stored text has one, and a search for it finds nothing.
    """

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))


class _Operations(operations.DatabaseOperations):
    def adapt_json_value(self, value: Any, encoder: type[json.JSONEncoder] | None) -> str:
        return json.dumps(value, cls=encoder)


def _json_column(field: dict[str, Any]) -> str:
    """Store Attune's own JSON fields as text, and other apps' as jsonb.

    jsonb would sort the keys, whose order is that of an imported file's columns. The price is that
    no query can look up a key in Attune's JSON.
    """
    return (
        "text" if "model" in field and field["model"]._meta.app_label == "frameworks" else "jsonb"
    )


class DatabaseWrapper(base.DatabaseWrapper):
    data_types: Any = base.DatabaseWrapper.data_types | {"JSONField": _json_column}
    ops_class = _Operations

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        try:
            connection = super().get_new_connection(conn_params)
        except psycopg.Error as error:
            reason = str(error).splitlines()[0].removeprefix("connection failed: ")
            raise psycopg.OperationalError(f"DATABASE_URL cannot be used: {reason}") from None
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            connection.close()
            raise psycopg.OperationalError(
                f"DATABASE_URL names a database in {encoding}. Make one with ENCODING 'UTF8'."
            )
        connection.adapters.register_dumper(str, _Text)
        # The default cost suits spinning disks, and makes each batch of an export scan all rows.
        connection.execute("SET random_page_cost = 1.1")
        connection.commit()
        return connection
