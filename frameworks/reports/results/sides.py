"""Finds whether people favour the left or the right of a pair."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from frameworks.models import Submission
from frameworks.reliability.group_estimates import GroupEstimates, Observed, Result
from frameworks.reliability.means import means_by
from frameworks.reliability.panel import Removals
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.in_progress import progress_of
from frameworks.reports.data.units import units_of
from frameworks.reports.results.preferences import EVEN, matches_in
from frameworks.reports.results.sources import people_in

# Stricter than 5%, which a few people with habits of their own would pass in 9% of studies.
_ERROR_RATE = 0.01


class FavouredSide(NamedTuple):
    """A side, and how often it wins once the systems' merits are allowed for."""

    side: str
    rate: float
    low: float
    high: float


def favoured_side(analysis: Analysis) -> FavouredSide | None:
    """Return the side that people clearly favour, if there is one."""
    found = analysis.once_a_revision("gain on the left", lambda: _gain_on_the_left(analysis))
    if found is None or found.value is None or found.low is None or found.high is None:
        return None
    error_rate = min(_ERROR_RATE, progress_of(analysis, people_in(analysis)).error_rate)
    if found.p is None or found.p >= error_rate:
        return None
    sign = 1 if found.value > 0 else -1
    low, high = sorted(min(EVEN + sign * end / 2, 1) for end in (found.low, found.high))
    return FavouredSide("left" if sign > 0 else "right", EVEN + abs(found.value) / 2, low, high)


def _gain_on_the_left(analysis: Analysis) -> Result | None:
    """Estimate how much more a system scores on the left than on the right.

    A vote is one person's mean score of one pair. It is measured from the mean of the same two
    systems, so a better system that was always shown on the left is not taken for a favoured side.
    The interval treats both the contexts and the people as random samples.
    """
    matches, sides = matches_in(analysis), defaultdict[int, dict[int, float]](dict)
    known = Submission.objects.filter(rater__study=analysis.study, is_swapped__isnull=False)
    for rater, pair, is_swapped in known.values_list("rater", "conversation", "is_swapped"):
        sides[rater][pair] = bool(is_swapped)
    votes = [np.empty((0, 4))]
    for at, person in enumerate(one for one in people_in(analysis) if one.pk in sides):
        each = [matches.oriented(analysis.scores(person, one)) for one in analysis.dimensions]
        own = means_by(
            np.concatenate([one.conversations for one in each]),
            np.concatenate([one.values for one in each]),
        )
        swapped = fields.as_answers(sides[person.pk]).at(own.items)
        votes.append(np.column_stack([own.items, np.full(len(own), at), swapped, own.values]))
    every, grouping = np.vstack(votes), matches.grouping
    every = every[~np.isnan(every[:, 2]) & np.isin(every[:, 0], grouping.conversations)]
    if not len(every):
        return None
    (pairs, people, swapped), scores = every[:, :3].astype(np.int64).T, every[:, 3]
    groups = grouping.groups[grouping.conversations.searchsorted(pairs)]
    observed = Observed(
        ratings=scores - means_by(groups, scores).at(groups),
        groups=swapped ^ np.isin(pairs, matches.turned),  # 1 where the first system is on the right
        units=units_of(analysis).of(pairs),
        removals=Removals(np.arange(len(pairs)), people, np.full(len(pairs), np.nan)),
        scale=(-1, 1),
        is_share=True,
    )
    return GroupEstimates(observed, 2).differences[0, 1]
