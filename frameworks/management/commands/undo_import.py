"""`attune undo_import` undoes one import."""

from argparse import ArgumentParser
from typing import Any

from frameworks.exchange.imports.undo import undo
from frameworks.management.base import AttuneCommand
from frameworks.models import Study
from frameworks.refusal import Refusal


class Command(AttuneCommand):
    help = "Undo an import, and restore what it replaced."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "number", type=int, metavar="NUMBER", help="as `attune imports` lists it"
        )
        parser.add_argument("--study", required=True, metavar="SLUG")

    def handle(self, *, number: int, study: str, **options: Any) -> None:
        run = Study.objects.named(study).imports.filter(pk=number).first()
        if run is None:
            raise Refusal(f"The study {study} has no import {number}. `attune imports` lists them.")
        undo(run)
        self.say(f"Import {number} is undone. It held {run.summary}")
