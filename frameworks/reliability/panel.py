"""Gold, derived from its members' answers."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from frameworks.reliability.answers import NO_ANSWERS, Answers, Floats, Ints, run_starts

RULES = ("median", "mean")


class Panel:
    """The members' answers on one dimension, sorted by item and then by value.

    In that order a median is a look-up, with or without any one member, and nothing is ever laid
    out as members times items.
    """

    def __init__(
        self, members: Sequence[Answers], rule: str = "median", min_members: int | None = None
    ) -> None:
        if rule not in RULES:
            raise ValueError(f"rule must be one of {RULES}")
        self.members = members
        self._rule = rule
        self._needed = min_members or min(2, len(members))
        items = np.concatenate([m.items for m in (NO_ANSWERS, *members)])
        values = np.concatenate([m.values for m in (NO_ANSWERS, *members)])
        # Complex numbers sort by real and then imaginary part, and the stable sort only has to
        # merge the members' runs, which is several times quicker than lexsort.
        order = np.argsort(items + 1j * values, kind="stable")
        self._values = values[order]
        self._starts = run_starts(items[order])
        self.items: Ints = items[order[self._starts]]
        self.sizes: Ints = np.diff(self._starts, append=len(order))
        self._place = np.empty_like(order)
        self._place[order] = np.arange(len(order))
        self._group = np.repeat(np.arange(len(self.items)), self.sizes)
        self._bounds = np.cumsum([0, *map(len, members)])

    @cached_property
    def gold(self) -> Answers:
        """Gold for the items that enough members rated."""
        enough = self.sizes >= self._needed
        starts, sizes = self._starts[enough], self.sizes[enough]
        if self._rule == "mean":
            return Answers(self.items[enough], _tidy(self._sums[enough] / sizes))
        middles = self._values[starts + (sizes - 1) // 2] + self._values[starts + sizes // 2]
        return Answers(self.items[enough], middles / 2)

    def gold_without(self, member: int) -> Answers:
        """The others' gold, for each item that this member and at least one other rated."""
        place = self._place[self._bounds[member] : self._bounds[member + 1]]
        place = place[self.sizes[self._group[place]] > 1]
        group = self._group[place]
        starts, others = self._starts[group], self.sizes[group] - 1
        if self._rule == "mean":
            means = (self._sums[group] - self._values[place]) / others
            return Answers(self.items[group], _tidy(means))
        lower, upper = starts + (others - 1) // 2, starts + others // 2
        middles = self._values[lower + (lower >= place)] + self._values[upper + (upper >= place)]
        return Answers(self.items[group], middles / 2)

    @property
    def partial(self) -> int:
        """How many gold items rest on only part of the panel."""
        return int(((self.sizes >= self._needed) & (self.sizes < len(self.members))).sum())

    @cached_property
    def _sums(self) -> Floats:
        return np.add.reduceat(self._values, self._starts)


def _tidy(means: Floats) -> Floats:
    """Drop the noise of summing, which would split equal means into different ranks."""
    return means.round(12)
