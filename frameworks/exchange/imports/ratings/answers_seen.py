"""Checks that need the whole ratings file: its decimal mark, a shifted scale, a row of totals."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from frameworks.exchange.imports.ratings.ratings_file import RatingsFile
from frameworks.exchange.imports.ratings.values import GAP, OffScale
from frameworks.exchange.options import IGNORE
from frameworks.exchange.problems import Problem, Problems
from frameworks.exchange.reading.file import Line
from frameworks.exchange.reading.numbers import marks_in, number_in
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension
from frameworks.wording import quoted

_TOTAL = re.compile(r"(grand|column)?(totals?|sum|mean|average|avg|median)")


class AnswersSeen:
    """Collects a file's distinct answers on scales while it is read, to check them at the end."""

    def __init__(self, file: RatingsFile) -> None:
        self._file, self._table, self._options = file, file.table, file.options
        # The answers that --label explains, without the dimension's key that may come first.
        labels = file.options.labels
        self._mapped = {*map(str.strip, labels), *(one.partition(":")[2].strip() for one in labels)}
        self._cells: dict[str, Dimension] = {}
        self.values: defaultdict[Dimension, set[float]] = defaultdict(set)
        self._first_off_scale: Problem | None = None

    def add(self, cell: str, dimension: Dimension, value: float | None) -> None:
        if not dimension.answers.has_mean:
            return
        if value is GAP:
            # Record a value one above the scale even if the user chose to ignore it. The check for
            # a shifted scale needs it, to notice a file that is coded one too high.
            if number_in(cell) == dimension.scale.high + 1:
                self.values[dimension].add(dimension.scale.high + 1)
            return
        self._cells[cell.strip()[:100]] = dimension
        if value is not None:
            self.values[dimension].add(value)

    def add_off_scale(self, fault: OffScale, line: int, at: int) -> None:
        self.values[fault.dimension].add(fault.value)
        self._first_off_scale = self._first_off_scale or self._table.problem(fault.cause, line, at)

    def check(self, problems: Problems, last: Sequence[Line]) -> Problems:
        """Return the file's problems. `last` holds its last few rows, where a total would be."""
        causes = [*map(self._about_total, last), self._about_shift()]
        if cause := next(filter(None, causes), None):
            return Problems([cause])  # Report only this, or the many cell errors would bury it.
        problems.add(*filter(None, (self._about_none(), self._about_commas())))
        return problems

    def _about_total(self, row: Line) -> Problem | None:
        """Return a problem if this row is a total or a mean of the rows above it.

        Such a row is recognised by a label like `Total`, or by holding each column's mean.
        """
        table, file, (number, cells) = self._table, self._file, row
        if file.lookup.has("_".join(cells[at].strip() for at in file.full_id)):
            return None
        places = [*file.ids, *file.places("rater")]
        named = [at for at in (*places, 0) if _TOTAL.fullmatch(plain(cells[at]))]
        above = [own for line, own in table.sample if line < number]
        on_scales = [one.at for one in file.answers if file.may_be_on_scale(one)]
        if not (named or _are_means(cells, above, on_scales)):
            return None
        at = (named or places or [0])[0]
        message = "this row is a total or a mean of the rows above. Remove it from the file."
        if table.header[at] not in table.own_header:
            return table.problem(message, number)
        pair = f"{table.header[at].strip()}={cells[at].strip()}"
        return table.problem(
            f'{message} Or give --leave-out "{pair}".', number, None, ("leave_out", pair)
        )

    def _about_none(self) -> Problem | None:
        """Ask what `None` means among numbers: a label on the scale, or Python's missing value."""
        answers = set(map(plain, self._cells))
        words = {answer for answer in answers if not answer.isdigit()}
        if words != {"none"} or words == answers or "none" in map(plain, self._mapped):
            return None
        message = (
            "“None” stands among numbers, so it may be a point of the scale or no answer. "
            'Say which with --label "None=0" or --label "None=ignore".'
        )
        return self._table.problem(message, asks=("labels", "None"))

    def _about_shift(self) -> Problem | None:
        """Ask whether the file's numbers are shifted by one, as when 1 to 5 is coded 0 to 4.

        The sign is that one end of the scale is never used, and some answers lie beyond the other.
        """
        if self._options.shift is not None or not self.values:
            return None
        below = min(min(own) - one.scale.low for one, own in self.values.items())
        above = max(max(own) - one.scale.high for one, own in self.values.items())
        if not (below >= above == 1 or above <= below == -1):
            return None
        low, high = next(iter(self.values)).scale
        step, unused, other = 1, low, "--shift=0 if it is not"
        if above != 1:
            step, unused, other = -1, high, f'--label "{low - 1}={IGNORE}" for a missing answer'
        first = self._first_off_scale or self._table.problem("")
        message = (
            f"{first.message} The file never has {unused}, so it seems coded {low + step} to "
            f"{high + step}, where the scale is {low} to {high}. Give --shift={-step} if so, or "
            f"{other}."
        )
        return replace(first, message=message.strip(), asks=("shift", ""))

    def _about_commas(self) -> Problem | None:
        """Ask the user whether a cell like `2,4` is a decimal number or two answers.

        Do not ask if the rest of the file shows that its decimal mark is a comma.
        """
        numbers = {
            c: d
            for c, d in self._cells.items()
            if c not in self._mapped and number_in(c) is not None
        }
        doubtful = [cell for cell in numbers if _could_be_two_answers(cell, numbers[cell])]
        shown = set().union(*map(marks_in, numbers.keys() - doubtful))
        # Semicolons or tabs between cells suggest a spreadsheet that writes decimal commas. Trust
        # that if every doubtful value is a half, such as `2,5`.
        if self._table.grid.separator in (";", "\t") and all(c.endswith(",5") for c in doubtful):
            shown.add("comma")
        if self._options.decimal_mark or not doubtful or shown == {"comma"}:
            return None
        message = (
            f"{quoted(doubtful[0])} may be a decimal number, or two answers in one cell. "
            "Say which mark the file has with --decimal-mark comma or --decimal-mark point."
        )
        return self._table.problem(message, *self._place_of(doubtful[0]), ("decimal_mark", ""))

    def _place_of(self, cell: str) -> tuple[int, int | None]:
        for number, cells in self._table.rows(Problems()):
            for column in self._file.answers:
                if cells[column.at].strip() == cell:
                    return number, column.at
        return 0, None


def _are_means(cells: list[str], above: list[list[str]], places: list[int]) -> bool:
    """Tell whether a row has fractions, unlike the rows above, and holds each column's mean."""
    given = {at: own for at in places if (own := number_in(cells[at])) is not None}
    columns = {at: [v for row in above if (v := number_in(row[at])) is not None] for at in given}
    return any(own % 1 for own in given.values()) and all(
        len(own) > 2 and not any(v % 1 for v in own) and abs(fmean(own) - given[at]) <= 0.05
        for at, own in columns.items()
    )


def _could_be_two_answers(cell: str, dimension: Dimension) -> bool:
    match = re.fullmatch(r"(\d),(\d|[1-9]\d)", cell)
    return bool(
        match and dimension.scale.low <= int(match[1]) < int(match[2]) <= dimension.scale.high
    )
