"""`attune report` prints one table of the report, or writes the whole report as HTML."""

from argparse import ArgumentParser
from typing import Any

from frameworks.management.base import add_output_arguments
from frameworks.management.report_command import (
    TABLE_HELP,
    WHOLE_REPORT,
    ReportCommand,
    add_study_arguments,
)
from frameworks.reports.data.options import AMONG, ORDERS
from frameworks.reports.output.formats import FORMATS
from frameworks.reports.tables import TABLES


class Command(ReportCommand):
    help = "Print a table of the reliability report, or write the whole report."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "table", choices=[*TABLES, WHOLE_REPORT], metavar="TABLE", help=TABLE_HELP
        )
        add_study_arguments(parser)
        ranking = parser.add_argument_group("how `disagreement` ranks")
        ranking.add_argument("--among", choices=AMONG, default="", help="default: all")
        ranking.add_argument("--order", choices=ORDERS, default="", help="default: highest")
        add_output_arguments(parser, FORMATS)

    def handle(self, *, table: str, **options: Any) -> None:
        self.print_table(table, self.analyses(table, options), options)
