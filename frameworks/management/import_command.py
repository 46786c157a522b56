"""The options and the base class that the commands which read files share."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from frameworks.exchange.options import Options
from frameworks.exchange.plan import Plan
from frameworks.exchange.reading.file import File
from frameworks.management.base import AttuneCommand
from frameworks.models import Study


def add_mapping(parser: argparse.ArgumentParser, option: str, metavar: str, help: str) -> None:
    """Add an option that can be repeated, and takes NAME=MEANING."""

    def pair(text: str) -> tuple[str, str]:
        name, equals, meaning = text.rpartition("=")
        if not equals:
            raise argparse.ArgumentTypeError(f"write it as {metavar}")
        return name, meaning.strip()

    parser.add_argument(
        f"--{option}", dest=f"{option}s", type=pair, action="append", metavar=metavar, help=help
    )


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="CSV, XLSX or JSON")
    add_mapping(parser, "column", "HEADER=MEANING", "say what a column holds, or =ignore")
    parser.add_argument("--sheet", help="the worksheet to read")
    parser.add_argument("--encoding", help="a text file's encoding, such as cp1256")
    parser.add_argument(
        "--from-study", metavar="SLUG", help="whose rows to take from a combined file"
    )


def add_rating_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dimension", metavar="KEY", help="the dimension, if each column is a rater"
    )
    add_mapping(parser, "label", "ANSWER=NUMBER", "say what an answer stands for, or =ignore")


def options_from(arguments: dict[str, Any]) -> Options:
    given = {
        f.name: arguments[f.name] for f in fields(Options) if arguments.get(f.name) is not None
    }
    given |= {name: dict(value) for name, value in given.items() if isinstance(value, list)}
    return Options(**given)


class ImportCommand(AttuneCommand):
    plan: type[Plan]

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_reading_arguments(parser)
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument("--replace", action="store_true", help="overwrite what differs")
        parser.add_argument("--dry-run", action="store_true", help="check the file; store nothing")

    def handle(self, *, study: str, files: list[Path], dry_run: bool, **arguments: Any) -> None:
        plan = self.plan(
            Study.objects.named(study), [File.at(f) for f in files], options_from(arguments)
        )
        plan.check()
        self.say(*plan.understood, *plan.notes, *plan.warnings, plan.summary)
        if dry_run:
            self.say("This was a dry run: nothing was stored.")
        elif run := plan.apply():
            self.say(f"Stored as import {run.pk}.")
        else:
            self.say("Nothing changed.")
