"""The arguments and the base class that the commands which read files share."""

import argparse
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from frameworks.exchange.imports import remembered
from frameworks.exchange.imports.contexts import as_contexts_if_meant
from frameworks.exchange.imports.plan import Plan
from frameworks.exchange.options import FLAGS, UNSET, options_from, options_of
from frameworks.exchange.problems import BadFile, Problem
from frameworks.exchange.reading.file import File, check_size
from frameworks.management.base import AttuneCommand
from frameworks.models import Study

# Names that start like this are skipped in a folder: operating systems and Office leave such files.
_CLUTTER = (".", "~$", "Thumbs.db", "desktop.ini", "__MACOSX")


def add_file_arguments(parser: argparse.ArgumentParser, what: str) -> None:
    """Add the FILE arguments, and the options that say how to read the files.

    `what` is the kind of import, such as "ratings", or is "score" for `attune score`.
    """
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="CSV, XLSX or JSON, or a folder of them"
    )
    for name, option in options_of(what).items():
        unset = UNSET[name]
        how: dict[str, Any] = {"metavar": option.form or None}
        if unset is False:
            how = {"action": "store_true"}
        elif option.choices:
            how = {"choices": list(filter(None, option.choices))}
        elif isinstance(unset, dict | list):
            how |= {"action": "append", "type": partial(_pair, option.form)}
        elif unset != "":
            how["type"] = int
        said = (option.help or option.label).removesuffix(".")
        parser.add_argument(FLAGS[name], help=said[0].lower() + said[1:], **how)


def _pair(form: str, text: str) -> str:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"write it as {form}")
    return text


def files_at(paths: Iterable[Path]) -> list[File]:
    return [
        file for path in paths for file in (_in_folder(path) if path.is_dir() else [File.at(path)])
    ]


def _in_folder(folder: Path) -> Iterator[File]:
    """Read a folder's files in order of name. Their total size has the same limit as one file."""
    paths = sorted(path for path in folder.glob("*") if not path.name.startswith(_CLUTTER))
    if not paths:
        raise BadFile(Problem("it has no files that can be read.", str(folder)))
    size = 0
    for path in paths:
        if path.is_dir():
            message = "it is a folder within a folder. Move it, or name the files to read."
            raise BadFile(Problem(message, str(path)))
        yield (file := File.at(path))
        check_size(str(folder), size := size + len(file.content))


class ImportCommand(AttuneCommand):
    plan: type[Plan]

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument("--dry-run", action="store_true", help="check the file; store nothing")
        add_file_arguments(parser, self.plan.what)

    def handle(self, *, study: str, files: list[Path], dry_run: bool, **arguments: Any) -> None:
        plan = self.plan(Study.objects.named(study), files_at(files), options_from(arguments))
        plan = _with_earlier_mapping(as_contexts_if_meant(plan))
        plan.check()
        self.say(*plan.remarks, plan.summary)
        if dry_run:
            self.say("This was a dry run: nothing was stored.")
        elif run := plan.apply():
            self.say(f"Stored as import {run.pk}.")
        else:
            self.say("Nothing changed.")


def _with_earlier_mapping(plan: Plan) -> Plan:
    """If the files cannot be read unaided, retry with the mapping of an earlier import.

    A mapping is the options that say what the files' columns and labels mean. It comes from the
    last import with the same headers. Files that have no problems are left alone, so that no
    earlier import changes their result.
    """
    options = plan.options
    given = remembered.mapping_in(options).keys() - {"encoding"}
    if not plan.problems or plan.different or given or options.dimension or options.conversations:
        return plan
    number, mapping = remembered.latest(plan.study, plan.what, plan.tables)
    mapping.pop("encoding", None)
    earlier = f"import {number}, which had the same headers: {' '.join(_as_flags(mapping))}"
    # A mapping with --shift is only suggested, since a wrong shift would change every rating.
    if mapping and "shift" not in mapping:
        mapped = type(plan)(plan.study, plan.files, replace(options, **mapping))
        if not mapped.problems:
            mapped.notes.append(f"Used the mapping of {earlier}")
            return mapped
    if mapping:
        plan.problems.add(Problem(f"You may want the mapping of {earlier}"))
    return plan


def _as_flags(mapping: Mapping[str, Any]) -> Iterator[str]:
    for name, value in mapping.items():
        values = [*map("=".join, value.items())] if isinstance(value, dict) else value
        for one in values if isinstance(values, list) else [values]:
            yield FLAGS[name] if one is True else f"{FLAGS[name]}={shlex.quote(str(one))}"
