"""Finding a database's version, which is the set of migrations that were applied to it."""

from importlib.util import find_spec
from pathlib import Path

from django.apps import apps
from django.db import connection

from frameworks import __version__
from frameworks.refusal import Refusal
from frameworks.wording import listed

Migrations = set[tuple[str, str]]  # app and name


def applied() -> Migrations:
    if "django_migrations" not in connection.introspection.table_names():
        return set()
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


def shipped() -> Migrations:
    """List the migrations in this version of Attune, by their file names.

    Every command calls this, and importing them all would slow its start.
    """
    found = set()
    for app in apps.get_app_configs():
        spec = find_spec(f"{app.name}.migrations")
        for folder in (spec and spec.submodule_search_locations) or ():
            found |= {(app.label, path.stem) for path in Path(folder).glob("[!_~.]*.py")}
    return found


def refuse_newer(migrations: Migrations, what: str) -> None:
    if not (unknown := migrations - shipped()):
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
