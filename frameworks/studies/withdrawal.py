"""Withdrawal: a rater leaving a study, and a participant having their chats deleted.

A withdrawn chat is deleted with every copy that Attune has made of it.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext

from frameworks.models import Chat, Context, Conversation, Rater, Removal, Study, Turn, match_key
from frameworks.models.database import locks, wiping
from frameworks.refusal import Refusal
from frameworks.studies import rater_status
from frameworks.studies.erasing import deleting, records
from frameworks.studies.erasing.reach import Reach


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
    deleting.lock_every_study()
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
        records.record_withdrawal(rater.study, chat.key, turns, chat.started_at)
        if chat.conversation or chat.messages.exists():
            deleting.empty_chat(chat)
            erase_copies(chat.key, chat.started_at, turns, chat.conversation)
            rater.study.jobs.filter(files__isnull=False).delete()
            deleting.discard_uploads_of_texts(Study.objects.all())
        else:  # Nothing was said, so the chat must not count towards the participant's limit.
            chat.delete()
    rater_status.discard_exports(rater.study)


def erase_copies(
    key: str, since: datetime, turns: Sequence[Turn] = (), original: Conversation | None = None
) -> None:
    """Delete the conversations and contexts, in any study, that hold a withdrawn chat."""
    is_withdrawn = records.Erased().is_withdrawn_chat
    alike = Q(match_key=match_key(key)) | (Q(turns=turns) if turns else Q())
    conversations = Conversation.objects.filter(study__in=Study.objects.all())
    rows: list[records.Row] = [*Context.objects.filter(alike), *conversations.filter(alike)]
    copies = [one for one in rows if is_withdrawn(one.key, one.turns)]
    # Add the original explicitly, since the search above can miss a chat that has no text.
    reach = Reach([*copies, original] if original else copies)
    for one in reach.rows:
        records.record_withdrawal(one.study, one.key, one.turns, since)
    deleting.delete(reach)
