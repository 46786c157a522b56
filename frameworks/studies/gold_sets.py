"""A study's gold sets: finding, saving and deleting them, and which conversations have gold."""

from collections.abc import Sequence

from django.contrib.admin.models import DELETION
from django.db import transaction
from django.db.models import Count, F, Q

from frameworks.models import (
    Adjudication,
    GoldSet,
    Phase,
    Rater,
    Status,
    Study,
    Submission,
    match_key,
)
from frameworks.models.conversation import ConversationQuerySet
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import activity
from frameworks.wording import counted, listed, quoted


def chosen(study: Study, name: str | None = None) -> GoldSet | None:
    """Return the gold set of this name. Without a name, return the study's default, if any."""
    if not name:
        return study.gold_sets.filter(is_default=True).first()
    known = {gold.name: gold for gold in study.gold_sets.all()}
    if name not in known:
        raise Refusal(
            f"The study {study.slug} has no gold set {quoted(name)}. "
            f"It has {listed(known) or 'none yet'}."
        )
    return known[name]


def rule_in_words(gold: GoldSet) -> str:
    """Name what combines the members' answers, as in “the median of a and b”."""
    if gold.study.has_pairs:
        return GoldSet.Rule.MEAN.value
    types = {one.answers.has_mean for one in gold.study.framework.dimensions.all()}
    if types == {False}:
        return "votes"
    return f"{gold.rule} (for categories, the votes)" if False in types else gold.rule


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

    old = _settings_of(GoldSet.objects.filter(pk=gold.pk).first())
    if make_default or not others.filter(is_default=True).exists():
        others.update(is_default=False)
        gold.is_default = True
    gold.name, gold.min_members = name, min_members
    gold.rule = GoldSet.Rule.MEAN if gold.study.has_pairs else rule
    gold.save()
    gold.members.set(members)
    what = f"{'Changed' if old else 'Made'} gold set no. {gold.pk}"
    activity.changed_values(gold.study, what, old, _settings_of(gold))
    gold.study.bump_revision()
    return gold


def _settings_of(gold: GoldSet | None) -> dict[str, object]:
    if gold is None:
        return {}
    return {
        "members": activity.numbers(gold.members.all()),
        "rule": gold.rule,
        "members needed": gold.min_members,
        "default": gold.is_default,
    }


@transaction.atomic
def delete_gold(gold: GoldSet, adjudications: int = 0) -> None:
    """Delete a gold set with its adjudications.

    `adjudications` is how many of them the user agreed to lose. If there are more, this refuses.
    """
    study = gold.study
    locks.lock_study(study)
    if (count := gold.adjudications.count()) > adjudications:
        raise Refusal(f"The gold set {gold.name} has {counted(count, 'adjudication')} to lose.")
    activity.changed(
        study, f"Deleted gold set no. {gold.pk}, with {counted(count, 'adjudication')}."
    )
    gold.delete()
    if heir := study.gold_sets.first():
        study.gold_sets.filter(pk=heir.pk).update(is_default=True)
    study.bump_revision()


def gold_conversations(study: Study, compared: bool = False) -> ConversationQuerySet:
    """Return the conversations that have text and reference answers in the default gold set.

    With `compared`, at least two members must have rated each conversation. The order is shuffled,
    so that the first few are a fair sample, but it is the same for every rater.
    """
    gold = chosen(study)
    members = list(gold.members.counted()) if gold else []
    if gold is None or not members:
        return study.items.none()
    needed = max(gold.members_needed(len(members)), 2 if compared else 1)
    rated = Submission.objects.filter(rater__in=members, status=Status.SUBMITTED)
    counts = rated.exclude(phase=Phase.PRACTICE).values("conversation").annotate(n=Count("pk"))
    has_gold = Q(pk__in=counts.filter(n__gte=needed).values("conversation"))
    if not compared:
        settled = Adjudication.objects.filter(gold_set=gold, ended_at=None)
        has_gold |= Q(pk__in=settled.values("conversation"))
    # Multiplying modulo a prime shuffles the positions in SQL, alike on every database.
    scattered = (F("position") % 1009 * 383 + study.uid.int % 1009) % 1009
    return study.items.with_text().filter(has_gold).order_by(scattered, "position")


def adjudicating_raters(study: int) -> list[tuple[int, Rater]]:
    """Pair each account that adjudicated in a study with each rater who is the same person.

    The rater has or once had that account, or has its name.
    """
    decided = Adjudication.objects.filter(gold_set__study=study).exclude(user=None)
    raters, pairs = Rater.objects.filter(study=study), []
    for user, username in decided.values_list("user", "user__username").order_by().distinct():
        former = set(raters.filter(log__action_flag=DELETION, log__user=user))
        name = match_key(username).casefold()
        pairs += [
            (user, one)
            for one in raters
            if one.user_id == user or one in former or match_key(one.name).casefold() == name
        ]
    return pairs
