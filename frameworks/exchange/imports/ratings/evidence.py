"""What is known about each column of a ratings file, from its header and from its values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import PurePath

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.plan import FileReading
from frameworks.exchange.imports.ratings import names
from frameworks.exchange.imports.ratings.conversation_lookup import ConversationLookup
from frameworks.exchange.imports.ratings.dimensions import Dimensions
from frameworks.exchange.imports.ratings.values import OffScale, read_value
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadCell, BadFile, Problems
from frameworks.exchange.reading.column_values import ColumnValues
from frameworks.exchange.reading.table import Computed, Table, plain

_MOST_TRIED = 100  # distinct values of a column


class Evidence:
    """A file while its columns are given their meanings. Those that have none yet are `free`."""

    def __init__(
        self,
        reading: FileReading,
        dimensions: Dimensions,
        lookup: ConversationLookup,
        options: Options,
        others: Sequence[Table],
    ) -> None:
        self.reading, self.table = reading, reading.table
        self.dimensions, self.lookup, self.options = dimensions, lookup, options
        self.others = others  # the other files, where they must be paired without a study
        keys = [] if dimensions.is_open else [dimension.key for dimension in dimensions.all]
        self.taken = columns.mapped_by_user(self.table, options, (*keys, *names.MEANINGS))
        self.mapped = set(self.taken)  # by the user
        reading.meanings, reading.width = self.taken, len(self.table.header)
        self.names = names.names_in(self.table)
        self.values = cache(self._values)
        self.holds_answers = cache(self._holds_answers)

    def afresh(self) -> "Evidence":
        """Begin again, after the table's columns have changed."""
        return Evidence(self.reading, self.dimensions, self.lookup, self.options, self.others)

    @property
    def has_study(self) -> bool:
        return self.lookup.study.pk is not None

    @cached_property
    def response_ids(self) -> list[int]:
        """The column that names each row of a Qualtrics export. Elsewhere it is a reply's id."""
        if not {"startdate", "finished"} & set().union(*self.names):
            return []
        return [at for at, own in enumerate(self.names) if "responseid" in own]

    @property
    def name_by_file(self) -> str:
        """The rater's name for a file that names none. Each chosen worksheet is another rater."""
        stem, sheet = PurePath(self.table.file.name).stem, self.table.grid.sheet
        name = re.sub(r"(?i)[_ -]ratings?$|^ratings?[_ -]", "", stem) or stem
        return f"{name} {sheet}" if self.options.sheet and sheet else name

    @property
    def free(self) -> list[int]:
        return [at for at in range(len(self.table.header)) if at not in self.taken]

    @property
    def unexplained(self) -> list[int]:
        """The free columns that hold something other than times and a tool's own records."""
        return [at for at in self.free if not self._is_harmless(at)]

    @property
    def likely_answers(self) -> list[int]:
        return [at for at in self.unexplained if self.holds_answers(at)]

    @property
    def codes(self) -> list[int]:
        """The free columns of ids or names."""
        return [
            at
            for at in self.unexplained
            if not (self.holds_answers(at) or self.values(at).is_prose)
            and not names.is_descriptive(self.header(at))
            and not self.names[at] & {"comment", "comments"}
        ]

    def holds_raters(self, at: int) -> bool:
        """Whether a column has codes such as `r2` or known raters, or is headed like `Coded by`."""
        share = self.values(at).share(
            lambda one: names.is_rater_code(one) or one in self.lookup.raters
        )
        return share > 0.5 or bool(re.search(r"(?i)ed[ _]?by$", self.header(at)))

    def may_hold_raters(self, at: int) -> bool:
        return self.holds_raters(at) or plain(self.header(at)) in names.PERHAPS_RATER

    def is_named(self, at: int, meaning: str) -> bool:
        return not self.names[at].isdisjoint(names.USUAL[meaning].split())

    def names_an_id(self, at: int) -> bool:
        """Whether a header is like `sample_id`, and is not that of a person."""
        return names.words_of(self.header(at)).endswith(" id") and not self.may_hold_raters(at)

    def is_metadata(self, at: int) -> bool:
        return plain(self.header(at)) in self.lookup.fields

    def header(self, at: int) -> str:
        return self.table.header[at].strip()

    def places(self, *meanings: str) -> list[int]:
        return [at for at, meaning in self.taken.items() if meaning in meanings]

    def add_column(self, name: str, cell: Computed, meaning: str) -> int:
        at = self.table.add_column(name, cell)
        self.names.append(set())
        self.taken[at] = meaning
        return at

    def keys(self, places: Iterable[int]) -> list[tuple[str, ...]]:
        """Return these columns' cells in each sampled row."""
        own = list(places)
        return [tuple(cells[at].strip() for at in own) for _, cells in self.table.sample]

    def distinct(self, *places: int) -> int:
        """Count the sampled rows that differ in these columns."""
        return len(set(self.keys(places)))

    def question(self, at: int, message: str) -> BadFile:
        """Make the refusal that asks what a column holds."""
        return BadFile(columns.about_column(self.table, at, message))

    def ask(self, at: int, message: str) -> None:
        """Ask what a column holds, and read on so that all such questions come together."""
        self.reading.questions.append(columns.about_column(self.table, at, message))

    def refusal(self, message: str, option: str = "") -> BadFile:
        return BadFile(self.table.problem(message, asks=(option, "") if option else None))

    def mapping(self, at: int, meaning: str) -> str:
        return columns.mapping(self.table, at, meaning)

    def _is_harmless(self, at: int) -> bool:
        if names.is_bookkeeping(self.header(at)) or at in self.response_ids:
            return True
        values = self.values(at)
        is_row_number = self.table.is_index(at) and values.counts_rows
        return not values.filled or values.is_time or is_row_number

    def _values(self, at: int) -> ColumnValues:
        found = ColumnValues(cells[at] for _, cells in self.table.sample)
        if found.filled or self.table.is_sample_whole:
            return found
        return ColumnValues(self._later_cells[at])

    @cached_property
    def _later_cells(self) -> defaultdict[int, list[str]]:
        """Some cells of each column that is empty at the start of a long file."""
        found: defaultdict[int, list[str]] = defaultdict(list)
        sample, places = self.table.sample, range(len(self.table.header))
        empty = [at for at in places if not ColumnValues(row[at] for _, row in sample).filled]
        marks = {row[at] for _, row in sample for at in empty}  # such as NA
        for _, cells in self.table.rows(Problems()):
            for at in empty:
                if cells[at] and cells[at] not in marks and len(found[at]) < _MOST_TRIED:
                    found[at].append(cells[at][:500])
        return found

    def _holds_answers(self, at: int) -> bool:
        """Whether most of a column's values are on a scale, or just beyond it as after a shift."""
        values, header = self.values(at), self.header(at)
        numbers_rows = self.table.is_index(at) and values.run and values.is_unique
        if names.names_no_answer(header) or numbers_rows:
            return False
        highest = max(dimension.scale_max for dimension in self.dimensions.scales)
        if values.run and values.run[-1] > highest + (not values.is_unique):
            return False
        if values.counts.keys() == {"0", "1"} and min(d.scale_min for d in self.dimensions.scales):
            return False  # a flag
        tried = dict(values.counts.most_common(_MOST_TRIED))
        if set(map(plain, tried)) & set(map(plain, self.options.labels)) and not values.is_numeric:
            return True
        answers = sum(count for cell, count in tried.items() if self.is_answer(cell))
        return answers > 0 and 2 * answers >= sum(tried.values())

    def is_answer(self, cell: str) -> bool:
        for dimension in self.dimensions.scales:
            try:
                read_value(cell, dimension, self.options)
            except OffScale as fault:
                if fault.value in (dimension.scale_min - 1, dimension.scale_max + 1):
                    return True
            except BadCell:
                continue
            else:
                return True
        return False
