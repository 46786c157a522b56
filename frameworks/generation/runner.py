"""Doing an assistant's run: asking for each reply, and storing it as a conversation."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from django.db import transaction
from django.db.models import Q

from frameworks.exchange.reading import limits
from frameworks.generation.replies import Replies
from frameworks.jobs import lifecycle
from frameworks.llm.assistant_client import AssistantClient, messages_for
from frameworks.llm.completions import Failure, Outcome
from frameworks.llm.runs import Sender
from frameworks.models import Context, GenerationRun, Study
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies.replies import with_reply

_MOST_ERRORS = 5  # in a row


def ask_assistant(run: GenerationRun, seconds: float = math.inf) -> None:
    """Send the run's requests for up to `seconds`. What is left stays in `run.contexts`."""
    pks = run.contexts
    with closing(AssistantClient(run.assistant)) as client:
        unsent = _Runner(run, client).send_all(_unanswered(run), seconds)
    lifecycle.update(run, contexts=pks[pks.index(unsent.pk) :] if unsent else [])


def _unanswered(run: GenerationRun) -> Iterator[Context]:
    """Yield the contexts that have no reply, and no failure in this run."""
    settled = run.assistant.generated.filter(Q(failure="") | Q(run=run))
    for pk in run.contexts:
        if not settled.filter(context=pk).exists():
            yield from Context.objects.filter(pk=pk)


class _Runner(Sender[Context]):
    def __init__(self, run: GenerationRun, client: AssistantClient) -> None:
        super().__init__(run, client, run.assistant.name)
        self._run, self._assistant, self._client = run, run.assistant, client
        self._study = run.assistant.study
        self._replies = Replies(self._study, run.assistant.name)

    def _prepare(self, request: Context) -> Callable[[], Outcome | None]:
        return partial(self._client.reply_to, messages_for(self._assistant, request.turns))

    def _require_allowed(self) -> None:
        Study.objects.get(pk=self._study.pk).require_open()

    def _keeps_failing(self) -> bool:
        return self._run.errors_in_a_row >= _MOST_ERRORS

    @transaction.atomic
    def _store(self, request: Context, outcome: Outcome) -> None:
        study, assistant, run = self._study, self._assistant, self._run
        locks.lock_study(study)
        errors = run.errors_in_a_row + 1 if outcome.failure == Failure.ERROR else 0
        if not GenerationRun.objects.filter(pk=run.pk).update(errors_in_a_row=errors):
            raise Refusal("The assistant was changed or deleted.")
        run.errors_in_a_row = errors
        self._client.store_what_it_learned()
        context = Context.objects.filter(pk=request.pk).first()
        if context is None or context.turns != request.turns:  # An import has changed it since.
            return
        reply, is_new = assistant.generated.get_or_create(context=context)
        if not (is_new or reply.failure):  # A run that took over has answered it.
            return
        if not outcome.failure and (
            fault := limits.broken_by(with_reply(context.turns, outcome.text), {})
        ):
            outcome.failure, outcome.reason = Failure.ERROR, f"The conversation {fault}."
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
            study.count_texts()
        else:
            study.bump_revision()
