"""The two steps before a new rater's main work, in their order: practice, then qualification."""

import random

from django.db import transaction

from frameworks.models import Phase, Qualification, Rater, Status, Study, Submission
from frameworks.models.database import locks
from frameworks.rating import practice, qualification, queries
from frameworks.rating.assignment import Assignment
from frameworks.studies.setup import update_study


def choose(rater: Rater, number: int) -> Assignment | None:
    """Choose the rater's next conversation for practice or the qualification, if any is left."""
    if rater.qualification == Qualification.NOT_ASKED and qualification.is_required(rater):
        rater.qualification = Qualification.PENDING
        rater.save(update_fields=["qualification"])
        rater.study.bump_revision()
    if left := practice.remaining(rater):
        return left[0], Phase.PRACTICE
    if left := qualification.remaining(rater):
        return random.Random(f"{rater.pk}:{number}").choice(left), Phase.QUALIFICATION
    return None


def step_of(submission: Submission) -> tuple[int, int] | None:
    """Return how far into practice or the qualification test this submission is.

    For example, (2, 5) is the second of five conversations. In other phases, return None.
    """
    rater = submission.rater
    if submission.phase == Phase.PRACTICE:
        had, left = rater.submissions.filter(phase=Phase.PRACTICE), practice.remaining(rater)
    elif submission.phase == Phase.QUALIFICATION and submission.status != Status.SKIPPED:
        had = rater.submissions.filter(phase=Phase.QUALIFICATION).exclude(status=Status.SKIPPED)
        left = qualification.remaining(rater)
    else:
        return None
    return had.filter(number__lte=submission.number).count(), had.count() + len(left)


def has_just_passed(rater: Rater) -> bool:
    """Whether the rater has passed the qualification, and finished no conversation since.

    Pages show a "you passed" notice for as long as this is true. A notice that was shown only once
    would be lost if the connection dropped.
    """
    if rater.qualification != Qualification.PASSED:
        return False
    counts = queries.tally(rater)
    done = {phase for status, phase in counts if status in (Status.SUBMITTED, Status.SKIPPED)}
    return done - {Phase.PRACTICE} == {Phase.QUALIFICATION}


@transaction.atomic
def set_training(
    study: Study,
    practice: list[str],
    size: int,
    percent: int,
    minimums: dict[str, float] | None = None,
) -> None:
    """Save the practice conversations, and the qualification's size (0 for none) and pass mark."""
    locks.lock_all_writes(study)
    study.require_open()
    if size:
        qualification.require_possible(study, practice, size)
    else:
        qualification.switch_off(study)
    update_study(
        study,
        practice=practice,
        qualification_size=size,
        qualification_percent=percent,
        qualification_minimums=minimums or {},
    )
