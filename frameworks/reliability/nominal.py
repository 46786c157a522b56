"""The nominal distance, by which two answers are either the same or different.

This module has the sums that kappa, alpha and AC1 need for categories. Each statistic is found for
a question with exactly one answer, and then averaged over `Options.questions`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from frameworks.reliability.answers import Floats, Ints, Units, count_distinct
from frameworks.reliability.categories import TIE, Options, same_vote
from frameworks.reliability.group import Group
from frameworks.reliability.intervals import Figures, Statistic, ratio, sums_by
from frameworks.reliability.pseudo_units import FIRST_HALF, SECOND_HALF

# Kappa and alpha hang on the few items with a rare option, so their made-up items get more weight.
_FOR_KAPPA = 1.5


def mean_over(questions: Sequence[Figures]) -> Figures:
    """Average each figure over the questions on which it is defined.

    The questions share their made-up items. Those pull every rare option's figure the same way, so
    the interval must allow for that pull however many options are averaged.
    """
    if len(questions) == 1:
        return questions[0]
    size, joined = len(questions[0].values), Figures.joined(questions, share_pseudo=True)
    return joined.mean(np.tile(np.arange(size), len(questions)), size)


def pair_terms(a: Floats, b: Floats) -> Floats:
    """Return the terms for `kappa_from_sums`, given two raters' rows from `Options.table`."""
    return np.column_stack([np.ones(len(a)), 1 - same_vote(a, b), a, b])


def pseudo_pair_terms(
    tally: Floats, weights: Floats, halves: tuple[list[int], list[int]] = (FIRST_HALF, SECOND_HALF)
) -> Floats:
    """Return each figure's terms for four made-up items, given how often each option was picked.

    `halves` says on which of the items each rater departs from the commonest option.
    """
    a, b = _made_up_answers(tally, halves)
    differ = np.not_equal(*(np.array(half) > 0 for half in halves))
    counts = np.broadcast_to(np.column_stack([np.ones(4), differ]), (len(tally), 4, 2))
    return np.concatenate([counts, a, b], axis=-1) * weights[:, None, None]


def pseudo_weights(figure: Ints, unit: Ints, size: int, options: Options, *given: Floats) -> Floats:
    """Return how many real items each figure's made-up items count as, together.

    They grow with the size of a unit. One item would count for nothing beside transcripts of
    hundreds of turns, although a few transcripts can misrepresent a rare option. They shrink with
    the number of yes-or-no questions in use, since a mean over those is surer than any one of them.
    The cube root was chosen by simulation.
    """
    items = np.bincount(figure, minlength=size) / count_distinct(figure, unit, size).clip(min=1)
    picked = sum(sums_by(figure, options.shares(own), size, are_sorted=True) for own in given)
    questions = np.count_nonzero(picked, axis=1).clip(1, len(options.questions))
    return np.cbrt(items.clip(min=1) / questions)


def kappa_from_sums(sums: Floats) -> Floats:
    """Return Cohen's unweighted kappa: 1 - observed / expected disagreement."""
    n, observed, middle = sums[:, 0], sums[:, 1], 1 + sums.shape[1] // 2
    expected = n * n - same_vote(sums[:, 2:middle], sums[:, middle:])
    return 1 - ratio(n * observed, expected * (n > 1), n * n)


def kappas(a: Floats, b: Floats, figure: Ints, unit: Ints, size: int, options: Options) -> Figures:
    """Return `size` kappas. `figure` says which of them each item belongs to, and is sorted."""
    found, weights = [], _FOR_KAPPA * pseudo_weights(figure, unit, size, options, a, b)
    for question in options.questions:
        x, y = question.table(a), question.table(b)
        pseudo = pseudo_pair_terms(sums_by(figure, x + y, size, are_sorted=True), weights)
        terms = pair_terms(x, y)
        found.append(
            Figures.of(kappa_from_sums, terms, unit, figure=figure, size=size, pseudo=pseudo)
        )
    return mean_over(found)


def alpha(group: Group, options: Options, units: Units) -> Figures:
    """Return Krippendorff's nominal alpha, in which each answer weighs the same."""
    return _of_group(_alpha_from_sums, group, options, units, _FOR_KAPPA, by_answer=True)


def fleiss_kappa(group: Group, options: Options, units: Units) -> Figures:
    """Return Fleiss's kappa. Each item weighs the same, however many raters it has."""
    return _of_group(_fleiss_from_sums, group, options, units, _FOR_KAPPA)


def gwet_ac1(group: Group, options: Options, units: Units) -> Figures:
    """Return Gwet's AC1, whose chance agreement depends on the number of options in use.

    Unlike kappa, it is defined on a yes-or-no question that nobody said yes to, so that one counts.
    """
    if options.added:
        kept = tuple(np.delete(options.numbers, options.added).tolist())
        options = replace(options, numbers=kept, added=())
    return _of_group(_ac1_from_sums, group, options, units, 1)


def _of_group(
    statistic: Statistic,
    group: Group,
    options: Options,
    units: Units,
    weight: float,
    by_answer: bool = False,
) -> Figures:
    """Apply the statistic to the items that have at least two answers.

    An item's terms are 1, the share of its pairs of answers that differ, and each option's share of
    its answers. With `by_answer`, they are multiplied by its number of answers. `weight` multiplies
    the terms of the made-up items.
    """
    shared, k = group.sizes > 1, group.raters_an_item
    sizes, unit = group.sizes[shared, None], units.of(group.conversations[shared])
    picks, half = group.sums(replace(options, only=None).shares(group.values))[shared], k // 2
    weight *= pseudo_weights(np.zeros_like(unit), unit, 1, options, picks)[0]
    split = np.not_equal(FIRST_HALF, SECOND_HALF) * 2 * half * (k - half) / (k * (k - 1))
    found = []
    for question in options.questions:
        counts = question.table(picks / sizes) * sizes
        # Drop the options that nobody picked, but keep two for the made-up items.
        is_used = counts.any(axis=0)
        counts = np.pad(counts[:, is_used], ((0, 0), (0, max(2 - is_used.sum(), 0))))
        differ = (counts * (sizes - counts) / (sizes * (sizes - 1))).sum(axis=1)
        terms = np.column_stack([np.ones(len(sizes)), differ, counts / sizes])
        tally = counts.sum(axis=0, keepdims=True)
        (first,), (second,) = _made_up_answers(tally, (FIRST_HALF, SECOND_HALF))
        pseudo = np.column_stack([np.ones(4), split, (half * first + (k - half) * second) / k])
        if by_answer:
            terms, pseudo = terms * sizes, pseudo * k
        found.append(Figures.of(statistic, terms, unit, pseudo=pseudo * weight))
    return mean_over(found)


def _alpha_from_sums(sums: Floats) -> Floats:
    n, observed = sums[:, 0], sums[:, 1]
    return 1 - ratio((n - 1) * observed, _differing_pairs(sums), n * n)


def _fleiss_from_sums(sums: Floats) -> Floats:
    n, observed = sums[:, 0], sums[:, 1]
    return 1 - ratio(n * observed, _differing_pairs(sums), n * n)


def _ac1_from_sums(sums: Floats) -> Floats:
    n, observed, options = sums[:, 0], sums[:, 1], sums.shape[1] - 2
    return 1 - ratio(n * observed, n * n - _differing_pairs(sums) / (options - 1), n * n)


def _differing_pairs(sums: Floats) -> Floats:
    """Count the ordered pairs of answers that differ, when answers are paired across all items."""
    return sums[:, 0] ** 2 - (sums[:, 2:] ** 2).sum(axis=1)


def _made_up_answers(tally: Floats, halves: Sequence[list[int]]) -> list[Floats]:
    """Return each rater's rows of shares on the four made-up items, for each row of `tally`.

    A rater picks the commonest option where their list in `halves` has 0, and otherwise the next.
    Equally common options split the answer between them, so their order cannot matter.
    """
    first = tally > tally.max(axis=1, keepdims=True) - TIE
    rest = np.where(first & (first.sum(axis=1, keepdims=True) == 1), -1, tally)
    second = rest > rest.max(axis=1, keepdims=True) - TIE
    both = np.stack([first, second], axis=1)
    shares = both / both.sum(axis=2, keepdims=True)
    return [shares[:, np.minimum(steps, 1)] for steps in halves]
