"""What a column's values look like, whatever its header says."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable
from functools import cached_property

from frameworks.exchange.reading.numbers import number_in, whole_number_in

GAPS = {"", "na", "nan", "null", "none", "<na>", "#n/a", "-", "–", "—", ".", "{}", "\\n"}

_TIME = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}\b|(.{0,20} )?\d{1,2}:\d\d\b.{0,20}$")


class ColumnValues:
    """The cells of one column. A cell that marks a missing value counts as empty."""

    def __init__(self, cells: Iterable[str], gaps: Container[str] = GAPS) -> None:
        stripped = map(str.strip, cells)
        self.cells = ["" if cell[:9].casefold() in gaps else cell for cell in stripped]
        self.counts = Counter(filter(None, self.cells))
        self.filled = self.counts.total()

    def share(self, fits: Callable[[str], object]) -> float:
        """Return the share of the filled cells that pass this test."""
        passed = sum(count for cell, count in self.counts.items() if fits(cell))
        return passed / self.filled if self.filled else 0

    @property
    def is_unique(self) -> bool:
        """Whether every cell is filled, and no two are the same."""
        return len(self.counts) == len(self.cells) > 0

    @property
    def never_repeats(self) -> bool:
        return len(self.counts) == self.filled

    @property
    def has_groups(self) -> bool:
        """Whether the column has several values, and some rows share a value."""
        return 1 < len(self.counts) < self.filled

    @cached_property
    def is_numeric(self) -> bool:
        return self.share(lambda cell: number_in(cell) is not None) > 0.5

    @cached_property
    def is_time(self) -> bool:
        return self.share(lambda cell: len(cell) < 50 and _TIME.match(cell)) > 0.5

    @cached_property
    def is_prose(self) -> bool:
        return not self.is_time and self.share(is_prose) > 0.5

    @cached_property
    def run(self) -> range:
        """The range of the values if they are 0, 1, 2, ... or 1, 2, 3, ... with none missing.

        For any other column, the range is empty.
        """
        numbers = sorted({n for n in map(whole_number_in, self.counts) if n is not None and n >= 0})
        if not len(numbers) == len(self.counts) > 2:
            return range(0)
        found = range(numbers[0], numbers[-1] + 1)
        return found if found.start < 2 and len(found) == len(numbers) else range(0)

    @property
    def counts_rows(self) -> bool:
        """Whether the column only numbers the rows, from the top down."""
        return any(self.cells == [str(n + at) for at in range(len(self.cells))] for n in (0, 1))


def cleaned(cell: str) -> str:
    """Strip a cell, and return "" if it marks a missing value, as `NA` does."""
    return "" if (text := cell.strip()).casefold() in {*GAPS, "n/a"} else text


def is_prose(text: str) -> bool:
    """Tell whether a text looks like a sentence, and not like a name or a code.

    Long non-ASCII text counts as a sentence, since some scripts put no spaces between words.
    """
    words = len(text[:200].split())
    is_long = words > 3 or (len(text) > 30 and not text.isascii())
    return is_long or (words > 1 and text[-1] in ".?!؟。" and not text[-3:-2].isspace())
