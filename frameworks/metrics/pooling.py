"""Combining replies' scores into a system's score, or a difference of two, with a 95% interval."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from frameworks.metrics import lexical
from frameworks.metrics.kinds import OF_REFERENCE, PERPLEXITY, Score
from frameworks.reliability.answers import Floats, Ints
from frameworks.reliability.intervals import Estimate, Figures, Statistic, ratio
from frameworks.reliability.means import with_tail

# One system's scores, and the group of each score, such as the context that it replies to. The
# interval treats the groups as independent.
Side = tuple[Sequence[Score], Ints]

_HIGHEST = {"bleu": 100.0, "chrf": 100.0, "rouge_l": 1.0, "distinct_1": 1.0, "distinct_2": 1.0}
# Made-up replies that match four words of their reference, to widen BLEU's interval. BLEU depends
# on such matches, which a small sample may lack by chance. Each row has sacreBLEU's counts: the two
# lengths, the matching n-grams for n from 1 to 4, and all n-grams for n from 1 to 4.
_MATCHING_PHRASES = np.array([[4.0, 4, 4, 3, 2, 1, 4, 3, 2, 1]] * 4)


def pooled(kind: str, sides: Sequence[Side], weights: Sequence[Floats] = ()) -> Estimate:
    """Return one system's figure, or with two `sides` the first system's minus the second's.

    `weights` has a weight for each score of each side. The distinct-n metrics ignore the weights.
    """
    parts = []
    for at, (scores, units) in enumerate(sides):
        if kind.startswith("distinct_"):
            parts.append(_distinct(int(kind[-1]), scores, units))
        else:
            terms = np.array([one.terms or (one.value, 1) for one in scores], float)
            terms *= weights[at][:, None] if weights else 1
            pseudo = _MATCHING_PHRASES if kind == "bleu" else None
            parts.append(Figures.of(_formula(kind), terms, units, pseudo=pseudo))
    if len(parts) > 1:
        return Figures.joined(parts).combined([1, -1]).estimate()
    [(scores, units)], highest = sides, _HIGHEST.get(kind, np.inf)
    if scores[0].terms or kind.startswith("distinct_"):
        return _on_log_scale(parts[0], highest)
    values = np.array([one.value for one in scores], float)
    mean = with_tail(parts[0].estimate(), values, len(np.unique(units)), None)
    if mean.low is None or mean.high is None or values.min() < 0:
        return mean
    return Estimate(mean.value, max(mean.low, 0.0), min(mean.high, highest))


def _on_log_scale(figure: Figures, highest: float) -> Estimate:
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
    return Estimate(found.value, min(low, found.value), max(min(high, highest), found.value))


def _formula(kind: str) -> Statistic:
    """Return the function that computes a system's figure from the sums of its scores' terms."""
    if kind in ("bleu", "chrf"):
        of_corpus = lexical.Sacre(kind).of_corpus
        return lambda sums: np.array([*map(of_corpus, sums.round(6).tolist())])
    if kind in (PERPLEXITY, OF_REFERENCE):  # The terms are the loss and the number of tokens.
        return lambda sums: np.exp(ratio(*sums.T))
    return lambda sums: ratio(*sums.T)


def _distinct(n: int, scores: Sequence[Score], units: Ints) -> Figures:
    """Compute distinct-n, the share of n-grams that are distinct, over all of a system's replies.

    The interval leaves out one unit (a group of replies) at a time. So two counts are kept for each
    unit: the n-grams that occur in no other unit, and all of its n-grams.
    """
    every, places = np.unique(units, return_inverse=True)
    of_units: list[list[tuple[str, ...]]] = [[] for _ in every]
    for score, place in zip(scores, places.tolist(), strict=True):
        # A package without texts has a number for each n-gram, in place of the words.
        are_words = all(isinstance(term, str) for term in score.terms[:1])
        of_units[place] += lexical.ngrams(score.terms, n if are_words else 1)
    distinct = [set(own) for own in of_units]
    seen = Counter(chain.from_iterable(distinct))
    once = {gram for gram, count in seen.items() if count == 1}
    terms = np.array([[len(own & once) for own in distinct], [*map(len, of_units)]], float).T
    shared = len(seen) - len(once)
    return Figures.of(lambda sums: ratio(shared + sums[:, 0], sums[:, 1]), terms, every)
