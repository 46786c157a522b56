"""The inputs of every statistic: a rater's answers on one dimension, and the independent units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# An item is one number: conversation * ITEM_BASE + turn, with turn 0 for the whole conversation.
ITEM_BASE = 1 << 16


@dataclass(frozen=True, eq=False)
class Answers:
    """One value for each rated item, sorted by item. Unrated items are absent, to save memory."""

    items: Ints
    values: Floats

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, which: NDArray[np.bool_] | Ints | slice) -> "Answers":
        return Answers(self.items[which], self.values[which])

    @property
    def conversations(self) -> Ints:
        return self.items // ITEM_BASE

    @property
    def in_full(self) -> Floats:
        """What a statistic of agreement reads: the values, or for `Votes` the rows of shares."""
        return self.values

    @property
    def decided(self) -> "Answers":
        """The answers without those on which gold's votes are tied."""
        return self

    @property
    def tied_items(self) -> Ints:
        return self.items[:0]

    def shared_with(self, other: "Answers") -> tuple["Answers", "Answers"]:
        """Return both raters' answers to the items that both rated."""
        _, here, there = np.intersect1d(self.items, other.items, True, return_indices=True)
        return self[here], other[there]

    def in_conversations(self, conversations: Ints) -> "Answers":
        """Keep the items of these conversations, which must be sorted and distinct."""
        starts, ends = self.items.searchsorted((conversations + np.array([[0], [1]])) * ITEM_BASE)
        return self[ranges(starts, ends - starts)]

    def at(self, items: Ints) -> Floats:
        """Return the value for each of these items, or NaN where there is none."""
        if np.array_equal(items, self.items):
            return self.values
        if not len(self):
            return np.full(len(items), np.nan)
        places = np.searchsorted(self.items, items).clip(max=len(self) - 1)
        return np.where(self.items[places] == items, self.values[places], np.nan)


NO_ANSWERS = Answers(np.empty(0, np.int64), np.empty(0))


@dataclass(frozen=True, eq=False)
class Votes(Answers):
    """Gold on a question with categories: each option's share of the members' votes.

    `values` has the plurality, and on a tie the answer that the earlier members favour. Statistics
    use the shares, because dropping ties flatters agreement and a plurality shrinks rare options.
    """

    shares: Floats  # a row for each item, and a column for each option
    is_tied: NDArray[np.bool_]

    def __getitem__(self, which: NDArray[np.bool_] | Ints | slice) -> "Votes":
        return Votes(self.items[which], self.values[which], self.shares[which], self.is_tied[which])

    @property
    def in_full(self) -> Floats:
        return self.shares

    @cached_property
    def decided(self) -> "Votes":
        return self[~self.is_tied]

    @property
    def tied_items(self) -> Ints:
        return self.items[self.is_tied]

    @cached_property
    def patterns(self) -> tuple[Floats, Answers]:
        """The distinct rows of shares, and each item's index among those rows."""
        rows = np.ascontiguousarray(self.shares).view(f"V{8 * self.shares.shape[1]}").ravel()
        _, first, places = np.unique(rows, return_index=True, return_inverse=True)
        return self.shares[first], Answers(self.items, places.astype(float))


@dataclass(frozen=True, eq=False)
class Units:
    """Groups conversations into independent units, such as participants, for confidence intervals.

    A unit has the number of its first conversation. A conversation that is not in `conversations`
    is a unit by itself.
    """

    name: str
    conversations: Ints  # sorted
    numbers: Ints

    def of(self, conversations: Ints) -> Ints:
        """Return the unit of each of these conversations."""
        if not len(self.conversations):
            return conversations
        places = self.conversations.searchsorted(conversations).clip(max=len(self.numbers) - 1)
        is_listed = self.conversations[places] == conversations
        return conversations + is_listed * (self.numbers[places] - conversations)


CONVERSATIONS = Units("conversation", NO_ANSWERS.items, NO_ANSWERS.items)


def run_starts(ordered: Ints) -> Ints:
    """Return the index at which each run of equal numbers begins."""
    begins = np.ones(len(ordered), bool)
    begins[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(begins)


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """Concatenate ranges. For example, starts [0, 10] and sizes [2, 3] give [0, 1, 10, 11, 12]."""
    return np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)


def count_distinct(keys: Ints, numbers: Ints, size: int) -> Ints:
    """For each key from 0 to `size` - 1, count the distinct numbers that have that key."""
    base = numbers.max(initial=0) + 1
    both = keys * base + numbers
    both.sort(kind="stable")  # the quickest sort for nearly sorted input
    return np.diff(run_starts(both).searchsorted(both.searchsorted(np.arange(size + 1) * base)))


def conversations_in(columns: Sequence[Answers]) -> Ints:
    """Return the distinct conversations that these answers cover, sorted."""
    distinct = {column.items.tobytes(): column.items for column in columns}  # often all alike
    ordered = np.sort(np.concatenate([NO_ANSWERS.items, *distinct.values()]), kind="stable")
    conversations = ordered // ITEM_BASE
    return conversations[run_starts(conversations)]
