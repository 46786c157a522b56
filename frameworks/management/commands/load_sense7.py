"""`attune load_sense7` makes a study from the workbook of SENSE-7's authors."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from frameworks.exchange.datasets.sense7 import load_sense7
from frameworks.exchange.reading.file import File
from frameworks.management.base import AttuneCommand


class Command(AttuneCommand):
    help = "Make a study from the SENSE-7 workbook of Suh et al. (2025)."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--study", default="sense7", metavar="SLUG", help="default: sense7")

    def handle(self, *, file: Path, study: str, **options: Any) -> None:
        self.say(*load_sense7(File.at(file), study))
