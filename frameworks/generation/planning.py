"""What a run would ask of an assistant, and about what it would cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from frameworks.llm.assistants import endpoint_of
from frameworks.llm.completions import BYTES_A_TOKEN
from frameworks.llm.endpoints import Endpoint
from frameworks.models import Assistant, Context, Study
from frameworks.refusal import Refusal
from frameworks.studies.fields import group_key, system_of
from frameworks.studies.replies import REFERENCE
from frameworks.wording import counted

_TOKENS_A_REPLY = 200


@dataclass
class Plan:
    assistant: Assistant
    endpoint: Endpoint
    in_scope: int  # contexts, whether answered yet or not
    contexts: list[Context]  # those that are left, in the order of asking

    @property
    def cost(self) -> str:
        assistant, requests = self.assistant, len(self.contexts)
        texts = sum(len(turn["text"].encode()) for one in self.contexts for turn in one.turns)
        sent = (texts + requests * len(assistant.prompt.encode())) // BYTES_A_TOKEN
        back = requests * min(assistant.max_tokens, _TOKENS_A_REPLY)
        tokens = self.endpoint.estimate(assistant.model, sent, back)
        return f"{counted(requests, 'request')}: {tokens}"


def plan(assistant: Assistant, contexts: Sequence[Context], limit: int | None = None) -> Plan:
    """Plan a run on the first `limit` of the study's contexts, which are the same for everyone."""
    require_without_chats(assistant.study)
    _require_own_name(assistant)
    scope, failures = contexts[:limit], dict(assistant.generated.values_list("context", "failure"))
    left = [one for one in scope if failures.get(one.pk) != ""]
    # Contexts that always fail must not keep a run from the others.
    left.sort(key=lambda one: one.pk in failures)
    return Plan(assistant, endpoint_of(assistant), len(scope), left)


def require_without_chats(study: Study) -> None:
    if study.has_chats:
        raise Refusal(
            f"In {study.slug} the assistants chat with participants, and generated replies would "
            "mix with those chats. Make another study."
        )


def _require_own_name(assistant: Assistant) -> None:
    others = assistant.study.conversations.filter(generated=None)
    systems = set(map(system_of, others.values_list("metadata", flat=True).iterator()))
    if group_key(assistant.name) in {REFERENCE, *map(group_key, systems)}:
        raise Refusal(
            f"Other replies go by the name {assistant}, and its own would mix with them. "
            "Give the assistant another name."
        )
