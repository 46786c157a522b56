"""Two raters' values for the items that both rated, for one pair of raters or for many at once.

Pairs are handled in bulk for speed. A call to NumPy takes about as long for ten numbers as for a
thousand, and a crowd has many thousands of pairs with a few numbers each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from frameworks.reliability.answers import (
    CONVERSATIONS,
    ITEM_BASE,
    NO_ANSWERS,
    Answers,
    Floats,
    Ints,
    Units,
    Votes,
    count_distinct,
    ranges,
)
from frameworks.reliability.categories import Options
from frameworks.reliability.intervals import Estimate, Figures, Statistic, sums_by
from frameworks.reliability.pseudo_units import Scale, steps_from_commonest


@dataclass(eq=False, slots=True)
class Paired:
    """Two raters' shared ratings, as sorted distinct pairs of values (`a`, `b`) and their `counts`.

    There are a few dozen such pairs however many items were rated, so a statistic that starts from
    them costs the same at any n.
    """

    a: Floats
    b: Floats
    counts: Ints
    n: int
    conversations: int
    units: int
    # Set only if some independent unit has several items. It holds each item's unit, and each
    # item's index into `a` and `b`.
    nesting: tuple[Ints, Ints] | None = None
    # Set only if the first rater is gold with categories. It has the votes' shares for each entry
    # of `a`, which then only tells those rows apart.
    shares: Floats | None = None

    @classmethod
    def of_values(
        cls,
        a: ArrayLike,
        b: ArrayLike,
        conversations: ArrayLike | None = None,
        units: Units = CONVERSATIONS,
    ) -> "Paired":
        """Match two lists by position, and drop an item with NaN or None on either side.

        Give each item's conversation if some are in the same one, or in the same unit.
        """
        first, second = np.asarray(a, float), np.asarray(b, float)
        if first.ndim != 1 or first.shape != second.shape:
            raise ValueError("a and b must be two sequences of the same length")
        if np.isinf(first).any() or np.isinf(second).any():
            raise ValueError("a rating cannot be infinite")
        own = np.arange(len(first)) if conversations is None else np.asarray(conversations)
        if not (both := ~np.isnan(first + second)).all():
            own, first, second = own[both], first[both], second[both]
        return _tallied(np.zeros_like(own), own, first, second, 1, units)[0]

    @classmethod
    def of(cls, a: Answers, b: Answers, units: Units = CONVERSATIONS) -> "Paired":
        """Match two raters by item, never by position."""
        if isinstance(a, Votes):
            return cls.of(a.patterns[1], b, units)._with_shares_of(a)
        items = min(a, b, key=len).items
        return cls.of_values(a.at(items), b.at(items), items // ITEM_BASE, units)

    @classmethod
    def of_each(
        cls, sides: Sequence[tuple[Answers, Answers]], units: Units = CONVERSATIONS
    ) -> list["Paired"]:
        """Match many pairs of raters at once, with the same results as `of` gives for each."""
        small = [pair for pair in sides if not are_large(*pair)]
        plain = [(a.patterns[1] if isinstance(a, Votes) else a, b) for a, b in small]
        found = _tallied(*_shared_items(plain), len(small), units) if len(small) > 1 else []
        matched = {
            pair: one._with_shares_of(pair[0]) for pair, one in zip(small, found, strict=False)
        }
        return [matched.get(pair) or cls.of(*pair, units) for pair in sides]

    def _with_shares_of(self, first: Answers) -> "Paired":
        if isinstance(first, Votes):
            self.shares = first.patterns[0][self.a.astype(np.int64)]
        return self

    @property
    def signature(self) -> object:
        """A cache key, which two pairings share only if all their statistics are equal."""
        if self.nesting:
            return self
        shares = None if self.shares is None else self.shares.tobytes()
        return self.a.tobytes(), self.b.tobytes(), self.counts.tobytes(), shares

    def expanded(self) -> tuple[Floats, Floats]:
        """Return both raters' values with one entry for each item, in no particular item order."""
        return np.repeat(self.a, self.counts), np.repeat(self.b, self.counts)


class Stack:
    """Many `Paired` objects (*pairings*) concatenated, so that NumPy can process them at once.

    A *cell* is one distinct pair of values in one pairing. Each pairing is summed separately, so
    its results do not depend on the others.
    """

    def __init__(self, pairings: Sequence[Paired]) -> None:
        self.pairings, self.size = pairings, len(pairings)
        self.a: Floats = np.concatenate([[], *(one.a for one in pairings)])
        self.b: Floats = np.concatenate([[], *(one.b for one in pairings)])
        self.counts: Floats = np.concatenate([[], *(one.counts for one in pairings)])
        # A pairing with no items gets NaN, so that its means are NaN and do not divide by zero.
        self.n: Floats = np.array([one.n or np.nan for one in pairings], float)
        widths = np.array([len(one.a) for one in pairings], np.int64)
        self.starts: Ints = widths.cumsum() - widths
        self.pair: Ints = np.arange(self.size).repeat(widths)  # the index of each cell's pairing

    def mean(self, values: np.ndarray) -> Floats:
        """Given a number for each cell, return each pairing's mean over its items, or NaN."""
        return np.bincount(self.pair, self.counts * values, self.size) / self.n

    def shares(self, options: Options) -> tuple[Floats, Floats]:
        """Return both raters' rows of shares for each cell, with a column for every option."""
        every = replace(options, only=None)
        a = every.shares(self.a)
        for start, one in zip(self.starts.tolist(), self.pairings, strict=True):
            if one.shares is not None:
                a[start : start + len(one.a)] = one.shares
        return a, every.shares(self.b)

    def sums(self, rows: Floats) -> Floats:
        """Given a row of numbers for each cell, return each pairing's sums over its items."""
        return sums_by(self.pair, rows * self.counts[:, None], self.size)

    def items(self) -> tuple[Ints, Ints]:
        """Return the unit and the cell of every item, in the order of the pairings."""
        units, cells = [NO_ANSWERS.items], [NO_ANSWERS.items]
        for start, one in zip(self.starts.tolist(), self.pairings, strict=True):
            unit, cell = one.nesting or (np.arange(one.n), np.arange(len(one.a)).repeat(one.counts))
            units.append(unit)
            cells.append(start + cell)
        return np.concatenate(units), np.concatenate(cells)

    def steps(self, a: Floats, b: Floats, scale: Scale | None, are_ranks: bool = False) -> Floats:
        """Return each pair of raters' commonest point, and the points one and two steps from it."""
        pair, counts = np.tile(self.pair, 2), np.tile(self.counts, 2)
        return steps_from_commonest(np.append(a, b), scale, pair, self.size, counts, are_ranks)

    def estimates(
        self, statistic: Statistic, terms: Floats, pseudo: Floats, values: Floats
    ) -> list[Estimate]:
        """Return each pairing's coefficient with its interval, given the terms of each cell."""
        nestings = [one.nesting for one in self.pairings]
        plain = np.flatnonzero(np.array([not own for own in nestings])[self.pair])
        nested = [(own[0], own[1] + self.starts[at]) for at, own in enumerate(nestings) if own]
        unit, cells = map(np.concatenate, zip((plain, plain), *nested, strict=True))
        count = np.append(self.counts[plain], np.ones(len(cells) - len(plain)))
        terms, pair = terms[cells], self.pair[cells]
        found = Figures.of(
            statistic, terms, unit, figure=pair, size=self.size, count=count, pseudo=pseudo
        )
        return replace(found, values=values).estimates(raters=2)


def are_large(a: Answers, b: Answers) -> bool:
    """Say whether two raters have so many items that matching them in a batch would not help."""
    return len(a.items) >= 1000 and len(b.items) >= 1000


def _shared_items(sides: Sequence[tuple[Answers, Answers]]) -> tuple[Ints, Ints, Floats, Floats]:
    """For each item that a pair shares, return the pair's index, the conversation and both values.

    All raters' answers go into one sorted array. There, one search finds each item of a pair's
    shorter side among those of its longer side.
    """
    places: dict[Answers, int] = {}
    pairs = np.array([places.setdefault(own, len(places)) for pair in sides for own in pair])
    first, second = pairs[::2], pairs[1::2]
    sizes = np.array([len(own) for own in places])
    items = np.concatenate([own.items for own in places])
    values = np.concatenate([own.values for own in places])
    distinct, codes = np.unique(items, return_inverse=True)
    keys = np.arange(len(places)).repeat(sizes) * len(distinct) + codes

    is_swapped = sizes[second] < sizes[first]
    shorter, longer = np.where(is_swapped, [second, first], [first, second])
    owners = np.arange(len(sides)).repeat(sizes[shorter])
    here = ranges((sizes.cumsum() - sizes)[shorter], sizes[shorter])
    sought = longer[owners] * len(distinct) + codes[here]
    there = keys.searchsorted(sought)
    shared = keys.take(there, mode="clip") == sought
    owners, here, there = owners[shared], here[shared], there[shared]
    a, b = values[np.where(is_swapped[owners], [there, here], [here, there])]
    return owners, items[here] // ITEM_BASE, a, b


def _tallied(
    owners: Ints, conversations: Ints, a: Floats, b: Floats, size: int, units: Units
) -> list[Paired]:
    """Build a `Paired` for each of `size` pairs of raters, by counting their pairs of values.

    `owners` has the index of the pair of raters that each item belongs to, and must be sorted.
    """
    (a_levels, a_codes), (b_levels, b_codes) = _coded(a), _coded(b)
    codes = (owners * len(a_levels) + a_codes) * len(b_levels) + b_codes
    if codes.max(initial=0) < len(codes):  # Counting is then quicker than sorting.
        cells = np.flatnonzero(tally := np.bincount(codes))
        counts = tally[cells]
    else:
        cells, counts = np.unique(codes, return_counts=True)
    owner, rows, columns = np.unravel_index(cells, (size, len(a_levels), len(b_levels)))
    a, b, unit = a_levels[rows], b_levels[columns], units.of(conversations)
    spans = (pairwise(own.searchsorted(np.arange(size + 1)).tolist()) for own in (owner, owners))
    rated = count_distinct(owners, conversations, size).tolist()
    independent = count_distinct(owners, unit, size).tolist() if len(units.numbers) else rated
    found = []
    for (start, end), (first, last), *distinct in zip(*spans, rated, independent, strict=True):
        paired = Paired(a[start:end], b[start:end], counts[start:end], last - first, *distinct)
        if paired.units < paired.n:
            paired.nesting = unit[first:last], cells[start:end].searchsorted(codes[first:last])
        found.append(paired)
    return found


def _coded(values: Floats) -> tuple[Floats, Ints]:
    """Return sorted levels that include all these values, and each value's index among them."""
    if len(values) > 1000 and np.abs(values).max() < 1000:
        # Ratings and their medians are whole or half points. For such values, the index can be
        # computed directly, without sorting or searching.
        halves = (values * 2).astype(np.int64)
        if (halves == values * 2).all():
            return np.arange(halves.min(), halves.max() + 1) / 2, halves - halves.min()
    distinct = np.unique(values)
    return distinct, distinct.searchsorted(values)
