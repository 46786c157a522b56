"""`attune load_study` makes a study from a replication package."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from frameworks.exchange.package.loading import StudyPlan
from frameworks.exchange.reading.file import File
from frameworks.management.base import AttuneCommand
from frameworks.refusal import Refusal


class Command(AttuneCommand):
    help = "Make a study from a replication package, which `export --layout study` writes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE.zip")
        parser.add_argument(
            "--study", default="", metavar="SLUG", help="its short name; default: the package's"
        )
        parser.add_argument("--dry-run", action="store_true", help="check it, and store nothing")

    def handle(self, *, file: Path, study: str, dry_run: bool, **options: Any) -> None:
        if file.is_dir():
            raise Refusal(f"{file} is a folder. Give the package's zip, or zip this folder.")
        plan = StudyPlan(File.at(file))
        try:
            *_, slug = plan.slugs(study)
        except Refusal as refusal:
            raise Refusal(f"{refusal} Give another short name with --study SLUG.") from refusal
        if not dry_run:
            plan.apply(study)
        self.say(*plan.notes, f"{'Would load' if dry_run else 'Loaded'} {slug}: {plan.summary}")
