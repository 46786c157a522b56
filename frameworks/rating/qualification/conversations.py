"""Who must take the qualification, and which conversations it uses."""

from collections.abc import Sequence

from frameworks.models import Phase, Qualification, Rater, Status, Study
from frameworks.models.conversation import ConversationQuerySet
from frameworks.studies.gold_sets import gold_conversations

SMALLEST_SIZE = 5


def is_required(rater: Rater) -> bool:
    """Whether the rater has still to take or finish the qualification."""
    if rater.qualification == Qualification.NOT_ASKED and rater.study.qualification_size:
        return rater.needs_training
    return rater.qualification == Qualification.PENDING


def waits_for_gold(rater: Rater) -> bool:
    """Whether the rater must qualify in a later round, whose panel has yet to rate enough."""
    study = rater.study
    if study.previous_round_id is None or not is_required(rater) or rater.gold_sets.exists():
        return False
    has_begun = rater.submissions.filter(phase=Phase.QUALIFICATION).exists()
    return not has_begun and candidates(study, study.practice).count() < study.qualification_size


def candidates(study: Study, practice: Sequence[str]) -> ConversationQuerySet:
    """The conversations that it can use, in the order in which it takes them."""
    return (
        gold_conversations(study, compared=True)
        .filter(is_example=False)
        .exclude(match_key__in=practice)
    )


def remaining(rater: Rater) -> list[int]:
    """The primary keys of the conversations to come. The next candidate replaces a skipped one."""
    if not is_required(rater):
        return []
    assigned = rater.submissions.filter(phase=Phase.QUALIFICATION).exclude(status=Status.SKIPPED)
    wanted = max(rater.study.qualification_size - assigned.count(), 0)
    unseen = candidates(rater.study, rater.study.practice).unseen_by(rater)
    return list(unseen.values_list("pk", flat=True)[:wanted])
