"""Finding a dimension by any of its names."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from frameworks.exchange.imports.ratings import codes, names
from frameworks.exchange.imports.ratings.values import is_answer, unambiguous
from frameworks.exchange.options import Options
from frameworks.exchange.reading.structure import two_parts
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension

if TYPE_CHECKING:
    from frameworks.exchange.imports.ratings.ratings_file import RatingsFile


class Dimensions:
    """A framework's dimensions, found by key, label or question, in any of its languages."""

    is_open = False  # whether an unknown name in a file can become a new dimension

    def __init__(self, dimensions: Sequence[Dimension]) -> None:
        self.all = list(dimensions)
        # A column of unknown meaning is tried on these scales, and on these questions with options.
        self.scales = [one for one in dimensions if one.answers.has_mean]
        self.coded = [one for one in dimensions if not one.answers.has_mean]
        self._by_name: dict[str, Dimension] = {}
        for name in ("question", "label"):
            texts = ((text, one) for one in dimensions for text in one.in_each_language(name))
            self._by_name |= unambiguous(texts)
        # Also accept `key.framework`. Attune's wide export writes that header when frameworks share
        # a key but not its scale.
        self._by_name |= {plain(f"{d.key}.{d.framework.key}"): d for d in dimensions}
        self._by_name |= {plain(d.key): d for d in dimensions if plain(d.key)}

    @property
    def keys(self) -> list[str]:
        """The keys that a column can be mapped to."""
        return [] if self.is_open else [dimension.key for dimension in self.all]

    def named_in(self, header: str) -> list[tuple[Dimension, str]]:
        """List each way to split a header into a dimension and the remaining text.

        For example, `empathy_ana` gives the dimension `empathy` and the text `ana`.
        """
        return [
            (dimension, label)
            for name, label in two_parts(header)
            if (dimension := self.named(name) or self.named(names.inner_name(name)))
        ]

    def named(self, name: str) -> Dimension | None:
        return self._by_name.get(plain(name))

    def adopt(self, name: str) -> Dimension | None:
        """Return the dimension with this name, or None. A subclass may create a missing one."""
        return self.named(name)

    def with_pk(self, pk: int) -> Dimension:
        return next(one for one in self.all if one.pk == pk)

    def is_code(self, cell: str) -> bool:
        """Tell whether a cell is an answer to any of the questions that have options."""
        return any(codes.read_code(cell, one) is not None for one in self.coded)

    def is_answer(self, cell: str, options: Options) -> bool:
        return any(is_answer(cell, one, options) for one in (*self.scales, *self.coded))

    def may_be_codes(self, file: "RatingsFile", at: int) -> bool:
        """Tell whether a column may hold options, judged as a whole and not cell by cell."""
        return True

    def learn(self, cell: str, dimension: Dimension, file: "RatingsFile") -> None:
        """Do nothing. A subclass may add the cell's codes to the dimension's options."""

    def knows(self, header: str) -> bool:
        """Tell whether a header is familiar, which helps to find the row of headers."""
        return bool(names.names_of(header) & (names.FAMILIAR | self._by_name.keys()))


class DimensionsAlike(Dimensions):
    """The dimensions for the `attune score` command. They all have `fields`, such as one scale.

    The user may name them. If not, they are created from the names found in the files.
    """

    def __init__(self, given: Sequence[str], **fields: Any) -> None:
        super().__init__([])
        self._fields, self.is_open = fields, not given
        example = self._new("Rating")
        (self.scales if example.answers.has_mean else self.coded).append(example)
        for name in given:
            self._add(name)

    def adopt(self, name: str) -> Dimension | None:
        return self._add(name) if self.is_open and name.strip() else self.named(name)

    def _add(self, name: str) -> Dimension:
        new = self._new(name.strip())
        if same := [one for one in self.all if one.key == new.key]:
            return same[0]
        self.all.append(new)
        self._by_name.setdefault(plain(name), new)
        return new

    def _new(self, name: str) -> Dimension:
        return Dimension(
            pk=len(self.all) + 1,
            key=re.sub(r"\W+", "_", name.casefold()).strip("_") or name,
            label=name,
            asked_of=Dimension.AskedOf.BOTH,
            **self._fields,
        )
