"""The task with which a worker asks for a reply.

What a participant can do: start a chat, send a message, try a reply again, and end it.

Each of these can be sent twice, and has its effect once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _
from django_tasks import task

from frameworks.jobs import lifecycle
from frameworks.models import (
    Allocation,
    Chat,
    ChatReply,
    Conversation,
    Message,
    Origin,
    Rater,
    Role,
    Status,
    Turn,
    match_key,
)
from frameworks.models.chat import PARTICIPANT
from frameworks.models.database import locks, sql
from frameworks.rating import navigation, next_conversation, participants
from frameworks.rating.chats.allocation import allocate
from frameworks.refusal import Refusal
from frameworks.storable import storable


# Queued tasks name this function by its path, so it must stay here.
@task(queue_name="chats")
def work(pk: int, attempt: int) -> None:
    """Start the reply and return, since fifty participants may be waiting at once."""
    from frameworks.rating.chats.writing import (
        in_this_process,  # The `openai` client is slow to import.
    )

    in_this_process().start(pk, attempt)


_MOST_UNANSWERED = 10  # So many messages whose reply failed do not count towards a chat's limit.


def why_no_new_chat(rater: Rater) -> str:
    """Tell a participant why they cannot start a chat, or return an empty text."""
    study, allocation = rater.study, participants.allocation_of(rater)
    if why := _why_stopped(rater) or _why_out_of_tokens(rater):
        return why
    if allocation and allocation.stopped_at:
        return _("You have finished chatting.")
    if rater.chats.count() >= study.chat_settings.most_chats:
        return _("You have had as many chats as this study allows.")
    if study.is_paused:
        return _("The study is paused. Please come back later.")
    if not (allocation or study.assistants.filter(takes_new=True).exists()):
        return _("The study has no assistant for you yet. Please come back later.")
    return ""


def counted_chats(rater: Rater) -> set[int]:
    """Return the conversation of each chat that counts towards the fewest, by being rated."""
    rated = rater.submissions.filter(status=Status.SUBMITTED)
    return set(rated.values_list("conversation", flat=True))


def may_stop(rater: Rater) -> bool:
    """Whether they have chatted enough to go on to the exit questions, or can chat no more."""
    allocation, limits = participants.allocation_of(rater), rater.study.chat_settings
    if not allocation or allocation.stopped_at or _why_stopped(rater):
        return False
    return not participants.current_chat(rater) and (
        len(counted_chats(rater)) >= limits.least_chats
        or rater.chats.count() >= limits.most_chats
        or limits.is_out_of_tokens
    )


def why_no_message(chat: Chat, said: list[Message]) -> str:
    """Tell a participant why a chat takes no more messages, or return an empty text."""
    if why := _why_no_reply(chat):
        return why
    failed = sum(one.reply.has_failed for one in said)
    most = chat.rater.study.chat_settings.most_messages
    if len(said) - min(failed, _MOST_UNANSWERED) >= most:
        message = _("This chat has reached its limit of %(most)s messages. End it to go on.")
        return message % {"most": most}
    return ""


@transaction.atomic
def start(rater: Rater) -> Chat:
    locks.lock_study(rater.study)
    next_conversation.lock(rater)
    if chat := participants.current_chat(rater):
        return chat
    if why := why_no_new_chat(rater):
        raise Refusal(why)
    allocation = participants.allocation_of(rater) or allocate(rater)
    assert allocation
    last = rater.chats.last()
    return rater.chats.create(assistant=allocation.assistant, number=last.number + 1 if last else 1)


def send(chat: Chat, position: int, text: str) -> None:
    """Store the message at this position, and ask for its reply.

    The checks come before the transaction, since on SQLite every rater's save waits for that.
    """
    text, said = storable(text).replace("\r\n", "\n").strip(), chat.said()
    if any((one.position, one.text) == (position, text) for one in said):
        return
    if why := why_no_message(chat, said):
        raise Refusal(why)
    if position != len(said) + 1:
        raise _moved_on()
    if said and said[-1].reply.is_busy:
        raise Refusal(_("Wait for the reply, and send this then."))
    if not text:
        raise Refusal(_("Write a message first."))
    if len(text) > (most := chat.rater.study.chat_settings.most_characters):
        message = _("A message can have %(most)s characters, and this has %(count)s. Shorten it.")
        raise Refusal(message % {"most": f"{most:,}", "count": f"{len(text):,}"})
    try:
        with _asking(chat):
            _ask(chat.messages.create(position=position, text=text))
    except IntegrityError:  # Another request has just stored a message at this position.
        if not chat.messages.filter(position=position, text=text).exists():
            raise _moved_on() from None


def try_again(chat: Chat, reply_pk: int) -> None:
    """Ask again for the last message's reply, if this try at it is still the latest."""

    def failed() -> Message | None:
        last = chat.messages.last()
        return last if last and last.reply.pk == reply_pk and last.reply.has_failed else None

    if failed():
        if why := _why_no_reply(chat):
            raise Refusal(why)
        with _asking(chat):
            if message := failed():
                _ask(message)


def _moved_on() -> Refusal:
    return Refusal(_("This chat has moved on in another tab. Read it, and send this again."))


@transaction.atomic
def end(chat: Chat) -> None:
    """Make the chat a conversation, and give that to its participant to rate."""
    rater, study = chat.rater, chat.rater.study
    locks.lock_study(study)
    _lock(chat)
    if not chat.is_open:
        return
    if why := _why_stopped(rater):
        raise Refusal(why)
    lifecycle.cancel(ChatReply.objects.filter(to__chat=chat), "The participant ended the chat.")
    turns = chat.turns()
    if not any(turn["role"] == Role.SUPPORTER for turn in turns):
        said, lasting = chat.said(), (ChatReply.Failure.FILTERED, ChatReply.Failure.TRUNCATED)
        if not (why_no_message(chat, said) or any(one.reply.failure in lasting for one in said)):
            raise Refusal(
                _("There is no reply to rate yet. Send a message, or withdraw this chat.")
            )
        Chat.objects.filter(pk=chat.pk).update(finished_at=timezone.now())
        return
    conversation = _new_conversation(chat, turns)
    rater.submissions.create(conversation=conversation, number=chat.number, origin=Origin.BROWSER)
    study.bump_revision_of_fields([conversation.pk])
    study.count_texts()


def _new_conversation(chat: Chat, turns: list[Turn]) -> Conversation:
    """Store the chat's conversation. The caller locks the study, and bumps its revision."""
    conversations = chat.rater.study.conversations
    last = conversations.aggregate(last=Max("position"))["last"]
    chat.conversation = conversations.create(
        key=chat.key,
        match_key=match_key(chat.key),
        position=0 if last is None else last + 1,
        turns=turns,
        turn_count=len(turns),
        metadata={"system": chat.assistant.name, PARTICIPANT: str(chat.rater.allocation)},
    )
    chat.save(update_fields=["conversation"])
    return chat.conversation


@transaction.atomic
def stop(rater: Rater) -> None:
    """Record that the participant wants no more chats, which leads to the exit questions."""
    next_conversation.lock(rater)
    if may_stop(rater):
        Allocation.objects.filter(rater=rater).update(stopped_at=timezone.now())


def report(reply: ChatReply, text: str) -> None:
    """Bring a reply to the managers' attention. A further report is added to the first."""
    text = storable(text).replace("\r\n", "\n").strip()
    if reply.reported_at is None or text not in reply.report:
        whole = f"{reply.report}\n\n{text}".strip()
        own = ChatReply.objects.filter(pk=reply.pk)
        own.update(reported_at=timezone.now(), report=whole, handled_at=None)


def _lock(chat: Chat) -> None:
    next_conversation.lock(chat.rater)
    try:
        sql.reload(chat, ["conversation_id", "withdrawn_at", "finished_at"])
    except Chat.DoesNotExist:  # It was withdrawn before anything was said.
        chat.withdrawn_at = timezone.now()


@contextmanager
def _asking(chat: Chat) -> Iterator[None]:
    """Check that a reply may be asked for now, and keep the chat open meanwhile."""
    rater = chat.rater
    if navigation.needs_consent(rater):
        raise Refusal(_("The consent text has changed. Reload this page to read it."))
    lately = ChatReply.objects.filter(
        to__chat__rater=rater, created_at__gt=timezone.now() - timedelta(minutes=1)
    )
    if lately.count() >= rater.study.chat_settings.messages_a_minute:
        raise Refusal(_("You are sending too quickly. Wait a minute, and try again."))
    with transaction.atomic():
        _lock(chat)
        if not chat.is_open:
            raise Refusal(_why_no_reply(chat))
        yield


def _ask(message: Message) -> None:
    reply = message.replies.create(in_background=True)
    work.enqueue(reply.pk, reply.attempt)


def _why_no_reply(chat: Chat) -> str:
    if not chat.is_open:
        return _("This chat has ended.")
    return _why_stopped(chat.rater) or _why_out_of_tokens(chat.rater)


def _why_stopped(rater: Rater) -> str:
    if not rater.study.is_open:
        return _("This study is closed.")
    return "" if next_conversation.may_rate(rater) else _("Your part in this study has ended.")


def _why_out_of_tokens(rater: Rater) -> str:
    if rater.study.chat_settings.is_out_of_tokens:
        return _("The study has used up its allowance for replies, so the assistant cannot answer.")
    return ""
