"""Editing a study's gold sets."""

from collections.abc import Sequence

from django.db import transaction

from frameworks.models import GoldSet, Rater, Study, locks
from frameworks.refusal import Refusal
from frameworks.wording import counted, listed, quoted


def chosen(study: Study, name: str | None = None) -> GoldSet | None:
    """The gold set of that name, or without a name the study's default, if it has one."""
    if not name:
        return study.gold_sets.filter(is_default=True).first()
    known = {gold.name: gold for gold in study.gold_sets.all()}
    if name not in known:
        raise Refusal(
            f"The study {study.slug} has no gold set {quoted(name)}. "
            f"It has {listed(known) or 'none yet'}."
        )
    return known[name]


@transaction.atomic
def save_gold(
    gold: GoldSet,
    members: Sequence[Rater],
    *,
    name: str,
    rule: str = GoldSet.Rule.MEDIAN,
    min_members: int | None = None,
    make_default: bool = False,
) -> GoldSet:
    """Store a new or changed gold set. A study's first one becomes its default."""
    locks.lock_study(gold.study)
    name = name.strip()
    others = gold.study.gold_sets.exclude(pk=gold.pk)
    if not 0 < len(name) <= 100:
        raise Refusal("A gold set's name has 1 to 100 characters.")
    if others.filter(name=name).exists():
        raise Refusal(f"This study already has a gold set called {name}.")
    if not members:
        raise Refusal("A gold set needs at least one member.")
    if min_members is not None and not 1 <= min_members <= len(members):
        raise Refusal(f"Gold cannot need {min_members} of {counted(len(members), 'member')}.")

    if make_default or not others.filter(is_default=True).exists():
        others.update(is_default=False)
        gold.is_default = True
    gold.name, gold.rule, gold.min_members = name, rule, min_members
    gold.save()
    gold.members.set(members)
    gold.study.bump_revision()
    return gold


@transaction.atomic
def delete_gold(gold: GoldSet, adjudications: int = 0) -> None:
    """Delete a gold set, unless it has more `adjudications` than the user agreed to lose."""
    study = gold.study
    locks.lock_study(study)
    if (count := gold.adjudications.count()) > adjudications:
        raise Refusal(f"The gold set {gold.name} has {counted(count, 'adjudication')} to lose.")
    gold.delete()
    if heir := study.gold_sets.first():
        study.gold_sets.filter(pk=heir.pk).update(is_default=True)
    study.bump_revision()
