"""The export layout of studies' activity, and the line that an export adds to it."""

from collections.abc import Iterable, Mapping
from typing import Any

from frameworks.accounts.rights import acting_rights
from frameworks.exchange.exports.selection import Rows, Selection
from frameworks.models import Study
from frameworks.studies import activity


def activity_layout(selection: Selection) -> Rows:
    """Write a row for each line. One that concerns the whole site has no study."""
    lines = activity.lines_of(selection.studies, with_deleted=selection.deleted_studies)
    slugs = {study.uid: study.slug for study in selection.studies}
    yield "time", "user", "study", "action", "detail"
    for one in lines.iterator():
        study = slugs.get(one.study_uid, one.study) if one.study_uid else None
        yield f"{one.time:%Y-%m-%dT%H:%M:%SZ}", one.user, study, one.action, one.detail


def record_export(
    studies: Iterable[Study], layout: str, way: str, options: Mapping[str, Any]
) -> None:
    """Record that a file was handed over. `way` says how, as in “by command”.

    `options` holds the values of `Selection.OPTIONS`.
    """
    what = f"the layout {layout}"
    if layout == "study":  # A package holds the study's earlier rounds too.
        rounds = (own for one in studies for own in one.rounds)
        what, studies = "a replication package", filter(acting_rights().may_read, rounds)
    choices = {"with pseudonyms": options["pseudonyms"], "without texts": options["without_texts"]}
    activity.exported(studies, ", ".join([f"{what} {way}", *filter(choices.get, choices)]))
