"""The options and the base class that `report`, `chart` and `score` share."""

import argparse
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from frameworks.management.base import AttuneCommand, chosen_format
from frameworks.refusal import Refusal
from frameworks.reports import requested_analyses
from frameworks.reports.data.options import OPTIONS, Option
from frameworks.reports.output import formats
from frameworks.reports.tables import TABLES

if TYPE_CHECKING:
    from frameworks.reports.data.analysis import Analysis

# What `attune report` writes besides tables, and the one format of each.
DOCUMENTS = {"methods": "text", "html": "html"}
DOCUMENTS_HELP = "`methods` is the methods text, and `html` the whole report in one file"


def _number(option: Option, text: str) -> float:
    try:
        return option.parse(text)
    except ValueError:
        least = "from 0 to" if option.allows_zero else "above 0, and at most"
        raise argparse.ArgumentTypeError(f"it must be a number {least} {option.most:,}") from None


def add_options(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    """Add these of the report's `OPTIONS` to a command."""
    for name in names:
        option = OPTIONS[name]
        more: dict[str, Any] = {"metavar": option.metavar, "choices": option.choices or None}
        if option.default is False:
            more = {"action": "store_true"}
        elif option.most is not None:
            more["type"] = partial(_number, option)
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, default=option.default, help=option.help, **more)


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    for flag, metavar, help in (
        ("--study", "SLUG", requested_analyses.STUDY_HELP),
        ("--rater", "NAME", requested_analyses.RATER_HELP),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=help)


class ReportCommand(AttuneCommand):
    """A command that analyses ratings, and prints a table or one of the `DOCUMENTS`."""

    def analyses(self, name: str, options: dict[str, Any]) -> list["Analysis"]:
        return requested_analyses.analyses(name, options, self.say)

    def print_table(
        self, name: str, analyses: Sequence["Analysis"], options: dict[str, Any]
    ) -> None:
        allowed = (DOCUMENTS[name],) if name in DOCUMENTS else formats.FORMATS
        format = chosen_format(options, allowed)
        if format not in allowed:
            raise Refusal(f"`{name}` is written only as {allowed[0]}. Leave out --format.")
        if name == "html":
            from frameworks.reports.output.html_report import document

            chunks = document(analyses)
        elif name == "methods":
            from frameworks.reports.output.methods import methods_text

            chunks = iter([methods_text(analyses).encode()])
        else:
            chunks = formats.render(TABLES[name], analyses, format)
        self.deliver(chunks, format, options["output"])
