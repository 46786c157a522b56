"""What a study takes along from the studies whose conversations are copied into it."""

from collections.abc import Iterable

from frameworks.models import Activity, Removal, Study
from frameworks.models.rater import lineage
from frameworks.studies import endpoint_limit


def inherit(study: Study, sources: Iterable[Study]) -> None:
    """Record that the study holds conversations of these studies, and give it their limits."""
    found = Study.objects.filter(pk__in=[study.pk, *(one.pk for one in sources)])
    uids = {uid for one in found for uid in (str(one.uid), *one.copied_from)}
    for source in found:
        if source != study and str(source.uid) not in study.copied_from:
            Activity.record(source, Activity.Action.EXPORTED, "Made a later round or a copy of it.")
    study.copied_from = sorted(uids - {str(study.uid)})
    study.save(update_fields=["copied_from"])
    endpoint_limit.narrow(study, endpoint_limit.narrowest(one.endpoints for one in found))


def inherit_from_originals(loaded: Study) -> None:
    """Treat a study from a package as a copy of the study on this site that was packed, if any."""
    code = lineage(loaded.uid)
    inherit(loaded, [one for one in Study.objects.all() if lineage(one.uid) == code])
    # The record of a limit outlasts its study, so deleting that and loading it again lifts none.
    for one in Removal.objects.filter(kind=Removal.Kind.ENDPOINTS):
        if lineage(one.study_uid) == code:
            endpoint_limit.narrow(loaded, one.details["allowed"])
