"""`attune score` reports on ratings files without storing them."""

import re
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.conf import settings

from frameworks.exchange.imports.ratings.dimensions import DimensionsAlike
from frameworks.exchange.imports.ratings.found_options import DimensionsOfCodes
from frameworks.exchange.options import options_from
from frameworks.management.base import add_output_arguments, names
from frameworks.management.import_command import add_file_arguments, files_at
from frameworks.management.report_command import DOCUMENTS, ReportCommand, add_options
from frameworks.models import GoldSet
from frameworks.refusal import Refusal
from frameworks.reports.output.formats import FORMATS
from frameworks.reports.requested_analyses import check_highlight
from frameworks.reports.tables import TABLES

_OPTIONS = ("spacing", "epsilon", "highlight")


class Command(ReportCommand):
    help = "Print the report's tables for any ratings file. Nothing is stored."
    uses_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        tables = [*(name for name, table in TABLES.items() if not table.needs_study), *DOCUMENTS]
        add_file_arguments(parser, "score")
        parser.add_argument("--scale", metavar="1-5", help="its lowest and highest point")
        parser.add_argument(
            "--type",
            choices=("choice", "choices", "preference"),
            metavar="{choice,choices}",
            help="in place of --scale, for one category an answer or for several",
        )
        parser.add_argument(
            "--gold", type=names, default=[], metavar="A,B,C", help="the panel's members"
        )
        parser.add_argument("--rule", choices=GoldSet.Rule.values, default="median")
        parser.add_argument(
            "--dimensions",
            type=names,
            default=[],
            metavar="A,B",
            help="default: every column of ratings",
        )
        parser.add_argument(
            "--table",
            choices=tables,
            metavar="TABLE",
            help=f"{', '.join(tables)}; default: gold, or without --gold pairs",
        )
        add_options(parser, _OPTIONS)
        add_output_arguments(parser, FORMATS)

    def handle(
        self, *, files: list[Path], gold: list[str], table: str | None, **options: Any
    ) -> None:
        from frameworks.exchange.score import analysis_of

        table = table or ("gold" if gold else "pairs")
        if table in TABLES and TABLES[table].needs_gold and not gold:
            raise Refusal(
                f"The {table} table needs a gold set. Name its members with --gold A,B,C."
            )
        dimensions = _dimensions(options["dimensions"], options["scale"], options["type"])
        remarks, analysis = analysis_of(
            files_at(files), dimensions, options_from(options), gold, options["rule"]
        )
        self.say(*remarks)
        analyses = [replace(analysis, **{name: options[name] for name in _OPTIONS})]
        check_highlight(analyses)
        self.print_table(table, analyses, options)


def _dimensions(given: list[str], scale: str | None, type: str | None) -> DimensionsAlike:
    if type == "preference":
        raise Refusal(
            "attune score does not take preferences. Make a study whose questions are preferences, "
            "and give the file to attune import_ratings."
        )
    if type and not scale:
        return DimensionsOfCodes(given, type)
    if type or not scale:
        raise Refusal(
            "Give either --scale, as in --scale 1-5, or --type choice for categories. "
            "If an answer can have several categories, give --type choices."
        )
    low, high = _scale(scale)
    return DimensionsAlike(given, scale_min=low, scale_max=high)


def _scale(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(-?\d{1,4})\s*(?:-|–|\.\.|:|to)\s*(-?\d{1,4})", text.strip())
    most = settings.ATTUNE_MAX_SCALE_POINTS
    if match is None or not 0 < int(match[2]) - int(match[1]) < most:
        raise Refusal(f"Write --scale as 1-5 or --scale=-3-3, rising, with at most {most} points.")
    return int(match[1]), int(match[2])
