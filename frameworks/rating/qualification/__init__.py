"""The qualification: a test on gold conversations that a new rater must pass to be counted.

This module says who takes the test, and records the outcome.
`scoring.py` calculates the score. It loads NumPy, so it is imported only on use.
"""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from frameworks.models import Phase, Qualification, Rater, Status, Study
from frameworks.rating.qualification.conversations import candidates
from frameworks.refusal import Refusal
from frameworks.studies import activity, rater_status

SMALLEST_SIZE = 5


def is_required(rater: Rater) -> bool:
    """Whether the rater has still to take or finish the qualification."""
    if rater.qualification == Qualification.NOT_ASKED and rater.study.qualification_size:
        return rater.needs_training
    return rater.qualification == Qualification.PENDING


def waits_for_gold(rater: Rater) -> bool:
    """Whether the rater's qualification test cannot start yet, for lack of reference answers.

    This happens only in a study's later rounds, until the panel has rated enough conversations.
    """
    study = rater.study
    if study.previous_round_id is None or not is_required(rater) or rater.gold_sets.exists():
        return False
    has_begun = rater.submissions.filter(phase=Phase.QUALIFICATION).exists()
    return not has_begun and candidates(study, study.practice).count() < study.qualification_size


def remaining(rater: Rater) -> list[int]:
    """List the primary keys of the rater's coming conversations in the qualification.

    A skipped conversation is replaced by the next candidate.
    """
    if not is_required(rater):
        return []
    assigned = rater.submissions.filter(phase=Phase.QUALIFICATION).exclude(status=Status.SKIPPED)
    wanted = max(rater.study.qualification_size - assigned.count(), 0)
    unseen = candidates(rater.study, rater.study.practice).unseen_by(rater)
    return list(unseen.values_list("pk", flat=True)[:wanted])


# The outcome


@transaction.atomic
def record(rater: Rater, outcome: Qualification, **result: Any) -> None:
    """Store an outcome. `result` holds the other fields of its `QualificationResult`."""
    rater_status.lock(rater)
    rater.study.require_open()
    rater.results.create(outcome=outcome, **result)
    if result.get("is_override"):
        old, new = {"qualification": rater.qualification}, {"qualification": outcome}
        activity.changed_values(rater.study, f"Decided for rater no. {rater.pk}", old, new)
    rater_status.change(rater, qualification=outcome)


def score_if_complete(rater: Rater) -> None:
    """Score the qualification if the rater has finished it, or no conversation is left for them."""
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


# A manager's settings


def require_possible(study: Study, practice: Sequence[str], size: int) -> None:
    """Refuse a qualification test if too few conversations suit it, or the panel disagrees.

    The pass mark is a share of the panel's own kappa, so that kappa must be above zero.
    """
    from frameworks.rating.qualification.scoring import panel_kappa

    if (have := candidates(study, practice).count()) < size:
        raise Refusal(
            f"The qualification needs {size} {study.item_word}s that two members of the default "
            f"gold set have rated, besides those for practice. There are {have}."
        )
    if (panel_kappa(study, practice, size) or 0) <= 0:
        raise Refusal(
            "The panel does not agree better than chance on these conversations, so it sets "
            "no bar. Use more conversations, or another gold set."
        )


def switch_off(study: Study) -> None:
    """Let the raters who are in the middle of the qualification go on to the main work."""
    for rater in study.raters.filter(qualification=Qualification.PENDING):
        record(rater, Qualification.NOT_ASKED, note="The qualification was switched off.")
