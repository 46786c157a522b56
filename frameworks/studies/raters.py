"""Naming, finding, editing and removing a study's raters."""

import unicodedata
from collections.abc import Iterable

from django.db import transaction

from frameworks.models import GOLD, Kind, Rater, Removal, Study, match_key, rating_writes
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import activity
from frameworks.wording import listed, nearest, quoted


def clean_name(name: str) -> str:
    """Return a rater's name as it is stored, or refuse a name that no rater can have."""
    name = match_key(name.strip())
    if not 0 < len(name) <= 150 or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise Refusal(f"{quoted(name)} cannot name a rater: use one line of 1 to 150 characters.")
    if name.casefold() == GOLD:
        raise Refusal(f"The name {GOLD} is kept for the gold set. Choose another.")
    return name


def free_name(rater: Rater, name: str) -> str:
    """Return the cleaned name, or refuse it if another rater of the study has it."""
    name = clean_name(name)
    if rater.study.raters.filter(name=name).exclude(pk=rater.pk).exists():
        raise Refusal(f"This study already has a rater called {name}.")
    return name


def named(study: Study, names: Iterable[str]) -> list[Rater]:
    return among(study.raters.all(), names, f"The study {study.slug}")


def among(raters: Iterable[Rater], names: Iterable[str], where: str) -> list[Rater]:
    """Return the raters with these names. `where` names their study or file, for a refusal."""
    known = {rater.name: rater for rater in raters}
    wanted = list(dict.fromkeys(match_key(name.strip()) for name in names))
    for name in wanted:
        if name not in known:
            close = nearest(name, known)
            hint = f"Did you mean {close}?" if close else f"It has {listed(known) or 'none yet'}."
            raise Refusal(f"{where} has no rater {quoted(name)}. {hint}")
    return [known[name] for name in wanted]


@transaction.atomic
def update_rater(rater: Rater, *, name: str, kind: str, pooled: bool) -> None:
    locks.lock_study(rater.study)
    if (kind != rater.kind or pooled) and rater.chats.exists():
        raise Refusal(f"{rater.name} has chatted, and so stays a single rater of kind self.")
    if kind == Kind.SELF != rater.kind and rater.study.has_chats and rater.submissions.exists():
        raise Refusal(f"{rater.name} was given others' chats, and so cannot become a participant.")
    rater.name, old = free_name(rater, name), {"kind": rater.kind, "pooled": rater.pooled}
    rater.kind, rater.pooled = kind, pooled or rater.is_live_pool
    rater.save(update_fields=["name", "kind", "pooled"])
    new = {"kind": rater.kind, "pooled": rater.pooled}
    activity.changed_values(rater.study, f"Changed rater no. {rater.pk}", old, new)
    rating_writes.refresh_pools(rater.study, [rater.pk])


@transaction.atomic
def remove_rater(rater: Rater) -> None:
    """Delete a rater who has no ratings, such as one who was added by mistake."""
    locks.lock_all_writes(rater.study)
    if not rater.is_removable:
        raise Refusal(
            f"{rater.name} has ratings or chats, or is in a gold set, and so cannot be removed."
        )
    Removal.objects.record(Removal.Kind.ACCESS, rater.uid, rater.study, account=None)
    Removal.objects.retire(rater.invitations.values_list("token_hash", flat=True))
    rater.delete()
    rater.study.bump_revision()
