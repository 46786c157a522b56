"""A ratings file, with the helpers that work out what each of its columns holds."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID
from frameworks.exchange.imports.plan import FileReading
from frameworks.exchange.imports.ratings import names, verdicts
from frameworks.exchange.imports.ratings.conversation_lookup import ConversationLookup
from frameworks.exchange.imports.ratings.dimensions import Dimensions
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile, Problems
from frameworks.exchange.reading.column_values import GAPS, ColumnValues
from frameworks.exchange.reading.table import Computed, Table, plain
from frameworks.models import Dimension
from frameworks.studies.systems import CONTEXT, SYSTEM

_MOST_TRIED = 100  # how many of a column's values are tested to see whether it holds ratings


@dataclass(eq=False)
class AnswerColumn:
    """A column of answers, with the dimension, rater or conversation that its header names.

    Whatever the header does not name is read from each row.
    """

    at: int
    dimension: Dimension | None = None
    rater: str | None = None
    quotes_at: int | None = None
    conversation: str | None = None


class RatingsFile:
    """A ratings file, and the meanings that its columns have been given so far.

    A column is identified by its position. Columns with a meaning are `taken`, and the others are
    `free`.
    """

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
        self.others = others  # for `attune score`: the other files, whose rows pair with these
        self.has_study = lookup.study.pk is not None
        self.made: dict[str, str] = {}  # column meanings decided while reshaping, by header
        self.answers: list[AnswerColumn] = []
        # By column: the values that mark a row to leave out, such as "rejected".
        self.marks: dict[int, names.Marks] = {}
        # Whether Attune numbered the file's unnamed raters, as `ratings 1` and `ratings 2`.
        self.numbers_raters = False
        self.is_paper = False  # whether this is the published study's combined file
        self._gaps = {
            one for one in GAPS if not dimensions.is_code(one)
        }  # `none` may be an option.
        self.is_answer = cache(self._is_answer)
        self.refresh()

    def refresh(self) -> None:
        """Reset everything that is stored by column position. Call this after reshaping."""
        header = self.table.header
        self.taken = {at: self.made[name] for at, name in enumerate(header) if name in self.made}
        meanings = (*self.dimensions.keys, *names.MEANINGS)
        meanings += (names.VERSUS, names.LEFT) if self.lookup.has_pairs else ()
        self.taken |= columns.mapped_by_user(self.table, self.options, meanings)
        self.certain = set(self.taken)  # The user is never asked to confirm these columns.
        self.reading.meanings, self.reading.width = self.taken, len(header)
        self.names = names.names_in(self.table)
        # Qualtrics gives each row a `ResponseId`. In other files, that is the id of a reply.
        is_qualtrics = any(own & {"startdate", "finished"} for own in self.names)
        self.response_ids = self.named("responseid") if is_qualtrics else []
        self.values = cache(self._values)
        self.holds_answers = cache(self._holds_answers)
        self._later_cells = cache(self._read_later_cells)

    @property
    def name_by_file(self) -> str:
        """The rater's name to use if the file gives none. It is made from the file's name.

        If the user chose a worksheet, its name is added, so that each worksheet is a separate
        rater.
        """
        stem, sheet = PurePath(self.table.file.name).stem, self.table.grid.sheet
        name = re.sub(r"(?i)[_ -]ratings?$|^ratings?[_ -]", "", stem) or stem
        return f"{name} {sheet}" if self.options.sheet and sheet else name

    def header(self, at: int) -> str:
        return self.table.header[at].strip()

    def places(self, *meanings: str) -> list[int]:
        """List the columns that have any of these meanings."""
        return columns.places(self.taken, *meanings)

    def named(self, usual: str) -> list[int]:
        """List the unassigned columns that have any of the space-separated names in `usual`."""
        return [at for at in self.free if not self.names[at].isdisjoint(usual.split())]

    @property
    def ids(self) -> list[int]:
        """The columns that hold the conversation's id.

        If conversations are identified by a context and the AI system that replied to it, this has
        the context's column. `full_id` adds the system's column, and a pair's `versus`.
        """
        return self.places(ID, CONTEXT)

    @property
    def full_id(self) -> list[int]:
        return [*self.ids, *self.places(SYSTEM), *self.places(names.VERSUS)]

    @property
    def subject(self) -> list[int]:
        """The columns that say what a row is about, as opposed to who rated it and how."""
        return [*self.full_id, *self.places("dimension", "turn", "study")]

    @property
    def free(self) -> list[int]:
        return [at for at in range(len(self.table.header)) if at not in self.taken]

    @property
    def unexplained(self) -> list[int]:
        """The columns that have no meaning assigned yet, and that might matter.

        This leaves out empty columns, times, row numbers, and a survey tool's bookkeeping.
        """
        return [
            at
            for at in self.free
            if not (names.is_bookkeeping(self.header(at)) or at in self.response_ids)
            and (values := self.values(at)).filled
            and not (values.is_time or (self.table.is_index(at) and values.counts_rows))
        ]

    @property
    def likely_answers(self) -> list[int]:
        return list(filter(self.holds_answers, self.unexplained))

    @property
    def codes(self) -> list[int]:
        """The unassigned columns that hold neither ratings nor prose, so probably ids or names."""
        return [
            at
            for at in self.unexplained
            if not (self.holds_answers(at) or self.values(at).is_prose)
            and not names.is_descriptive(self.header(at))
            and not self.names[at] & {"comment", "comments"}
        ]

    def may_hold_raters(self, at: int) -> bool:
        """Tell whether a column may name the raters.

        It may if most cells are known raters or codes like `r2`, or if its header is like `Name`.
        """
        known = self.lookup.raters
        share = self.values(at).share(lambda cell: names.is_rater_code(cell) or cell in known)
        return share > 0.5 or names.may_name_rater(self.header(at))

    def names_an_id(self, at: int) -> bool:
        """Tell whether a column has a header like `sample_id`, and does not seem to name raters."""
        return names.words_of(self.header(at)).endswith(" id") and not self.may_hold_raters(at)

    def is_metadata(self, at: int) -> bool:
        return plain(self.header(at)) in self.lookup.fields

    def known_share(self, at: int) -> float:
        """Return the share of a column's cells that are ids of the study's conversations."""
        return self.values(at).share(lambda cell: self.lookup.has(cell[:300]))

    def can_be_id(self, at: int) -> bool:
        """Tell whether a column could hold the conversations' ids.

        With a study, it must contain some of the study's ids. Without a study, if there are several
        raters, they must have some of its values in common.
        """
        if self.has_study:
            return self.known_share(at) > 0
        raters = self.places("rater")
        return self.distinct(*raters) < 2 or self.distinct(at, *raters) > self.distinct(at) > 1

    def keys(self, *places: int) -> list[tuple[str, ...]]:
        """Return these columns' cells in each sampled row."""
        return [tuple(cells[at].strip() for at in places) for _, cells in self.table.sample]

    def distinct(self, *places: int) -> int:
        """Count the sampled rows that differ in these columns."""
        return len(set(self.keys(*places)))

    def repeats(self, *places: int) -> int:
        """Count the sampled rows that equal an earlier row in these columns."""
        return len(self.table.sample) - self.distinct(*places)

    def add_column(self, meaning: str, cell: Computed) -> None:
        self.taken[self.table.add_column(meaning, cell)] = meaning
        self.names.append(set())

    def refusal(self, message: str, option: str = "") -> BadFile:
        """Make an error about the whole file. The preview shows `option`'s form field with it."""
        return BadFile(self.table.problem(message, asks=(option, "") if option else None))

    def _is_answer(self, cell: str) -> bool:
        if not self.lookup.has_pairs:
            return self.dimensions.is_answer(cell, self.options)
        names_winner = self.lookup.is_system(cell) or self.lookup.has(cell[:300])
        return verdicts.is_verdict(cell) or (names_winner and not cell.strip().isdigit())

    def _values(self, at: int) -> ColumnValues:
        found = ColumnValues((cells[at] for _, cells in self.table.sample), self._gaps)
        is_enough = found.filled or self.table.is_sample_whole
        return found if is_enough else ColumnValues(self._later_cells()[at], self._gaps)

    def _read_later_cells(self) -> defaultdict[int, list[str]]:
        """Collect some cells of each column that is empty at the start of a long file."""
        found: defaultdict[int, list[str]] = defaultdict(list)
        empty = [at for at in range(len(self.table.header)) if not self.table.values(at).filled]
        gaps = {row[at] for _, row in self.table.sample for at in empty}  # such as NA
        for _, cells in self.table.rows(Problems()):
            for at in empty:
                if cells[at] and cells[at] not in gaps and len(found[at]) < _MOST_TRIED:
                    found[at].append(cells[at][:500])
        return found

    def _holds_answers(self, at: int) -> bool:
        """Tell whether a column holds ratings: most of its values must be on a scale, or options.

        Columns of row numbers or of 0/1 flags do not count, unless those numbers are options.
        """
        values, ends = self.values(at), [one.scale for one in self.dimensions.scales]
        is_index = values.run and self.table.is_index(at) and values.is_unique
        if is_index or names.names_no_answer(self.header(at)):
            return False
        if not self.dimensions.may_be_codes(self, at):
            return False
        tried = dict(values.counts.most_common(_MOST_TRIED))
        highest = max((one.high for one in ends), default=0)
        is_counter = values.run and values.run[-1] > highest + (not values.is_unique)
        is_flag = tried.keys() == {"0", "1"} and min((one.low for one in ends), default=1)
        if (is_counter or is_flag) and not all(map(self.dimensions.is_code, tried)):
            return False
        if set(map(plain, tried)) & set(map(plain, self.options.labels)) and not values.is_numeric:
            return True
        answers = sum(count for cell, count in tried.items() if self.is_answer(cell))
        return answers > 0 and 2 * answers >= sum(tried.values())

    def may_be_on_scale(self, column: AnswerColumn) -> bool:
        if self.lookup.has_pairs:
            return False
        dimension = column.dimension
        return dimension.answers.has_mean if dimension else bool(self.dimensions.scales)
