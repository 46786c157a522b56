"""`attune load_published` loads the data of the published study by Kumar et al. (2025)."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from frameworks.exchange.datasets import published
from frameworks.management.base import AttuneCommand
from frameworks.refusal import Refusal


class Command(AttuneCommand):
    help = "Load the published study of Kumar et al. (2025)."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", nargs="?", type=Path, metavar="FOLDER_OR_ZIP")
        parser.add_argument("--download", action="store_true", help="fetch the zip from GitHub")

    def handle(self, *, source: Path | None, download: bool, **options: Any) -> None:
        if bool(source) == download:
            raise Refusal("Give either the replication's folder or zip, or --download.")
        if download:
            self.say(f"Downloading {settings.ATTUNE_PUBLISHED_URL}")
        files = published.from_path(source) if source else published.download()
        self.say(published.load_published(files))
