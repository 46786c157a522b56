"""`attune pair` pairs the replies of a study's systems within their contexts."""

from argparse import ArgumentParser
from typing import Any

from frameworks.management.base import AttuneCommand, names
from frameworks.models import Study
from frameworks.studies import pairing


class Command(AttuneCommand):
    help = "Pair the replies that share a context, for raters to compare. Adds what is missing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--study", required=True, metavar="SLUG")
        add("--systems", type=names, default=(), metavar="A,B", help="default: all of them")
        add("--size", type=int, metavar="N", help="draw pairs until there are N (default: all)")
        add("--seed", type=int, default=0, metavar="S", help="for the draw of --size (default: 0)")

    def handle(self, *, systems: list[str], size: int | None, seed: int, **options: Any) -> None:
        self.say(pairing.make(Study.objects.named(options["study"]), systems, size, seed))
