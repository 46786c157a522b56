"""`attune load_framework` adds a framework from a TOML file, or changes its wording."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from frameworks.exchange.reading.file import File
from frameworks.management.base import AttuneCommand
from frameworks.studies.frameworks.files import load_framework


class Command(AttuneCommand):
    help = "Add a framework from a TOML file, or change its wording."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *, file: Path, **options: Any) -> None:
        self.say(load_framework(file.name, File.at(file).content)[1])
