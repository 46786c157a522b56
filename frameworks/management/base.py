"""The base class and helpers of the `attune` commands.

They prepare the database, print errors without a traceback, and write a command's output.
"""

import argparse
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from frameworks import progress
from frameworks.hosting import upgrade
from frameworks.refusal import Refusal
from frameworks.studies.toml_files import decoded
from frameworks.web import spreadsheets
from frameworks.wording import listed

_KNOWN_SUFFIXES = {
    "csv",
    "tsv",
    "json",
    "jsonl",
    "xls",
    "xlsx",
    "latex",
    "html",
    "pdf",
    "png",
    "svg",
    "zip",
}


class AttuneCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }
    uses_database = True

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            with upgrade.opened() if self.uses_database else nullcontext(), _progress_bar():
                return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(str(refusal)) from refusal
        except DatabaseError as error:
            raise CommandError(upgrade.failure(error)) from error
        except BrokenPipeError:  # The reader closed the pipe early, as in `attune export | head`.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        except KeyboardInterrupt:
            sys.exit("Interrupted.")

    def say(self, *messages: object) -> None:
        """Print messages to standard error, so that standard output holds only data."""
        for message in messages:
            self.stderr.write(str(message), style_func=str)

    def deliver(self, chunks: Iterator[bytes], format: str, output: Path | None) -> None:
        """Write a command's data to the file `output`, or to standard output if that is None."""
        if output:
            _write_whole(spreadsheets.as_file(chunks, format), output)
            self.say(f"Wrote {output}.")
            return
        if format in ("xlsx", "png", "pdf", "zip") and self.stdout.isatty():
            raise Refusal(f"{format.upper()} is not text. Give --output FILE.")
        stream: io.BufferedIOBase | None = getattr(self.stdout, "buffer", None)
        for chunk in chunks:
            if stream:
                stream.write(chunk)
            else:
                self.stdout.write(chunk.decode(), ending="")
        self.stdout.flush()


def add_output_arguments(parser: argparse.ArgumentParser, formats: tuple[str, ...]) -> None:
    parser.add_argument("--format", choices=formats, help=f"default: by --output, or {formats[0]}")
    parser.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")


def chosen_format(options: dict[str, Any], formats: tuple[str, ...]) -> str:
    """Return the output format. `--format` wins, then the file extension of `--output`.

    The default is the first of `formats`.
    """
    suffix = options["output"].suffix.lower().lstrip(".") if options["output"] else ""
    suffix = {"tex": "latex"}.get(suffix, suffix)
    if not options["format"] and suffix in _KNOWN_SUFFIXES - set(formats):
        raise Refusal(f"This cannot be written as {suffix}. The formats are {listed(formats)}.")
    return options["format"] or (suffix if suffix in formats else formats[0])


def names(text: str) -> list[str]:
    """Split the value of an option such as `--raters A,B,C`."""
    return [name.strip() for name in text.split(",") if name.strip()]


def text_in(path: Path) -> str:
    try:
        return decoded(path.read_bytes()).replace("\r\n", "\n")
    except (OSError, Refusal) as error:
        raise Refusal(f"{path} cannot be read: {error}") from error


@contextmanager
def _progress_bar() -> Iterator[None]:
    """Show the progress of long work, but only on a terminal, and only after a second."""
    if not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    with tqdm(
        total=1, delay=1, leave=False, miniters=0, bar_format="{l_bar}{bar}| {elapsed}"
    ) as bar:

        def show(stage: str, share: float) -> None:
            bar.set_description(stage, refresh=False)
            bar.update(share - bar.n)
            if share == 1:
                bar.clear()

        with progress.reported_to(show):
            yield


def _write_whole(chunks: Iterator[bytes], output: Path) -> None:
    """Write to a temporary file and rename it, so that a failure leaves `output` as it was.

    A device or a pipe, such as /dev/stdout, is written to directly.
    """
    is_device = output.exists() and not output.is_file()
    partial = output if is_device else output.with_name(f".{output.name}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        if not is_device:
            partial.replace(output)
    except OSError as error:
        raise Refusal(f"{output} cannot be written: {error.strerror}.") from error
    finally:
        if not is_device and partial.exists():
            partial.unlink()
