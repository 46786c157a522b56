"""Adding lines to a study's activity, and finding them.

A change adds its line in its own transaction. Reading and exporting change nothing, and so must
not wait for SQLite's write lock, which an import can hold for minutes. If the database is busy,
their lines wait in files, and are stored with the next line or listing.
"""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid4, uuid5

from django.conf import settings
from django.core import serializers
from django.db import DatabaseError, transaction
from django.db.models import Q, QuerySet

from frameworks.models import Activity, Study
from frameworks.models.activity import A_RATER
from frameworks.models.database import locks

Action = Activity.Action


def changed(study: Study, detail: str) -> None:
    """Record a change that a figure depends on."""
    Activity.record(study, Action.SETTING, detail)


def withdrawn(study: Study, action: Action, detail: str) -> None:
    """Record what a rater or participant took back, without saying who they are."""
    Activity.record(study, action, detail, user=A_RATER)


def changed_values(study: Study, what: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Record each value of `new` that differs from `old`. No value may be anyone's words."""
    differences = [
        f"{name.replace('_', ' ')} {f'from {_shown(old[name])} to ' if old else ''}{_shown(value)}"
        for name, value in new.items()
        if not old or old[name] != value
    ]
    if differences:
        changed(study, f"{what}: {'; '.join(differences)}.")


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        value = [f"{key} {own}" for key, own in value.items()]
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "none" if value in (None, "") else str(value)


def numbers(raters: Iterable[Any]) -> list[str]:
    """Identify raters by the numbers in their pages' addresses, since a name may be erased."""
    return [f"no. {pk}" for pk in sorted(one.pk for one in raters)]


def read(study: Study, where: str) -> None:
    """Record that conversations were shown, unless this person has such a line for this hour."""
    _add([_hourly(Activity.line(study, Action.READ, f"Opened {where}."), "read")])


def exported(studies: Iterable[Study | None], what: str, *, is_paged: bool = False) -> None:
    """Record that data has left. The pages of one listing are one line an hour."""
    lines = [Activity.line(study, Action.EXPORTED, f"Took {what}.") for study in studies]
    _add([_hourly(line, what) for line in lines] if is_paged else lines)


def _hourly(line: Activity, kind: str) -> Activity:
    """Give the line a uid that is the same throughout the hour, so that it is stored only once."""
    line.uid = uuid5(NAMESPACE_OID, f"{line.study_uid} {line.user} {line.time:%F %H} {kind}")
    return line


def _add(lines: list[Activity]) -> None:
    lines = [line for line in lines if not (_folder() / f"{line.uid}.json").exists()]
    try:
        if Activity.objects.filter(uid__in=[line.uid for line in lines]).count() < len(lines):
            _store(lines)
    except DatabaseError:
        _set_aside(lines)
    else:
        store_waiting()


def _store(lines: list[Activity]) -> None:
    with locks.without_waiting(), transaction.atomic():
        Activity.objects.bulk_create(lines, ignore_conflicts=True)


def _folder() -> Path:
    return Path(settings.ATTUNE_HOME) / "waiting-activity"


def _set_aside(lines: list[Activity]) -> None:
    try:
        _folder().mkdir(mode=0o700, exist_ok=True)
        for line in lines:
            partial = _folder() / f"{uuid4()}.partial"
            partial.write_text(serializers.serialize("json", [line]), "utf-8")
            partial.replace(_folder() / f"{line.uid}.json")
    except OSError as error:
        # A full disk must not stop anyone from taking their data to safety.
        for line in lines:
            logging.getLogger(__name__).error("Not recorded (%s): %s, %s", error, line.study, line)


def store_waiting() -> None:
    """Move the lines that wait in files into the database, unless it is still busy."""
    for path in sorted(_folder().glob("*.json")):
        # Another process may have stored the file just now, or a power cut may have emptied it.
        with suppress(OSError, serializers.base.DeserializationError):
            found = serializers.deserialize("json", path.read_text("utf-8"))
            try:
                _store([one.object for one in found if isinstance(one.object, Activity)])
            except DatabaseError:
                return
            path.unlink()


def lines_of(studies: Iterable[Study], *, with_deleted: bool = False) -> QuerySet[Activity]:
    """Return these studies' lines, oldest first, with those of the whole site that concern them.

    A site-wide role concerns a study that was made later, but an earlier backup does not.
    """
    store_waiting()
    studies = list(studies)
    wanted = Q(study_uid__in=[one.uid for one in studies]) | Q(study_uid=None, action=Action.ROLE)
    if with_deleted:
        wanted |= Q(study_uid=None) | ~Q(study_uid__in=Study.objects.values("uid"))
    elif studies:
        wanted |= Q(study_uid=None, time__gte=min(one.created_at for one in studies))
    return Activity.objects.filter(wanted)
