"""What the statistics know about a question's answers: a scale's ends, or its options.

A category's answer is one stored number, which is a name and not an amount. Here it becomes a row
of shares, with a column for each option: 1 for an option that the rater picked, and otherwise 0.
Gold's row has the share of the members who picked each option.
"""

from dataclasses import dataclass, replace

import numpy as np

from frameworks.reliability.answers import Answers, Floats, Ints, Votes
from frameworks.reliability.group import Group
from frameworks.reliability.pseudo_units import Preferences, Scale, nearest_points

TIE = 1e-9  # Shares that differ by less than this are equal, but for rounding error.


@dataclass(frozen=True)
class Options:
    """The options of a question whose answers are categories.

    An argument called `given` is either stored numbers, or a row of shares for each item.
    """

    numbers: tuple[int, ...]  # each option's stored number, or its bit if `are_several`
    are_several: bool = False  # A rater picks any number of options, and not exactly one.
    only: int | None = None  # the index of a single option, to be compared with all the rest
    # With `are_several`, the indexes of the options that were added after some ratings. AC1 and
    # distances leave them out, because raters would seem to agree on an option that they lacked.
    added: tuple[int, ...] = ()

    @property
    def questions(self) -> list["Options"]:
        """The questions with exactly one answer each, over which a statistic is averaged.

        Where a rater picks several options, each option is a yes-or-no question.
        """
        if self.are_several and self.only is None:
            return [replace(self, only=at) for at in range(len(self.numbers))]
        return [self]

    def shares(self, given: Floats) -> Floats:
        """Return a row for each item, with a column for each option or for the `only` one."""
        columns = slice(None) if self.only is None else slice(self.only, self.only + 1)
        if given.ndim == 2:
            return given[:, columns]
        stored, numbers = given.astype(np.int64)[:, None], np.array(self.numbers)[columns]
        return (stored >> numbers & 1 if self.are_several else stored == numbers).astype(float)

    def table(self, given: Floats) -> Floats:
        """Return `shares`, with a second column for "no" if this is one option against the rest."""
        shares = self.shares(given)
        return shares if self.only is None else np.hstack([shares, 1 - shares])

    def share_of(self, answers: Answers) -> Answers:
        """Return the `only` option's share of each answer: 0 or 1, or its share of gold's votes."""
        (shares,) = self.shares(answers.in_full).T
        return Answers(answers.items, shares)

    def distances(self, a: Floats, b: Floats) -> Floats:
        """Return, for each item, the chance that a vote from `a` differs from one from `b`."""
        return self._distances(self.shares(a), self.shares(b))

    def _distances(self, x: Floats, y: Floats) -> Floats:
        if self.are_several or self.only is not None:
            added = list(self.added) if self.only is None else []
            return np.delete(x + y - 2 * x * y, added, axis=1).mean(axis=1)
        return 1 - same_vote(x, y)

    def disagreement(self, group: Group) -> Floats:
        """Return the share of each item's pairs of answers that differ, or 0 without a pair."""
        shares, sizes = group.sums(self.shares(group.values)) / group.sizes[:, None], group.sizes
        return self._distances(shares, shares) * sizes / (sizes - 1).clip(min=1)

    def plurality(self, shares: Floats) -> Floats:
        """Return the stored number of the answer that most votes favour, for each row of shares."""
        numbers = np.array(self.numbers)
        found = (shares > 0.5) @ (1 << numbers) if self.are_several else numbers[shares.argmax(1)]
        return found.astype(float)

    def votes(self, items: Ints, shares: Floats, leaning: Floats) -> Votes:
        """Return gold from its shares. `leaning` is the same shares with their ties broken."""
        if self.are_several:
            is_tied = (np.abs(shares - 0.5) < TIE).any(axis=1)
        else:
            is_tied = (shares > shares.max(axis=1, keepdims=True) - TIE).sum(axis=1) > 1
        return Votes(items, self.plurality(leaning), shares, np.asarray(is_tied))


# The answers that a question can have. Every statistic of agreement takes either kind.
Space = Scale | Options

# A preference's loss, tie and win, for the statistics that take them as three categories.
OUTCOMES = Options((0, 1, 2))


def same_vote(a: Floats, b: Floats) -> Floats:
    """Return, for each row of shares, the chance that a vote from `a` equals one from `b`.

    For rows of counts, it is the number of such pairs of votes.
    """
    return np.einsum("ij,ij->i", a, b)  # Summing the product over short rows is far slower.


def as_outcomes(answers: Answers, scale: Scale) -> Answers:
    """Return answers on a preference as the stored numbers of `OUTCOMES`."""
    return Answers(answers.items, nearest_points(answers.values, scale))


def typical_answer(values: Floats, space: Space | None) -> float:
    """Return the median on a scale, and otherwise the commonest answer.

    Of equally common answers, the one that comes first in `values` is chosen.
    """
    if not isinstance(space, Options):
        return float(np.median(values))
    _, first, counts = np.unique(values, return_index=True, return_counts=True)
    return float(values[first[counts == counts.max()].min()])


def errors_from(gold: Answers, own: Answers, space: Space) -> tuple[Answers, Answers]:
    """Return a rater's signed errors and distances from gold, where 1 is the furthest possible.

    A category has no direction, so its errors are NaN. Its distance is the share of gold's votes
    that differ from the rater's answer. A preference has no signed errors either.
    """
    gold, own = gold.shared_with(own)
    if isinstance(space, Options):
        errors, distances = np.full(len(own), np.nan), space.distances(gold.in_full, own.values)
    else:
        errors = (own.values - gold.values) / (space[1] - space[0])
        distances = np.abs(errors)
        if isinstance(space, Preferences):
            errors = np.full(len(own), np.nan)
    return Answers(own.items, errors), Answers(own.items, distances)
