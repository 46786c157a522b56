"""What the commands that print figures share."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from frameworks.management.base import AttuneCommand, chosen_format
from frameworks.models import Study
from frameworks.refusal import Refusal
from frameworks.reports import formats
from frameworks.reports.tables import TABLES
from frameworks.studies import gold_sets, raters
from frameworks.wording import listed

if TYPE_CHECKING:
    from frameworks.reports.analysis import Analysis

WHOLE_REPORT = "html"
TABLE_HELP = f"{', '.join(TABLES)}; or {WHOLE_REPORT}, for the whole report in one file"


def _share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("it must be from 0 to 1")
    return float(text)


def add_method_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--spacing", choices=("scale", "rank"), default="scale")
    parser.add_argument(
        "--epsilon",
        type=_share,
        metavar="E",
        help="of the alt-test; default: 0.2, or 0.1 for a crowd",
    )


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--study", action="append", default=[], metavar="SLUG", help="default: all but the demo"
    )
    parser.add_argument("--gold", metavar="NAME", help="a gold set other than the default")
    parser.add_argument(
        "--rater", action="append", metavar="NAME", help="give rows to this rater only"
    )
    parser.add_argument("--field", default="", help="the metadata that `differences` compares by")
    add_method_arguments(parser)


class ReportCommand(AttuneCommand):
    def analyses(self, name: str, options: dict[str, Any]) -> list["Analysis"]:
        from frameworks.reports.analysis import Analysis

        studies = Study.objects.combined(options["study"])
        if not studies:
            raise Refusal(
                "There is no study to report on. The demo is left out unless you name it."
            )
        chosen = {study: gold_sets.chosen(study, options["gold"]) for study in studies}
        if (
            name in TABLES
            and TABLES[name].needs_gold
            and (without := [s.slug for s in chosen if not chosen[s]])
        ):
            if len(without) == len(studies):
                raise Refusal(f"There is no gold set in {listed(without)}. Make one with set_gold.")
            self.say(f"Left out, for lack of a gold set: {listed(without)}.")
            chosen = {study: gold for study, gold in chosen.items() if gold}
        found = [Analysis.of(study, gold, options["spacing"]) for study, gold in chosen.items()]
        everyone = [
            rater for analysis in found for rater in (*analysis.raters, *analysis.uncounted)
        ]
        names = {
            rater.name for rater in raters.among(everyone, options["rater"] or (), "The report")
        }
        only = [rater for rater in everyone if rater.name in names] if names else None
        return [
            replace(a, epsilon=options["epsilon"], field=options["field"], only=only) for a in found
        ]

    def print_table(
        self, name: str, analyses: Sequence["Analysis"], options: dict[str, Any]
    ) -> None:
        if name == WHOLE_REPORT:
            from frameworks.reports.document import document

            self.deliver(document(analyses), "html", options["output"])
        else:
            format = chosen_format(options, formats.FORMATS)
            self.deliver(formats.render(TABLES[name], analyses, format), format, options["output"])
