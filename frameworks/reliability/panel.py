"""Derives gold from the panel's answers, with or without any one member.

On a scale, gold is the median or the mean, and on a preference always the mean. For categories, it
is each option's share of the votes.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from frameworks.reliability.answers import ITEM_BASE, NO_ANSWERS, Answers, Floats, Ints, ranges
from frameworks.reliability.categories import Options, Space
from frameworks.reliability.group import Group
from frameworks.reliability.intervals import ratio
from frameworks.reliability.pseudo_units import Preferences

RULES = ("median", "mean")
_LEAN = 1e-6  # The most extra weight that a member's vote gets, to break a tie.


class Comparisons(NamedTuple):
    """The data for many comparisons, each of two raters (a and b) with gold on one dimension.

    They are computed all at once, because a crowd has many raters with few ratings each.
    """

    owners: Ints  # for each comparison, the index of the rater whose mean it counts toward
    # For each item of each comparison, sorted:
    comparison: Ints
    conversations: Ints
    gold: Floats  # for categories, a row of shares
    a: Floats
    b: Floats


class Removals(NamedTuple):
    """What each conversation's value would be without each of its raters, one at a time."""

    rows: Ints  # the conversation's index
    raters: Ints
    ratings: Floats  # the conversation's value without that rater, or NaN if it would have none

    def where(self, is_kept: np.ndarray) -> "Removals":
        return Removals(self.rows[is_kept], self.raters[is_kept], self.ratings[is_kept])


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
        space: Space | None = None,
    ) -> None:
        if rule not in RULES:
            raise ValueError(f"rule must be one of {RULES}")
        super().__init__(members)
        self._rule = "mean" if isinstance(space, Preferences) else rule
        self.adjudicated, self.space = adjudicated, space
        # Gold keeps every option's share, even if `space` is one option against the rest.
        self._options = replace(space, only=None) if isinstance(space, Options) else None
        self._needed = min_members or min(2, len(members))
        self._lengths = np.array([len(member) for member in members], np.int64)

    @cached_property
    def gold(self) -> Answers:
        """The adjudicated value where there is one, and otherwise the value in `derived`."""
        if not len(self.adjudicated):
            return self.derived
        both = np.append(self.adjudicated.items, self.derived.items)
        items, first = np.unique(both, return_index=True)
        if self._options:
            decided = self._options.shares(self.adjudicated.values)
            shares = np.vstack([decided, self.derived.in_full])[first]
            leaning = np.vstack([decided, self._options.shares(self.derived.values)])[first]
            return self._options.votes(items, shares, leaning)
        return Answers(items, np.append(self.adjudicated.values, self.derived.values)[first])

    @cached_property
    def derived(self) -> Answers:
        """The members' median, mean or votes, for the items that enough members rated."""
        enough = self.sizes >= self._needed
        starts, sizes = self.starts[enough], self.sizes[enough]
        if self._options:
            picks, weights = self._options.shares(self.values), self._tie_breaking_weights
            shares = self.sums(picks) / self.sizes[:, None]
            leaning = self.sums(picks * weights) / self.sums(weights)
            return self._options.votes(self.items, shares, leaning)[enough]
        if self._rule == "mean":
            means = self.sums(self.values)[enough] / sizes
            return Answers(self.items[enough], _without_rounding_error(means))
        middles = self.values[starts + (sizes - 1) // 2] + self.values[starts + sizes // 2]
        return Answers(self.items[enough], middles / 2)

    def gold_without(self, member: int) -> Answers:
        """Return the other members' gold, for the items that this member and another rated.

        Adjudicated values are left out, because the adjudicator could see this member's answer.
        """
        return self._golds_without[member]

    @cached_property
    def partial(self) -> int:
        """The number of gold items that only some of the members rated."""
        items = self.items[(self.sizes >= self._needed) & (self.sizes < len(self.members))]
        return int((~np.isin(items, self.adjudicated.items)).sum())

    def each_left_out(self, raters: Sequence[Answers], places: Sequence[int | None]) -> Comparisons:
        """Line up each rater (b) with each panel member (a), and with the other members' gold.

        `places` has each rater's index in the panel, or None for a rater outside it. A rater who is
        a member is compared with the rest of the panel only. The cost depends on the raters' items,
        not on the panel's size.
        """
        items = np.concatenate([rater.items for rater in raters])
        given = np.concatenate([rater.values for rater in raters])
        rater_of = np.arange(len(raters)).repeat([len(rater) for rater in raters])
        own_place = np.array([-1 if place is None else place for place in places])[rater_of]

        # Gather the members' answers to the item of each of those ratings.
        item = self.items.searchsorted(items)
        ratings = np.flatnonzero(self.items.searchsorted(items, side="right") > item)
        sizes = self.sizes[item[ratings]] - (own_place[ratings] >= 0)
        ratings, sizes = ratings[sizes > 1], sizes[sizes > 1]
        item = item[ratings]
        found = ranges(self.starts[item], self.sizes[item])
        found = found[self._member_of_place[found] != own_place[ratings].repeat(self.sizes[item])]
        values, ratings = self.values[found], ratings.repeat(sizes)

        pairs = rater_of[ratings] * len(self.members) + self._member_of_place[found]
        order = pairs.argsort(kind="stable")
        pairs, ratings, gold = pairs[order], ratings[order], self._gold_of_others(values, sizes)
        is_first = np.diff(pairs, prepend=-1) > 0
        columns = items[ratings] // ITEM_BASE, gold[order], values[order], given[ratings]
        return Comparisons(rater_of[ratings[is_first]], is_first.cumsum() - 1, *columns)

    def removals(self, conversations: Ints) -> Removals:
        """Return what each conversation's gold would be without each of its raters in turn.

        `conversations` must be sorted. A conversation's gold is the mean over its items. Leaving
        out a rater does not change a value that was set by hand (adjudicated). This is for scales.
        """
        gold, size = self.gold, len(self.members)
        members, items = self._member_of_place, self.items.repeat(self.sizes)
        others = self._without_each_answer()
        place_of = Answers(conversations, np.arange(float(len(conversations)))).at
        rows, before = place_of(items // ITEM_BASE), gold.at(items)
        counts = ~np.isnan(rows + before) & np.isnan(self.adjudicated.at(items))
        pairs, pair_of = np.unique(
            rows[counts].astype(np.int64) * size + members[counts], return_inverse=True
        )
        change = np.bincount(pair_of, (np.nan_to_num(others) - before)[counts])
        lost = np.bincount(pair_of, np.isnan(others[counts]))

        places, raters = np.divmod(pairs, max(size, 1))
        starts, ends = gold.items.searchsorted((conversations[places] + [[0], [1]]) * ITEM_BASE)
        running = np.concatenate([[0], gold.values.cumsum()])
        totals = running[ends] - running[starts]
        return Removals(places, raters, ratio(totals + change, ends - starts - lost))

    def _gold_of_others(self, values: Floats, sizes: Ints) -> Floats:
        """For each value, return the gold that the other values of its item give.

        The values are sorted within each item, and `sizes` has the number of values of each.
        """
        if self._options:
            return _shares_of_others(self._options.shares(values), np.ones((len(values), 1)), sizes)
        starts, others = sizes.cumsum() - sizes, sizes - 1
        if self._rule == "mean":
            totals = np.add.reduceat(values, starts).repeat(sizes)
            return _without_rounding_error((totals - values) / others.repeat(sizes))
        place = np.arange(len(values))
        lower, upper = ((starts + half // 2).repeat(sizes) for half in (others - 1, others))
        return (values[lower + (lower >= place)] + values[upper + (upper >= place)]) / 2

    def _without_each_answer(self) -> Floats:
        """For each answer, return the others' gold on its item, or NaN."""
        others, shared = np.full(len(self.values), np.nan), self.sizes > 1
        places = shared.repeat(self.sizes)
        others[places] = self._gold_of_others(self.values[places], self.sizes[shared])
        return others

    @cached_property
    def _golds_without(self) -> list[Answers]:
        if self._options:
            return self._votes_without(self._options)
        others = np.empty(len(self.values))
        others[self.order] = self._without_each_answer()
        each = zip(self.members, np.split(others, np.cumsum(self._lengths[:-1])), strict=True)
        return [Answers(member.items, gold)[~np.isnan(gold)] for member, gold in each]

    def _votes_without(self, options: Options) -> list[Answers]:
        sizes, places = self.sizes[self.sizes > 1], (self.sizes > 1).repeat(self.sizes)
        values, members = self.values[places], self._member_of_place[places]
        weights = self._tie_breaking_weights[places]
        leaning = _shares_of_others(options.shares(values), weights, sizes)
        items = self.items.repeat(self.sizes)[places]
        votes = options.votes(items, self._gold_of_others(values, sizes), leaning)
        ends = np.bincount(members, minlength=len(self.members)).cumsum()[:-1]
        return [votes[rows] for rows in np.split(members.argsort(kind="stable"), ends)]

    @property
    def _tie_breaking_weights(self) -> Floats:
        """A column with each answer's weight, which is slightly higher for an earlier member."""
        return 1 + _LEAN * np.exp(-self._member_of_place / len(self.members))[:, None]

    @cached_property
    def _member_of_place(self) -> Ints:
        return np.arange(len(self.members)).repeat(self._lengths)[self.order]


def _shares_of_others(picks: Floats, weights: Floats, sizes: Ints) -> Floats:
    """For each answer, return the options' weighted shares of the other answers to its item."""
    votes, total = (
        np.add.reduceat(own, sizes.cumsum() - sizes).repeat(sizes, axis=0) - own
        for own in (picks * weights, weights)
    )
    return votes / total


def _without_rounding_error(means: Floats) -> Floats:
    """Round away the error of summing, which would give equal means different ranks."""
    return means.round(12)
