"""`attune report` writes one table of the report, the methods text, or the whole report."""

from argparse import ArgumentParser
from typing import Any

from frameworks.management.base import add_output_arguments
from frameworks.management.report_command import (
    DOCUMENTS,
    DOCUMENTS_HELP,
    ReportCommand,
    add_options,
    add_study_arguments,
)
from frameworks.refusal import Refusal
from frameworks.reports.data.options import OPTIONS
from frameworks.reports.output.formats import FORMATS
from frameworks.reports.tables import TABLES
from frameworks.studies import activity


class Command(ReportCommand):
    help = "Print a table of the report or its methods text, or write the whole report."

    def add_arguments(self, parser: ArgumentParser) -> None:
        help = f"{', '.join(TABLES)}. {DOCUMENTS_HELP}"
        parser.add_argument("table", choices=[*TABLES, *DOCUMENTS], metavar="TABLE", help=help)
        add_study_arguments(parser)
        add_options(parser, OPTIONS)
        add_output_arguments(parser, FORMATS)

    def handle(self, *, table: str, **options: Any) -> None:
        output = options["output"]
        if table == "summary" and output and output.suffix.lower() in (".pdf", ".png", ".svg"):
            raise Refusal("For the table as an image or a PDF, use `attune chart summary`.")
        analyses = self.analyses(table, options)
        # The line comes first, since a reader such as `head` can end the command part of the way.
        activity.exported([one.study for one in analyses], f"the report's {table} by command")
        self.print_table(table, analyses, options)
