"""Building a fixture's rows once, and putting them back for later tests, which is far quicker."""

import random
import uuid

from django.apps import apps
from django.db import connection, transaction

from frameworks.models import Study

CHANCE = random.Random()  # Seeded with each test's name.
_BUILT = {}


def new_uid():
    return uuid.UUID(int=CHANCE.getrandbits(128), version=4)


def build_once(name, build):
    """Call `build`. If it has run before on the same rows, copy in its result instead."""
    key = name, _counts(), tuple(Study.objects.values_list("pk", "slug", "revision"))
    if key in _BUILT:
        _restore(_BUILT[key])
    else:
        before = _rows()
        build()
        # Keep only the tables that changed. Others may hold a test's own rows, such as a token.
        _BUILT[key] = {table: rows for table, rows in _rows().items() if rows != before.get(table)}


def _tables():
    models = apps.get_app_config("frameworks").get_models(include_auto_created=True)
    return [model._meta.db_table for model in models]


def _counts():
    with connection.cursor() as cursor:
        cursor.execute("SELECT " + ", ".join(f"(SELECT count(*) FROM {one})" for one in _tables()))
        return cursor.fetchone()


def _rows():
    found = {}
    with connection.cursor() as cursor:
        for table in _tables():
            cursor.execute(f"SELECT * FROM {table}")
            if rows := cursor.fetchall():
                found[table] = rows
    return found


@transaction.atomic
def _restore(tables):
    with connection.cursor() as cursor:
        for table, rows in tables.items():
            cursor.execute(f"DELETE FROM {table}")
            marks = ", ".join(["%s"] * len(rows[0]))
            cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
    for study in Study.objects.all():  # Reports cache a study's ratings by its uid.
        Study.objects.filter(pk=study.pk).update(uid=new_uid())
