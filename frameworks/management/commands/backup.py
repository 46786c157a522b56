"""`attune backup` writes the whole site to one file."""

from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from typing import Any

from frameworks.hosting import locks
from frameworks.hosting.backups.backup import back_up
from frameworks.management.base import AttuneCommand
from frameworks.studies import activity


class Command(AttuneCommand):
    help = "Write the whole site to one file. People can go on rating."
    # Do not open the database as other commands do. That would migrate it before the backup.
    uses_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="such as attune-backup.zip")

    def handle(self, *, file: Path, **options: Any) -> None:
        with closing(locks.in_use()):
            activity.store_waiting()
            contents = back_up(file)
            activity.exported([None], "a backup of the whole site")
            self.say(f"Wrote {file}, with {contents}.")
