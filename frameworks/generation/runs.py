"""An assistant's runs: which contexts to send, and how a reply becomes a conversation.

The base classes, which a judge's runs also use, are in `llm/runs.py`.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.db.models import F, Q
from django_tasks import task

from frameworks.exchange.reading import limits
from frameworks.generation.replies import Replies
from frameworks.jobs import lifecycle
from frameworks.llm.assistants import endpoint_of, messages_for
from frameworks.llm.completions import BYTES_A_TOKEN, Failure, Outcome
from frameworks.llm.runs import Plan, Runner
from frameworks.models import Assistant, Context, GeneratedReply, GenerationRun, Study
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies.fields import group_key
from frameworks.studies.replies import REFERENCE, with_reply
from frameworks.studies.systems import system_of
from frameworks.wording import counted

if TYPE_CHECKING:
    from frameworks.llm.assistant_client import AssistantClient

_TOKENS_A_REPLY = 200
_MOST_ERRORS_IN_A_ROW = 5


@dataclass
class GenerationPlan(Plan[Assistant, GenerationRun]):
    contexts: Sequence[Context] = ()  # the contexts with no reply yet, in the order of asking

    @property
    def study(self) -> Study:
        return self.respondent.study

    @property
    def _what_is_sent(self) -> str:
        return f"{counted(len(self.contexts), 'context')}, for replies by {self.respondent.model},"

    def first_request(self) -> str:
        messages = messages_for(self.respondent, self.contexts[0].turns)
        return json.dumps(messages, ensure_ascii=False, indent=1)

    @property
    def _task(self) -> lifecycle.JobTask:
        return work

    def _lock(self) -> None:
        assistant = self.respondent
        assistant.study.require_open()
        locks.lock_study(assistant.study)
        if not Assistant.objects.filter(pk=assistant.pk).exists():
            raise Refusal(f"The assistant {assistant} was deleted.")

    def _run_fields(self) -> dict[str, Any]:
        return {"contexts": [one.pk for one in self.contexts]}


def plan(
    assistant: Assistant, contexts: Sequence[Context], limit: int | None = None
) -> GenerationPlan:
    """Plan a run on the first `limit` contexts.

    Contexts that have a reply count towards the limit, so the same limit gives every assistant the
    same contexts.
    """
    require_without_chats(assistant.study)
    _require_own_name(assistant)
    scope, failures = contexts[:limit], dict(assistant.generated.values_list("context", "failure"))
    left = [one for one in scope if failures.get(one.pk) != ""]
    # Contexts that have failed go last, since repeated errors stop a run.
    left.sort(key=lambda one: one.pk in failures)
    texts = sum(len(turn["text"].encode()) for one in left for turn in one.turns)
    return GenerationPlan(
        assistant,
        endpoint_of(assistant),
        in_scope=len(scope),
        requests=len(left),
        tokens_in=(texts + len(left) * len(assistant.prompt.encode())) // BYTES_A_TOKEN,
        tokens_out=len(left) * min(assistant.max_tokens, _TOKENS_A_REPLY),
        contexts=left,
    )


def require_without_chats(study: Study) -> None:
    if study.has_chats:
        raise Refusal(
            f"In {study.slug} the assistants chat with participants, and generated replies would "
            "mix with those chats. Make another study."
        )


def _require_own_name(assistant: Assistant) -> None:
    """Refuse if the assistant's name already labels other replies: imported ones or references."""
    others = assistant.study.conversations.filter(generated=None)
    systems = set(map(system_of, others.values_list("metadata", flat=True).iterator()))
    if group_key(assistant.name) in {REFERENCE, *map(group_key, systems)}:
        raise Refusal(
            f"Other replies go by the name {assistant}, and its own would mix with them. "
            "Give the assistant another name."
        )


@task(queue_name="judges")
def work(pk: int, attempt: int) -> None:
    lifecycle.run(GenerationRun, pk, attempt, lambda run: GenerationRunner(run).attempt(work))


class GenerationRunner(Runner[Context]):
    run: GenerationRun
    client: "AssistantClient"
    items_field = "contexts"

    def __init__(self, run: GenerationRun) -> None:
        from frameworks.llm.assistant_client import AssistantClient

        self._replies = Replies(run.assistant.study, run.assistant.name)
        super().__init__(run, AssistantClient(run.assistant), run.assistant.name)

    def _unanswered(self) -> Iterator[Context]:
        settled = self.run.assistant.generated.filter(Q(failure="") | Q(run=self.run))
        for pk in self.run.contexts:
            if not settled.filter(context=pk).exists():
                yield from Context.objects.filter(pk=pk)

    def _item_of(self, request: Context) -> int:
        return request.pk

    def _prepare(self, request: Context) -> Callable[[], Outcome | None]:
        return partial(self.client.reply_to, messages_for(self.run.assistant, request.turns))

    def _require_allowed(self) -> None:
        Study.objects.get(pk=self.run.assistant.study_id).require_open()

    def _keeps_failing(self) -> bool:
        return self.run.errors_in_a_row >= _MOST_ERRORS_IN_A_ROW

    @transaction.atomic
    def _store(self, request: Context, outcome: Outcome) -> None:
        """Store a reply as a new conversation. For a failed request, record the reason instead."""
        run, assistant, study = self.run, self.run.assistant, self.run.assistant.study
        locks.lock_study(study)
        errors = run.errors_in_a_row + 1 if outcome.failure == Failure.ERROR else 0
        if not GenerationRun.objects.filter(pk=run.pk).update(errors_in_a_row=errors):
            raise Refusal("The assistant was changed or deleted.")
        run.errors_in_a_row = errors
        self.client.store_what_it_learned()
        context = Context.objects.filter(pk=request.pk).first()
        if context is None or context.turns != request.turns:
            return  # An import or an undo has changed the context since the request was sent.
        earlier = assistant.generated.filter(context=context).first()
        if earlier and not earlier.failure:
            return  # Another run has already stored a reply to this context.
        if not outcome.failure and (
            fault := limits.broken_by(with_reply(context.turns, outcome.text), {})
        ):
            outcome.failure, outcome.reason = Failure.ERROR, f"The conversation {fault}."
        reply = earlier or GeneratedReply(assistant=assistant, context=context)
        reply.failure, reply.reason = outcome.failure, outcome.reason
        reply.run, reply.model = run, outcome.model
        if outcome.failure:
            reply.failed_tries += 1
        else:
            [reply.conversation] = self._replies.add({context: outcome.text})
        reply.save()
        self._count(outcome)
        if reply.conversation:
            study.bump_revision_of_fields([reply.conversation.pk])
            if not study.has_pairs:  # A new reply is in no pair yet.
                Study.objects.filter(pk=study.pk).update(with_text=F("with_text") + 1)
        else:
            study.bump_revision()
