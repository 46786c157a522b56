"""Starting a study's next round, with its team, raters, panel and settings."""

import random
import re
from collections.abc import Callable

from django.db import transaction
from django.db.models import Q

from frameworks.models import (
    Activity,
    Conversation,
    Drawn,
    Kind,
    Origin,
    Phase,
    Qualification,
    Rater,
    Status,
    Study,
    Submission,
)
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import codebook, setup
from frameworks.studies.copies import inherit
from frameworks.wording import counted

# The fields of a study that a new round does not inherit. It inherits every other field.
_NOT_SETTINGS = {
    *("id", "slug", "uid", "name", "framework", "source", "state", "revision", "with_text"),
    *("created_at", "codebook_number", "has_examples", "previous_round", "has_chats", "has_intake"),
    *("former_slugs", "copied_from", "endpoints"),
}
_COPIED_RATER_FIELDS = ("name", "kind", "pooled", "user_id")

MayCopy = Callable[[Study], bool]  # whether conversations may be drawn from an earlier round


def _any(study: Study) -> bool:
    return True


@transaction.atomic
def start_next_round(
    previous: Study, slug: str, name: str = "", fresh: int | None = None, may_copy: MayCopy = _any
) -> Study:
    """Create the study's next round. By default it has the same conversations as `previous`.

    If `fresh` is a number, the round instead gets that many conversations, drawn from those that no
    person has rated. With `fresh=0` it starts empty, so that conversations can be imported into it.
    """
    locks.lock_site()
    locks.lock_study(previous)
    previous.refresh_from_db()
    settings = {
        field.name: getattr(previous, field.name)
        for field in Study._meta.concrete_fields
        if field.name not in _NOT_SETTINGS
    }
    source = Study.Source.DEMO if previous.is_demo else Study.Source.OWN
    study = setup.create_study(
        slug,
        previous.framework.key,
        name=name or usual_name(previous),
        source=source,
        previous_round=previous,
        **settings,
    )
    _copy_team(previous, study)
    raters = _copy_raters(previous, study)
    if fresh is None:
        setup.copy_conversations(previous, study)
        _copy_samples(previous, study, raters)
        _copy_what_was_seen(previous, study, raters)
    else:
        _copy_fresh(previous, study, fresh, may_copy)
        setup.copy_contexts(previous, study)
    for gold in previous.gold_sets.all():
        if members := [raters[one.pk] for one in gold.members.all() if one.pk in raters]:
            study.gold_sets.create(
                name=gold.name,
                rule=gold.rule,
                min_members=gold.min_members and min(gold.min_members, len(members)),
                is_default=not study.gold_sets.exists(),
            ).members.set(members)
    codebook.record(study, previous.codebook.examples)
    study.bump_revision(everything=True)
    return study


def usual_name(previous: Study) -> str:
    stem = re.sub(r", round \d+$", "", previous.name)
    return f"{stem[:180]}, round {len(previous.rounds) + 1}"


def usual_slug(previous: Study) -> str:
    stem = re.sub(r"_round_\d+$", "", previous.slug)
    return setup.suggest_slug(f"{stem[:50]}_round_{len(previous.rounds) + 1}")


def unrated(previous: Study, may_copy: MayCopy = _any) -> list[Conversation]:
    """List the items of the earlier rounds that no person has rated or seen gold for."""
    rounds = previous.rounds
    done = Submission.objects.filter(
        rater__study__in=rounds, status__in=[Status.SUBMITTED, Status.PRACTISED]
    ).exclude(Q(rater__kind=Kind.LLM) | Q(origin=Origin.POOL))
    taken = set(done.values_list("conversation__match_key", flat=True).distinct())
    taken.update(*(keys for one in rounds for keys in one.example_keys.values()))
    sources = list(filter(may_copy, rounds))
    every = Conversation.objects.with_text().filter(study__in=sources).order_by("study", "position")
    every = every.pairs() if previous.has_pairs else every.singles()
    found = {one.match_key: one for one in every.only("match_key")}
    return [one for key, one in found.items() if key not in taken]


def _copy_team(previous: Study, study: Study) -> None:
    for held in previous.roles.select_related("user"):
        study.roles.update_or_create(user=held.user, defaults={"role": held.role})
        detail = f"Made {held.user.username} {held.role}, as in the round before."
        Activity.record(study, Activity.Action.ROLE, detail)


def _copy_fresh(previous: Study, study: Study, size: int, may_copy: MayCopy) -> None:
    candidates = unrated(previous, may_copy)
    if size < 0:
        raise Refusal(f"The number of fresh {previous.item_word}s must be 0 or more.")
    if size > len(candidates):
        left = f"only {counted(len(candidates), previous.item_word)}" if candidates else "none"
        raise Refusal(
            f"The earlier rounds have {left} that no person has rated. Ask for "
            f"{len(candidates):,}, and if you have others, import them into the new round."
        )
    chosen = random.Random(study.slug).sample(candidates, size)
    pks = [one.pk for one in chosen]
    # A pair comes with its conversations. Of one that several rounds hold, the latest is copied.
    held = Conversation.objects.pairs().filter(pk__in=pks).order_by("study")
    sides = {
        key: pk
        for row in held.values_list("first__match_key", "first", "second__match_key", "second")
        for key, pk in (row[:2], row[2:])
    }
    rows = Conversation.objects.filter(pk__in=[*pks, *sides.values()])
    if chosen:
        inherit(study, previous.rounds)
    setup.copy_rows(rows.order_by("pk"), study)


def _copy_raters(previous: Study, study: Study) -> dict[int, Rater]:
    """Copy the raters who still take part. Return each copy by the original's primary key.

    Three kinds of rater are not copied. LLM judges are not, because their prompts have the old
    wording. Crowd workers are not, unless they are in a gold set, because they join each study by
    its own link. Chat participants are not, because the new round would give them other
    participants' chats.
    """
    staying = previous.raters.filter(
        excluded_at=None, withdrawn_at=None, erased_at=None, judge=None, pool=None
    )
    if previous.has_chats:
        staying = staying.exclude(kind=Kind.SELF)
    raters = {}
    for old in staying.exclude(participant__isnull=False, gold_sets=None).distinct():
        is_decided = old.qualification != Qualification.PENDING
        raters[old.pk] = new = study.raters.create(
            earlier=old,
            qualification=old.qualification if is_decided else Qualification.NOT_ASKED,
            **{name: getattr(old, name) for name in _COPIED_RATER_FIELDS},
        )
        if new.qualification:
            new.results.create(outcome=new.qualification, note="As in the round before.")
    return raters


def _copy_what_was_seen(previous: Study, study: Study, raters: dict[int, Rater]) -> None:
    """Copy two records to the new round: each rater's practice, and the set-aside conversations.

    A rater is then never given a conversation whose correct answers they saw in practice. An LLM
    judge is never tuned on a conversation that is set aside for testing it.
    """
    practised = Submission.objects.filter(rater__in=raters, status=Status.PRACTISED)
    for rater, key in practised.values_list("rater", "conversation__match_key"):
        raters[rater].submissions.create(
            conversation=study.conversations.get(match_key=key),
            status=Status.PRACTISED,
            phase=Phase.PRACTICE,
            origin=Origin.BROWSER,
        )
    aside = previous.conversations.filter(is_set_aside=True).values("match_key")
    study.conversations.filter(match_key__in=aside).update(is_set_aside=True)


def _copy_samples(previous: Study, study: Study, raters: dict[int, Rater]) -> None:
    if not (samples := list(previous.samples.all())):
        return
    old, new = (
        one.items.order_by("position").values_list("pk", flat=True) for one in (previous, study)
    )
    copies = dict(zip(old, new, strict=True))
    for sample in samples:
        drawn, given = list(sample.drawn.all()), list(sample.raters.all())
        sample.pk, sample.study = None, study
        # `last` is the highest primary key among the conversations at the time of the draw. Convert
        # it to the primary key of the matching copy in the new round.
        for draw in sample.draws:
            draw["last"] = max((copies[pk] for pk in copies if pk <= draw["last"]), default=0)
        sample.save()
        sample.raters.set(raters[one.pk] for one in given if one.pk in raters)
        Drawn.objects.bulk_create(
            Drawn(
                sample=sample,
                conversation_id=copies[d.conversation_id],
                stratum=d.stratum,
                chance=d.chance,
            )
            for d in drawn
        )
