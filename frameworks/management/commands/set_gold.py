"""`attune set_gold` chooses the raters whose ratings are combined into a study's gold standard."""

from argparse import ArgumentParser
from typing import Any

from frameworks.management.base import AttuneCommand, names
from frameworks.models import GoldSet, Study
from frameworks.studies import gold_sets, raters
from frameworks.wording import listed


class Command(AttuneCommand):
    help = "Say whose ratings make up a study's gold."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument("--raters", required=True, type=names, metavar="A,B,C")
        parser.add_argument(
            "--rule", choices=GoldSet.Rule.values, help="for scales. Default: as it is, or median"
        )
        parser.add_argument("--name", help="of the set to make or change; default: the default set")
        parser.add_argument(
            "--min-members", type=int, metavar="N", help="who must have rated an item"
        )
        parser.add_argument("--default", action="store_true", help="make this the default set")

    def handle(self, *, name: str | None, **options: Any) -> None:
        study = Study.objects.named(options["study"])
        members = raters.named(study, options["raters"])
        stored = (
            study.gold_sets.filter(name=name.strip()).first() if name else gold_sets.chosen(study)
        )
        gold = stored or GoldSet(study=study, name="panel")
        gold_sets.save_gold(
            gold,
            members,
            name=name or gold.name,
            rule=options["rule"] or gold.rule,
            min_members=options["min_members"] or gold.min_members,
            make_default=options["default"],
        )
        rule = gold_sets.rule_in_words(gold)
        self.say(f"The gold set {gold.name} is the {rule} of {listed(m.name for m in members)}.")
        if not gold.is_default:
            self.say(f'It is not the default: report on it with --gold "{gold.name}".')
