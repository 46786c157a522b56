"""Changing the limit on which endpoints may get a study's text. `llm.destinations` enforces it."""

from collections.abc import Iterable

from django.db import transaction

from frameworks.models import Activity, Removal, Study
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.wording import listed

Limit = list[str] | None  # the names of the allowed endpoints, sorted, or None for any


def in_words(limit: Limit) -> str:
    if limit is None:
        return "any endpoint"
    return f"only {listed(limit, len(limit))}" if limit else "no endpoint"


def narrowest(limits: Iterable[Limit]) -> Limit:
    """Return the limit that allows only what all of these allow."""
    given = [set(one) for one in limits if one is not None]
    return sorted(set.intersection(*given)) if given else None


@transaction.atomic
def change(study: Study, limit: Limit, *, may_widen: bool) -> None:
    """Set a study's limit, even if it is closed. Its copies lose any endpoint that it loses."""
    locks.lock_site()
    study.refresh_from_db(fields=["endpoints"])
    before, limit = study.endpoints, narrowest([limit])
    kept = narrowest([before, limit])
    if kept != limit and not may_widen:
        raise Refusal(
            f"This study's text may go to {in_words(before)}. Only a site-wide manager can widen "
            "that."
        )
    _store(study, limit)
    if kept != before:
        for copy in study.copies:
            narrow(copy, limit)


def narrow(study: Study, limit: Limit) -> None:
    """Apply the limit of a study that this one's conversations came from."""
    study.refresh_from_db(fields=["endpoints"])
    _store(study, narrowest([study.endpoints, limit]), ", as in a study that it was copied from")


def repeat_in_backup(removal: Removal) -> None:
    """Narrow a backup's study, and its copies, to the limit that was set after the backup."""
    for study in Study.objects.filter(uid=removal.study_uid):
        for one in (study, *study.copies):
            one.endpoints = narrowest([one.endpoints, removal.details["allowed"]])
            one.save(update_fields=["endpoints"])


def _store(study: Study, limit: Limit, why: str = "") -> None:
    if limit == study.endpoints:
        return
    detail = f"Its text may go to {in_words(limit)}{why}. Before: {in_words(study.endpoints)}."
    study.endpoints = limit
    study.save(update_fields=["endpoints"])
    Removal.objects.record(Removal.Kind.ENDPOINTS, study.uid, study, allowed=limit)
    Activity.record(study, Activity.Action.SETTING, detail)
