"""`attune measure` computes automatic metrics of a study's replies."""

from argparse import ArgumentParser
from typing import Any

from frameworks.management.base import AttuneCommand, names
from frameworks.metrics.kinds import CHOICES, LEXICAL
from frameworks.metrics.measure import measure
from frameworks.models import Study


class Command(AttuneCommand):
    help = "Compute automatic metrics of each conversation's last reply. It repeats nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--study", required=True, metavar="SLUG")
        add(
            "--metrics",
            type=names,
            default=LEXICAL,
            metavar="A,B",
            help=f"of {', '.join(CHOICES)}; default: all that need no model",
        )
        add("--model", action="append", default=[], metavar="NAME", help="a table in models.toml")

    def handle(self, *, study: str, metrics: list[str], model: list[str], **options: Any) -> None:
        for sentence in measure(Study.objects.named(study), metrics, model):
            self.say(sentence)
