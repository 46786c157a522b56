"""Assigning conversations to raters.

A study can ask for a number of raters on each conversation. It then has that many places, and a
rating or an open draft takes one. Conversations with the fewest places taken are assigned first.
"""

import random
from datetime import datetime, timedelta
from typing import cast

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from frameworks.models import (
    Origin,
    Phase,
    Rater,
    Sample,
    Status,
    Study,
    Submission,
)
from frameworks.models.conversation import ConversationQuerySet
from frameworks.rating import queries
from frameworks.studies import places
from frameworks.studies.gold_sets import gold_conversations

Assignment = tuple[int, Phase]  # a conversation's primary key, and why it is assigned

_READ_WHOLE = 400  # With more conversations than this, a sample is tried first.
_SAMPLE = 32


def reservation_end(study: Study) -> datetime:
    return timezone.now() + timedelta(minutes=study.reservation_minutes)


def open_to(rater: Rater) -> ConversationQuerySet:
    return places.offered_to(rater).unseen_by(rater)


offered_to = places.offered_to


def allowance(rater: Rater) -> int | None:
    """Return how many more they may rate, or None without a cap.

    Practice, the qualification and skips do not count towards the cap.
    """
    if (cap := rater.study.rater_cap) is None or places.works_apart(rater):
        return None
    return max(cap - _work(rater).count(), 0)


def choose(rater: Rater, number: int) -> Assignment | None:
    """Choose the rater's next conversation. The choice is seeded, so their order is stable."""
    study, allowed = rater.study, allowance(rater)
    if allowed == 0:
        return None
    generator = random.Random(f"{study.uid}:{rater.pk}:{number}")
    samples = places.samples_of(rater)
    in_line = _first_in_line(rater, samples, has_cap=allowed is not None)
    sampled = generator.choice(in_line) if in_line else None
    if places.is_limited_to(samples):
        return (sampled, Phase.MAIN) if sampled else None

    # What the rater must get is mixed into their other work, often enough to fit under a cap.
    shared, is_owed = sampled, places.has_free_place_in(samples)
    if places.works_apart(rater):
        own = _begun_by_panel(rater, generator) or _one_of(open_to(rater), study, generator)
    elif study.raters_each is None:
        own = _any_unseen(rater, generator)
    else:
        own = _with_fewest_raters(rater, generator)
        if study.common_percent:
            shared = shared or _one_of(places.common(study).unseen_by(rater), study, generator)
            is_owed |= Q(pk__in=places.common(study).values("pk"))
    if shared:
        owed = study.conversations.unseen_by(rater).filter(is_owed).count()
        if allowed is not None and owed >= allowed:
            return shared, Phase.MAIN
        if not own or generator.random() < (owed / allowed if allowed else 0.5):
            own = shared
    is_due = own and _is_check_due(rater, generator)
    if is_due and (check := _one_of(gold_conversations(study).unseen_by(rater), study, generator)):
        return check, Phase.CHECK
    return (own, Phase.MAIN) if own else None


def _first_in_line(rater: Rater, samples: list[Sample], has_cap: bool) -> list[int]:
    """List the best conversations to give the rater next from their oldest unfinished sample.

    Conversations that other raters have begun come first, so that there is gold from the start. If
    raters have a cap, that order could leave places that nobody may fill, so the conversations with
    the fewest raters come first instead.
    """
    for sample in samples:
        free = cast(ConversationQuerySet, places.with_free_place(sample))
        unseen: QuerySet = free.unseen_by(rater)
        if rows := list(unseen.order_by("position").values_list("pk", "taken")):
            best = (min if has_cap and sample.raters_each else max)(taken for _, taken in rows)
            return [pk for pk, taken in rows if taken == best]
    return []


def _begun_by_panel(rater: Rater, generator: random.Random) -> int | None:
    """Choose a conversation that another panel member has begun.

    That gives gold from the start, however few conversations the members rate.
    """
    panel = rater.study.raters.counted().filter(gold_sets__is_default=True)
    begun = Submission.objects.filter(rater__in=panel, status__in=[Status.SUBMITTED, Status.DRAFT])
    return _one_of(
        open_to(rater).filter(pk__in=begun.values("conversation")), rater.study, generator
    )


def _work(rater: Rater) -> QuerySet[Submission]:
    return rater.submissions.filter(
        origin=Origin.BROWSER, status=Status.SUBMITTED, phase__in=[Phase.MAIN, Phase.CHECK]
    )


def _is_check_due(rater: Rater, generator: random.Random) -> bool:
    """Whether to mix in a gold conversation now.

    This keeps each rater close to the study's share, at moments that they cannot foresee.
    """
    if not (percent := rater.study.gold_percent) or rater.gold_sets.exists():
        return False
    done = _work(rater).aggregate(all=Count("pk"), checks=Count("pk", Q(phase=Phase.CHECK)))
    return done["checks"] + generator.random() < (done["all"] + 1) * percent / 100


def _one_of(
    conversations: ConversationQuerySet, study: Study, generator: random.Random
) -> int | None:
    """Choose at random."""
    rows = conversations.order_by("position").values_list("pk", flat=True)
    drawn = _draw(study, generator)
    found = (drawn and list(rows.filter(position__in=drawn))) or list(rows)
    return generator.choice(found) if found else None


def _with_fewest_raters(rater: Rater, generator: random.Random) -> int | None:
    """Choose at random among those with a free place that have the fewest places taken."""
    study, drawn = rater.study, _draw(rater.study, generator)
    free = places.with_places_taken(study).filter(taken__lt=study.raters_each)
    rest: QuerySet = cast(ConversationQuerySet, free.exclude(places.is_common(study))).unseen_by(
        rater
    )
    rows = rest.order_by("position").values_list("pk", "taken", "position")
    found = []
    if drawn and not places.is_nearly_full(study):
        found = list(rows.filter(position__in=drawn))
    if not found:
        found = list(rows.filter(pk__in=places.unfilled(study)) if drawn else rows)
        found = [row for row in found if row[2] in drawn] or found
    least = min((taken for _, taken, _ in found), default=None)
    return generator.choice([pk for pk, taken, _ in found if taken == least]) if found else None


def _draw(study: Study, generator: random.Random) -> list[int]:
    """Draw the positions to try first in a large study, so that the time does not grow with it."""
    size = queries.position_count(study)
    return generator.sample(range(size), _SAMPLE) if size > _READ_WHOLE else []


def _any_unseen(rater: Rater, generator: random.Random) -> int | None:
    """Do what `_one_of(open_to(rater))` does when everyone rates everything, in quicker SQL."""
    size = queries.position_count(rater.study)
    tried = [generator.randrange(size) for _ in range(_SAMPLE)]
    if found := queries.unseen_by_position(rater, tried):
        return next(found[position] for position in tried if position in found)
    few_left = sorted(queries.unseen_by_position(rater).items())
    return generator.choice(few_left)[1] if few_left else None
