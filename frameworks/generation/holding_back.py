"""Making contexts for models to reply to, by cutting the last reply off existing conversations."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction

from frameworks.exchange.imports.undo import overwrite
from frameworks.generation.runs import require_without_chats
from frameworks.models import Chat, Context, Conversation, ImportRun, Study, Turn, match_key
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import turning
from frameworks.studies.fields import fields_of_singles, group_key, usual_value
from frameworks.studies.replies import (
    REFERENCE,
    reference_in,
    split,
    up_to_last_reply,
    with_reply,
    worked_on,
)
from frameworks.studies.systems import (
    CONTEXT,
    CONTEXT_NAMES,
    SYSTEM_NAMES,
    field_for_systems,
    system_of,
)
from frameworks.studies.withdrawal import is_from_a_chat
from frameworks.wording import counted, quoted


@dataclass
class Candidate:
    """An unsaved context, and the conversations that reply to it."""

    context: Context
    conversations: list[Conversation]


def candidates(study: Study, size: int | None = None) -> list[Candidate]:
    """List the contexts that cutting the last reply off the study's conversations would give.

    With `size`, that many are chosen by a hash of their ids, so a dry run shows the same choice.
    """
    require_without_chats(study)
    by_key = defaultdict(list)
    for one in study.conversations.singles().with_text().order_by("position"):
        if split(up_to_last_reply(one.turns))[0]:
            by_key[match_key(usual_value(one.metadata, CONTEXT_NAMES) or one.key)].append(one)
    if not by_key:
        raise Refusal(
            f"The study {study.slug} has no contexts, and no conversation with a reply to hold "
            "back. Import contexts first."
        )
    if size is not None and not 0 < size <= len(by_key):
        raise Refusal(f"Hold back from 1 to {len(by_key):,} contexts.")
    chosen = set(sorted(by_key, key=lambda key: hashlib.sha256(key.encode()).digest())[:size])
    found = [
        Candidate(_context(study, key, own), own) for key, own in by_key.items() if key in chosen
    ]
    if used := worked_on(_reshaped(found)):
        raise Refusal(
            f"Raters have been given {quoted(used[0].key)}, which does not end on a single reply, "
            "so they could tell it from an assistant's. Copy the conversations into a new study, "
            "and hold their replies back there."
        )
    return found


@transaction.atomic
def hold_back(study: Study, size: int | None = None, user: User | None = None) -> ImportRun:
    """Store the contexts, and label each of their conversations with its context and system.

    Those conversations are also made to end on a single reply, as a generated one does, so that
    raters cannot tell them apart. All of this is recorded as an import, which can be undone.
    """
    locks.lock_all_writes(study)
    if study.contexts.exists():
        raise Refusal(f"The study {study.slug} already has contexts. To add more, import them.")
    found = candidates(study, size)
    conversations = [one for own in found for one in own.conversations]
    of_chats = set(Chat.objects.values_list("key", flat=True))
    if chat := next((c for c in conversations if c.key in of_chats and is_from_a_chat(c)), None):
        raise Refusal(f"{chat} is a participant's chat, so it cannot be sent to other models.")
    with_reference = sum(bool(one.context.reference) for one in found)
    summary = f"{counted(len(found), 'context')}, {with_reference:,} with a reference."
    if reshaped := _reshaped(found):
        summary += f" To look like an assistant's, {counted(len(reshaped), 'conversation')} had "
        summary += "closing words removed or a reply joined into one turn."
    run = study.imports.create(file_name="The study's conversations", summary=summary, user=user)
    tagged, field = {}, field_for_systems(fields_of_singles(study))
    for candidate in found:
        candidate.context.run = run
        for one in candidate.conversations:
            names = {CONTEXT: candidate.context.key, field: one.metadata.get(field) or _system(one)}
            tagged[one.pk] = {"turns": _shaped(one), "metadata": one.metadata | names}
    Context.objects.bulk_create((one.context for one in found), batch_size=1000)
    overwrite(run, Conversation, tagged)
    turning.put_in_order(study)
    run.save(update_fields=["before"])
    run.relies_on.set({one.run_id for one in conversations if one.run_id})
    study.bump_revision(everything=True)
    return run


def _shaped(conversation: Conversation) -> list[Turn]:
    """Return the turns without the seeker's closing words, and with the last reply as one turn."""
    return with_reply(*split(up_to_last_reply(conversation.turns)))


def _reshaped(found: list[Candidate]) -> list[Conversation]:
    return [one for own in found for one in own.conversations if _shaped(one) != one.turns]


def _system(conversation: Conversation) -> str:
    """Name the system that replied. If the metadata names none, the reply is a reference."""
    named = system_of(conversation.metadata)
    return REFERENCE if group_key(named) in ("", REFERENCE) else named


def _context(study: Study, key: str, conversations: list[Conversation]) -> Context:
    """Make the context that these conversations share, with the metadata that they agree on."""
    parts = [split(up_to_last_reply(one.turns)) for one in conversations]
    if len(key) > 255 or any(turns != parts[0][0] for turns, _ in parts):
        raise Refusal(
            f"The conversations of the context {quoted(key)} differ before their last reply, so "
            "it is not one context. Import the contexts from a file."
        )
    own = zip(conversations, parts, strict=True)
    references = [reply for one, (_, reply) in own if _system(one) == REFERENCE]
    references += [reference_in(one.metadata) for one in conversations]
    shared = {
        name: value
        for name, value in conversations[0].metadata.items()
        if all(one.metadata.get(name) == value for one in conversations)
        if not usual_value({name: value}, SYSTEM_NAMES)
    }
    reference = next(filter(None, references), "")
    return Context(
        study=study, key=key, match_key=key, turns=parts[0][0], reference=reference, metadata=shared
    )
