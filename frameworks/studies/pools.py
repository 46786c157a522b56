"""Pools: raters whose values are the mean of other raters' values, or their commonest code.

This module creates and deletes pools. `models.rating_writes` keeps their ratings up to date.
"""

from collections.abc import Sequence
from statistics import mode

from django.db import transaction

from frameworks.models import Pool, Rater, Study, rating_writes
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import activity
from frameworks.studies.raters import free_name
from frameworks.wording import listed


@transaction.atomic
def save_pool(
    study: Study,
    pool: Pool | None = None,
    *,
    name: str,
    members: Sequence[Rater] = (),
    kind: str = "",
) -> Pool:
    """Create or change a pool of these `members`, and of every rater of this `kind`.

    If no `kind` is given, the pool is listed under the most common kind among its members.
    """
    if not (members or kind):
        raise Refusal("Choose a kind of rater, or at least one rater.")
    if means := [member.name for member in members if member.pooled]:
        raise Refusal(f"A pool cannot hold another mean: leave out {listed(means)}.")
    locks.lock_study(study)
    old = _settings_of(Pool.objects.filter(pk=pool.pk).first() if pool else None)
    rater = pool.rater if pool else Rater(study=study, pooled=True)
    rater.name, rater.kind = free_name(rater, name), kind or mode(m.kind for m in members)
    rater.save()
    pool, _ = Pool.objects.update_or_create(rater=rater, defaults={"kind": kind})
    pool.members.set(members)
    what = f"{'Changed' if old else 'Made'} pool no. {pool.pk}"
    activity.changed_values(study, what, old, _settings_of(pool))
    rating_writes.refresh_pools(study)
    return pool


def _settings_of(pool: Pool | None) -> dict[str, object]:
    return {"kind": pool.kind, "members": activity.numbers(pool.members.all())} if pool else {}


@transaction.atomic
def delete_pool(pool: Pool) -> None:
    locks.lock_all_writes(pool.rater.study)
    if gold := pool.rater.gold_sets.first():
        raise Refusal(f"{pool} is in the gold set {gold}. Change or delete that set first.")
    activity.changed(pool.rater.study, f"Deleted pool no. {pool.pk}.")
    rating_writes.erase_pool(pool)
