"""Doing a judge's run: asking its questions, and storing the replies and ratings."""

import math
import statistics
from collections.abc import Callable
from contextlib import closing
from functools import partial

from django.db import transaction

from frameworks.jobs import lifecycle
from frameworks.judges import prompts
from frameworks.judges.asking import JudgeClient
from frameworks.judges.planning import Request, require_allowed, require_current, unanswered
from frameworks.llm import endpoints
from frameworks.llm.completions import Failure, Outcome
from frameworks.llm.runs import Sender
from frameworks.models import Conversation, Judge, JudgeReply, JudgeRun, Origin, rating_writes
from frameworks.refusal import Refusal
from frameworks.storable import storable

_MOST_FAILED_CONVERSATIONS = 3  # in a row, on which the endpoint gave only errors
_MOST_UNANSWERED_REQUESTS = 12  # in a row, since one conversation can take hundreds
_STORED = {field.name for field in JudgeReply._meta.fields}


def ask_model(run: JudgeRun, seconds: float = math.inf) -> None:
    """Send the run's requests for up to `seconds`. What is left stays in `run.conversations`."""
    judge, pks = run.judge, run.conversations
    with closing(JudgeClient(judge, endpoints.named(judge.endpoint))) as client:
        requests = unanswered(judge, pks, run.dimensions, run.whole_only, run)
        unsent = _Runner(run, client).send_all(requests, seconds)
    lifecycle.update(run, conversations=pks[pks.index(unsent.conversation.pk) :] if unsent else [])


class _Runner(Sender[Request]):
    def __init__(self, run: JudgeRun, client: JudgeClient) -> None:
        super().__init__(run, client, run.judge.rater.name)
        self._run, self._judge, self._client = run, run.judge, client

    def _prepare(self, request: Request) -> Callable[[], Outcome | None]:
        conversation, dimension, turn, _ = request
        prompt = prompts.prompt(self._judge, dimension, turn, conversation.turns)
        return partial(self._client.ask, prompt, dimension)

    def _require_allowed(self) -> None:
        judge = Judge.objects.select_related("rater__study__framework").get(pk=self._judge.pk)
        require_allowed(judge)
        require_current(judge)

    def _keeps_failing(self) -> bool:
        replies = self._run.replies
        last_other = replies.exclude(failure=Failure.ERROR).values_list("pk", flat=True).last()
        errors = replies.filter(pk__gt=last_other or 0)
        return (
            len(set(errors.values_list("conversation", flat=True))) >= _MOST_FAILED_CONVERSATIONS
            or errors.filter(raw="").count() >= _MOST_UNANSWERED_REQUESTS
        )

    @transaction.atomic
    def _store(self, request: Request, outcome: Outcome) -> None:
        """Store a reply, and write the rating once every repeat of its question has an answer."""
        judge, (conversation, dimension, turn, repeat) = self._judge, request
        # The update also locks the judge, against a run that has taken over.
        if not Judge.objects.filter(pk=judge.pk).update(refused=sorted(self._client.refused)):
            raise Refusal("The judge was removed.")
        if not Conversation.objects.filter(pk=conversation.pk).exists():  # a withdrawn chat
            return
        item = {"conversation": conversation, "dimension_id": dimension.pk, "turn": turn}
        values = dict(judge.replies.filter(**item, failure="").values_list("repeat", "value"))
        if repeat in values:
            return
        kept = {name: storable(value) for name, value in vars(outcome).items() if name in _STORED}
        judge.replies.create(run=self._run, repeat=repeat, **item, **kept)
        self._count(outcome)
        if outcome.failure or len(values) + 1 != judge.repeats:
            judge.rater.study.bump_revision()  # The report counts requests, failures and tokens.
        else:
            study, rating = judge.rater.study, _median([*values.values(), outcome.value])
            submissions = {(judge.rater_id, conversation.pk): {(dimension.pk, turn): rating}}
            rating_writes.write(
                study,
                rating_writes.compare(study, submissions, own=True),
                origin=Origin.JUDGE,
                codebook=judge.codebook,
            )


def _median(values: list[float | None]) -> float | None:
    """Return the median of the repeats, or None ("not applicable") if most of them say so."""
    numbers = [value for value in values if value is not None]
    return statistics.median(numbers) if 2 * len(numbers) >= len(values) else None
