"""`attune imports` lists a study's imports."""

from argparse import ArgumentParser
from typing import Any

from frameworks.management.base import AttuneCommand
from frameworks.models import Study


class Command(AttuneCommand):
    help = "List a study's imports: who, when, which file and its checksum."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, metavar="SLUG")

    def handle(self, *, study: str, **options: Any) -> None:
        for run in Study.objects.named(study).imports.select_related("user").order_by("pk"):
            when = f"{run.created_at:%Y-%m-%d %H:%M} UTC"
            undone = " (undone)" if run.undone_at else ""
            self.stdout.write(
                f"{run.pk}{undone}  {when}, by {run.user or 'a command'}: {run.summary}"
            )
            for name, checksum in run.files:
                self.stdout.write(f"    {checksum}  {name}")
