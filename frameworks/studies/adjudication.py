"""Adjudication: setting a reference ("gold") answer by hand, and undoing that.

The raters' own values are never changed.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from frameworks.models import (
    WHOLE,
    Adjudication,
    Conversation,
    Dimension,
    Example,
    GoldSet,
    Rating,
    Study,
)
from frameworks.models.database import locks
from frameworks.models.framework import asked_after
from frameworks.models.question_types import NO_OPTION, Preference
from frameworks.refusal import Refusal
from frameworks.studies import activity, codebook

Item = tuple[int, int]  # a dimension's primary key, and a turn
_ExampleKey = tuple[str, str, int]  # a conversation's match key, a dimension's key, and a turn


def version_of(gold_set: GoldSet, conversation: Conversation) -> int:
    """Return a number that rises whenever this conversation's adjudications change."""
    history = gold_set.adjudications.filter(conversation=conversation)
    return sum(history.aggregate(made=Count("pk"), ended=Count("ended_at")).values())


def turns_asked(conversation: Conversation, dimension: Dimension) -> set[int]:
    """Return the numbers of the turns that this question is for, whatever its `only_if` says.

    For a conversation that has no text, return the turns that have ratings on a question for the
    same speaker.
    """
    if conversation.turns or not dimension.is_of_turns:
        turns = enumerate(conversation.turns, 1)
        return {number for number, turn in turns if dimension.is_asked_of(turn["role"])}
    rated = Rating.objects.filter(submission__conversation=conversation, turn__gt=WHOLE)
    if dimension.speaker != Dimension.Speaker.BOTH:
        rated = rated.filter(dimension__speaker=dimension.speaker)
    return set(rated.values_list("turn", flat=True))


@transaction.atomic
def adjudicate(
    gold_set: GoldSet,
    conversation: Conversation,
    values: Mapping[Item, float | None],
    *,
    reason: str,
    user: User,
    version: int,
) -> None:
    """Set reference ("gold") answers by hand. A value of None cancels an earlier decision.

    `version` is what `version_of` returned when the adjudicator opened the page. If the gold has
    changed since then, the save is refused.
    """
    study = gold_set.study
    study.require_open()
    locks.lock_study(study)
    reason = reason.replace("\r\n", "\n").replace("\0", "").strip()
    check_values(conversation, values, reason)
    if not GoldSet.objects.filter(pk=gold_set.pk).exists():
        raise Refusal(f"The gold set {gold_set.name} has been deleted.")

    current = {
        (one.dimension_id, one.turn): one
        for one in gold_set.adjudications.current().filter(conversation=conversation)
    }
    held = {item: (one.value, one.reason, one.user_id) for item, one in current.items()}
    changes = {
        item: value
        for item, value in values.items()
        if held.get(item) != (None if value is None else (value, reason, user.pk))
    }
    if not changes:  # The same form arrived twice.
        return
    if version != version_of(gold_set, conversation):
        raise Refusal(
            f"This {study.item_word}'s gold was changed while you had it open, so nothing is "
            "saved. The page now shows that change, and still holds your choices: "
            "save again if you stand by them."
        )
    _require_no_example(study, [current[item] for item, value in changes.items() if value is None])
    new = [
        Adjudication(
            gold_set=gold_set,
            conversation=conversation,
            dimension_id=dimension,
            turn=turn,
            value=value,
            reason=reason,
            user=user,
        )
        for (dimension, turn), value in changes.items()
        if value is not None
    ]
    ended = [current[item].pk for item in changes if item in current]
    Adjudication.objects.filter(pk__in=ended).update(ended_at=timezone.now(), ended_by=user)
    _update_examples(study, Adjudication.objects.bulk_create(new))
    _apply_conditions(gold_set, conversation, changes, user)
    counts = f"{len(new)} set, {len(ended)} replaced or taken back"
    activity.changed(study, f"Adjudicated values in gold set no. {gold_set.pk}: {counts}.")
    study.bump_revision(rated=[conversation.pk])


@transaction.atomic
def adjudicate_many(study: Study, new: list[Adjudication], replaced: list[int], user: User) -> None:
    """Store imported adjudications, and end the earlier ones whose primary keys are `replaced`.

    Each of `new` must have passed `check_one`. The caller must have held the study's lock since it
    looked up `replaced`.
    """
    Adjudication.objects.filter(pk__in=replaced).update(ended_at=timezone.now(), ended_by=user)
    for one in new:
        one.user = user
    Adjudication.objects.bulk_create(new)
    _update_examples(study, new)
    if study.framework.dimensions.exclude(only_if={}).exists():
        changes: defaultdict[tuple[GoldSet, Conversation], list[Item]] = defaultdict(list)
        for one in new:
            changes[one.gold_set, one.conversation].append((one.dimension_id, one.turn))
        for (gold_set, conversation), items in changes.items():
            _apply_conditions(gold_set, conversation, items, user)
    if new:
        counts = f"{len(new):,} set, {len(replaced):,} replaced"
        activity.changed(study, f"Imported adjudicated values: {counts}.")
    study.bump_revision(rated={one.conversation_id for one in new})


def _apply_conditions(
    gold_set: GoldSet, conversation: Conversation, changed: Iterable[Item], user: User
) -> None:
    """Keep the decisions in line with `only_if`, after those on the `changed` items were stored.

    A new decision is refused if the gold of an earlier question says that it is not asked. An older
    decision on the same turn is taken back in that case.
    """
    dimensions, changed = list(gold_set.study.framework.dimensions.all()), set(changed)
    if not any(one.only_if for one in dimensions):
        return
    turns = {turn for _, turn in changed}
    current = gold_set.adjudications.current().filter(conversation=conversation, turn__in=turns)
    decisions = list(current.select_related("dimension", "conversation", "gold_set"))
    gold = _panel_gold(gold_set, conversation, dimensions)
    for one in decisions:
        gold[one.turn][one.dimension.key] = one.value
    asked = {turn: asked_after(dimensions, gold[turn]) for turn in turns}
    unasked = [one for one in decisions if one.dimension not in asked[one.turn]]
    for one in unasked:
        if (one.dimension_id, one.turn) in changed:
            where = conversation.key + (f", turn {one.turn}" if one.turn else "")
            needs = (
                f"{d} is {' or '.join(own)}" for d, own in one.dimension.conditions(dimensions)
            )
            raise Refusal(
                f"In {where}, {one.dimension.label} is asked only if {' and '.join(needs)}. "
                f"Set that gold too, or leave {one.dimension.label} as it is."
            )
    _require_no_example(gold_set.study, unasked)
    current.filter(pk__in=[one.pk for one in unasked]).update(
        ended_at=timezone.now(), ended_by=user
    )


def _panel_gold(
    gold_set: GoldSet, conversation: Conversation, dimensions: list[Dimension]
) -> defaultdict[int, dict[str, float | None]]:
    """Return the answers that the members give together, by turn and then by dimension's key."""
    ratings = Rating.objects.for_agreement(gold_set.study).filter(
        submission__conversation=conversation, submission__rater__in=gold_set.members.counted()
    )
    given = defaultdict(list)
    for pk, turn, value in ratings.values_list("dimension", "turn", "value"):
        if value is not None:
            given[pk, turn].append(value)
    by_pk = {one.pk: (one.key, one.answers) for one in dimensions}
    gold: defaultdict[int, dict[str, float | None]] = defaultdict(dict)
    for (pk, turn), values in given.items():
        key, answers = by_pk[pk]
        is_median = answers.has_mean and gold_set.rule == GoldSet.Rule.MEDIAN
        gold[turn][key] = median(values) if is_median else answers.pooled(values)
    return gold


def _require_no_example(study: Study, taken_back: list[Adjudication]) -> None:
    if _by_example_key(taken_back).keys() & _examples(study).keys():
        raise Refusal(
            "Raters read this gold as an example, so it cannot be taken back. Choose a value for "
            "it, or first remove the example under Settings and then Codebook."
        )


def _update_examples(study: Study, new: list[Adjudication]) -> None:
    """Update each example in the codebook to which a `new` adjudication gives another value."""
    examples = _examples(study)
    decided = _by_example_key(new) if examples else {}
    changed = False
    for key, example in examples.items():
        if (one := decided.get(key)) and (value := _as_in(example, one)) != example["value"]:
            example["value"], example["reason"], changed = value, one.reason, True
    if changed:
        locks.lock_all_writes(study)
        codebook.record(study, list(examples.values()))


def _as_in(example: Example, decision: Adjudication) -> int:
    """Return a decision's value as this example must hold it.

    An example from an earlier round has that round's order, which need not be its pair's here.
    """
    first = decision.conversation.first
    is_turned = first and example["turns"] != first.turns == example.get("versus_turns")
    return int(Preference.turned(decision.value) if is_turned else decision.value)


def _examples(study: Study) -> dict[_ExampleKey, Example]:
    """Read the codebook's examples afresh, since `study` was loaded before it was locked."""
    every = study.codebooks.latest("number").examples
    return {(one["conversation"], one["dimension"], one["turn"]): one for one in every}


def _by_example_key(decisions: Iterable[Adjudication]) -> dict[_ExampleKey, Adjudication]:
    """Index adjudications by (conversation, dimension, turn), to match them to codebook examples.

    Only adjudications in the default gold set are included, because examples take their values from
    that set alone.
    """
    return {
        (one.conversation.match_key, one.dimension.key, one.turn): one
        for one in decisions
        if one.gold_set.is_default
    }


def check_one(one: Adjudication) -> None:
    check_values(one.conversation, {(one.dimension_id, one.turn): int(one.value)}, one.reason)


def check_values(
    conversation: Conversation, values: Mapping[Item, float | None], reason: str
) -> None:
    """Refuse gold that has no reason, is invalid, or is for a question that is not asked."""
    if not values:
        raise Refusal("Choose gold for at least one item. To confirm a value, choose it again.")
    given = {item: value for item, value in values.items() if value is not None}
    dimensions = {one.pk: one for one in conversation.study.framework.dimensions.all()}
    used = {pk for pk, _ in given} & dimensions.keys()
    turns = {pk: turns_asked(conversation, dimensions[pk]) for pk in used}
    for (pk, turn), value in given.items():
        dimension = dimensions.get(pk)
        if dimension is None or not (dimension.is_of_whole if turn == WHOLE else turn in turns[pk]):
            raise Refusal("One of these items is not asked of this conversation.")
        if not dimension.answers.holds(value):
            raise _invalid(dimension)
    if given and not reason:
        raise Refusal("Give a reason for the gold that you set.")
    if len(reason) > (most := settings.ATTUNE_MAX_COMMENT_LENGTH):
        raise Refusal(f"A reason can have at most {most:,} characters.")


def value_of(dimension: Dimension, keys: Sequence[str]) -> float:
    """Return the number to store for the options that an adjudicator picked, or refuse them."""
    if NO_OPTION in keys and len(keys) > 1:
        raise Refusal(f"For {dimension.label}, tick either some options or “None of these”.")
    if (value := dimension.answers.value_of(keys)) is None:
        raise _invalid(dimension)
    return value


def _invalid(dimension: Dimension) -> Refusal:
    if dimension.answers.control == "scale":
        return Refusal("{} runs from {} to {}.".format(dimension.label, *dimension.scale))
    return Refusal(f"{dimension.label} takes {dimension.answers.takes}.")
