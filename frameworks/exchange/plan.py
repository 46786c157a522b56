"""What an import would do. The preview shows it, --dry-run prints it, and `apply` does it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from frameworks import progress
from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadFile, Problems
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import Table
from frameworks.models import ImportRun, Study, locks, table_statistics
from frameworks.wording import listed, quoted


@dataclass
class Understood:
    """How one file was read."""

    table: Table
    meanings: dict[int, str]

    @property
    def columns(self) -> list[tuple[str, str, str]]:
        """Each column's header, its meaning or "", and a few of its values."""
        found = []
        for at, name in enumerate(map(str.strip, self.table.header)):
            meaning = self.meanings.get(at, "")
            values = dict.fromkeys(
                row[at][:40] for row in self.table.first_rows if row[at : at + 1] > [""]
            )
            if name:
                found.append(
                    (name, "" if meaning == IGNORE else meaning, " · ".join(list(values)[:3]))
                )
        return found

    def __str__(self) -> str:
        renamed = [
            f"{quoted(n)} as {meaning}" for n, meaning, _ in self.columns if meaning not in ("", n)
        ]
        unused = [quoted(name) for name, meaning, _ in self.columns if not meaning]
        grid = self.table.grid
        sentences = [f"{self.table.file.name}: {grid.description}."]
        if grid.encoding_note:
            sentences.append(grid.encoding_note)
        if renamed:
            sentences.append(f"Read {listed(renamed)}.")
        if unused:
            sentences.append(f"Not used: {listed(unused)}.")
        return " ".join(sentences)


class Plan(ABC):
    """Making a plan reads and validates everything, and writes nothing."""

    def __init__(self, study: Study, files: Sequence[File], options: Options) -> None:
        self.study, self.files, self.options = study, files, options
        self.understood: list[Understood] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []  # notes that the preview sets apart
        self.problems = Problems()
        self.new = self.same = self.different = 0

    @property
    @abstractmethod
    def summary(self) -> str: ...

    @property
    @abstractmethod
    def changes_something(self) -> bool: ...

    @abstractmethod
    def glimpse(self) -> dict[str, Any]:
        """Some of what was read, as plain data for the preview."""

    @abstractmethod
    def _write(self, run: ImportRun) -> None:
        """Store it. This runs in the study's turn, and looks again at what is stored."""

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
        with transaction.atomic(), locks.lock_for_import(self.study):
            run = ImportRun.objects.create(
                study=self.study,
                file_name="\n".join(" ".join(file.name.split()) for file in self.files),
                checksum="\n".join(file.checksum for file in self.files),
                summary=self.summary,
                user=user,
            )
            self._write(run)
            run.save(update_fields=["before"])
            if self.new >= table_statistics.MANY_ROWS:
                transaction.on_commit(table_statistics.refresh_statistics, robust=True)
        return run
