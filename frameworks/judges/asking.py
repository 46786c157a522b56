"""Sending a judge's prompt. This loads `httpx2`, so import it on use."""

from functools import partial
from typing import Any

from frameworks.llm import endpoints
from frameworks.llm.client import ModelClient, Unanswered, usual_parameters
from frameworks.llm.completions import Outcome
from frameworks.llm.cut_prompts import TOKENS_IN_A_CHECK, TruncationCheck, mark_truncated
from frameworks.models import Judge


class JudgeClient(ModelClient):
    """Sends a judge's prompts. A run's threads share one client."""

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge.rater.study, endpoints.named(judge.endpoint), judge.refused)
        self._judge, self._truncation = judge, TruncationCheck()

    def ask(self, prompt: str, schema: dict[str, Any]) -> Outcome | None:
        """Send a prompt and return its outcome, or None if the run stopped first.

        A fault that every request would meet, such as a bad key, raises a Refusal.
        """
        messages = [{"role": "user", "content": prompt}]
        parameters = partial(self._parameters, schema, self._judge.max_tokens)
        in_a_check = partial(self._parameters, schema, TOKENS_IN_A_CHECK)
        try:
            outcome, refused = self.send(messages, parameters)
            self.refused |= refused
            if self._truncation.is_truncated(self, messages, outcome, in_a_check):
                less = " or a smaller window" if self._judge.window else ""
                mark_truncated(outcome, f"Or make a variant with fewer examples{less}.")
        except Unanswered as unanswered:
            return unanswered.outcome
        return outcome

    def _parameters(
        self, schema: dict[str, Any], room: int, refused: frozenset[str]
    ) -> dict[str, Any]:
        sent = usual_parameters(self._judge.model, self._judge.temperature, room, refused)
        if "json_schema" not in refused:
            named = {"name": "rating", "strict": True, "schema": schema}
            sent["response_format"] = {"type": "json_schema", "json_schema": named}
        elif "json_object" not in refused:
            sent["response_format"] = {"type": "json_object"}
        return sent
