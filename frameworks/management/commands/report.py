from argparse import ArgumentParser
from typing import Any

from frameworks.management.base import AttuneCommand, add_output_arguments, chosen_format
from frameworks.models import Study
from frameworks.refusal import Refusal
from frameworks.reports import formats
from frameworks.reports.tables import TABLES
from frameworks.studies import gold_sets
from frameworks.wording import listed


class Command(AttuneCommand):
    help = "Print a table of agreement figures."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("table", choices=TABLES, metavar="TABLE", help=", ".join(TABLES))
        parser.add_argument(
            "--study", action="append", default=[], metavar="SLUG", help="default: all but the demo"
        )
        parser.add_argument("--gold", metavar="NAME", help="a gold set other than the default")
        parser.add_argument("--spacing", choices=("scale", "rank"), default="scale")
        add_output_arguments(parser, formats.FORMATS)

    def handle(self, **options: Any) -> None:
        from frameworks.reports.analysis import Analysis

        table = TABLES[options["table"]]
        studies = Study.objects.combined(options["study"])
        if not studies:
            raise Refusal(
                "There is no study to report on. The demo is left out unless you name it."
            )
        chosen = {study: gold_sets.chosen(study, options["gold"]) for study in studies}
        if table.needs_gold and (without := [s.slug for s, gold in chosen.items() if not gold]):
            message = f"There is no gold set in {listed(without)}. Make one with set_gold."
            if len(without) == len(studies):
                raise Refusal(message)
            self.say(f"Left out: {message}")
            chosen = {study: gold for study, gold in chosen.items() if gold}
        analyses = [Analysis.of(study, gold, options["spacing"]) for study, gold in chosen.items()]
        format = chosen_format(options, formats.FORMATS)
        self.deliver(formats.render(table, analyses, format), format, options["output"])
