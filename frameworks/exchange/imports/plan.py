"""The plan of an import: what it would store. A preview shows the plan, and `apply` stores it."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from frameworks import progress
from frameworks.exchange.imports import columns, remembered
from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadFile, Problem, Problems
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import Table
from frameworks.models import ImportRun, Study
from frameworks.models.database import locks, table_statistics
from frameworks.studies import activity
from frameworks.wording import listed, quoted

Locate = Callable[[str, tuple[str, str]], Problem]  # makes a problem at a known line of a file

_MOST_SHOWN = 20


@dataclass
class FileReading:
    """A file's table, with the meaning that was found for each column."""

    table: Table
    meanings: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Questions for the user that do not stop the rows from being read.
    questions: list[Problem] = field(default_factory=list)
    # Columns from this position on were added by Attune, so the user cannot map them.
    width: int = sys.maxsize
    # Whether the file has data of a withdrawn chat or an erased rater. If so, the preview shows
    # none of its cells.
    holds_taken_back: bool = False

    @property
    def columns(self) -> list[tuple[str, str, str]]:
        """List each column's header, its meaning (empty if unused) and a few of its values."""
        rows = [] if self.holds_taken_back else self.table.first_rows
        found = []
        for at, name in enumerate(map(str.strip, self.table.header[: self.width])):
            meaning = "" if self.meanings.get(at) == IGNORE else self.meanings.get(at, "")
            values = dict.fromkeys(row[at][:40] for row in rows if at < len(row) and row[at])
            if name:
                found.append((name, meaning, " · ".join(list(values)[:3])))
        return found

    @property
    def encoding_note(self) -> str:
        return "" if self.holds_taken_back else self.table.grid.encoding_note

    def __str__(self) -> str:
        renamed = [
            f"{quoted(n)} as {meaning}" for n, meaning, _ in self.columns if meaning not in ("", n)
        ]
        unused = [quoted(name) for name, meaning, _ in self.columns if not meaning]
        sentences = [f"{self.table.file.name}: {self.table.grid.description}.", self.encoding_note]
        if renamed:
            sentences.append(f"Read {listed(renamed)}.")
        if unused:
            sentences.append(f"Not used: {listed(unused)}.")
        return " ".join(filter(None, sentences))


class Plan(ABC):
    """What an import would do. Making a plan reads and checks every file, but writes nothing."""

    what: str
    # How the summary names what the import adds to rows that already exist, such as "their text".
    _completion = ""

    def __init__(self, study: Study, files: Sequence[File], options: Options) -> None:
        self.study, self.files, self.options = study, files, options
        self.understood: list[FileReading] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []  # notes that the preview highlights
        self.problems = Problems()
        self._begin_comparing()
        if options.replace and options.keep_existing:
            message = (
                "What differs is either overwritten or kept. Give --replace or --keep-existing."
            )
            self.problems.add(Problem(message, asks=("replace", "")))

    def _read_files(self) -> None:
        for file in self.files:
            try:
                self._read(file)
            except BadFile as bad:
                self.problems.absorb(bad.problems)
        if len(self.understood) == len(self.files):
            self._finish_reading()

    def _finish_reading(self) -> None:
        self.problems.absorb(columns.unmatched_mappings(self.tables, self.options))

    @abstractmethod
    def _read(self, file: File) -> None: ...

    def _begin_comparing(self) -> None:
        self.new = self.completed = self.same = self.different = 0
        self.differences: list[str] = []  # a sentence for each of the first few differences
        self._changed: dict[int, dict[str, Any]] = {}  # new values for stored rows, by primary key
        self._earlier_runs: set[int | None] = set()  # the imports that this one relies on

    def _differs(self, difference: str, locate: Locate) -> None:
        """Count a difference between the study and the file, and ask which version to keep."""
        self.different += 1
        if len(self.differences) < _MOST_SHOWN:
            self.differences.append(difference)
        if not (self.options.replace or self.options.keep_existing):
            advice = "--replace overwrites it, and --keep-existing keeps the study's."
            self.problems.add(locate(f"{difference} {advice}", ("replace", "")))

    @property
    @abstractmethod
    def _subject(self) -> str:
        """What the files hold, such as `12 ratings by 3 raters`."""

    @property
    def summary(self) -> str:
        completed = f"{self.completed:,} given {self._completion}, " if self.completed else ""
        kept = " and kept as in the study" if self.different and self.options.keep_existing else ""
        return (
            f"{self._subject}: {self.new:,} new, {completed}{self.same:,} the same, "
            f"{self.different:,} different{kept}."
        )

    @property
    def tables(self) -> list[Table]:
        return [reading.table for reading in self.understood]

    @property
    def remarks(self) -> list[str]:
        """The messages about the files that a command or the API shows before the summary."""
        return [*map(str, self.understood), *self.notes, *self.warnings]

    @property
    def changes_something(self) -> bool:
        return bool(self.new or self._changed)

    @abstractmethod
    def preview_sample(self) -> dict[str, Any]:
        """Return a few examples of what the files hold, as plain data for the preview page."""

    @abstractmethod
    def _write(self, run: ImportRun) -> None:
        """Store the import.

        This runs under the study's lock, and must allow for changes since the plan was made.
        Keep it short: on SQLite, every rater's save waits until it ends.
        """

    def prepare(self) -> None:
        """Do the part of storing that needs no database lock.

        If you call `apply` inside a transaction, call this before that transaction begins.
        """
        self._checksums = "\n".join(file.checksum for file in self.files)

    def check(self) -> None:
        self.study.require_open()
        if self.problems:
            raise BadFile(self.problems)

    def apply(self, user: User | None = None) -> ImportRun | None:
        """Store everything or nothing. An import that would change nothing leaves no record."""
        self.check()
        if not self.changes_something:
            return None
        progress.report("Storing", 0, 1)
        self.prepare()
        with transaction.atomic(), locks.lock_for_import(self.study):
            run = ImportRun.objects.create(
                study=self.study,
                file_name="\n".join(" ".join(file.name.split()) for file in self.files),
                checksum=self._checksums,
                summary=self.summary,
                user=user,
                headers=remembered.digest(self.what, self.tables),
                mapping=remembered.mapping_in(self.options),
            )
            self._write(run)
            if not self.changes_something:
                # A concurrent import has just stored the same data. Roll back, because a record of
                # this import would prevent the other import from being undone.
                transaction.set_rollback(True)
                return None
            if self.options.replace and self.different:
                replaced = f"which replaced {self.different:,} of the study's {self.what}"
                activity.changed(self.study, f"Made import {run.pk}, {replaced}.")
            run.relies_on.add(*filter(None, self._earlier_runs))
            run.save(update_fields=["before"])
            if self.new >= table_statistics.MANY_ROWS:
                transaction.on_commit(table_statistics.refresh_statistics, robust=True)
        return run
