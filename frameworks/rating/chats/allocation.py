"""Giving each participant an assistant, in seeded random blocks."""

import random

from frameworks.models import Allocation, Assistant, Rater
from frameworks.models.database import locks


def allocate(rater: Rater) -> Allocation | None:
    """Give the next place of the present block. Returns None if no assistant takes newcomers.

    A block holds each assistant once, in an order drawn from the study's seed and the block's
    number. Call this in a transaction.
    """
    study = rater.study
    locks.lock_study(study)
    if not (assistants := list(study.assistants.filter(takes_new=True))):
        return None
    earlier = Allocation.objects.filter(rater__study=study)
    last = earlier.last()
    block = (last and last.block) or 1
    taken = set(earlier.filter(block=block).values_list("assistant", flat=True))
    if not (left := [one for one in assistants if one.pk not in taken]):
        block, left = block + 1, assistants

    def place(assistant: Assistant) -> float:
        return random.Random(f"{study.chat_settings.seed}:{block}:{assistant.name}").random()

    number = last.number + 1 if last else 1
    return Allocation.objects.create(
        rater=rater, assistant=min(left, key=place), number=number, block=block
    )
