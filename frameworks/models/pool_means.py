"""Calculating a pool's ratings: the means of a group of raters. `rating_writes` stores them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Avg, Max
from django.utils import timezone

from frameworks.models.database import sql
from frameworks.models.rater import Pool
from frameworks.models.rating import Rating
from frameworks.models.study import Study
from frameworks.models.submission import Submission


@dataclass
class Means:
    """A pool's ratings of one conversation. They are empty if no member's rating is left."""

    values: dict[tuple[int, int], float | None] = field(default_factory=dict)  # by dimension, turn
    time: datetime | None = None  # when a member last submitted a rating of it


def pools_of(study: Study) -> list[Pool]:
    """List the study's pools, with one quick query when there are none.

    Call this after `Study.bump_revision`. Its lock ensures that no member's write is missed.
    """
    any_pool = "SELECT 1 FROM {pool} p JOIN {rater} r ON r.id = p.rater_id WHERE r.study_id = %s"
    if not sql.rows(any_pool, study.pk):
        return []
    return list(Pool.objects.filter(rater__study=study).select_related("rater"))


def changed(pool: Pool, conversations: Collection[int] | None) -> dict[int, Means]:
    """Recalculate the pool's means, and return those that differ from the stored ones.

    With `conversations` as None, all conversations are recalculated.
    """
    given = Rating.objects.for_agreement(pool.rater.study).exclude(value=None)
    given = given.filter(submission__rater__in=pool.sources())
    own = pool.rater.submissions.all()
    if conversations is not None:
        submissions = Submission.objects.filter(conversation__in=conversations)
        given, own = given.filter(submission__in=submissions), own & submissions
    item = "submission__conversation", "dimension", "turn"
    new: defaultdict[int, Means] = defaultdict(Means)
    for conversation, dimension, turn, mean, time in given.values_list(*item).annotate(
        Avg("value"), Max("submission__submitted_at", default=timezone.now())
    ):
        # Rounded, so that the order of summing cannot change the report's checksum.
        new[conversation].values[dimension, turn] = round(mean, 12)
        new[conversation].time = max(time, new[conversation].time or time)
    stored: defaultdict[int, Means] = defaultdict(Means)
    held = Rating.objects.filter(submission__in=own).values_list(*item, "value")
    for conversation, dimension, turn, value in held:
        stored[conversation].values[dimension, turn] = value
    return {pk: new[pk] for pk in new.keys() | stored.keys() if new[pk].values != stored[pk].values}
