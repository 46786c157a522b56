"""Choosing a rater's next conversation in their main work, and the settings for that choice.

`studies.places` says which conversations are offered to a rater. Among those, the conversations
with the fewest raters come first. Three other kinds are mixed in: samples given to the rater,
conversations that everyone rates, and checks against known ("gold") answers.
"""

import random
from collections import Counter
from datetime import datetime, timedelta
from typing import Any, cast

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from frameworks.models import (
    Conversation,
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

# In a study with more than `_MOST_READ_WHOLE` conversations, the next conversation is first looked
# for at `_TRIED_FIRST` random positions. All conversations are read only if that fails. This keeps
# the choice quick however large the study is.
_MOST_READ_WHOLE = 400
_TRIED_FIRST = 32
_MOST_REDRAWS = 3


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
    return max(cap - queries.main_work(rater).total(), 0)


def choose(rater: Rater, number: int) -> Assignment | None:
    """Choose the rater's next conversation, or return None if there is none for them.

    `number` is the position that the conversation will have in the rater's own list. It seeds the
    random choice, so that the rater's order is reproducible.
    """
    generator = random.Random(f"{rater.study.uid}:{rater.pk}:{number}")
    chosen = _draw(rater, generator)
    # A rater who has just compared two replies to a context would carry that verdict over.
    for _ in range(_MOST_REDRAWS if rater.study.has_pairs else 0):
        if not (chosen and _opens_like_last(rater, chosen[0], number)):
            break
        chosen = _draw(rater, generator)
    return chosen


def _opens_like_last(rater: Rater, pair_pk: int, number: int) -> bool:
    """Whether this pair has the same first turn as the pair before `number` in the rater's list."""
    last = rater.submissions.filter(number=number - 1).values_list("conversation", flat=True)
    both = Conversation.objects.filter(pk__in=[pair_pk, *last])
    openings = [turns[:1] for turns in both.values_list("first__turns", flat=True)]
    return len(openings) == 2 and openings[0] == openings[1]


def _draw(rater: Rater, generator: random.Random) -> Assignment | None:
    study, allowed = rater.study, allowance(rater)
    if allowed == 0:
        return None
    samples = places.samples_of(rater)
    in_line = _first_in_line(rater, samples, has_cap=allowed is not None)
    sampled = generator.choice(in_line) if in_line else None
    if places.is_limited_to(samples):
        return (sampled, Phase.MAIN) if sampled else None

    # Some conversations are required: the rater's samples, and those that everyone rates. They are
    # mixed into the other work often enough that the rater gets all of them before reaching the
    # most conversations allowed (the cap).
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
        owed = study.items.unseen_by(rater).filter(is_owed).count()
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

    Normally these are the conversations with the most raters so far, so that some get a full set of
    ratings early. If each rater's work is capped (`has_cap`) and the sample sets `raters_each`,
    they are those with the fewest raters instead. Otherwise, the last conversations could need more
    raters than are still under their cap.
    """
    for sample in samples:
        free = cast(ConversationQuerySet, places.with_free_place(sample))
        unseen: QuerySet = free.unseen_by(rater)
        if rows := list(unseen.order_by("position").values_list("pk", "taken")):
            best = (min if has_cap and sample.raters_each else max)(taken for _, taken in rows)
            return [pk for pk, taken in rows if taken == best]
    return []


def _begun_by_panel(rater: Rater, generator: random.Random) -> int | None:
    """Choose a conversation that another member of the expert panel has begun or rated.

    Gold (the reference answer) needs several members to rate the same conversation. This choice
    gives the study some gold early, however few conversations each member rates.
    """
    panel = rater.study.raters.counted().filter(gold_sets__is_default=True)
    begun = Submission.objects.filter(rater__in=panel, status__in=[Status.SUBMITTED, Status.DRAFT])
    return _one_of(
        open_to(rater).filter(pk__in=begun.values("conversation")), rater.study, generator
    )


def _is_check_due(rater: Rater, generator: random.Random) -> bool:
    """Whether the rater's next conversation should be a check against known ("gold") answers.

    Checks stay close to the study's `gold_percent`, but come at moments that a rater cannot
    foresee.
    """
    if not (percent := rater.study.gold_percent) or rater.gold_sets.exists():
        return False
    done = queries.main_work(rater)
    return done[Phase.CHECK] + generator.random() < (done.total() + 1) * percent / 100


def _one_of(
    conversations: ConversationQuerySet, study: Study, generator: random.Random
) -> int | None:
    """Choose one of these conversations at random, and return its primary key."""
    rows = conversations.order_by("position").values_list("pk", flat=True)
    tried = _positions_to_try(study, generator)
    found = (tried and list(rows.filter(position__in=tried))) or list(rows)
    return generator.choice(found) if found else None


def _with_fewest_raters(rater: Rater, generator: random.Random) -> int | None:
    """Choose a conversation that still needs raters, at random among those with the fewest."""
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
    """Draw a few random positions at which to look for a conversation before reading them all.

    The list is empty for a small study, where reading every conversation is quick.
    """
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


# The admin's Assignment page: its settings, and how many ratings are still needed


@transaction.atomic
def set_assignment(study: Study, **fields: Any) -> None:
    """Store the study's assignment settings, or refuse a combination that cannot work."""
    update_study(study, **fields)
    if study.gold_percent and not gold_conversations(study).exists():
        raise Refusal("No conversation has gold to mix in. Make a gold set first, under General.")
    if study.raters_each is None and study.common_percent:
        raise Refusal(f"A common share needs a number of raters for each {study.item_word}.")
    if fault := no_room(study):
        raise Refusal(fault)


def no_room(study: Study) -> str:
    """Return a warning if raters would reach their cap on the common conversations alone.

    Common conversations are those that everyone rates. The result is "" if they leave room for
    others.

    Settings that were valid when saved can get this fault when more conversations are imported.
    """
    if not (study.rater_cap and 0 < study.common_percent < 100):
        return ""
    shared = places.common(study).count()
    if shared < study.rater_cap:
        return ""
    return (
        f"The common share is {counted(shared, study.item_word)}, so a cap of "
        f"{study.rater_cap} leaves no room for the rest. Lower the share, or raise the cap."
    )


def coverage(study: Study) -> dict[str, int]:
    """Count how far the study's rating has come, for the admin's page of assignment settings.

    `common` counts the conversations that everyone rates, and `all` the other conversations. `full`
    counts those of `all` that have enough ratings. `wanted` counts the ratings still missing, and
    `reserved` the drafts under way.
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
