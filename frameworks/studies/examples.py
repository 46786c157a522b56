"""Making a conversation an example in the codebook, and taking it out again."""

from django.db import transaction

from frameworks.models import Conversation, Dimension, Example, Study
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import adjudication, codebook, discussion
from frameworks.studies.withdrawal import is_from_a_chat

MOST_A_DIMENSION = 10


@transaction.atomic
def add_example(
    conversation: Conversation, dimension: Dimension, turn: int, value: int, reason: str
) -> None:
    study, reason = conversation.study, reason.replace("\r\n", "\n").strip()
    others = _other_examples(study, conversation.match_key, dimension.key, turn)
    conversation.refresh_from_db()
    adjudication.check_values(conversation, {(dimension.pk, turn): value}, reason)
    shown = conversation.sides() if conversation.is_pair else (conversation,)
    if not all(one.turns for one in shown):
        raise Refusal(f"A {study.item_word} without text cannot be an example.")
    if study.has_chats or any(map(is_from_a_chat, shown)):
        raise Refusal(
            "A participant's chat cannot be an example: other participants would read it, and it "
            "could not be withdrawn. Write a made-up example in the guidelines."
        )
    if conversation.is_set_aside:
        raise Refusal(
            f"This {study.item_word} is set aside for testing judges, so it cannot be an example."
        )
    if sum(one["dimension"] == dimension.key for one in others) >= MOST_A_DIMENSION:
        raise Refusal(
            f"{dimension.label} has {MOST_A_DIMENSION} examples, the most. Remove one first."
        )
    new = Example(
        conversation=conversation.match_key,
        turns=shown[0].turns,
        dimension=dimension.key,
        turn=turn,
        value=value,
        reason=reason,
    )
    if conversation.is_pair:
        new["versus_turns"] = shown[-1].turns
    codebook.record(study, [*others, new])
    discussion.drop_corrections(conversation.submissions.all())


@transaction.atomic
def remove_example(study: Study, conversation_key: str, dimension_key: str, turn: int) -> None:
    codebook.record(study, _other_examples(study, conversation_key, dimension_key, turn))


def _other_examples(study: Study, *key: object) -> list[Example]:
    """Lock the study, and list its examples except the one that `key` names.

    `key` is a conversation's match key, a dimension's key and a turn.
    """
    locks.lock_all_writes(study)
    study.refresh_from_db()
    study.require_open()
    every = study.codebook.examples
    return [one for one in every if (one["conversation"], one["dimension"], one["turn"]) != key]
