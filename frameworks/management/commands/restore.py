"""`attune restore` replaces the site with a backup."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from frameworks.hosting.backups.restore import restore
from frameworks.management.base import AttuneCommand


class Command(AttuneCommand):
    help = "Check a backup, and replace this site's data with it. Stop Attune first."
    uses_database = False  # `restore` opens the database, once the backup has passed its checks.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="what `attune backup` wrote")
        parser.add_argument("--replace", action="store_true", help="even if this site has data")

    def handle(self, *, file: Path, replace: bool, **options: Any) -> None:
        self.say(*restore(file, replace))
