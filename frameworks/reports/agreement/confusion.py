"""The confusion matrix of two raters, or of gold and a rater, and the items in each square."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from frameworks.models import Dimension
from frameworks.models.question_types import SEPARATOR, Option, Preference
from frameworks.reliability.answers import Answers, Floats, Ints
from frameworks.reliability.pseudo_units import Preferences, nearest_points
from frameworks.studies.winners import Names

# These head a row or column that is no option. An option's key never has the separator.
NOTHING = Option(f"{SEPARATOR}nothing", "nothing instead")
TIE = Option(f"{SEPARATOR}tie", "a tie")


class Square(NamedTuple):
    """A cell of a confusion matrix. `shade` is its count as a share of the largest count."""

    row: Option
    column: Option
    total: int
    shade: float
    is_mix_up: bool  # whether its two options are among those that are most often mixed up

    @property
    def place(self) -> tuple[Option, Option]:
        return self.row, self.column

    @property
    def is_on_diagonal(self) -> bool:
        return self.row == self.column != NOTHING


class MixUp(NamedTuple):
    """Two options, and on how many items each rater gave one of them where the other did not."""

    first: Option
    second: Option
    total: int


@dataclass
class Confusion:
    """Counts whole items, with a row for each answer of `a` and a column for each answer of `b`.

    An item counts on the diagonal for each option that both gave. It counts off the diagonal where
    only `a` gave the row's option and only `b` gave the column's. With several options to an
    answer, one rater may have given `NOTHING` in its place. Tied gold has the row `TIE`.
    """

    dimension: Dimension
    a: Answers
    b: Answers
    names: Names | None = None  # on a preference, what to call the two that are compared

    def __post_init__(self) -> None:
        a, b = self.a.shared_with(self.b)
        self.items, self._first, self._second = a.items, a.values, b.values
        self._is_tied = np.isin(a.items, a.tied_items)
        options, first = _picked(self.dimension, self._first, self.names)
        second = _picked(self.dimension, self._second, self.names)[1]
        first[self._is_tied] = False
        only_first, only_second = first & ~second, second & ~first
        self.options = [*options, NOTHING, TIE]
        # Each of these three masks has a row for each item, and a column for each of `options`.
        never = np.zeros_like(self._is_tied)
        none_first, none_second = ~only_first.any(axis=1), ~only_second.any(axis=1)
        self._both = np.column_stack([first & second, never, never])
        self._rows = np.column_stack([only_first, none_first & ~self._is_tied, self._is_tied])
        self._columns = np.column_stack([only_second, none_second, never])
        self._columns[none_first & none_second & ~self._is_tied] = False

    @cached_property
    def _counts(self) -> Ints:
        # Floats are multiplied far more quickly than integers.
        apart = self._rows.T.astype(float) @ self._columns.astype(float)
        return apart.astype(np.int64) + np.diag(self._both.sum(axis=0))

    @property
    def ties(self) -> int:
        return int(self._is_tied.sum())

    @cached_property
    def mix_ups(self) -> list[MixUp]:
        """The pair of options that is most often mixed up, or every pair that shares that place."""
        counts = self._counts[:-2, :-2]
        either_way = np.triu(counts + counts.T, 1)
        if self.dimension.answers.has_mean or not (most := int(either_way.max())):
            return []
        places = np.argwhere(either_way == most).tolist()
        return [MixUp(self.options[row], self.options[column], most) for row, column in places]

    def squares(self, marked: Iterable[MixUp] = ()) -> list[list[Square]]:
        """Lay out the matrix, with every point of a scale but only the options in use."""
        counts, pairs = self._counts, [{one.first, one.second} for one in marked]
        in_row, in_column = counts.sum(axis=1) > 0, counts.sum(axis=0) > 0
        is_shown = (in_row | in_column)[:-2] | self.dimension.answers.has_mean
        rows, columns = (
            [(at, self.options[at]) for at in np.flatnonzero(np.append(is_shown, used[-2:]))]
            for used in (in_row, in_column)
        )
        shades = counts / max(counts.max(), 1)
        return [
            [Square(a, b, int(counts[y, x]), shades[y, x], {a, b} in pairs) for x, b in columns]
            for y, a in rows
        ]

    def items_in(self, squares: Iterable[tuple[Option, Option]]) -> Ints:
        """List the items in any of these squares, each given as its (row, column)."""
        wanted = np.zeros(len(self.items), bool)
        for row, column in squares:
            y, x = self.options.index(row), self.options.index(column)
            wanted |= self._both[:, y] if y == x else self._rows[:, y] & self._columns[:, x]
        return self._furthest_first(wanted)

    @property
    def every_item(self) -> Ints:
        return self._furthest_first(np.ones(len(self.items), bool))

    def _furthest_first(self, wanted: np.ndarray) -> Ints:
        apart = distances(self.dimension, self._first[wanted], self._second[wanted])
        # A tie is neither a clear miss nor a match, so it goes between them.
        apart[self._is_tied[wanted]] = 1e-9
        return self.items[wanted][np.argsort(-apart, kind="stable")]


def distances(dimension: Dimension, a: Floats, b: Floats) -> Floats:
    """Return how far each answer in `a` is from the one at the same place in `b`, from 0 to 1."""
    # A complex number holds both answers, so that each distinct pair is measured once.
    pairs, places = np.unique(a + 1j * b, return_inverse=True)
    distance = dimension.answers.distance
    return np.array([distance(one.real, one.imag) for one in pairs.tolist()], float)[places]


def _picked(
    dimension: Dimension, values: Floats, names: Names | None
) -> tuple[list[Option], np.ndarray]:
    """Return the options, and for each value whether it includes each. Fractions are rounded."""
    answers = dimension.answers
    options = [
        Option(one.key, one.key if answers.has_mean else one.label) for one in answers.options
    ]
    if names:  # A mean can be a tie even if raters cannot choose one.
        points = Preference.BETTER, Preference.TIE, Preference.WORSE
        options = [Option(answers.keys_of(point)[0], names.winner(point)) for point in points]
    rounded = nearest_points(values, Preferences() if names else None)
    # Adding 0.0 turns -0.0 into 0.0, which is how a point's key is written.
    distinct, places = np.unique(rounded + 0.0, return_inverse=True)
    keys = map(answers.keys_of, distinct.tolist())
    table = np.array([[option.key in own for option in options] for own in keys], bool)
    return options, table.reshape(len(distinct), len(options))[places]
