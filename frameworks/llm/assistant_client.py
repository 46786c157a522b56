"""Asking an assistant for its next turn. This loads `openai`, so import it on use."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from frameworks.llm.assistants import endpoint_of
from frameworks.llm.client import ModelClient, OnText, Unanswered, usual_parameters
from frameworks.llm.completions import BYTES_A_TOKEN, OPENING_TAG, THINKING_TAG, Failure, Outcome
from frameworks.llm.cut_prompts import TOKENS_IN_A_CHECK, TruncationCheck, mark_truncated
from frameworks.models import Assistant, Turn
from frameworks.normalising import normalised
from frameworks.storable import storable
from frameworks.studies.replies import Messages, as_messages

_EARLIER = "The person's first {} messages are from earlier chats. The present chat follows them."


class AssistantClient(ModelClient):
    def __init__(
        self,
        assistant: Assistant,
        is_awaited: bool = False,
        truncation: TruncationCheck | None = None,
    ) -> None:
        """If a person is waiting, the endpoint's `timeout` limits their whole wait, from now."""
        super().__init__(endpoint_of(assistant), assistant.refused)
        self._assistant, self._thinks_unmarked = assistant, assistant.thinks_unmarked
        self._truncation = truncation or TruncationCheck()
        self.tokens_counted = 0  # by the endpoint, also in the tests for a cut
        if is_awaited:
            self.most_retries, self.most_waits = 1, 2
            self.deadline = time.monotonic() + self.endpoint.timeout

    def reply_to(self, messages: Messages, on_text: OnText | None = None) -> Outcome | None:
        """Return the outcome, or None if it was stopped first."""
        assistant = self._assistant

        def parameters(refused: frozenset[str]) -> dict[str, Any]:
            room = assistant.max_tokens
            sent = usual_parameters(assistant.model, assistant.temperature, room, refused)
            if on_text and "stream_options" not in refused:
                sent["stream_options"] = {"include_usage": True}
            return sent

        if on_text and self._may_think_unmarked:  # Only its end tells its thinking from its reply.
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
        if not (outcome.failure or normalised(outcome.text)):  # Direction marks are no reply.
            outcome.failure, outcome.reason = Failure.ERROR, "The reply is empty."
        outcome.text, outcome.reason, outcome.model = storable(
            [outcome.text, outcome.reason, outcome.model]
        )
        return outcome

    def store_what_it_learned(self) -> None:
        own, refused = Assistant.objects.filter(pk=self._assistant.pk), sorted(self.refused)
        if refused != self._assistant.refused:
            own.update(refused=refused)
        if self._thinks_unmarked != self._assistant.thinks_unmarked:
            own.exclude(thinks_unmarked=True).update(thinks_unmarked=self._thinks_unmarked)

    @property
    def _may_think_unmarked(self) -> bool:
        return self._thinks_unmarked is not False

    def _settle_thinking(self, messages: Messages, outcome: Outcome) -> None:
        """Learn whether the model marks only the end of its thinking, or just quotes that tag."""
        thinking = outcome.unmarked_thinking
        was_asked_of_tags = any(
            THINKING_TAG.search(one["content"]) for one in messages if one["role"] != "system"
        )
        if not thinking and outcome.failure:
            outcome.text = "" if self._may_think_unmarked else outcome.text
        elif thinking and not self._thinks_unmarked and OPENING_TAG.search(thinking):
            outcome.text = (thinking + outcome.text).strip()
        elif thinking and was_asked_of_tags:
            if self._thinks_unmarked is False:  # Until that is known, it may well be thinking.
                outcome.text = (thinking + outcome.text).strip()
        elif thinking:
            self._thinks_unmarked = True
        elif outcome.text and self._thinks_unmarked is None:
            self._thinks_unmarked = None if THINKING_TAG.search(outcome.text) else False

    def _read(self, raw: str) -> Outcome:
        outcome = super()._read(raw)
        self.tokens_counted += (outcome.tokens_read or 0) + (outcome.completion_tokens or 0)
        return outcome


def messages_for(
    assistant: Assistant, turns: Sequence[Turn], earlier: Sequence[Turn] = ()
) -> Messages:
    """Write the prompt and the turns as messages."""
    before, present = as_messages(earlier), as_messages(turns)
    before = before[: len(before) // 2 * 2]  # without a last message that got no reply
    prompt = "\n\n".join(
        filter(None, [assistant.prompt, _EARLIER.format(len(before) // 2) if before else ""])
    )
    return [*([{"role": "system", "content": prompt}] if prompt else []), *before, *present]


def tokens_of(messages: Messages, outcome: Outcome) -> int:
    """Count the tokens in and out, by an estimate where the endpoint did not."""
    if not (outcome.text or outcome.tokens_read):
        return 0
    sent = sum(len(one["content"].encode()) for one in messages) // BYTES_A_TOKEN
    written = len(outcome.text.encode()) // BYTES_A_TOKEN
    return (outcome.tokens_read or sent) + (outcome.completion_tokens or written)
