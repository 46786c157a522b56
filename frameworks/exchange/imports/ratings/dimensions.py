"""Finding a dimension by any of its names."""

import re
from collections.abc import Sequence

from frameworks.exchange.imports.ratings import names
from frameworks.exchange.imports.ratings.values import unambiguous
from frameworks.exchange.reading.structure import two_parts
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension


class Dimensions:
    """A framework's dimensions, found by key, label or question, in any of its languages."""

    is_open = False  # whether an unknown name in a file can become a new dimension

    def __init__(self, dimensions: Sequence[Dimension]) -> None:
        self.all = list(dimensions)
        self.scales = list(dimensions)  # A column of unknown meaning is tried on these scales.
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

    def knows(self, header: str) -> bool:
        """Tell whether a header is familiar, which helps to find the row of headers."""
        return bool(names.names_of(header) & (names.FAMILIAR | self._by_name.keys()))


class DimensionsOnOneScale(Dimensions):
    """The dimensions for the `attune score` command, which all share one scale.

    The user may name them. If not, they are created from the names found in the files.
    """

    def __init__(self, scale: tuple[int, int], given: Sequence[str]) -> None:
        super().__init__([])
        self._scale, self.is_open = scale, not given
        self.scales = [self._new("Rating")]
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
            scale_min=self._scale[0],
            scale_max=self._scale[1],
            asked_of=Dimension.AskedOf.BOTH,
        )
