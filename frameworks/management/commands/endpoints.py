"""`attune endpoints` shows or changes where a study's text may go."""

from argparse import ArgumentParser
from typing import Any

from frameworks.llm import endpoints
from frameworks.management.base import AttuneCommand
from frameworks.models import Study
from frameworks.studies import endpoint_limit


class Command(AttuneCommand):
    help = "Show or limit the endpoints that a study's text may go to."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, metavar="SLUG")
        add = parser.add_mutually_exclusive_group().add_argument
        add("--only", metavar="A,B", help="allow only these tables of endpoints.toml")
        add("--none", action="store_true", help="allow no endpoint")
        add("--any", action="store_true", help="remove the limit")

    def handle(self, *, only: str | None, none: bool, **options: Any) -> None:
        study = Study.objects.named(options["study"])
        if only is not None:
            names = [endpoints.named(name.strip()).name for name in only.split(",")]
            endpoint_limit.change(study, names, may_widen=True)
        elif none or options["any"]:
            endpoint_limit.change(study, [] if none else None, may_widen=True)
        self.say(f"The text of {study.slug} may go to {endpoint_limit.in_words(study.endpoints)}.")
