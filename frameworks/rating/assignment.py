"""Choosing a rater's next conversation in their main work, and the settings for that choice.

`studies.places` says which conversations are offered to a rater. Among those, the conversations
with the fewest raters come first. Samples, the common share and gold checks are mixed in.
"""

import random
from collections import Counter
from datetime import datetime, timedelta
from typing import Any, cast

from django.db import transaction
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
from frameworks.refusal import Refusal
from frameworks.studies import places
from frameworks.studies.gold_sets import gold_conversations
from frameworks.studies.setup import update_study
from frameworks.wording import counted

Assignment = tuple[int, Phase]  # a conversation's primary key, and the phase that it is assigned in

# In a study with more than `_MOST_READ_WHOLE` conversations, `_TRIED_FIRST` random positions are
# tried before all conversations are read, so that choosing takes no longer as the study grows.
_MOST_READ_WHOLE = 400
_TRIED_FIRST = 32


def reservation_end(study: Study) -> datetime:
    return timezone.now() + timedelta(minutes=study.reservation_minutes)


def open_to(rater: Rater) -> ConversationQuerySet:
    """Return the conversations that are offered to the rater, and that they have not yet had."""
    return places.offered_to(rater).unseen_by(rater)


def allowance(rater: Rater) -> int | None:
    """Return how many more conversations the rater may rate, or None if they have no cap.

    Practice, the qualification and skips do not count towards the cap.
    """
    if (cap := rater.study.rater_cap) is None or places.works_apart(rater):
        return None
    return max(cap - _counting_towards_cap(rater).count(), 0)


def choose(rater: Rater, number: int) -> Assignment | None:
    """Choose the rater's next conversation, or return None if there is none for them.

    The choice is seeded with the conversation's `number` in the rater's own list, so that a rater
    always gets the same order.
    """
    study, allowed = rater.study, allowance(rater)
    if allowed == 0:
        return None
    generator = random.Random(f"{study.uid}:{rater.pk}:{number}")
    samples = places.samples_of(rater)
    in_line = _first_in_line(rater, samples, has_cap=allowed is not None)
    sampled = generator.choice(in_line) if in_line else None
    if places.is_limited_to(samples):
        return (sampled, Phase.MAIN) if sampled else None

    # The rater must get their samples and the common share. These required conversations are mixed
    # into the other work, often enough that all of them fit under the rater's cap.
    required, is_owed = sampled, places.has_free_place_in(samples)
    if places.works_apart(rater):
        chosen = _begun_by_panel(rater, generator) or _one_of(open_to(rater), study, generator)
    elif study.raters_each is None:
        chosen = _any_unseen(rater, generator)
    else:
        chosen = _with_fewest_raters(rater, generator)
        if study.common_percent:
            required = required or _one_of(places.common(study).unseen_by(rater), study, generator)
            is_owed |= Q(pk__in=places.common(study).values("pk"))
    if required:
        owed = study.conversations.unseen_by(rater).filter(is_owed).count()
        if allowed is not None and owed >= allowed:
            return required, Phase.MAIN
        if not chosen or generator.random() < (owed / allowed if allowed else 0.5):
            chosen = required
    is_due = chosen and _is_check_due(rater, generator)
    if is_due and (check := _one_of(gold_conversations(study).unseen_by(rater), study, generator)):
        return check, Phase.CHECK
    return (chosen, Phase.MAIN) if chosen else None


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

    The study then has gold from the start, however few conversations each member rates.
    """
    panel = rater.study.raters.counted().filter(gold_sets__is_default=True)
    begun = Submission.objects.filter(rater__in=panel, status__in=[Status.SUBMITTED, Status.DRAFT])
    return _one_of(
        open_to(rater).filter(pk__in=begun.values("conversation")), rater.study, generator
    )


def _counting_towards_cap(rater: Rater) -> QuerySet[Submission]:
    return rater.submissions.filter(
        origin=Origin.BROWSER, status=Status.SUBMITTED, phase__in=[Phase.MAIN, Phase.CHECK]
    )


def _is_check_due(rater: Rater, generator: random.Random) -> bool:
    """Whether the rater's next conversation should be one with gold, as a check on their work.

    Checks stay close to the study's `gold_percent`, but come at moments that a rater cannot
    foresee.
    """
    if not (percent := rater.study.gold_percent) or rater.gold_sets.exists():
        return False
    done = _counting_towards_cap(rater).aggregate(
        all=Count("pk"), checks=Count("pk", Q(phase=Phase.CHECK))
    )
    return done["checks"] + generator.random() < (done["all"] + 1) * percent / 100


def _one_of(
    conversations: ConversationQuerySet, study: Study, generator: random.Random
) -> int | None:
    """Choose one of these conversations at random, and return its primary key."""
    rows = conversations.order_by("position").values_list("pk", flat=True)
    tried = _positions_to_try(study, generator)
    found = (tried and list(rows.filter(position__in=tried))) or list(rows)
    return generator.choice(found) if found else None


def _with_fewest_raters(rater: Rater, generator: random.Random) -> int | None:
    """Choose at random among the conversations with a free place that have the fewest raters."""
    study, tried = rater.study, _positions_to_try(rater.study, generator)
    free = places.with_places_taken(study).filter(taken__lt=study.raters_each)
    rest: QuerySet = cast(ConversationQuerySet, free.exclude(places.is_common(study))).unseen_by(
        rater
    )
    rows = rest.order_by("position").values_list("pk", "taken", "position")
    found = []
    if tried and not places.is_nearly_full(study):
        found = list(rows.filter(position__in=tried))
    if not found:
        found = list(rows.filter(pk__in=places.unfilled(study)) if tried else rows)
        found = [row for row in found if row[2] in tried] or found
    least = min((taken for _, taken, _ in found), default=None)
    return generator.choice([pk for pk, taken, _ in found if taken == least]) if found else None


def _positions_to_try(study: Study, generator: random.Random) -> list[int]:
    """Draw the positions to try first in a large study. In a small study, return none."""
    size = queries.position_count(study)
    return generator.sample(range(size), _TRIED_FIRST) if size > _MOST_READ_WHOLE else []


def _any_unseen(rater: Rater, generator: random.Random) -> int | None:
    """Choose any conversation that is new to the rater, in a study where all rate everything.

    This does the job of `_one_of(open_to(rater))`, in quicker SQL.
    """
    size = queries.position_count(rater.study)
    tried = [generator.randrange(size) for _ in range(_TRIED_FIRST)]
    if found := queries.unseen_by_position(rater, tried):
        return next(found[position] for position in tried if position in found)
    few_left = sorted(queries.unseen_by_position(rater).items())
    return generator.choice(few_left)[1] if few_left else None


# The settings under Assignment, and how far they are met


@transaction.atomic
def set_assignment(study: Study, **fields: Any) -> None:
    """Store the study's assignment settings, or refuse a combination that cannot work."""
    update_study(study, **fields)
    if study.gold_percent and not gold_conversations(study).exists():
        raise Refusal("No conversation has gold to mix in. Make a gold set first, under General.")
    if study.raters_each is None and study.common_percent:
        raise Refusal("A common share needs a number of raters for each conversation.")
    if fault := no_room(study):
        raise Refusal(fault)


def no_room(study: Study) -> str:
    """Return a warning if the common share alone uses up each rater's cap, or else an empty text.

    Importing more conversations can cause this after the settings were accepted.
    """
    if not (study.rater_cap and 0 < study.common_percent < 100):
        return ""
    shared = places.common(study).count()
    if shared < study.rater_cap:
        return ""
    return (
        f"The common share is {counted(shared, 'conversation')}, so a cap of "
        f"{study.rater_cap} leaves no room for the rest. Lower the share, or raise the cap."
    )


def coverage(study: Study) -> dict[str, int]:
    """Count the study's conversations and places, for the admin's page of assignment settings.

    `common` conversations are rated by everyone. `all` counts the others, of which `full` have
    enough ratings. `wanted` ratings are still missing, and `reserved` drafts are under way.
    """
    k = study.raters_each or 0
    rest = places.with_places_taken(study, reserved=False).exclude(places.is_common(study))
    tally = Counter(rest.values_list("taken", flat=True)) if k else Counter()
    return {
        "common": places.common(study).count(),
        "all": tally.total(),
        "full": sum(count for taken, count in tally.items() if taken >= k),
        "wanted": sum(count * max(k - taken, 0) for taken, count in tally.items()),
        "reserved": Submission.objects.filter(places.is_reserved(), rater__study=study).count(),
    }
