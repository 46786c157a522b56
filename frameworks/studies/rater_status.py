"""Changing a rater's status: excluding and reinstating them, and storing their consent."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.contrib.admin.models import CHANGE
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from frameworks.models import Job, Rater, Removal, Study, rating_writes
from frameworks.refusal import Refusal
from frameworks.studies import activity


def set_consent(
    rater: Rater, *, withdrawn: bool, forbid_use: bool, at: datetime | None = None
) -> None:
    """Store whether a rater has withdrawn, and whether they forbid the use of their ratings.

    Forbidding the use also excludes the rater. The caller has locked the rater.
    """
    at = at or timezone.now()
    is_excluded = forbid_use or rater.exclusion_reason
    change(
        rater,
        withdrawn_at=(rater.withdrawn_at or at) if withdrawn else None,
        excluded_at=(rater.excluded_at or at) if is_excluded else None,
        forbids_use=forbid_use,
    )
    wishes = {"withdrawn": withdrawn, "forbid_use": forbid_use}
    Removal.objects.record(Removal.Kind.CONSENT, rater.uid, rater.study, **wishes)


@transaction.atomic
def exclude(rater: Rater, reason: str, user: User) -> None:
    lock(rater)
    rater.study.require_open()
    if rater.exclusion_reason:
        raise Refusal(f"{rater.name} is already excluded.")
    if not (reason := reason.strip()):
        raise Refusal("Give a reason. A paper has to say why raters were excluded.")
    change(rater, excluded_at=rater.excluded_at or timezone.now(), exclusion_reason=reason)
    note(rater, user, f"Excluded: {reason}")
    activity.changed(rater.study, f"Excluded rater no. {rater.pk}.")


@transaction.atomic
def reinstate(rater: Rater, user: User, *, rater_agrees: bool = False) -> None:
    """Reverse an exclusion.

    A rater can be excluded by a manager, at their own request, or both. Their own request is
    reversed only with `rater_agrees`. If both apply, the first call reverses their request, and a
    second call the manager's exclusion.
    """
    lock(rater)
    rater.study.require_open()
    if not rater.excluded_at:
        raise Refusal(f"{rater.name} is not excluded.")
    if rater.forbids_use and not rater_agrees:
        raise Refusal(
            f"{rater.name} asked that their ratings not be used. "
            "Confirm that they have since agreed to it."
        )
    if rater.forbids_use and rater.exclusion_reason:
        note(rater, user, "They have since agreed that their ratings be used, but stay excluded.")
    else:
        whose = ", which they had asked for. They have since agreed" if rater.forbids_use else ""
        note(rater, user, f"Reversed the exclusion{whose}.")
    whose = "their own" if rater.forbids_use else "a manager's"
    activity.changed(rater.study, f"Reversed {whose} choice to exclude rater no. {rater.pk}.")
    if rater.forbids_use:
        set_consent(rater, withdrawn=bool(rater.withdrawn_at), forbid_use=False)
    else:
        change(rater, excluded_at=None, exclusion_reason="")


@transaction.atomic
def let_back(rater: Rater, user: User) -> None:
    """Undo a rater's withdrawal. If they forbade the use of their ratings, they stay excluded."""
    lock(rater)
    if not rater.withdrawn_at:
        raise Refusal(f"{rater.name} has not withdrawn.")
    note(rater, user, f"Let back in, after withdrawing on {rater.withdrawn_at:%Y-%m-%d}.")
    set_consent(rater, withdrawn=False, forbid_use=rater.forbids_use)


def note(rater: Rater, user: User | None, text: str) -> None:
    """Add a manager's action to the history on the rater's Status page.

    Nothing is added without a `user`, as when a restored backup repeats the action.
    """
    if user:
        rater.log.create(user=user, action_flag=CHANGE, change_message=text)


def refresh_reports(study: Study) -> None:
    """Increase the study's revision, so that report pages reload.

    This works even in a closed study, so use it only for changes that affect no statistic.
    """
    Study.objects.filter(pk=study.pk).update(revision=F("revision") + 1)
    study.refresh_from_db(fields=["revision", "state"])


@contextmanager
def even_if_closed(study: Study) -> Iterator[None]:
    """Treat a closed study as open within the block.

    The caller holds the study's lock in a transaction, so nobody else ever sees the study as open.
    """
    own = Study.objects.filter(pk=study.pk)
    was_closed = own.filter(state=Study.State.CLOSED).update(state=Study.State.OPEN)
    yield
    if was_closed:
        own.update(state=Study.State.CLOSED)


def discard_exports(study: Study) -> None:
    """Delete the stored exports and uploaded packages that may include this study.

    An export is kept only if it is known to hold other studies alone. A later round's package holds
    this round too.
    """
    uploads = Job.objects.filter(files__isnull=False)
    Job.objects.filter(pk__in=[job.pk for job in uploads if job.is_of_package]).delete()
    holders = [one.pk for one in (study, *study.later_rounds)]
    others = set(map(str, Study.objects.exclude(pk__in=holders).values_list("uid", flat=True)))
    for job in Job.objects.filter(step=Job.Step.EXPORT):
        if not others.issuperset(job.order["selection"]["studies"]):
            job.delete()


def lock(rater: Rater) -> None:
    """Lock the rater's row, and read their status again."""
    fields = ["qualification", "excluded_at", "exclusion_reason", "forbids_use", "withdrawn_at"]
    # Without `no_key`, PostgreSQL would also block inserts of rows that refer to the rater.
    rater.refresh_from_db(fields=fields, from_queryset=Rater.objects.select_for_update(no_key=True))
    rater.study.refresh_from_db(fields=["state"])


def change(rater: Rater, **fields: Any) -> None:
    """Set fields of a rater whom the caller has locked, and make report pages reload.

    If this changes whether the rater's ratings count, the pools' mean ratings are recalculated.
    """
    was_counted = rater.is_counted
    Rater.objects.filter(pk=rater.pk).update(**fields)
    vars(rater).update(fields)
    if rater.is_counted == was_counted:
        refresh_reports(rater.study)
    else:
        rating_writes.refresh_pools(rater.study, [rater.pk])
