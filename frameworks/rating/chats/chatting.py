"""What a participant can do: start and end a chat, send a message, retry or report a reply.

Each action is safe to repeat, because the same request can arrive twice.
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
from frameworks.rating import next_conversation
from frameworks.rating.chats import participants
from frameworks.rating.consent import needs_consent
from frameworks.refusal import Refusal
from frameworks.storable import storable

# Up to this many messages whose reply failed do not count towards a chat's limit of messages.
_MOST_UNANSWERED = 10


@task(queue_name="chats")
def work(pk: int, attempt: int) -> None:
    """Start receiving a reply in the worker, and return at once, since other replies may be due."""
    # This module loads `httpx2`, which is slow to import.
    from frameworks.rating.chats.writing import in_this_process

    in_this_process().start(pk, attempt)


def why_no_new_chat(rater: Rater) -> str:
    """Tell a participant why they cannot start a chat, or return an empty text."""
    study, allocation = rater.study, participants.allocation_of(rater)
    if why := _why_stopped(rater) or _why_out_of_tokens(rater):
        return why
    if allocation and allocation.stopped_at:
        return _("You have finished chatting.")
    if allocation and (why := _why_not_allowed(rater, allocation)):
        return why
    if rater.chats.count() >= study.chat_settings.most_chats:
        return _("You have had as many chats as this study allows.")
    if study.is_paused:
        return _("The study is paused. Please come back later.")
    if not (allocation or participants.open_assistants(study)):
        return _("The study has no assistant for you yet. Please come back later.")
    return ""


def counted_chats(rater: Rater) -> set[int]:
    """Return the conversations that the participant has rated.

    Only those chats count towards the number that the study asks of a participant.
    """
    rated = rater.submissions.filter(status=Status.SUBMITTED)
    return set(rated.values_list("conversation", flat=True))


def may_stop(rater: Rater) -> bool:
    """Whether the participant may stop chatting and go to the exit questions.

    They must have no chat under way. They must also have rated enough chats, or be unable to start
    another.
    """
    allocation, limits = participants.allocation_of(rater), rater.study.chat_settings
    if not allocation or allocation.stopped_at or _why_stopped(rater):
        return False
    return not participants.current_chat(rater) and (
        len(counted_chats(rater)) >= limits.least_chats
        or rater.chats.count() >= limits.most_chats
        or limits.is_out_of_tokens
        or bool(_why_not_allowed(rater, allocation))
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
    """Start a chat, or return the chat that the participant has not yet finished."""
    locks.lock_study(rater.study)
    next_conversation.lock(rater)
    if chat := participants.current_chat(rater):
        return chat
    if why := why_no_new_chat(rater):
        raise Refusal(why)
    allocation = participants.allocation_of(rater) or participants.allocate(rater)
    assert allocation
    last = rater.chats.last()
    return rater.chats.create(assistant=allocation.assistant, number=last.number + 1 if last else 1)


def send(chat: Chat, position: int, text: str) -> None:
    """Store a message at this position in the chat, and ask for its reply.

    The checks run before the transaction starts, to keep it short. On SQLite, an open transaction
    blocks every other rater's save.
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
    """Ask the assistant again for a reply to the chat's last message.

    Nothing happens unless `reply_pk` is the latest attempt at that reply, and it has failed.
    """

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
    """End the chat, store it as a conversation, and give that to its participant to rate.

    A chat without any reply leaves nothing to rate. Ending such a chat is refused, unless the
    participant cannot get a reply in it.
    """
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
    """Store the chat's turns as a new `Conversation`.

    The caller must lock the study first, and increase the study's revision afterwards.
    """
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
    """Record that the participant wants no more chats. The exit questions then come next."""
    next_conversation.lock(rater)
    if may_stop(rater):
        Allocation.objects.filter(rater=rater).update(stopped_at=timezone.now())


def report(reply: ChatReply, text: str) -> None:
    """Bring a reply to the managers' attention. A second report's text is added to the first."""
    text = storable(text).replace("\r\n", "\n").strip()
    if reply.reported_at is None or text not in reply.report:
        whole = f"{reply.report}\n\n{text}".strip()
        own = ChatReply.objects.filter(pk=reply.pk)
        own.update(reported_at=timezone.now(), report=whole, handled_at=None)


def _lock(chat: Chat) -> None:
    next_conversation.lock(chat.rater)
    try:
        sql.reload(chat, ["conversation_id", "withdrawn_at", "finished_at"])
    except Chat.DoesNotExist:  # A chat that is withdrawn before any message is deleted outright.
        chat.withdrawn_at = timezone.now()


@contextmanager
def _asking(chat: Chat) -> Iterator[None]:
    """Check that a reply may be asked for, and lock the chat so that it cannot end meanwhile."""
    rater = chat.rater
    if needs_consent(rater):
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
    rater = chat.rater
    return _why_stopped(rater) or _why_out_of_tokens(rater) or _why_not_allowed(rater, chat)


def _why_not_allowed(rater: Rater, holder: Allocation | Chat) -> str:
    """Tell a participant if their assistant's endpoint is outside the study's limit."""
    if rater.study.endpoints is None or rater.study.may_send_to(holder.assistant.endpoint):
        return ""
    return _("The researchers have switched this assistant off, so it cannot answer.")


def _why_stopped(rater: Rater) -> str:
    if not rater.study.is_open:
        return _("This study is closed.")
    return "" if next_conversation.may_rate(rater) else _("Your part in this study has ended.")


def _why_out_of_tokens(rater: Rater) -> str:
    if rater.study.chat_settings.is_out_of_tokens:
        return _("The study has used up its allowance for replies, so the assistant cannot answer.")
    return ""
