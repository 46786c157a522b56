"""Assigning conversations to raters.

A study can ask for a number of raters on each conversation. It then has that many places, and a
rating or an open draft takes one. Conversations with the fewest places taken are assigned first.
"""

import random
from datetime import datetime, timedelta
from typing import cast

from django.db.models import Count, F, Q, QuerySet
from django.db.models.lookups import LessThan
from django.utils import timezone

from frameworks.models import (
    Origin,
    Phase,
    Rater,
    Status,
    Study,
    Submission,
)
from frameworks.models.conversation import ConversationQuerySet
from frameworks.rating import places, queries
from frameworks.studies.gold_sets import gold_conversations

Assignment = tuple[int, Phase]  # a conversation's primary key, and why it is assigned

_READ_WHOLE = 400  # With more conversations than this, a sample is tried first.
_SAMPLE = 32


def reservation_end(study: Study) -> datetime:
    return timezone.now() + timedelta(minutes=study.reservation_minutes)


def is_common(study: Study) -> Q:
    """Match the share of conversations that everyone rates.

    Multiplying by 61, which shares no factor with 100, picks exactly this many of every hundred
    positions, and spreads them out.
    """
    return Q(LessThan(F("position") % 100 * 61 % 100, study.common_percent))


def common(study: Study) -> ConversationQuerySet:
    """Return the conversations that everyone rates."""
    among = (
        study.conversations.with_text() if study.raters_each is None else places.shared_out(study)
    )
    return cast(ConversationQuerySet, among.filter(is_common(study)))


def needing_raters(study: Study) -> ConversationQuerySet:
    """Return the conversations that a new rater could be assigned."""
    if study.raters_each is None:
        return study.conversations.with_text()
    is_open = has_free_place(study)
    if study.common_percent:
        is_open |= is_common(study)
    return cast(ConversationQuerySet, places.with_places_taken(study).filter(is_open))


def has_free_place(study: Study) -> Q:
    """Match among `places.with_places_taken`, without counting those known to be full."""
    few = places.unfilled_if_few(study)
    return (Q() if few is None else Q(pk__in=few)) & Q(taken__lt=study.raters_each)


def is_panel_outside_quota(rater: Rater) -> bool:
    return rater.study.panel_apart and rater.gold_sets.filter(is_default=True).exists()


def is_full_for(rater: Rater, conversation_pk: int) -> bool:
    """Whether other raters have taken all the places that this rater could have on it."""
    return not offered_to(rater).filter(pk=conversation_pk).exists()


def open_to(rater: Rater) -> ConversationQuerySet:
    return offered_to(rater).unseen_by(rater)


def offered_to(rater: Rater) -> ConversationQuerySet:
    study, samples = rater.study, queries.samples_of(rater)
    usual = (
        study.conversations.with_text() if is_panel_outside_quota(rater) else needing_raters(study)
    )
    if not samples:
        return usual
    offered = places.has_free_place(samples)
    if not places.is_limited(samples):
        offered |= Q(pk__in=usual.values("pk"))
    return study.conversations.filter(offered)


def allowance(rater: Rater) -> int | None:
    """Return how many more they may rate, or None without a cap.

    Practice, the qualification and skips do not count towards the cap.
    """
    if (cap := rater.study.rater_cap) is None or is_panel_outside_quota(rater):
        return None
    return max(cap - _work(rater).count(), 0)


def choose(rater: Rater, number: int) -> Assignment | None:
    """Choose the rater's next conversation. The choice is seeded, so their order is stable."""
    study, allowed = rater.study, allowance(rater)
    if allowed == 0:
        return None
    generator = random.Random(f"{study.uid}:{rater.pk}:{number}")
    samples = queries.samples_of(rater)
    in_line = places.first_in_line(rater, samples, has_cap=allowed is not None)
    sampled = generator.choice(in_line) if in_line else None
    if places.is_limited(samples):
        return (sampled, Phase.MAIN) if sampled else None

    # What the rater must get is mixed into their other work, often enough to fit under a cap.
    shared, is_owed = sampled, places.has_free_place(samples)
    if is_panel_outside_quota(rater):
        own = _begun_by_panel(rater, generator) or _one_of(open_to(rater), study, generator)
    elif study.raters_each is None:
        own = _any_unseen(rater, generator)
    else:
        own = _with_fewest_raters(rater, generator)
        if study.common_percent:
            shared = shared or _one_of(common(study).unseen_by(rater), study, generator)
            is_owed |= Q(pk__in=common(study).values("pk"))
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
    rest: QuerySet = cast(ConversationQuerySet, free.exclude(is_common(study))).unseen_by(rater)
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
