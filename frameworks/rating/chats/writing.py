"""Receiving assistants' replies in the worker, and storing their text as it grows.

Each reply waits for its endpoint in a thread that does not use the database. One more thread stores
the text of all replies together, so that many replies need one connection and few commits.
"""

import logging
import sys
import time
from collections import defaultdict
from contextlib import closing, suppress
from functools import cache
from threading import Thread

from django.db import Error, connection, transaction
from django.db.models import F
from django.utils import timezone

from frameworks.jobs import lifecycle
from frameworks.jobs.worker import wait_for_database
from frameworks.llm.assistant_client import AssistantClient, tokens_of
from frameworks.llm.assistants import messages_for
from frameworks.llm.completions import Failure, Outcome
from frameworks.llm.cut_prompts import TruncationCheck
from frameworks.models import Chat, ChatReply, ChatSettings, Turn
from frameworks.models.database import bulk
from frameworks.refusal import Refusal
from frameworks.storable import storable

_STORE_SECONDS = 0.1
_HEARTBEAT_SECONDS = 2
_MOST_REMEMBERED = 24_000  # the most characters of earlier chats that an assistant is sent
_FAILURES: dict[str, str] = {
    "": "",
    Failure.REFUSAL: ChatReply.Failure.FILTERED,
    Failure.CUT_OFF: ChatReply.Failure.CUT_OFF,
    Failure.TRUNCATED: ChatReply.Failure.TRUNCATED,
}


class _Stream:
    """One reply that is being received. Its `outcome` is None until the reply has ended."""

    def __init__(self, reply: ChatReply, truncation: TruncationCheck) -> None:
        chat = reply.to.chat
        self.reply, self.assistant = reply, chat.assistant
        earlier = _earlier_turns(chat) if self.assistant.remembers else []
        self.messages = messages_for(self.assistant, chat.turns(), earlier)
        self.client: AssistantClient | None = None
        self.text = ""
        self.outcome: Outcome | None = None
        try:
            self.client = AssistantClient(self.assistant, is_awaited=True, truncation=truncation)
        except Refusal as refusal:
            self.outcome = Outcome(Failure.ERROR, storable(str(refusal)))

    def receive(self) -> None:
        if self.client is None:
            return
        outcome = None
        try:
            with closing(self.client):
                outcome = self.client.reply_to(self.messages, self._grow)
        except Refusal as refusal:
            outcome = Outcome(Failure.ERROR, storable(str(refusal)))
        finally:
            unknown = "It stopped unexpectedly. The server's output says why."
            outcome = outcome or Outcome(Failure.ERROR, unknown)
            # Keep the partial reply that the participant saw before the failure.
            if outcome.failure and not outcome.text:
                outcome.text = storable(self.text)
            self.outcome = outcome

    def _grow(self, text: str) -> None:
        self.text = text


class Writer:
    """The replies that one worker is receiving."""

    def __init__(self) -> None:
        self.streams: set[_Stream] = set()
        self._heartbeat_at = 0.0
        self._truncation: dict[int, TruncationCheck] = defaultdict(TruncationCheck)  # by assistant

    def start(self, pk: int, attempt: int) -> None:
        """Begin to receive a reply, unless it was cancelled or another worker has claimed it."""
        if reply := lifecycle.claim(ChatReply, pk, attempt):
            stream = _Stream(reply, self._truncation[reply.to.chat.assistant_id])
            self.streams.add(stream)
            Thread(target=stream.receive, daemon=True).start()

    def store(self) -> None:
        """Store the text that has arrived, and the outcome of each reply that has ended."""
        streams = sorted(self.streams.copy(), key=lambda one: one.reply.pk)
        if is_heartbeat := time.monotonic() > self._heartbeat_at + _HEARTBEAT_SECONDS:
            self._heartbeat_at = time.monotonic()
            _stop_unwanted(streams)
        texts = {one: storable(one.text) for one in streams if not one.outcome}
        if texts := {s: text for s, text in texts.items() if is_heartbeat or text != s.reply.text}:
            _store_texts(texts)
        for stream in streams:
            if stream.outcome:
                _finish(stream, stream.outcome)
                self.streams.discard(stream)

    def store_forever(self) -> None:
        while True:
            time.sleep(_STORE_SECONDS)
            try:
                self.store()
            except Error as error:
                wait_for_database(error)
            # After an unexpected error, drop all the replies. They then get no more heartbeats, so
            # they will be seen as stalled and restarted.
            except Exception:
                logging.getLogger(__name__).exception("The replies could not be stored.")
                self.streams.clear()


@cache
def in_this_process() -> Writer:
    """Return this process's one writer, and on first use start its storing thread."""
    # Make Python switch threads sooner than its default of 5 ms. The storing thread releases the
    # GIL at each query, while it holds SQLite's write lock. It could otherwise wait 5 ms behind
    # each reply's thread to get the GIL back, and raters' saves would be blocked for all that time.
    sys.setswitchinterval(0.0005)
    writer = Writer()
    Thread(target=writer.store_forever, daemon=True).start()
    return writer


def _earlier_turns(chat: Chat) -> list[Turn]:
    """Return the turns of the participant's earlier chats, oldest first.

    Only the most recent chats that together fit in `_MOST_REMEMBERED` characters are included.
    """
    turns: list[Turn] = []
    earlier = chat.rater.chats.filter(number__lt=chat.number, conversation__isnull=False)
    for own in earlier.reverse().values_list("conversation__turns", flat=True):
        if sum(len(turn["text"]) for turn in (*own, *turns)) > _MOST_REMEMBERED:
            break
        turns = [*own, *turns]
    return turns


def _stop_unwanted(streams: list[_Stream]) -> None:
    """Stop receiving each reply whose chat has ended or was withdrawn, or that was restarted.

    A reply whose endpoint is no longer allowed may still arrive, but is not asked for again.
    """
    if not streams:
        return
    running = ChatReply.objects.filter(state=ChatReply.State.RUNNING).order_by()
    wanted = set(running.values_list("pk", "attempt"))
    for stream in streams:
        if stream.client and (stream.reply.pk, stream.reply.attempt) not in wanted:
            stream.client.stopping.set()
        elif stream.client:
            with suppress(Refusal):
                stream.client.check_limit()


def _store_texts(texts: dict[_Stream, str]) -> None:
    """Store each reply's text so far.

    This uses plain SQL for speed, because on SQLite the write blocks raters' saves.
    """
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with transaction.atomic():
        bulk.execute_many(
            f"""UPDATE {ChatReply._meta.db_table} SET text = %s, updated_at = %s
            WHERE id = %s AND attempt = %s AND state = 'running'""",
            [(text, now, one.reply.pk, one.reply.attempt) for one, text in texts.items()],
        )
    for stream, text in texts.items():
        stream.reply.text = text


@transaction.atomic
def _finish(stream: _Stream, outcome: Outcome) -> None:
    """Store a reply's outcome, and add its tokens to those that the study has used."""
    assistant, counted = stream.assistant, stream.client.tokens_counted if stream.client else 0
    tokens = min(max(counted, tokens_of(stream.messages, outcome)), 2**31 - 1)
    with suppress(lifecycle.Superseded):
        lifecycle.update(
            stream.reply,
            state=ChatReply.State.FAILED if outcome.failure else ChatReply.State.DONE,
            failure=_FAILURES.get(outcome.failure, ChatReply.Failure.ERROR),
            message=outcome.reason,
            text=outcome.text,
            model=outcome.model,
            tokens=tokens,
        )
    limits = ChatSettings.objects.filter(study=assistant.study_id)
    limits.update(tokens_used=F("tokens_used") + tokens)
    if stream.client:
        stream.client.store_what_it_learned()
