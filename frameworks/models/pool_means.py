"""Calculating a pool's ratings from its members' ratings. `rating_writes` stores them.

A pool's rating on a scale is the members' mean. For categories it is their commonest answer.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Avg, Max, QuerySet
from django.utils import timezone

from frameworks.models.database import sql
from frameworks.models.framework import Dimension, asked_after
from frameworks.models.rater import Pool
from frameworks.models.rating import Rating
from frameworks.models.study import Study
from frameworks.models.submission import Submission

_ITEM = "submission__conversation", "dimension", "turn"
_Values = dict[tuple[int, int], float | None]  # by dimension and turn


@dataclass
class Means:
    """A pool's ratings of one conversation. They are empty if no member's rating is left."""

    values: _Values = field(default_factory=dict)
    time: datetime | None = None  # when a member last submitted a rating of it


def pools_of(study: Study) -> list[Pool]:
    """List the study's pools, with one quick query when there are none.

    Call this after `Study.bump_revision`. Its lock ensures that no member's write is missed.
    """
    any_pool = "SELECT 1 FROM {pool} p JOIN {rater} r ON r.id = p.rater_id WHERE r.study_id = %s"
    if not sql.rows(any_pool, study.pk):
        return []
    return list(Pool.objects.filter(rater__study=study).select_related("rater"))


def changed(
    pool: Pool, conversations: Collection[int] | None, only_turn: int | None = None
) -> dict[int, Means]:
    """Recalculate the pool's means, and return those that differ from the stored ones.

    With `conversations` as None, all conversations are recalculated. With `only_turn`, the means
    hold that turn alone.
    """
    given = Rating.objects.for_agreement(pool.rater.study).exclude(value=None)
    given = given.filter(submission__rater__in=pool.sources())
    own = pool.rater.submissions.all()
    if conversations is not None:
        submissions = Submission.objects.filter(conversation__in=conversations)
        given, own = given.filter(submission__in=submissions), own & submissions
    dimensions = list(Dimension.objects.filter(framework=pool.rater.study.framework_id))
    held = Rating.objects.filter(submission__in=own)
    if only_turn is not None:
        at_turn = {"dimension__in": dimensions, "turn": only_turn}  # The index needs both.
        given, held = given.filter(**at_turn), held.filter(**at_turn)
    new: defaultdict[int, Means] = defaultdict(Means)
    for conversation, dimension, turn, value, time in _pooled(given, dimensions):
        new[conversation].values[dimension, turn] = value
        new[conversation].time = max(time, new[conversation].time or time)
    if any(one.only_if for one in dimensions):
        for means in new.values():
            means.values = _only_asked(means.values, dimensions)
    stored: defaultdict[int, Means] = defaultdict(Means)
    for conversation, dimension, turn, value in held.values_list(*_ITEM, "value"):
        stored[conversation].values[dimension, turn] = value
    return {pk: new[pk] for pk in new.keys() | stored.keys() if new[pk].values != stored[pk].values}


def _pooled(
    given: QuerySet[Rating], dimensions: list[Dimension]
) -> Iterator[tuple[int, int, int, float, datetime]]:
    """Yield each conversation, dimension and turn, with its pooled value and its latest time."""
    latest = Max("submission__submitted_at", default=timezone.now())
    categories = {one.pk: one.answers for one in dimensions if not one.answers.has_mean}
    # The database averages scales, which is far quicker than reading a whole crowd's ratings.
    scales = given.exclude(dimension__in=categories).values_list(*_ITEM)
    for conversation, dimension, turn, mean, time in scales.annotate(Avg("value"), latest):
        # Rounded, so that the order of summing cannot change the report's checksum.
        yield conversation, dimension, turn, round(mean, 12), time
    votes, codes = defaultdict(list), given.filter(dimension__in=categories)
    for conversation, dimension, turn, *vote in codes.values_list(
        *_ITEM, "value", "submission__submitted_at"
    ):
        votes[conversation, dimension, turn].append(vote)
    for (conversation, dimension, turn), own in votes.items():
        values, times = zip(*own, strict=True)
        if (value := categories[dimension].pooled(values)) is not None:
            time = max(filter(None, times), default=timezone.now())
            yield conversation, dimension, turn, value, time


def _only_asked(values: _Values, dimensions: list[Dimension]) -> _Values:
    """Drop the answers to questions that the pool's own earlier answers do not lead to."""
    kept: _Values = {}
    for turn in {turn for _, turn in values}:
        answers = {one.key: values.get((one.pk, turn)) for one in dimensions}
        asked = [(one.pk, turn) for one in asked_after(dimensions, answers)]
        kept |= {question: values[question] for question in asked if question in values}
    return kept
