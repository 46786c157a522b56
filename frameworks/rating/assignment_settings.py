"""Saving a study's assignment settings, and counting how far its places are filled."""

from collections import Counter
from typing import Any

from django.db import transaction

from frameworks.models import Study, Submission
from frameworks.refusal import Refusal
from frameworks.studies.gold_sets import gold_conversations
from frameworks.studies.places import common, is_common, is_reserved, with_places_taken
from frameworks.studies.setup import update_study
from frameworks.wording import counted


@transaction.atomic
def set_assignment(study: Study, **fields: Any) -> None:
    update_study(study, **fields)
    if study.gold_percent and not gold_conversations(study).exists():
        raise Refusal("No conversation has gold to mix in. Make a gold set first, under General.")
    if study.raters_each is None and study.common_percent:
        raise Refusal("A common share needs a number of raters for each conversation.")
    if fault := no_room(study):
        raise Refusal(fault)


def no_room(study: Study) -> str:
    """Explain it if the conversations that everyone rates use up each rater's whole cap.

    Returns an empty text otherwise. Importing more conversations can also cause this.
    """
    if not (study.rater_cap and 0 < study.common_percent < 100):
        return ""
    shared = common(study).count()
    if shared < study.rater_cap:
        return ""
    return (
        f"The common share is {counted(shared, 'conversation')}, so a cap of "
        f"{study.rater_cap} leaves no room for the rest. Lower the share, or raise the cap."
    )


def coverage(study: Study) -> dict[str, int]:
    """Count full conversations and open places, apart from those that everyone rates."""
    k = study.raters_each or 0
    rest = with_places_taken(study, reserved=False).exclude(is_common(study))
    tally = Counter(rest.values_list("taken", flat=True)) if k else Counter()
    return {
        "common": common(study).count(),
        "all": tally.total(),
        "full": sum(count for taken, count in tally.items() if taken >= k),
        "wanted": sum(count * max(k - taken, 0) for taken, count in tally.items()),
        "reserved": Submission.objects.filter(is_reserved(), rater__study=study).count(),
    }
