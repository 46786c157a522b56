"""Two raters' values for the items that both rated."""

import numpy as np
from numpy.typing import ArrayLike

from frameworks.reliability.answers import Answers, Floats, Ints


class Paired:
    """The distinct pairs of values (`a`, `b`), sorted, with how often each occurs (`counts`).

    There are a few dozen such pairs however many items were rated, so a statistic that starts from
    them costs the same at any n. An item with NaN or None on either side is dropped. Give
    `conversations` when the items are turns, so that intervals resample whole conversations.
    """

    def __init__(self, a: ArrayLike, b: ArrayLike, conversations: ArrayLike | None = None) -> None:
        first, second = np.asarray(a, float), np.asarray(b, float)
        if first.ndim != 1 or first.shape != second.shape:
            raise ValueError("a and b must be two sequences of the same length")
        both = ~(np.isnan(first) | np.isnan(second))
        if np.isinf(first).any() or np.isinf(second).any():
            raise ValueError("a rating cannot be infinite")
        if not both.all():
            first, second = first[both], second[both]
        (a_values, a_codes), (b_values, b_codes) = _coded(first), _coded(second)
        codes = a_codes * len(b_values) + b_codes
        if len(a_values) * len(b_values) <= len(codes):
            pairs = np.flatnonzero(tally := np.bincount(codes))
            counts = tally[pairs]
        else:
            pairs, counts = np.unique(codes, return_counts=True)
        rows, columns = np.divmod(pairs, max(len(b_values), 1))

        self.a: Floats = a_values[rows]
        self.b: Floats = b_values[columns]
        self.counts: Ints = counts
        self.n = self.conversations = len(first)
        self._nesting: tuple[Ints, Ints] | None = None
        if conversations is not None:
            distinct, of_item = np.unique(np.asarray(conversations)[both], return_inverse=True)
            self.conversations = len(distinct)
            if self.conversations < self.n:
                self._nesting = of_item, pairs.searchsorted(codes)

    @classmethod
    def of(cls, a: Answers, b: Answers) -> "Paired":
        """Match two raters by item, never by position."""
        shorter = min(a, b, key=len)
        conversations = shorter.conversations
        nested = (conversations[1:] == conversations[:-1]).any()
        return cls(a.at(shorter.items), b.at(shorter.items), conversations if nested else None)

    @property
    def signature(self) -> object:
        """A cache key, which two pairings share only if all their statistics are equal."""
        if self._nesting:
            return self
        return self.a.tobytes(), self.b.tobytes(), self.counts.tobytes()

    def mean(self, values: ArrayLike) -> float:
        """Given a number for each distinct pair, return its mean over the items."""
        return float(self.counts @ np.asarray(values, float) / self.n)

    def by_conversation(self, terms: Floats) -> tuple[Floats, Ints | None]:
        """Turn a row of terms for each distinct pair into the rows that the bootstrap resamples.

        If each conversation has one item, the rows stay as they are and come with their counts.
        Otherwise there is one row for each conversation, and the counts are None.
        """
        if self._nesting is None:
            return terms, self.counts
        conversation_of_item, pair_of_item = self._nesting
        totals = np.zeros((self.conversations, terms.shape[1]))
        np.add.at(totals, conversation_of_item, terms[pair_of_item])
        return totals, None

    def expanded(self) -> tuple[Floats, Floats]:
        """Return both raters' values with one entry for each item, in no particular item order."""
        return np.repeat(self.a, self.counts), np.repeat(self.b, self.counts)


def _coded(values: Floats) -> tuple[Floats, Ints]:
    """Return sorted levels that include all these values, and each value's index among them."""
    if len(values) > 1000 and np.abs(values).max() < 1000:
        # Ratings and their medians are whole or half points, which need no sorting or searching.
        halves = (values * 2).astype(np.int64)
        if (halves == values * 2).all():
            return np.arange(halves.min(), halves.max() + 1) / 2, halves - halves.min()
    distinct = np.unique(values)
    return distinct, distinct.searchsorted(values)
