"""Combining replies' scores into a system's score, or a difference of two, with a 95% interval."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any

import numpy as np

from frameworks.metrics.kinds import OF_REFERENCE, PERPLEXITY
from frameworks.reliability.answers import Floats, Ints, ranges, run_starts
from frameworks.reliability.intervals import Estimate, Figures, Statistic, ratio
from frameworks.reliability.means import with_tail

_HIGHEST = {"bleu": 100.0, "chrf": 100.0, "rouge_l": 1.0, "distinct_1": 1.0, "distinct_2": 1.0}
# Made-up replies that match four words of their reference, to widen BLEU's interval. BLEU depends
# on such matches, which a small sample may lack by chance. Each row has sacreBLEU's counts: the two
# lengths, the matching n-grams for n from 1 to 4, and all n-grams for n from 1 to 4.
_MATCHING_PHRASES = np.array([[4.0, 4, 4, 3, 2, 1, 4, 3, 2, 1]] * 4)


class Pool:
    """One metric's scores of all the replies, from which the figure of any of them is computed.

    A reply is identified by its index in `values`, `terms` and `units`. Its unit is a group such as
    the context that it replies to, and the interval treats the units as independent.
    """

    def __init__(
        self, kind: str, values: Floats, terms: Sequence[Sequence[Any]], units: Ints
    ) -> None:
        self._kind, self._values, self._units = kind, values, units
        self._ngrams = _Ngrams(int(kind[-1]), terms) if kind.startswith("distinct_") else None
        self._is_mean = not (self._ngrams or kind in _OF_CORPUS)
        self._terms = np.column_stack([values, np.ones(len(values))])
        if kind in _OF_CORPUS:
            blank = [0] * max(map(len, terms), default=0)
            self._terms = np.array([own or blank for own in terms], float)

    def figure(self, replies: Ints, weights: Floats | None = None) -> Figures:
        """Return these replies' figure and its jackknife. Distinct-n ignores the weights."""
        units = self._units[replies]
        if self._ngrams:
            return self._ngrams.share_distinct(replies, units)
        terms = self._terms[replies] * (1 if weights is None else weights[:, None])
        pseudo = _MATCHING_PHRASES if self._kind == "bleu" else None
        return Figures.of(_OF_CORPUS.get(self._kind, _mean), terms, units, pseudo=pseudo)

    def estimate(self, replies: Ints) -> Estimate:
        """Return one system's figure, with an interval that suits the metric's range."""
        figure, highest = self.figure(replies), _HIGHEST.get(self._kind, np.inf)
        values = self._values[replies]
        if self._is_mean:
            found = with_tail(figure.estimate(), values, figure.units[0], None)
        else:
            found = _on_log_scale(figure)
        if found.low is None or found.high is None or values.min() < 0:
            return found
        return Estimate(found.value, max(found.low, 0.0), min(found.high, highest))


def differences(pairs: Sequence[tuple[Figures, Figures]]) -> list[Estimate]:
    """Return each first figure minus its second, paired wherever the two share units."""
    every, size = Figures.joined([*chain.from_iterable(pairs)]), len(pairs)
    return every.combined([1, -1] * size, np.arange(size).repeat(2), size).estimates()


def _on_log_scale(figure: Figures) -> Estimate:
    """Compute the interval on the log scale, since a positive figure has a long upper tail."""
    found, left_out = figure.estimate(), figure.centres + figure.shift
    if found.value is None or found.low is None or min(found.value, left_out.min()) <= 0:
        return found
    values, centres = np.log(figure.values), np.log(figure.centres)
    logs = replace(
        figure, values=values, centres=centres, shift=np.log(left_out) - centres
    ).estimate()
    if logs.low is None or logs.high is None:
        return found
    low, high = np.exp([logs.low, logs.high]).tolist()
    return Estimate(found.value, min(low, found.value), max(high, found.value))


def _mean(sums: Floats) -> Floats:
    return ratio(*sums.T)


def _perplexity(sums: Floats) -> Floats:
    """Return the perplexity from the summed loss and the number of tokens."""
    return np.exp(_mean(sums))


def _bleu(sums: Floats) -> Floats:
    """Return sacreBLEU's corpus BLEU of each row of counts, which weights can make fractional.

    sacreBLEU itself is too slow to call for each row, and would cut the lengths to whole numbers.
    """
    sums = sums.round(6)
    length, of_reference, matches, totals = sums[:, 0], sums[:, 1], sums[:, 2:6], sums[:, 6:]
    # Its smoothing: the first order without a match counts as half a match, the next as a quarter.
    smoothed = np.where(matches == 0, 0.5 ** (matches == 0).cumsum(axis=1), matches)
    brevity = (1 - ratio(of_reference, length)).clip(max=0)
    bleu = 100 * np.exp(brevity + np.log(ratio(smoothed, totals)).mean(axis=1))
    return np.nan_to_num(bleu) * matches.any(axis=1)


def _chrf(sums: Floats) -> Floats:
    """Return sacreBLEU's corpus chrF of each row of its counts, which has three for each order."""
    of_reply, of_reference, matches = sums.round(6).reshape(len(sums), -1, 3).T
    is_used = (of_reply > 0) & (of_reference > 0)
    precision, recall = (
        ratio(np.nansum(ratio(matches, own * is_used), axis=0), is_used.sum(axis=0))
        for own in (of_reply, of_reference)
    )
    return np.nan_to_num(100 * ratio(5 * precision * recall, 4 * precision + recall))


# The formula of each metric that is no mean, from the sums of its scores' terms.
_OF_CORPUS: dict[str, Statistic] = {
    "bleu": _bleu,
    "chrf": _chrf,
    PERPLEXITY: _perplexity,
    OF_REFERENCE: _perplexity,
}


class _Ngrams:
    """Each reply's n-grams, with a number in place of each distinct one."""

    def __init__(self, n: int, words: Sequence[Sequence[Any]]) -> None:
        numbers = defaultdict[Any, int](count().__next__)
        self._numbers = np.fromiter(map(numbers.__getitem__, chain.from_iterable(words)), np.int64)
        lengths = np.fromiter(map(len, words), np.int64)
        # A package without texts has a number for each n-gram, in place of the words.
        are_words = np.array([bool(own) and isinstance(own[0], str) for own in words], bool)
        self._starts = lengths.cumsum() - lengths
        self._sizes = (lengths - (n - 1) * are_words).clip(min=0)
        single, is_word = self._numbers, are_words.repeat(lengths)
        for ahead in range(1, n):
            longer = self._numbers * len(numbers) + np.roll(single, -ahead) * is_word
            self._numbers = np.unique(longer, return_inverse=True)[1]

    def share_distinct(self, replies: Ints, units: Ints) -> Figures:
        """Compute distinct-n, the share of these replies' n-grams that are distinct.

        The interval leaves out one unit at a time. So two counts are kept for each unit: the
        n-grams that occur in no other unit, and all of its n-grams.
        """
        every, places = np.unique(units, return_inverse=True)
        sizes = self._sizes[replies]
        ngrams = self._numbers[ranges(self._starts[replies], sizes)]
        cells = np.sort(ngrams * len(every) + places.repeat(sizes))
        ngrams, owners = np.divmod(cells[run_starts(cells)], len(every))
        starts = run_starts(ngrams)
        alone = starts[np.diff(starts, append=len(ngrams)) == 1]
        terms = np.bincount(owners[alone], minlength=len(every)), np.bincount(places, sizes)
        shared = len(starts) - len(alone)
        return Figures.of(
            lambda sums: ratio(shared + sums[:, 0], sums[:, 1]), np.column_stack(terms), every
        )
