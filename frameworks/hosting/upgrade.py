"""Opening the database: creating a new one, upgrading an old one and refusing a newer one.

A database's version is the set of migrations that were applied to it.
"""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, connection

from frameworks import __version__
from frameworks.hosting import locks, private_files
from frameworks.hosting.backups import safety_copies
from frameworks.models import Framework
from frameworks.refusal import Refusal
from frameworks.studies.frameworks.files import BUILT_IN, load_built_in
from frameworks.wording import listed

Migrations = set[tuple[str, str]]  # Each is an app's label and a migration's name.

_locks_held_until_exit: list[sqlite3.Connection] = []


@contextmanager
def opened() -> Iterator[None]:
    """Upgrade the database if it needs it, and block restores until the block ends."""
    with closing(locks.in_use()):
        prepare()
        yield


def prepare_and_block_restores() -> None:
    """Upgrade the database if it needs it, and block restores until this process ends.

    On failure, exit with a message. Call this when a process starts.
    """
    try:
        _locks_held_until_exit.append(locks.in_use())
        prepare()
    except Refusal as refusal:
        sys.exit(str(refusal))
    except DatabaseError as error:
        sys.exit(failure(error))
    connection.close()  # A server may fork next, and its children cannot share a connection.


def prepare() -> None:
    """Create or upgrade the database, and add the built-in frameworks, where that is needed."""
    is_current = not _is_blank_file() and shipped_migrations() == applied_migrations()
    if is_current and _has_frameworks():
        return
    with locks.upgrading():
        applied = applied_migrations()  # Another process may have upgraded meanwhile.
        refuse_newer(applied, database_name())
        if missing := shipped_migrations() - applied:
            if applied and connection.vendor == "sqlite":
                _copy_before(missing)
            migrate()
            safety_copies.delete_expired()
        load_built_in()


def is_new() -> bool:
    return _is_blank_file() or not applied_migrations()


def database_name() -> str:
    if connection.vendor == "sqlite":
        return f"The database of {settings.ATTUNE_HOME}"
    return f"The PostgreSQL database {connection.settings_dict['NAME']}"


def failure(error: DatabaseError) -> str:
    return f"{database_name()} failed: {error}"


def _is_blank_file() -> bool:
    """Tell, without connecting, whether the SQLite file is missing or empty.

    If two processes connect at once and switch a new file to WAL, one of them can fail.
    """
    if connection.vendor != "sqlite":
        return False
    path = Path(connection.settings_dict["NAME"])
    return not path.exists() or not path.stat().st_size


def _has_frameworks() -> bool:
    return Framework.objects.filter(key__in=BUILT_IN).count() == len(BUILT_IN)


def _copy_before(missing: Migrations) -> None:
    """Copy the database before an upgrade.

    The copy is named after the missing migrations, so that retrying a failed upgrade overwrites it
    and cannot fill the disk.
    """
    app, name = min(missing, key=lambda key: (key[0] != "frameworks", key))
    try:
        path = safety_copies.new_path(f"{app}-{name}-{len(missing)}.sqlite3")
        with private_files.written_whole(path) as partial, connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(partial)])
    except (OSError, DatabaseError) as error:
        raise Refusal(
            f"{database_name()} needs an upgrade, but cannot be copied first: "
            f"{private_files.reason(error)}. Nothing was changed. If the disk is full, make room."
        ) from error
    print(f"Upgrading the database. A copy of it as it was is in {path}", file=sys.stderr)


def applied_migrations() -> Migrations:
    if "django_migrations" not in connection.introspection.table_names():
        return set()
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


@cache
def shipped_migrations() -> Migrations:
    """List the migrations in this version of Attune, by their file names.

    Every command calls this, and importing the migrations would slow its start.
    """
    found = set()
    for app in apps.get_app_configs():
        spec = find_spec(f"{app.name}.migrations")
        for folder in (spec and spec.submodule_search_locations) or ():
            found |= {(app.label, path.stem) for path in Path(folder).glob("[!_~.]*.py")}
    return found


def refuse_newer(migrations: Migrations, what: str) -> None:
    """Refuse data with a migration that is not installed. `what` names the data for the user."""
    if not (unknown := migrations - shipped_migrations()):
        return
    from django.db.migrations.loader import MigrationLoader

    for squashed in MigrationLoader(None).replacements.values():
        unknown -= set(squashed.replaces)
    if not unknown:
        return
    names, labels = listed(sorted(map(".".join, unknown)), most=3), {app for app, _ in unknown}
    if labels <= apps.app_configs.keys() - {"frameworks"}:
        raise Refusal(
            f"{what} was used with newer libraries than those installed, which do not know "
            f"{names}. Nothing was changed. Upgrade {_libraries(labels)} to open it."
        )
    raise Refusal(
        f"{what} is from a newer version of Attune than this one, {__version__}, which does "
        f"not know {names}. Nothing was changed. Upgrade Attune to open it."
    )


def _libraries(labels: set[str]) -> str:
    """Name the libraries that these Django apps come from, as pip knows them."""
    from importlib.metadata import packages_distributions

    sources = packages_distributions()
    packages = {apps.get_app_config(label).name.partition(".")[0] for label in labels}
    return listed(sorted({sources[package][0] for package in packages}))


def migrate() -> None:
    from django.core.management import call_command

    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
