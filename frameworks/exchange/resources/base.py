"""The base class for importing and exporting a study's tables. An import is all or nothing."""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Model
from import_export.formats.base_formats import Format
from import_export.resources import ModelResource
from import_export.results import Result, RowResult
from import_export.widgets import Widget
from tablib import Dataset

from frameworks.accounts.hashing import hashed
from frameworks.exchange.exports.records import answer_cell
from frameworks.exchange.imports import columns
from frameworks.exchange.imports.ratings.conversation_lookup import ConversationLookup
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadCell, BadFile, Problem, Problems
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import Table, plain, read_table
from frameworks.models import Study, match_key
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.storable import is_storable
from frameworks.wording import listed, quoted

Row = Mapping[str, str]

PLACE = "place"  # An added column that says where a row is in the file, such as “line 7”.
REPLACED, NEW, UNCHANGED, LEFT_OUT = "replaced", "new", "unchanged", "left out"
_PREVIEW_ORDER = (REPLACED, NEW, LEFT_OUT, UNCHANGED)


class Effect(NamedTuple):
    """What importing one row does."""

    action: str
    explanation: str = ""
    replaced_pk: int | None = None


class PreviewRow(NamedTuple):
    place: str
    cells: list[Any]
    effect: Effect


@dataclass
class Outcome:
    """What an import did, or after a dry run what it would do."""

    rows: list[PreviewRow] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    warnings: list[str] = field(default_factory=list)
    tokens: dict[str, str] = field(default_factory=dict)  # of new invitations, by rater's name

    @property
    def summary(self) -> str:
        counts = Counter(row.effect.action for row in self.rows)
        return ", ".join(f"{counts[name]:,} {name}" for name in _PREVIEW_ORDER if counts[name])

    @property
    def changes_something(self) -> bool:
        return any(row.effect.action in (NEW, REPLACED) for row in self.rows)

    @property
    def changes_first(self) -> list[PreviewRow]:
        return sorted(self.rows, key=lambda row: _PREVIEW_ORDER.index(row.effect.action))

    @property
    def checksum(self) -> str:
        """A hash of the rows' effects, which shows whether the study changed since the preview."""
        return hashed(json.dumps(self.rows))


class _Cell(Widget):
    """A widget that parses a cell with the given `read` function.

    django-import-export's own widgets are too lenient: its IntegerWidget reads 3.7 as 3.
    """

    def __init__(self, read: Callable[[str], Any]) -> None:
        super().__init__()
        self._read = read

    def clean(self, value: str, row: Row | None = None, **kwargs: Any) -> Any:
        try:
            return self._read(value)
        except (BadCell, Refusal) as error:
            raise ValueError(str(error)) from error

    def render(self, value: Any, obj: Any = None, **kwargs: Any) -> float | str | None:
        if isinstance(value, Model):
            return str(value)
        return None if value is None else answer_cell(value)


class StudyResource(ModelResource):
    """Imports and exports one kind of table for one study.

    A subclass defines `effect_of`. It also defines `read_<field>` for each field that needs
    parsing.
    """

    other_headers: Mapping[str, str] = {}  # from another accepted header to the column's name
    # The limit is low because, on SQLite, an import blocks raters from saving until it ends.
    most_rows = 5_000

    class Meta:
        use_transactions = True
        # Each row becomes an unsaved instance, which `effect_of` compares with what is stored.
        force_init_instance = True
        skip_diff = True

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.study, self.outcome = study, Outcome()
        self._lookup = ConversationLookup(study)
        self._first_places: dict[Hashable, str] = {}
        self._to_store: list[Any] = []
        self._imported = {name: one for name, one in self.fields.items() if not one.readonly}
        for name, one in self._imported.items():
            one.widget = _Cell(getattr(self, f"read_{name}", str))

    def effect_of(self, instance: Any, row: Row) -> Effect:
        """Say what importing this row does, or raise a Refusal."""
        raise NotImplementedError

    def store(self, instances: list[Any], user: User) -> None:
        """Store the new and replaced rows in one write, to block raters' saves only briefly."""
        raise NotImplementedError

    def why_taken_back(self, row: Row) -> str:
        """Return why the row must be skipped (a withdrawn chat or an erased rater), or ""."""
        if self._lookup.is_withdrawn(row.get("conversation_id", "")):
            return "This chat was withdrawn."
        if self._lookup.is_erased(match_key(row.get("rater") or row.get("name", ""))):
            return "This name was erased from the study."
        return ""

    def optional_columns(self) -> list[str]:
        return []

    def import_format(self, encoding: str = "") -> type[Format]:
        """Return a django-import-export format that reads any file as the other imports do.

        The library's own CSV format assumes commas and UTF-8, and does not keep line numbers.
        """
        names = {one.column_name: one.column_name for one in self.fields.values()}
        accepted = {plain(name): column for name, column in {**names, **self.other_headers}.items()}
        options, read_rows = Options(encoding=encoding), self._read_rows

        class AnyTable(Format):
            def __init__(self, encoding: str | None = None) -> None:
                """Ignore the encoding that the library passes, which is the same for every file."""

            def can_import(self) -> bool:
                return True

            def create_dataset(self, in_stream: bytes) -> Dataset:
                table = read_table(File("", in_stream), options, lambda h: plain(h) in accepted)
                found = {at: accepted.get(plain(h), "") for at, h in enumerate(table.header)}
                return read_rows(table, found)

        return AnyTable

    def _read_rows(self, table: Table, meanings: dict[int, str]) -> Dataset:
        """Read the recognised columns into a Dataset of text. `meanings` names them by index.

        The Dataset gets an extra attribute, `warnings`, with notes for the user.
        """
        used = {name: at for at, name in meanings.items() if name}
        for at, name in meanings.items():
            if used.get(name, at) != at:
                both = f"{quoted(table.header[at])} and {quoted(table.header[used[name]])}"
                message = f"the columns {both} both stand for {name}. Remove or rename one."
                raise BadFile(table.problem(message, table.header_end))
        required = [name for name in self.get_diff_headers() if name not in self.optional_columns()]
        if missing := [name for name in required if name not in used]:
            found = listed(quoted(header) for header in table.header if header)
            message = f"the header lacks {listed(missing)}. It has {found or 'nothing'}."
            raise BadFile(table.problem(message, table.header_end))

        rows, problems = Dataset(headers=[*used, PLACE]), Problems()
        for number, cells in (row for row in table.rows(problems) if any(map(str.strip, row[1]))):
            if len(rows) == self.most_rows:
                raise table.file.fault(f"the file has more than {len(rows):,} rows. Split it.")
            texts = {name: table.text(cells[at].strip()).strip() for name, at in used.items()}
            for name, at in used.items():
                try:
                    if name == columns.ID and (texts[name] or name in required):
                        texts[name] = columns.clean_id(table, [cells[at]])
                    elif not is_storable(texts[name]):
                        raise BadCell("it holds a character that is not text.")
                except BadCell as error:
                    problems.add(table.problem(str(error), number, at))
            rows.append([*texts.values(), table.place(number)])
        if problems or not rows:
            raise BadFile(problems or table.problem("the file has a header, but no rows."))
        notes = filter(None, [*table.notes, table.grid.encoding_note])
        rows.warnings = [note.replace("--encoding", "Encoding") for note in notes]
        if unused := [quoted(h) for at, h in enumerate(table.header) if h and not meanings[at]]:
            rows.warnings.append(f"These columns are not imported: {listed(unused)}.")
        return rows

    def refuse_repeat(self, key: Hashable, row: Row, what: str) -> None:
        if key in self._first_places:
            raise Refusal(f"{what} is also on {self._first_places[key]}. Keep only one of the two.")
        self._first_places[key] = row[PLACE]

    def get_import_fields(self) -> list[Any]:
        return list(self._imported.values())

    def import_data(self, dataset: Dataset, dry_run: bool = False, **kwargs: Any) -> Result:
        """Import every row or none, and attach the `Outcome` to the library's result."""
        # By default the library commits the good rows beside an invalid one.
        result = super().import_data(dataset, dry_run, rollback_on_validation_errors=True, **kwargs)
        # django-import-export swallows exceptions and reports success, so raise the first one
        # again.
        if result.base_errors:
            raise result.base_errors[0].error
        self.outcome.warnings[:0] = dataset.warnings
        result.outcome = self.outcome
        return result

    def before_import(self, dataset: Dataset, **kwargs: Any) -> None:
        """Lock the study. A subclass then loads the stored data that rows are compared with."""
        self.study.require_open()
        locks.lock_study(self.study)

    def import_row(self, row: Row, instance_loader: Any, **kwargs: Any) -> RowResult:
        """Import one row, and record each of its problems with its line and column."""
        if why := self.why_taken_back(row):
            blank = [""] * len(self._imported)
            self.outcome.rows.append(PreviewRow(row[PLACE], blank, Effect(LEFT_OUT, why)))
            skipped = RowResult()
            skipped.import_type = RowResult.IMPORT_TYPE_SKIP
            return skipped
        result = super().import_row(row, instance_loader, **kwargs)
        for caught in result.errors:
            if not isinstance(caught.error, BadCell | Refusal):
                raise caught.error
            self.outcome.problems.add(Problem(str(caught.error), place=row[PLACE]))
        if result.validation_error:
            for name, (message,) in result.validation_error.message_dict.items():
                column = self.fields[name].column_name
                self.outcome.problems.add(Problem(message, place=row[PLACE], column=column))
        return result

    def skip_row(
        self, instance: Any, original: None, row: Row, import_validation_errors: Any = None
    ) -> bool:
        if import_validation_errors:
            return False  # The library reports the errors only of rows that are not skipped.
        effect = self.effect_of(instance, row)
        cells = [self.export_field(one, instance) for one in self.get_import_fields()]
        self.outcome.rows.append(PreviewRow(row[PLACE], cells, effect))
        return effect.action in (UNCHANGED, LEFT_OUT)

    def do_instance_save(self, instance: Any, is_create: bool) -> None:
        self._to_store.append(instance)

    def after_import(self, dataset: Dataset, result: Result, **kwargs: Any) -> None:
        """Store the collected rows, unless there were problems or this is a dry run.

        The base method is not called. It resets PostgreSQL's id sequence, which other requests may
        be using.
        """
        if self._to_store and not self.outcome.problems and not kwargs["dry_run"]:
            self.store(self._to_store, kwargs["user"])
