"""Setting some gold-rated conversations aside as a test set for LLM judges.

A judge's prompt can then be tested on conversations that it was not tuned on.
"""

import random
from collections import defaultdict

from django.db import transaction

from frameworks.judges.example_contexts import contexts_of_pairs, given_away
from frameworks.models import Judge, Study
from frameworks.models.conversation import ConversationQuerySet
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import activity
from frameworks.studies.gold_sets import gold_conversations
from frameworks.wording import counted

SMALLEST_PART = 10  # the fewest conversations on which a verdict is given


def candidates(study: Study) -> ConversationQuerySet:
    """Return the conversations that may be set aside as a test set.

    Each was rated by at least two panel members, and is not an example in a prompt or the codebook.
    """
    prompts = Judge.objects.filter(rater__study=study).values_list("examples", flat=True)
    shown = set().union(*prompts, *study.example_keys.values())
    return gold_conversations(study, compared=True).exclude(given_away(study, shown))


@transaction.atomic
def set_aside(study: Study, size: int) -> None:
    """Set `size` random gold conversations aside, or about as many pairs, in whole contexts.

    A study can do this only once. Otherwise a researcher could keep drawing until a judge passes.
    """
    locks.lock_study(study)
    if study.conversations.filter(is_set_aside=True).exists():
        raise Refusal("Part of this study's gold is already set aside.")
    pks = list(candidates(study).values_list("pk", flat=True))
    if not SMALLEST_PART <= size <= len(pks) - SMALLEST_PART:
        raise Refusal(
            f"Set at least {SMALLEST_PART} {study.item_word}s aside, and leave as many. "
            f"The study has {counted(len(pks), study.item_word)} that two members rated, besides "
            "examples."
        )
    # The pairs of a context go together, since tuning a prompt on one of them helps with the rest.
    contexts, groups = contexts_of_pairs(study), defaultdict(list)
    for pk in pks:
        groups[contexts.get(pk, pk)].append(pk)
    drawn: list[int] = []
    for group in random.SystemRandom().sample(list(groups.values()), len(groups)):
        if len(drawn) < size and len(drawn) + len(group) <= len(pks) - SMALLEST_PART:
            drawn += group
    if len(drawn) < SMALLEST_PART:
        raise Refusal(
            "A context's pairs are set aside together, and too few contexts have gold to set "
            f"{SMALLEST_PART} pairs aside and leave as many."
        )
    chosen = study.conversations.filter(pk__in=drawn)
    chosen.update(is_set_aside=True)
    activity.changed(study, f"Set aside the gold of {counted(len(drawn), study.item_word)}.")
    # A judge that has already rated these conversations counts as tested on them, because the
    # verdict that was shown for it included them.
    Judge.objects.filter(rater__submissions__conversation__in=chosen).update(is_tested=True)
    study.bump_revision()


@transaction.atomic
def count_as_tested(judge: Judge) -> None:
    """Mark the judge as tested on the set-aside conversations, which reveals its result on them.

    It then counts among the judges that were tried on this test set.
    """
    if not judge.rater.submissions.filter(conversation__is_set_aside=True).exists():
        raise Refusal("It has not rated the conversations that are set aside. Do step 1 first.")
    Judge.objects.filter(pk=judge.pk).update(is_tested=True)
    activity.changed(judge.rater.study, f"Tested judge no. {judge.pk} on the set-aside gold.")
    judge.rater.study.bump_revision()
