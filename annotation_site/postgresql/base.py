"""Django's PostgreSQL backend, made to keep and give back what SQLite does."""

import json
from typing import Any

import psycopg
from django.db.backends.postgresql import base, operations
from psycopg.types.string import StrDumperUnknown


class _Text(StrDumperUnknown):
    """Sends text without NUL, which PostgreSQL refuses.

    Files and forms refuse a NUL too, so a search for one must simply find nothing.
    """

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))


class _Operations(operations.DatabaseOperations):
    def adapt_json_value(self, value: Any, encoder: type[json.JSONEncoder] | None) -> str:
        return json.dumps(value, cls=encoder)


def _json_column(field: dict[str, Any]) -> str:
    """jsonb would sort the keys, whose order is that of a file's columns.

    So Attune's own JSON is text, in which no query can look up a key.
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
        # At the default cost, made for spinning disks, each batch of an export reads all rows.
        connection.execute("SET random_page_cost = 1.1")
        connection.commit()
        return connection
