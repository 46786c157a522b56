"""Which assistant a participant gets, and the order of their steps.

Each chat has four steps: the questions before it, the chat itself, its ratings, and the questions
after it. The exit questions follow the last chat.
"""

import random

from django.utils import timezone

from frameworks.models import (
    Allocation,
    Assistant,
    Chat,
    Rater,
    Status,
    Study,
    Submission,
    When,
)
from frameworks.models.database import locks
from frameworks.rating import queries
from frameworks.studies.questionnaires.responses import Due, unanswered


def allocate(rater: Rater) -> Allocation | None:
    """Give a participant an assistant, or return None if no assistant takes new participants.

    This is block randomisation. A block holds each assistant once, in an order drawn from the
    study's seed and the block's number. Call this in a transaction.
    """
    study = rater.study
    locks.lock_study(study)
    if not (assistants := open_assistants(study)):
        return None
    earlier = Allocation.objects.filter(rater__study=study)
    last = earlier.last()
    block = (last and last.block) or 1
    taken = set(earlier.filter(block=block).values_list("assistant", flat=True))
    if not (left := [one for one in assistants if one.pk not in taken]):
        block, left = block + 1, assistants

    def rank(assistant: Assistant) -> float:
        return random.Random(f"{study.chat_settings.seed}:{block}:{assistant.name}").random()

    number = last.number + 1 if last else 1
    return Allocation.objects.create(
        rater=rater, assistant=min(left, key=rank), number=number, block=block
    )


def open_assistants(study: Study) -> list[Assistant]:
    """List the assistants that a new participant can be given."""
    taking = study.assistants.filter(takes_new=True)
    return [one for one in taking if study.may_send_to(one.endpoint)]


def allocation_of(rater: Rater) -> Allocation | None:
    return Allocation.objects.filter(rater=rater).first()


def current_chat(rater: Rater) -> Chat | None:
    """Return the participant's unfinished chat: still open, or awaiting ratings or answers."""
    return rater.chats.filter(finished_at=None, withdrawn_at=None).last()


def has_finished(rater: Rater) -> bool:
    return Allocation.objects.filter(rater=rater, finished_at__isnull=False).exists()


def next_step(rater: Rater) -> Due | Chat | Submission | None:
    """Return the questionnaire, chat or rating that the participant is in the middle of, if any.

    As a side effect, this marks a chat as finished once all its steps are done. It also marks the
    participant as finished once they have answered the exit questions.
    """
    if chat := current_chat(rater):
        if chat.is_open:
            is_new = not chat.messages.exists()
            return (unanswered(rater, When.BEFORE_CHAT, chat) if is_new else None) or chat
        if rater.submissions.filter(conversation=chat.conversation_id, status=Status.DRAFT):
            return queries.numbered(rater, chat.number)
        if due := unanswered(rater, When.AFTER_CHAT, chat):
            return due
        Chat.objects.filter(pk=chat.pk).update(finished_at=timezone.now())
    leaving = Allocation.objects.filter(rater=rater, stopped_at__isnull=False, finished_at=None)
    if leaving.exists():
        if due := unanswered(rater, When.EXIT):
            return due
        leaving.update(finished_at=timezone.now())
    return None
