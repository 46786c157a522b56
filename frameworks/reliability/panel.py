"""Gold, derived from its members' answers."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from frameworks.reliability.answers import NO_ANSWERS, Answers, Floats, Ints
from frameworks.reliability.group import Group

RULES = ("median", "mean")


class Panel(Group):
    """Each item's values are in order, so a median is a look-up, with or without any one member."""

    def __init__(
        self,
        members: Sequence[Answers],
        rule: str = "median",
        min_members: int | None = None,
        adjudicated: Answers = NO_ANSWERS,
    ) -> None:
        if rule not in RULES:
            raise ValueError(f"rule must be one of {RULES}")
        super().__init__(members)
        self._rule = rule
        self.adjudicated = adjudicated
        self._needed = min_members or min(2, len(members))
        self._bounds = np.cumsum([0, *map(len, members)])
        self._without: dict[int, Answers] = {}

    @cached_property
    def gold(self) -> Answers:
        """The adjudicated values, and elsewhere the members'."""
        if not len(self.adjudicated):
            return self.derived
        rest = self.derived[~np.isin(self.derived.items, self.adjudicated.items)]
        places = rest.items.searchsorted(self.adjudicated.items)
        return Answers(
            np.insert(rest.items, places, self.adjudicated.items),
            np.insert(rest.values, places, self.adjudicated.values),
        )

    @cached_property
    def derived(self) -> Answers:
        """The members' value for the items that enough of them rated."""
        enough = self.sizes >= self._needed
        starts, sizes = self.starts[enough], self.sizes[enough]
        if self._rule == "mean":
            return Answers(self.items[enough], _tidy(self._totals[enough] / sizes))
        middles = self.values[starts + (sizes - 1) // 2] + self.values[starts + sizes // 2]
        return Answers(self.items[enough], middles / 2)

    def gold_without(self, member: int) -> Answers:
        """The others' gold, for each item that this member and at least one other rated.

        Adjudicated values stay out of it, because whoever set them could see this member's answer.
        """
        if member not in self._without:
            self._without[member] = self._leave_out(member)
        return self._without[member]

    @cached_property
    def partial(self) -> int:
        """How many gold items rest on only part of the panel."""
        items = self.items[(self.sizes >= self._needed) & (self.sizes < len(self.members))]
        return int((~np.isin(items, self.adjudicated.items)).sum())

    def _leave_out(self, member: int) -> Answers:
        place = self._places[self._bounds[member] : self._bounds[member + 1]]
        item = self._item_of_place[place]
        shared = self.sizes[item] > 1
        place, item = place[shared], item[shared]
        starts, others = self.starts[item], self.sizes[item] - 1
        if self._rule == "mean":
            return Answers(
                self.items[item], _tidy((self._totals[item] - self.values[place]) / others)
            )
        lower, upper = starts + (others - 1) // 2, starts + others // 2
        middles = self.values[lower + (lower >= place)] + self.values[upper + (upper >= place)]
        return Answers(self.items[item], middles / 2)

    @cached_property
    def _places(self) -> Ints:
        """Where each member's answers went in the sorted order."""
        places = np.empty_like(self.order)
        places[self.order] = np.arange(len(places))
        return places

    @cached_property
    def _item_of_place(self) -> Ints:
        return np.arange(len(self.items)).repeat(self.sizes)

    @cached_property
    def _totals(self) -> Floats:
        return self.sums(self.values)


def _tidy(means: Floats) -> Floats:
    """Drop the noise of summing, which would split equal means into different ranks."""
    return means.round(12)
