"""Asking an assistant for its next turn. This loads `httpx2`, so import it on use."""

import time
from functools import partial
from typing import Any

from frameworks.llm.assistants import endpoint_of
from frameworks.llm.client import ModelClient, OnText, Unanswered, usual_parameters
from frameworks.llm.completions import BYTES_A_TOKEN, OPENING_TAG, THINKING_TAG, Failure, Outcome
from frameworks.llm.cut_prompts import TOKENS_IN_A_CHECK, TruncationCheck, mark_truncated
from frameworks.models import Assistant
from frameworks.normalising import normalised
from frameworks.storable import storable
from frameworks.studies.replies import Messages


class AssistantClient(ModelClient):
    def __init__(
        self,
        assistant: Assistant,
        is_awaited: bool = False,
        truncation: TruncationCheck | None = None,
    ) -> None:
        """Make a client for the assistant's endpoint.

        `is_awaited` means that a person is waiting for the reply. The endpoint's `timeout` then
        limits their whole wait, with all tries and pauses, counted from now.
        """
        super().__init__(assistant.study, endpoint_of(assistant), assistant.refused, is_awaited)
        self._assistant, self._thinks_unmarked = assistant, assistant.thinks_unmarked
        self._truncation = truncation or TruncationCheck()
        # The tokens used so far, as the endpoint reports them. This includes truncation checks.
        self.tokens_counted = 0
        if is_awaited:
            self.most_retries, self.most_waits = 1, 2
            self.deadline = time.monotonic() + self.endpoint.timeout

    def reply_to(self, messages: Messages, on_text: OnText | None = None) -> Outcome | None:
        """Ask for the next turn. Return the outcome, or None if the client was stopped first.

        With `on_text` the reply is streamed, and `on_text` is called with the text so far.
        """
        assistant = self._assistant

        def parameters(refused: frozenset[str]) -> dict[str, Any]:
            room = assistant.max_tokens
            sent = usual_parameters(assistant.model, assistant.temperature, room, refused)
            if on_text and "stream_options" not in refused:
                sent["stream_options"] = {"include_usage": True}
            return sent

        # Do not pass on partial text if the model may omit the opening `<think>` tag. Its thinking
        # would look like the reply until the closing tag arrives.
        if on_text and self._may_think_unmarked:
            on_text = lambda text: None  # noqa: E731
        in_a_check = partial(usual_parameters, assistant.model, None, TOKENS_IN_A_CHECK)
        try:
            outcome, refused = self.send(messages, parameters, on_text)
            self.refused |= refused
            self._settle_thinking(messages, outcome)
            if self._truncation.is_truncated(self, messages, outcome, in_a_check):
                mark_truncated(outcome)
        except Unanswered as unanswered:
            return unanswered.outcome
        # A reply of only invisible characters, such as direction marks, also counts as empty.
        if not (outcome.failure or normalised(outcome.text)):
            outcome.failure, outcome.reason = Failure.ERROR, "The reply is empty."
        outcome.text, outcome.reason, outcome.model = storable(
            [outcome.text, outcome.reason, outcome.model]
        )
        return outcome

    def store_what_it_learned(self) -> None:
        """Save which parameters the endpoint refuses, and how the model marks its thinking."""
        own, refused = Assistant.objects.filter(pk=self._assistant.pk), sorted(self.refused)
        if refused != self._assistant.refused:
            own.update(refused=refused)
        if self._thinks_unmarked != self._assistant.thinks_unmarked:
            own.exclude(thinks_unmarked=True).update(thinks_unmarked=self._thinks_unmarked)

    @property
    def _may_think_unmarked(self) -> bool:
        return self._thinks_unmarked is not False

    def _settle_thinking(self, messages: Messages, outcome: Outcome) -> None:
        """Decide if the text before a lone `</think>` is thinking, or a reply that quotes the tag.

        This corrects `outcome.text`, and learns whether the model omits the opening tag.
        """
        thinking = outcome.unmarked_thinking
        was_asked_of_tags = any(
            THINKING_TAG.search(one["content"]) for one in messages if one["role"] != "system"
        )
        if not thinking and outcome.failure:
            outcome.text = "" if self._may_think_unmarked else outcome.text
        elif thinking and not self._thinks_unmarked and OPENING_TAG.search(thinking):
            outcome.text = (thinking + outcome.text).strip()
        elif thinking and was_asked_of_tags:
            # The text stays hidden unless the model is known never to omit the opening tag.
            if self._thinks_unmarked is False:
                outcome.text = (thinking + outcome.text).strip()
        elif thinking:
            self._thinks_unmarked = True
        elif outcome.text and self._thinks_unmarked is None:
            self._thinks_unmarked = None if THINKING_TAG.search(outcome.text) else False

    def _read(self, raw: str) -> Outcome:
        outcome = super()._read(raw)
        self.tokens_counted += (outcome.tokens_read or 0) + (outcome.completion_tokens or 0)
        return outcome


def tokens_of(messages: Messages, outcome: Outcome) -> int:
    """Count the tokens sent and received. Estimate any count that the endpoint did not give."""
    if not (outcome.text or outcome.tokens_read):
        return 0
    sent = sum(len(one["content"].encode()) for one in messages) // BYTES_A_TOKEN
    written = len(outcome.text.encode()) // BYTES_A_TOKEN
    return (outcome.tokens_read or sent) + (outcome.completion_tokens or written)
