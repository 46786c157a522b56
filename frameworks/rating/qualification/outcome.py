"""Deciding and recording whether a rater has passed the qualification."""

from typing import Any

from django.db import transaction

from frameworks.models import Qualification, Rater, Status
from frameworks.rating.qualification.conversations import remaining, waits_for_gold
from frameworks.studies import rater_status


@transaction.atomic
def record(rater: Rater, outcome: Qualification, **result: Any) -> None:
    """Store an outcome. `result` holds the other fields of its `QualificationResult`."""
    rater_status.lock(rater)
    rater.study.require_open()
    rater.results.create(outcome=outcome, **result)
    rater_status.change(rater, qualification=outcome)


def score_if_complete(rater: Rater) -> None:
    """Score the qualification once the rater has finished it, or no conversation is left for it."""
    if rater.qualification != Qualification.PENDING or not rater.study.is_open:
        return
    if rater.gold_sets.exists():
        record(rater, Qualification.NOT_ASKED, note="They joined a gold set.")
        return
    if rater.submissions.filter(status=Status.DRAFT).exists() or remaining(rater):
        return
    if waits_for_gold(rater):
        return
    from frameworks.rating.qualification.scoring import result_of

    outcome, result = result_of(rater)
    with transaction.atomic():
        rater_status.lock(rater)
        # Another tab, or a manager, may have recorded an outcome during the scoring.
        if rater.qualification == Qualification.PENDING:
            record(rater, outcome, **result)
