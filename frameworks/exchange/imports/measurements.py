"""Importing scores that were computed elsewhere. A file has a row or a column for each metric."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID
from frameworks.exchange.imports.plan import FileReading, Plan
from frameworks.exchange.imports.ratings.conversation_lookup import (
    ConversationLookup,
    ErasedConversation,
    UnknownConversation,
)
from frameworks.exchange.imports.undo import overwrite
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadCell, Problem
from frameworks.exchange.reading import numbers, structure
from frameworks.exchange.reading.column_values import ColumnValues, cleaned
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import Table, plain, read_table
from frameworks.metrics.kinds import digest_for
from frameworks.metrics.texts import texts_in
from frameworks.models import ImportRun, Measurement, Metric, Study, match_key
from frameworks.models.database import bulk
from frameworks.studies.fields import group_key
from frameworks.studies.systems import CONTEXT, CONTEXT_NAMES, SYSTEM, SYSTEM_NAMES
from frameworks.wording import counted, listed, quoted

METRIC, VALUE, MEASUREMENT = "metric", "value", "measurement"
MEANINGS = (ID, CONTEXT, SYSTEM, METRIC, VALUE, MEASUREMENT)

_LONG = {METRIC: "metric metricname measure variable", VALUE: "value score"}
_NO_METRICS = set(f"{columns.ID_NAMES} {CONTEXT_NAMES} {SYSTEM_NAMES} study turn".split())
_KNOWN = _NO_METRICS.union(*map(str.split, _LONG.values()))
_MOST_METRICS = 300  # the most imported metrics that a study may have


class _Cell(NamedTuple):
    table: Table
    line: int
    column: int
    key: str  # the conversation's id
    metric: str
    text: str

    def problem(self, message: str, asks: tuple[str, str] | None = None) -> Problem:
        return self.table.problem(message, self.line, self.column, asks)


class MeasurementsPlan(Plan):
    what = "measurements"

    def __init__(self, study: Study, files: Sequence[File], options: Options) -> None:
        super().__init__(study, files, options)
        self._lookup = ConversationLookup(study, options.match_zeros)
        self._given: dict[tuple[str, int], tuple[float, _Cell]] = {}  # by metric and conversation
        self._spellings = {group_key(one.name): one.name for one in study.metrics.all()}
        self._left_out: defaultdict[str, set[str]] = defaultdict(set)  # ids, by the reason
        self._digests = {pk: digest_for("", own) for pk, own in texts_in(study).items()}
        self._read_files()
        for what, ids in self._left_out.items():
            self.notes.append(f"Left out {counted(len(ids), what)}.")
        self._compare()

    @property
    def _subject(self) -> str:
        names = listed(dict.fromkeys(name for name, _ in self._given))
        return f"{counted(len(self._given), 'measurement')}{f' of {names}' if names else ''}"

    def preview_sample(self) -> dict[str, Any]:
        by_metric: dict[str, list[float]] = {}
        for (name, _), (value, _) in () if self.problems else self._given.items():
            by_metric.setdefault(name, []).append(value)
        return {
            "metrics": [
                (name, len(own), *(f"{x:.6g}" for x in (min(own), sum(own) / len(own), max(own))))
                for name, own in list(by_metric.items())[:50]
            ],
        }

    def _read(self, file: File) -> None:
        table = read_table(file, self.options, lambda header: plain(header) in _KNOWN)
        self.understood.append(reading := FileReading(table))
        _recognise(reading, self.options, self._lookup)
        study = columns.place_of(reading.meanings, "study", table)
        notes = columns.keep_one_study(table, study, self.study.slug, self.options)
        cells = list(self._cells_in(table, reading.meanings))
        if not cells and not self.problems:
            self.problems.add(table.problem("it holds no measurements."))
        marks = numbers.decimal_marks((cell.metric, cell.text) for cell in cells)
        for cell in cells:
            try:
                self._add(cell, self.options.decimal_mark or marks[cell.metric])
            except ErasedConversation:
                self._left_out["erased conversation"].add(cell.key)
            except UnknownConversation as fault:
                if self.options.skip_unknown:
                    self._left_out["unknown conversation"].add(cell.key)
                else:
                    self.problems.add(table.problem(str(fault), cell.line, asks=fault.asks))
            except BadCell as fault:
                self.problems.add(cell.problem(str(fault), fault.asks))
        self.notes += [f"{file.name}: {note}" for note in (*notes, *table.notes)]

    def _cells_in(self, table: Table, meanings: dict[int, str]) -> Iterator[_Cell]:
        ids = columns.places(meanings, ID) or [
            *columns.places(meanings, CONTEXT),
            *columns.places(meanings, SYSTEM),
        ]
        metric, value = (columns.place_of(meanings, one, table) for one in (METRIC, VALUE))
        scores = columns.places(meanings, VALUE, MEASUREMENT)
        for line, row in table.rows(self.problems):
            try:
                for at in (at for at in scores if cleaned(row[at])):
                    key = self._lookup.id_in(table, [row[place] for place in ids])
                    name = row[metric] if at == value and metric is not None else table.header[at]
                    name = _clean_name(table.text(name))
                    yield _Cell(table, line, at, key, name, cleaned(table.text(row[at])))
            except BadCell as fault:
                self.problems.add(table.problem(str(fault), line))

    def _add(self, cell: _Cell, decimal_mark: str) -> None:
        value = numbers.read_number(cell.text, decimal_mark)
        name = self._spellings.setdefault(group_key(cell.metric), cell.metric)
        earlier, first = self._given.setdefault((name, self._lookup.find(cell.key)), (value, cell))
        if earlier != value:
            place = first.table.place(first.line)
            where = place if first.table is cell.table else f"{place} of {first.table.file.name}"
            raise BadCell(f"{quoted(cell.key)} has another {name} on {where}.")

    def _compare(self) -> None:
        metrics = {one.name: one for one in self.study.metrics.all()}
        added = {name for name, _ in self._given} - metrics.keys()
        total = len(added) + sum(not one.kind for one in metrics.values())
        if added and total > _MOST_METRICS:
            message = (
                f"The study would have {total:,} imported metrics, and may have {_MOST_METRICS}. "
                "Leave out those that you do not need."
            )
            self.problems.add(Problem(message))
        rows = Measurement.objects.filter(metric__study=self.study).values_list(
            "metric__name", "conversation", "pk", "value", "run", "digest"
        )
        stored = {row[:2]: row[2:] for row in rows.iterator()}
        self._begin_comparing()
        self._new: list[tuple[str, int, float, str]] = []
        computed = Counter[str]()
        for (name, conversation), (value, cell) in () if self.problems else self._given.items():
            pk, old, run, old_digest = stored.get((name, conversation), (0, None, None, ""))
            is_computed = name in metrics and metrics[name].kind
            digest = self._digests.get(conversation, "")
            self._earlier_runs.add(run)
            if not is_computed and old_digest not in ("", digest):
                # The reply's text has changed since the stored value was measured. So replace that
                # value, and count the file's value as new and not as a conflict.
                self._changed[pk] = {"value": value, "digest": digest}
                self.new += 1
            elif old is not None and math.isclose(old, value, rel_tol=1e-14):
                self.same += 1
            elif is_computed:
                computed[name] += 1
            elif not pk:
                self._new.append((name, conversation, value, digest))
                self.new += 1
            else:
                said = f"{quoted(cell.key)} has the {name} {old:.15g} in the study"
                self._differs(f"{said}, and {value:.15g} in the file.", cell.problem)
                if not self.options.keep_existing:
                    self._changed[pk] = {"value": value, "digest": digest}
        for name, count in computed.items():
            message = (
                f"Attune computes {name} in this study, and {count:,} of these are not its values. "
                "Give yours another name in the file."
            )
            self.problems.add(Problem(message))

    def _write(self, run: ImportRun) -> None:
        self._compare()
        runs = dict(self.study.conversations.values_list("pk", "run"))
        if any(pk not in runs for _, pk in self._given):
            self.problems.add(Problem("Some of its conversations have just been removed."))
        self.check()
        metrics, imported = {}, {"signature": Metric.IMPORTED}
        for name in dict.fromkeys(name for name, *_ in self._new):
            metrics[name], _ = self.study.metrics.get_or_create(name=name, defaults=imported)
        fields = ("metric", "conversation", "value", "digest", "note", "terms", "run")
        rows = ((metrics[name].pk, *own, "", "[]", run.pk) for name, *own in self._new)
        bulk.insert(Measurement, fields, rows, many=True)
        overwrite(run, Measurement, self._changed)
        self._earlier_runs |= {runs[pk] for _, pk in self._given}
        self.study.bump_revision(everything=True)


def _recognise(reading: FileReading, options: Options, lookup: ConversationLookup) -> None:
    """Work out what each column of a file of scores holds.

    Two layouts are accepted. In one, each row is a score, with columns for the metric's name and
    the value. In the other, each column of numbers is a metric.
    """
    table, taken = reading.table, reading.meanings
    unpacked = _flatten(table, options)
    taken |= columns.mapped_by_user(table, options, MEANINGS)
    names = [
        {plain(name.rpartition(".")[2] if name in unpacked else name)} for name in table.header
    ]
    if ID not in taken.values():
        columns.by_usual_name(table, names, {ID: columns.ID_NAMES}, taken)
        if not (lookup.take_context_and_system(table, names, taken) or ID in taken.values()):
            raise columns.missing_column(table, "an id", f'Name it with --column "HEADER={ID}".')
    columns.by_usual_name(table, names, {"study": "study", METRIC: _LONG[METRIC]}, taken)
    if unpacked or METRIC in taken.values() or VALUE in taken.values():
        columns.by_usual_name(table, names, _LONG, taken)
        for meaning in set(_LONG) - set(taken.values()):
            advice = f'Name it with --column "HEADER={meaning}".'
            raise columns.missing_column(table, f"the {meaning}", advice)
        return
    for at, [name] in enumerate(names):
        values = ColumnValues(cleaned(cells[at]) for _, cells in table.sample)
        is_other = at in taken or table.is_index(at) or name in _NO_METRICS | lookup.fields
        has_numbers = values.share(numbers.LIKE_A_NUMBER.fullmatch) >= 0.5 and not values.is_time
        if not is_other and (has_numbers or not (values.filled or table.is_sample_whole)):
            columns.only_column(table, table.named(table.header[at]), "A name")
            taken[at] = MEASUREMENT
    if MEASUREMENT not in taken.values():
        advice = f'Name one with --column "HEADER={MEASUREMENT}".'
        raise columns.missing_column(table, "numbers that the study lacks", advice)


def _flatten(table: Table, options: Options) -> list[str]:
    """Flatten nested cells: a dict becomes several columns, and a list of scores several rows.

    Return the headers of the columns that were made from the list, or [] if there is no list.
    """

    def holding(kind: type) -> list[int]:
        mapped = columns.named_by_user(table, options)
        return [
            at
            for at in range(len(table.header))
            if at not in mapped and structure.holds(table, at, kind)
        ]

    structure.spread_records(table, holding(dict))
    for at in holding(list):
        fields = {plain(name) for row in table.first_rows for name in structure.fields_in(row[at])}
        if fields & set(_LONG[VALUE].split()):
            width = len(table.header) - 1
            structure.spread_records(table, [at])
            structure.unpack_lists(table, range(width, len(table.header)))
            return table.header[width:-1]
    return []


def _clean_name(name: str) -> str:
    name = match_key(" ".join(name.split()))
    if not (0 < len(name) <= 150 and name.isprintable()):
        raise BadCell(f"{quoted(name)} cannot name a metric: use 1 to 150 characters.")
    return name
