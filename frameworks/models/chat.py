"""Participants' chats: a study's limits, each participant's assistant, and the messages."""

import secrets
from functools import cached_property

from django.db import models

from frameworks.models.assistant import Assistant
from frameworks.models.conversation import Conversation, Role, Turn
from frameworks.models.job import BaseJob
from frameworks.models.rater import Rater
from frameworks.models.study import Study

PARTICIPANT = "participant"  # the field of a conversation that names its participant


def new_seed() -> int:
    return secrets.randbelow(10**9)


def new_key() -> str:
    return f"chat-{secrets.token_hex(6)}"


def new_code() -> str:
    return "".join(secrets.choice("ACDEFHJKLMNPRTUVWXY") for _ in range(8))


class ChatSettings(models.Model):
    study = models.OneToOneField(Study, models.CASCADE, related_name="chat_settings")
    help_resources = models.TextField(blank=True)
    least_chats = models.PositiveSmallIntegerField(default=1)
    most_chats = models.PositiveSmallIntegerField(default=5)
    most_messages = models.PositiveSmallIntegerField(default=10)
    most_characters = models.PositiveIntegerField(default=2000)
    messages_a_minute = models.PositiveSmallIntegerField(default=6)
    most_tokens = models.PositiveBigIntegerField(null=True, default=10_000_000)
    tokens_used = models.PositiveBigIntegerField(default=0, editable=False)
    seed = models.PositiveBigIntegerField(default=new_seed, editable=False)

    class Meta:
        verbose_name_plural = "chat settings"

    def __str__(self) -> str:
        return f"Chat settings of {self.study}"

    @property
    def is_out_of_tokens(self) -> bool:
        return self.most_tokens is not None and self.tokens_used >= self.most_tokens

    @property
    def open_chats(self) -> int:
        """Count the chats that have a message and have not ended."""
        begun = Chat.objects.filter(rater__study=self.study_id).exclude(messages=None)
        return begun.filter(conversation=None, finished_at=None).count()


class Allocation(models.Model):
    """Which assistant a participant got. It is made when they start their first chat."""

    rater = models.OneToOneField(Rater, models.CASCADE, related_name="allocation")
    assistant = models.ForeignKey(Assistant, models.RESTRICT, related_name="allocations")
    number = models.PositiveIntegerField(help_text="The order of arrival in its study, from 1.")
    block = models.PositiveIntegerField(null=True, help_text="Empty if it came from a file.")
    code = models.CharField(max_length=20, default=new_code)
    stopped_at = models.DateTimeField(null=True, help_text="When they chose to chat no more.")
    finished_at = models.DateTimeField(null=True, help_text="When they had answered everything.")

    class Meta:
        ordering = ["number"]

    def __str__(self) -> str:
        """Return a label such as `participant-007`. The rater's name may be changed or erased."""
        return f"{PARTICIPANT}-{self.number:03}"


class Chat(models.Model):
    """A participant's chat with an assistant.

    When it ends, its messages and the completed replies are stored as a conversation.
    """

    rater = models.ForeignKey(Rater, models.CASCADE, related_name="chats", db_index=False)
    assistant = models.ForeignKey(Assistant, models.RESTRICT, related_name="chats")
    number = models.PositiveIntegerField(help_text="Its place among the participant's chats.")
    key = models.CharField(max_length=255, default=new_key, help_text="Its conversation's id.")
    conversation = models.OneToOneField(
        Conversation, models.SET_NULL, null=True, related_name="chat"
    )
    started_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, help_text="When all its questions were done.")
    withdrawn_at = models.DateTimeField(null=True, help_text="When its content was deleted.")

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["rater", "number"], name="one_chat_a_number")
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def is_open(self) -> bool:
        return not (self.conversation_id or self.withdrawn_at or self.finished_at)

    @property
    def state(self) -> str:
        if self.withdrawn_at:
            return "withdrawn"
        return "ended" if self.conversation_id else "open" if self.is_open else "unanswered"

    def said(self) -> list["Message"]:
        """List the chat's messages, each with its latest reply already loaded."""
        replies = ChatReply.objects.filter(to__chat=self).select_related("to")
        latest = {reply.to.position: reply for reply in replies}
        for reply in latest.values():
            reply.to.reply = reply
        return [latest[position].to for position in sorted(latest)]

    def turns(self) -> list[Turn]:
        """List what was said, without failed replies and the messages that a filter stopped."""
        turns = []
        for message in self.said():
            reply = message.reply
            if not reply.is_filtered:
                turns.append(Turn(role=Role.SEEKER.value, text=message.text))
            if reply.state == ChatReply.State.DONE:
                turns.append(Turn(role=Role.SUPPORTER.value, text=reply.text))
        return turns


class Message(models.Model):
    """A participant's message. It is stored together with an empty reply, still to be written."""

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="messages", db_index=False)
    position = models.PositiveSmallIntegerField(help_text="From 1.")
    text = models.TextField()

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["chat", "position"], name="one_message_a_position")
        ]

    def __str__(self) -> str:
        return self.text

    @cached_property
    def reply(self) -> "ChatReply":
        """The latest try at a reply."""
        return list(self.replies.all())[-1]


class ChatReplyQuerySet(models.QuerySet["ChatReply"]):
    def by(self, rater: Rater) -> "ChatReplyQuerySet":
        """List every try at a reply to a participant, in the order of their chats."""
        own = self.filter(to__chat__rater=rater).select_related("to__chat__assistant")
        return own.order_by("to__chat__number", "to__position", "pk")

    def reported(self) -> "ChatReplyQuerySet":
        return self.exclude(reported_at=None)

    def filtered(self) -> "ChatReplyQuerySet":
        return self.filter(failure=ChatReply.Failure.FILTERED)


class ChatReply(BaseJob):
    """One attempt at the assistant's reply to a chat message.

    `text` grows as the model writes. If the attempt fails, `message` says why.
    """

    class Failure(models.TextChoices):
        FILTERED = "filtered"
        CUT_OFF = "cut_off", "cut off"
        TRUNCATED = "truncated"  # The model read only a part of the chat.
        ERROR = "error"

    to = models.ForeignKey(Message, models.CASCADE, related_name="replies")
    text = models.TextField(blank=True)
    failure = models.CharField(max_length=10, choices=Failure, blank=True)
    model = models.CharField(max_length=200, blank=True, help_text="As the endpoint named it.")
    tokens = models.PositiveIntegerField(default=0, help_text="In and out.")
    created_at = models.DateTimeField(auto_now_add=True)
    reported_at = models.DateTimeField(null=True)
    report = models.TextField(blank=True, help_text="What the participant said of it.")
    handled_at = models.DateTimeField(null=True, help_text="When a manager had seen to that.")

    objects = ChatReplyQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "chat replies"
        indexes = [models.Index(fields=["state"], name="chat_replies_by_state")]
        constraints = [
            models.UniqueConstraint(
                fields=["to"],
                condition=models.Q(state__in=["waiting", "running", "done"]),
                name="one_reply_a_message",
            )
        ]

    def __str__(self) -> str:
        return self.text

    @property
    def is_filtered(self) -> bool:
        return self.failure == self.Failure.FILTERED

    @property
    def shown_text(self) -> str:
        """The text that the participant sees. Only managers see a filtered reply."""
        return "" if self.is_filtered else self.text

    @property
    def ending(self) -> str:
        """One word for how the reply ended, or its state if it has not ended."""
        return "whole" if self.state == self.State.DONE else self.failure or self.state

    @property
    def has_failed(self) -> bool:
        return not self.is_busy and self.state != self.State.DONE

    @property
    def is_worth_trying_again(self) -> bool:
        """Whether the reply failed, in a way that another try could mend.

        A message that the filter stopped would be stopped again, and a chat that was too long for
        the model would still be too long.
        """
        is_message_filtered = self.is_filtered and not self.text
        return self.has_failed and not (
            is_message_filtered or self.failure == self.Failure.TRUNCATED
        )
