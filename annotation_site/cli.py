"""The `attune` entry point."""

import io
import os
import re
import sys

from frameworks import __version__

# Django's commands that do not first upgrade the database. They either use no data, or must work on
# a database that Attune would refuse.
_WITHOUT_DATA = {
    "check",
    "collectstatic",
    "compilemessages",
    "dbshell",
    "makemessages",
    "makemigrations",
    "showmigrations",
    "sqlmigrate",
}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "annotation_site.settings"
    # Windows would otherwise encode redirected output in a code page that cannot hold all text.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    arguments = sys.argv[1:]
    for argument in arguments:  # Python turns bytes that are not UTF-8 into lone surrogates.
        if re.search("[\ud800-\udfff]", argument) and not os.path.exists(argument):  # noqa: PTH110
            sys.exit(f"{argument!a} is not UTF-8, and names no file.")
    if arguments in (["--version"], ["version"]):
        print(__version__)
    elif arguments in ([], ["--help"], ["-h"], ["help"]):
        print(_overview())
    else:
        from django.core.management import execute_from_command_line

        _open_for_django(arguments[0])
        execute_from_command_line(["attune", *arguments])


def _open_for_django(command: str) -> None:
    """Before one of Django's own commands, open the database as Attune's commands do."""
    import django
    from django.core.management import get_commands

    django.setup()
    if get_commands().get(command, "frameworks") != "frameworks" and command not in _WITHOUT_DATA:
        from frameworks.hosting.upgrade import prepare_and_block_restores

        prepare_and_block_restores()


def _overview() -> str:
    """List Attune's own commands for `--help`, without the thirty that Django adds."""
    import django
    from django.core.management import get_commands, load_command_class

    django.setup()
    names = sorted(name for name, app in get_commands().items() if app == "frameworks")
    lines = [f"  {name:22}{load_command_class('frameworks', name).help}" for name in names]
    return "\n".join(
        ["usage: attune COMMAND [options]", "", *lines, "", "`attune COMMAND --help` says more."]
    )
