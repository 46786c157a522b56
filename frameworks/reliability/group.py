"""Any number of raters' answers on one dimension, lined up by item."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from frameworks.reliability.answers import ITEM_BASE, NO_ANSWERS, Answers, Floats, Ints, run_starts
from frameworks.reliability.pseudo_units import FIRST_HALF, SECOND_HALF, Scale, steps_from_commonest


class Group:
    """The answers of several raters in one array, sorted by item and then by value.

    A table of raters by items would be mostly empty for a crowd, so none is built.
    """

    def __init__(self, members: Sequence[Answers]) -> None:
        self.members = members
        items = np.concatenate([m.items for m in (NO_ANSWERS, *members)])
        values = np.concatenate([m.values for m in (NO_ANSWERS, *members)])
        # Complex numbers sort by real and then imaginary part, and the stable sort only has to
        # merge the members' runs, which is several times quicker than lexsort.
        self.order = np.argsort(items + 1j * values, kind="stable")
        self.values: Floats = values[self.order]
        self.starts = run_starts(items[self.order])
        self.items: Ints = items[self.order[self.starts]]
        self.sizes: Ints = np.diff(self.starts, append=len(self.order))

    @property
    def conversations(self) -> Ints:
        return self.items // ITEM_BASE

    @cached_property
    def raters_an_item(self) -> int:
        """The median number of answers to the items that have several."""
        shared = self.sizes[self.sizes > 1]
        return int(np.median(shared)) if len(shared) else 2

    def pseudo_units(self, scale: Scale, raters: int | None = None) -> "Group":
        """Return four made-up items, each with as many answers as a typical real item.

        They widen an interval when the sample lacks rare answers: see the module `pseudo_units`.
        """
        (steps,) = steps_from_commonest(self.values, scale)
        return _made_up_group(tuple(steps.tolist()), raters or self.raters_an_item)

    def sums(self, values: Floats) -> Floats:
        """Given a number for each answer, return the sum for each item."""
        return np.add.reduceat(values, self.starts)

    def squared_differences(self, values: Floats) -> Floats:
        """Return, for each item, the sum of (x - y)² over its ordered pairs of answers."""
        return (2 * (self.sizes * self.sums(values**2) - self.sums(values) ** 2)).clip(min=0)


@lru_cache(maxsize=64)  # Most of a study's dimensions have one of a few commonest points.
def _made_up_group(steps: tuple[float, ...], raters: int) -> Group:
    halves = FIRST_HALF, SECOND_HALF
    first, second = (Answers(np.arange(4), np.array(steps)[half]) for half in halves)
    return Group([first] * (raters // 2) + [second] * (raters - raters // 2))
