"""Withdrawal: a rater leaving a study, and a participant having their chats deleted.

A withdrawn chat is deleted with every copy that Attune has made of it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext

from frameworks.models import (
    Chat,
    Context,
    Conversation,
    Job,
    Judge,
    Rater,
    Removal,
    Study,
    Turn,
    match_key,
    rating_writes,
)
from frameworks.models.database import locks, wiping
from frameworks.models.removal import keyed_hash
from frameworks.refusal import Refusal
from frameworks.studies import rater_status, turning
from frameworks.studies.fields import usual_value
from frameworks.studies.systems import CONTEXT_NAMES


class WithdrawnChats:
    """Recognises withdrawn chats in imports and copies, from the record of removals."""

    def __init__(self) -> None:
        # by a chat's id, the studies that held it
        self._studies: dict[str, set[str]] = defaultdict(set)
        self._ids: dict[str, set[str]] = defaultdict(set)  # chats' ids, by the hash of their text
        for one in Removal.objects.filter(kind=Removal.Kind.CHAT):
            self._studies[one.subject].add(one.study_uid)
            if text := one.details.get("text"):
                self._ids[text].add(one.subject)

    def has_id(self, key: str, study: Study) -> bool:
        """Whether `key` was the id of a withdrawn chat. It is meant for ids that `study` lacks."""
        studies = self._studies.get(match_key(key), ())
        return bool(studies) and (_is_unique(key) or str(study.uid) in studies)

    def has(self, key: str, turns: Sequence[Turn]) -> bool:
        """Whether this is a withdrawn chat, and not another chat with the same id or words."""
        if _is_unique(key) and key in self._studies:
            return True
        ids = self._ids.get(_hash_of(turns), ()) if self._ids and turns else ()
        return bool(ids) and (match_key(key) in ids or not Chat.objects.filter(key=key).exists())


@transaction.atomic
def withdraw(rater: Rater, *, keep_ratings: bool) -> None:
    """Record a rater's own choice to leave the study.

    A closed study's statistics must not change. So if the rater's ratings count in such a study,
    they can leave only with `keep_ratings`. The choice also holds in each copy of the study, even a
    closed copy, where the rater has no way to ask.
    """
    if copies := rater.copies:
        locks.lock_site()  # Several studies are locked below, and this prevents a deadlock.
    for copy in copies:
        locks.lock_study(copy.study)
    rater_status.lock(rater)
    if rater.is_counted and not (keep_ratings or rater.study.is_open):
        raise Refusal(
            gettext(
                "This study is closed, so your ratings cannot be taken out here. "
                "You can still withdraw, and ask the research team to leave them out."
            )
        )
    _leave(rater, keep_ratings)
    for copy in copies:
        rater_status.lock(copy)
        with rater_status.even_if_closed(copy.study):
            _leave(copy, keep_ratings)


def _leave(rater: Rater, keep_ratings: bool) -> None:
    forbid_use = rater.forbids_use or not keep_ratings
    rater_status.set_consent(rater, withdrawn=True, forbid_use=forbid_use)
    if not keep_ratings:
        rater_status.discard_exports(rater.study)


def is_from_a_chat(conversation: Conversation) -> bool:
    """Whether the conversation is a participant's chat, or a copy of such a chat."""
    chats = Chat.objects.filter(key=conversation.key).exclude(conversation=None)
    return conversation.turns in chats.values_list("conversation__turns", flat=True)


@transaction.atomic
def leave_with_everything(participant: Rater) -> None:
    """Withdraw a participant from the study, and delete all their chats and answers."""
    withdraw_everything(participant)
    with rater_status.even_if_closed(participant.study):
        withdraw(participant, keep_ratings=False)


@transaction.atomic
def withdraw_everything(rater: Rater) -> None:
    """Delete all of a rater's chats and answers to questionnaires, in copies of the study too."""
    for own in (rater, *rater.copies):
        withdraw_chats(own, own.chats.all())
        own.responses.all().delete()
        Removal.objects.record(Removal.Kind.ANSWERS, own.uid, own.study)


@transaction.atomic
def withdraw_chats(rater: Rater, chats: Iterable[Chat]) -> None:
    """Delete these chats' messages, answers and ratings. Only a record of each withdrawal stays.

    This works even in a closed study, because the consent page promises it to participants.
    """
    locks.lock_site()
    for study in Study.objects.all():  # An import into any study may be storing a copy of the chat.
        locks.lock_study(study)
    # In a copy of the study, a chat can have another id and no text.
    chosen = {(one.number, one.started_at) for one in chats}
    for own in (rater, *rater.copies):
        _withdraw_chats_in_study(own, chosen)
    wiping.wipe_after_commit()


def _withdraw_chats_in_study(rater: Rater, chosen: set[tuple[int, datetime]]) -> None:
    locks.lock_all_writes(rater.study)
    held = rater.chats.filter(withdrawn_at=None)
    for chat in (one for one in held if (one.number, one.started_at) in chosen):
        turns = chat.conversation.turns if chat.conversation else chat.turns()
        _record(rater.study, chat.key, turns, chat.started_at)
        if chat.conversation or chat.messages.exists():
            _empty(chat)
            erase_copies(chat.key, chat.started_at, turns, chat.conversation)
            # Delete every upload that may hold the chat, since a workbook or an archive cannot be
            # searched.
            Job.objects.filter(pk__in=_uploads_that_may_hold_a_chat(rater.study)).delete()
        else:  # Nothing was said, so the chat must not count towards the participant's limit.
            chat.delete()
    rater_status.discard_exports(rater.study)


def erase_copies(
    key: str, since: datetime, turns: Sequence[Turn] = (), original: Conversation | None = None
) -> None:
    """Delete the conversations and contexts, in any study, that hold a withdrawn chat."""
    withdrawn, every = WithdrawnChats(), Study.objects.all()
    alike = Q(match_key=match_key(key)) | (Q(turns=turns) if turns else Q())
    contexts = [c for c in Context.objects.filter(alike) if withdrawn.has(c.key, c.turns)]
    conversations = Conversation.objects.filter(study__in=every)
    copies = {one for one in conversations.filter(alike) if withdrawn.has(one.key, one.turns)}
    # Add the original explicitly, since the search above can miss a chat that has no text.
    copies |= {original} if original else set()
    for context in contexts:
        own = conversations.filter(study__in=[context.study, *context.study.later_rounds])
        copies |= {one for one in own if usual_value(one.metadata, CONTEXT_NAMES) == context.key}
    holders: list[Context | Conversation] = [*contexts, *copies]
    studies = sorted({one.study for one in holders}, key=lambda study: study.pk)
    locks.lock_all_writes(*studies)
    for pair in conversations.filter(pk__in=[one.pk for one in copies]).and_their_pairs().pairs():
        _forget_in_imports(pair)
        _erase(pair)
    for one in holders:
        _record(one.study, one.key, one.turns, since)
        _forget_in_imports(one)
    for copy in copies:
        _erase(copy)
    for context in contexts:
        context.delete()
    for study in studies:
        study.jobs.all().delete()
        rater_status.discard_exports(study)
        with rater_status.even_if_closed(study):
            turning.put_in_order(study)
            study.bump_revision(everything=True)


def _is_unique(key: str) -> bool:
    """Whether the id is a random one that Attune made for a chat.

    Any other id, such as 12, can also name an unrelated conversation in another file.
    """
    return bool(re.fullmatch(r"chat-[0-9a-f]{12}", key))


def _hash_of(turns: Sequence[Turn]) -> str:
    """Hash a chat's words. Blank turns, as a package without texts has, identify no chat."""
    texts = [turn["text"] for turn in turns]
    return keyed_hash(*texts) if any(texts) else ""


def _record(study: Study, key: str, turns: Sequence[Turn], since: datetime) -> None:
    details = {"text": _hash_of(turns), "since": since.isoformat()}
    Removal.objects.record(Removal.Kind.CHAT, match_key(key), study, **details)


def _uploads_that_may_hold_a_chat(study: Study) -> list[int]:
    uploads = Job.objects.exclude(step=Job.Step.EXPORT).filter(files__isnull=False)
    with_texts = ("conversations", "contexts")
    return [job.pk for job in uploads if job.order["what"] in with_texts or job.study == study]


def _empty(chat: Chat) -> None:
    chat.responses.all().delete()
    chat.messages.all().delete()
    Chat.objects.filter(pk=chat.pk).update(withdrawn_at=timezone.now())


def _erase(conversation: Conversation) -> None:
    for judge in Judge.objects.filter(rater__study=conversation.study):
        # If an LLM judge's prompt uses this conversation as an example, clear all its examples.
        if conversation.match_key in judge.examples:
            judge.parts = {name: part | {"examples": ""} for name, part in judge.parts.items()}
            judge.save(update_fields=["parts"])
    for chat in Chat.objects.filter(conversation=conversation):
        _empty(chat)
    rating_writes.erase_conversation(conversation)


def _forget_in_imports(one: Context | Conversation) -> None:
    """Delete the earlier versions of a conversation or context that imports keep for an undo."""
    if isinstance(one, Context):
        gone = {"contexts": [one.pk]}
    else:
        submissions = list(one.submissions.values_list("pk", flat=True))
        gone = {"conversations": [one.pk], "comments": submissions}
    for run in one.study.imports.all():
        kept = [run.before.get(part, {}).pop(str(pk), None) for part in gone for pk in gone[part]]
        if any(kept):
            run.save(update_fields=["before"])
