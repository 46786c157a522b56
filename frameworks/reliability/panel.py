"""Derives gold from the answers of the panel's members, as their median or their mean."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from frameworks.reliability.answers import NO_ANSWERS, Answers, Floats, Ints
from frameworks.reliability.group import Group

RULES = ("median", "mean")


class Panel(Group):
    """The members of a gold set on one dimension, and the gold that their answers give.

    Each item's values are sorted, so a median is a look-up, with or without any one member.
    """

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
        """The adjudicated value where there is one, and otherwise the value in `derived`."""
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
        """The members' median or mean, for the items that enough members rated."""
        enough = self.sizes >= self._needed
        starts, sizes = self.starts[enough], self.sizes[enough]
        if self._rule == "mean":
            return Answers(
                self.items[enough], _without_rounding_error(self._totals[enough] / sizes)
            )
        middles = self.values[starts + (sizes - 1) // 2] + self.values[starts + sizes // 2]
        return Answers(self.items[enough], middles / 2)

    def gold_without(self, member: int) -> Answers:
        """Return the other members' gold, for the items that this member and another rated.

        Adjudicated values are left out, because the adjudicator could see this member's answer.
        """
        if member not in self._without:
            self._without[member] = self._leave_out(member)
        return self._without[member]

    @cached_property
    def partial(self) -> int:
        """The number of gold items that only some of the members rated."""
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
                self.items[item],
                _without_rounding_error((self._totals[item] - self.values[place]) / others),
            )
        lower, upper = starts + (others - 1) // 2, starts + others // 2
        middles = self.values[lower + (lower >= place)] + self.values[upper + (upper >= place)]
        return Answers(self.items[item], middles / 2)

    @cached_property
    def _places(self) -> Ints:
        """The index of each member's answers in the sorted array."""
        places = np.empty_like(self.order)
        places[self.order] = np.arange(len(places))
        return places

    @cached_property
    def _item_of_place(self) -> Ints:
        return np.arange(len(self.items)).repeat(self.sizes)

    @cached_property
    def _totals(self) -> Floats:
        return self.sums(self.values)


def _without_rounding_error(means: Floats) -> Floats:
    """Round away the error of summing, which would give equal means different ranks."""
    return means.round(12)
