"""`attune next_round` starts a study's next round."""

from argparse import ArgumentParser
from typing import Any

from frameworks.management.base import AttuneCommand
from frameworks.models import Study
from frameworks.studies.next_round import start_next_round
from frameworks.wording import counted


class Command(AttuneCommand):
    help = "Make a study that follows another, with its raters, panel and settings."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("slug", metavar="SLUG", help="the new round's short name")
        add("--from", dest="previous", required=True, metavar="SLUG", help="the round before it")
        fresh = "N conversations that no person has rated, or 0 if you will import new ones"
        add("--fresh", type=int, metavar="N", help=fresh)
        add("--name", default="", help="the name that raters see")

    def handle(self, *, slug: str, previous: str, name: str, fresh: int | None, **_: Any) -> None:
        study = start_next_round(Study.objects.named(previous), slug, name, fresh)
        self.say(
            f"Made {study.slug}, round {len(study.rounds)}, with "
            f"{counted(study.items.count(), study.item_word)} and "
            f"{counted(study.raters.count(), 'rater')}."
        )
