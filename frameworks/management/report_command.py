"""The options and the base class that `report`, `chart` and `score` share."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from frameworks.management.base import AttuneCommand, chosen_format
from frameworks.reports import requested_analyses
from frameworks.reports.labels import GOALS
from frameworks.reports.output import formats
from frameworks.reports.tables import TABLES

if TYPE_CHECKING:
    from frameworks.reports.data.analysis import Analysis

WHOLE_REPORT = "html"
TABLE_HELP = f"{', '.join(TABLES)}; or {WHOLE_REPORT}, for the whole report in one file"


def _share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("it must be from 0 to 1")
    return float(text)


def _amount(text: str) -> float:
    if not 0 <= float(text) <= 1e9:
        raise argparse.ArgumentTypeError("it must be an amount from 0")
    return float(text)


def _above_0(text: str) -> float:
    if not 0 < float(text) <= 1000:
        raise argparse.ArgumentTypeError("it must be above 0, and at most 1000")
    return float(text)


def add_method_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--spacing",
        choices=("scale", "rank"),
        default="scale",
        help="how kappa measures distance: in points (default), or by rank as published",
    )
    parser.add_argument(
        "--epsilon",
        type=_share,
        metavar="E",
        help="the alt-test's allowance for a cheaper rater; default: 0.2, or 0.1 for a crowd",
    )


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--study", action="append", default=[], metavar="SLUG", help="default: all but the demo"
    )
    parser.add_argument("--gold", metavar="NAME", help="a gold set other than the default")
    parser.add_argument(
        "--rater",
        action="append",
        metavar="NAME",
        help="show only this rater, even one who is hidden; repeat it for several",
    )
    parser.add_argument(
        "--unit",
        default="",
        metavar="FIELD",
        help="what is independent; default: the participant, a shared context, or the conversation",
    )
    groups = parser.add_argument_group("how `estimates` and `contrasts` compare groups")
    groups.add_argument(
        "--field", default="", help="what to compare by, also in `differences`; default: the system"
    )
    groups.add_argument(
        "--outcome",
        default="",
        metavar="FIELD",
        help="compare a numeric field or answer in place of the ratings; "
        "or `mean`, the mean over the dimensions",
    )
    groups.add_argument(
        "--shared-contexts", action="store_true", help="keep only the contexts that all groups have"
    )
    groups.add_argument(
        "--sample", default="", metavar="NAME", help="default: the one with the most gold"
    )
    groups.add_argument(
        "--dimension", default="", metavar="KEY", help="only this one, also in `disagreement`"
    )
    planning = parser.add_argument_group("for `plan`")
    planning.add_argument("--goal", choices=GOALS, default="", help="default: all three")
    planning.add_argument(
        "--hourly-rate", type=_amount, metavar="AMOUNT", help="what a rater's hour costs"
    )
    planning.add_argument(
        "--difference", type=_above_0, metavar="POINTS", help="to detect between two groups"
    )
    planning.add_argument(
        "--minutes", type=_above_0, metavar="N", help="a conversation; default: as in the pilot"
    )
    add_method_arguments(parser)


class ReportCommand(AttuneCommand):
    """A command that analyses ratings, and prints a table or the whole report."""

    def analyses(self, name: str, options: dict[str, Any]) -> list["Analysis"]:
        return requested_analyses.analyses(name, options, self.say)

    def print_table(
        self, name: str, analyses: Sequence["Analysis"], options: dict[str, Any]
    ) -> None:
        if name == WHOLE_REPORT:
            from frameworks.reports.output.html_report import document

            self.deliver(document(analyses), "html", options["output"])
        else:
            format = chosen_format(options, formats.FORMATS)
            self.deliver(formats.render(TABLES[name], analyses, format), format, options["output"])
