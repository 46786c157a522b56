"""A judge's runs: which questions to ask, and how a reply becomes a rating.

The base classes, which an assistant's runs also use, are in `llm/runs.py`.
"""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django_tasks import task

from frameworks.jobs import lifecycle
from frameworks.judges import prompts
from frameworks.llm import endpoints
from frameworks.llm.completions import BYTES_A_TOKEN, Failure, Outcome
from frameworks.llm.runs import Plan, Runner
from frameworks.models import (
    WHOLE,
    Assistant,
    Conversation,
    Dimension,
    Judge,
    JudgeReply,
    JudgeRun,
    Origin,
    Sample,
    Study,
    rating_writes,
)
from frameworks.rating.questions import questions_on
from frameworks.refusal import Refusal
from frameworks.storable import storable
from frameworks.studies.gold_sets import gold_conversations
from frameworks.wording import counted, listed, quoted

if TYPE_CHECKING:
    from frameworks.judges.asking import JudgeClient

_PLANNING_BATCH = 200  # conversations read at a time
_TOKENS_A_REPLY = 60
# A run stops after this many conversations in a row on which the endpoint gave only errors.
_MOST_FAILED_CONVERSATIONS = 3
# One conversation can take hundreds of requests, so this many time-outs in a row also stop a run.
_MOST_UNANSWERED_REQUESTS = 12
_REPLY_FIELDS = {one.name for one in JudgeReply._meta.fields}


class Request(NamedTuple):
    conversation: Conversation
    dimension: Dimension
    turn: int
    repeat: int

    def prompt(self, judge: Judge) -> str:
        return prompts.prompt(judge, self.dimension, self.turn, self.conversation.turns)


@dataclass
class JudgePlan(Plan[Judge, JudgeRun]):
    dimensions: Sequence[str] = ()  # the keys to ask about; empty for all
    whole_only: bool = False
    # The primary keys of the conversations with a question left to ask, in the order of asking.
    conversations: list[int] = field(default_factory=list)

    @property
    def extent(self) -> str:
        return f"{super().extent} on {counted(len(self.conversations), 'conversation')}"

    @property
    def consent_warning(self) -> str:
        """Warn if participants' chats would go to a host that their consent did not name."""
        study, host = self.respondent.rater.study, self.endpoint.host
        named = Assistant.objects.filter(study__in=study.rounds, study__has_chats=True).hosts()
        if not named or host in named:
            return ""
        return (
            f"Participants were told that their words go to {listed(named)}. Check that your "
            f"consent text also allows {host}."
        )

    def first_request(self) -> str:
        judge = self.respondent
        requests = _requests(judge, self.conversations[:1], self.dimensions, self.whole_only)
        return next(requests).prompt(judge)

    @property
    def _task(self) -> lifecycle.JobTask:
        return work

    def _lock(self) -> None:
        judge = self.respondent
        _require_active(judge)
        # The update locks the judge's row, and saves the one setting that may change between runs.
        Judge.objects.filter(pk=judge.pk).update(max_tokens=judge.max_tokens)

    def _run_fields(self) -> dict[str, Any]:
        return {
            "conversations": self.conversations,
            "dimensions": list(self.dimensions),
            "whole_only": self.whole_only,
        }


def plan(
    judge: Judge,
    with_gold: bool | None = None,
    limit: int | None = None,
    dimensions: Sequence[str] = (),
    sample: Sample | None = None,
    whole_only: bool = False,
) -> JudgePlan:
    """Plan a run on the first `limit` conversations, leaving out those used as examples.

    `with_gold` chooses the conversations with gold (True), those without (False), or both (None).
    """
    _require_current(judge)
    _require_dimensions(judge.rater.study, dimensions, whole_only)
    scope = _conversations_in_scope(judge, with_gold, limit, sample)
    endpoint = endpoints.named(judge.endpoint)
    found = JudgePlan(judge, endpoint, len(scope), dimensions=dimensions, whole_only=whole_only)

    # Writing out every prompt would be slow, so each is sized as its question plus its text.
    question_sizes: dict[tuple[int, bool], int] = {}
    text_size = total = 0
    for conversation, dimension, turn, _ in _requests(judge, scope, dimensions, whole_only):
        if found.conversations[-1:] != [conversation.pk]:
            found.conversations.append(conversation.pk)
            text_size = len(prompts.fenced(conversation.turns).encode())
        if (question := (dimension.pk, turn != WHOLE)) not in question_sizes:
            question_sizes[question] = len(prompts.prompt(judge, dimension, turn, []).encode())
        found.requests += 1
        total += question_sizes[question] + text_size
    found.tokens_in, found.tokens_out = total // BYTES_A_TOKEN, found.requests * _TOKENS_A_REPLY
    return found


def _conversations_in_scope(
    judge: Judge, with_gold: bool | None, limit: int | None, sample: Sample | None
) -> list[int]:
    study = judge.rater.study
    is_wanted = ~Q(match_key__in=judge.examples) & Q(is_example=False)
    if sample:
        is_wanted &= Q(drawn__sample=sample)
    ratable = study.conversations.with_text().filter(is_wanted)
    gold = gold_conversations(study).filter(is_wanted)
    rest = ratable.exclude(pk__in=gold.order_by().values("pk")).order_by("position")
    parts = {True: [gold], False: [rest], None: [gold, rest]}[with_gold]
    scope = [pk for part in parts for pk in part.values_list("pk", flat=True)[:limit]][:limit]
    if judge.pk:  # Conversations that have failed go last, since repeated errors stop a run.
        failed = set(judge.replies.exclude(failure="").values_list("conversation", flat=True))
        scope.sort(key=failed.__contains__)
    return scope


def _requests(
    judge: Judge,
    pks: Sequence[int],
    keys: Sequence[str],
    whole_only: bool,
    run: JudgeRun | None = None,
) -> Iterator[Request]:
    """Yield the requests still to be sent for the conversations `pks`.

    A request is skipped if it has an answer, or if it has already failed in `run`.

    `keys` names the dimensions to ask about. If it is empty, all are asked.
    """
    every = judge.rater.study.framework.dimensions.all()
    dimensions = [dimension for dimension in every if not keys or dimension.key in keys]
    # A run reads each conversation just before sending it, in case it was changed or withdrawn.
    size = 1 if run else _PLANNING_BATCH
    for start in range(0, len(pks), size):
        batch, settled = pks[start : start + size], defaultdict(set)
        if judge.pk:
            is_settled = Q(failure="") | Q(run=run) if run else Q(failure="")
            replies = judge.replies.filter(is_settled, conversation__in=batch)
            for pk, *asked in replies.values_list("conversation", "dimension", "turn", "repeat"):
                settled[pk].add(tuple(asked))
        conversations = Conversation.objects.with_text().in_bulk(batch)
        for conversation in filter(None, map(conversations.get, batch)):
            for question in questions_on(conversation, dimensions):
                dimension, turn = question.dimension, question.turn
                if whole_only and turn != WHOLE:
                    continue
                for repeat in range(1, judge.repeats + 1):
                    if (dimension.pk, turn, repeat) not in settled[conversation.pk]:
                        yield Request(conversation, dimension, turn, repeat)


def _require_dimensions(study: Study, keys: Sequence[str], whole_only: bool) -> None:
    known = {one.key: one for one in study.framework.dimensions.all()}
    if unknown := [key for key in keys if key not in known]:
        raise Refusal(f"There is no dimension {quoted(unknown[0])}. There are {listed(known, 30)}.")
    if whole_only and not any(known[key].is_of_whole for key in keys or known):
        raise Refusal("None of these dimensions is asked of the whole conversation.")


def _require_active(judge: Judge) -> None:
    """Refuse if the judge's study is closed or the judge is excluded."""
    judge.rater.study.require_open()
    if judge.rater.excluded_at:
        raise Refusal(f"{judge} is excluded. Reinstate it under Raters to run it.")


def _require_current(judge: Judge) -> None:
    """Refuse if a scale or an example's text has changed since the judge was made."""
    study, outdated = judge.rater.study, f"since {judge} was made. Make a new judge."
    for name, dimension in prompts.asked_in(study).items():
        if judge.parts.get(name, {}).get("scale") != prompts.scale_of(dimension):
            raise Refusal(f"The framework's questions or scales have changed {outdated}")
    shown = "".join(part["examples"] for part in judge.parts.values())
    examples = list(study.conversations.filter(match_key__in=judge.examples))
    if len(examples) < len(judge.examples) or any(
        prompts.fenced(c.turns) not in shown for c in examples
    ):
        raise Refusal(f"The text of an example has changed {outdated}")


@task(queue_name="judges")
def work(pk: int, attempt: int) -> None:
    lifecycle.run(JudgeRun, pk, attempt, lambda run: JudgeRunner(run).attempt(work))


class JudgeRunner(Runner[Request]):
    run: JudgeRun
    client: "JudgeClient"
    items_field = "conversations"

    def __init__(self, run: JudgeRun) -> None:
        from frameworks.judges.asking import JudgeClient

        super().__init__(run, JudgeClient(run.judge), str(run.judge))

    def _unanswered(self) -> Iterator[Request]:
        run = self.run
        return _requests(run.judge, run.conversations, run.dimensions, run.whole_only, run)

    def _item_of(self, request: Request) -> int:
        return request.conversation.pk

    def _prepare(self, request: Request) -> Callable[[], Outcome | None]:
        return partial(self.client.ask, request.prompt(self.run.judge), request.dimension)

    def _require_allowed(self) -> None:
        judge = Judge.objects.select_related("rater__study__framework").get(pk=self.run.judge_id)
        _require_active(judge)
        _require_current(judge)

    def _keeps_failing(self) -> bool:
        replies = self.run.replies
        last_other = replies.exclude(failure=Failure.ERROR).values_list("pk", flat=True).last()
        errors = replies.filter(pk__gt=last_other or 0)
        return (
            len(set(errors.values_list("conversation", flat=True))) >= _MOST_FAILED_CONVERSATIONS
            or errors.filter(raw="").count() >= _MOST_UNANSWERED_REQUESTS
        )

    @transaction.atomic
    def _store(self, request: Request, outcome: Outcome) -> None:
        """Store a reply, and write the rating once every repeat of its question has an answer."""
        judge, (conversation, dimension, turn, repeat) = self.run.judge, request
        # The update also locks the judge's row, in case a newer run is storing the same reply.
        if not Judge.objects.filter(pk=judge.pk).update(refused=sorted(self.client.refused)):
            raise Refusal("The judge was removed.")
        if not Conversation.objects.filter(pk=conversation.pk).exists():
            return  # A participant has withdrawn their chat since the request was sent.
        item = {"conversation": conversation, "dimension_id": dimension.pk, "turn": turn}
        values = dict(judge.replies.filter(**item, failure="").values_list("repeat", "value"))
        if repeat in values:
            return
        kept = {name: storable(one) for name, one in vars(outcome).items() if name in _REPLY_FIELDS}
        judge.replies.create(run=self.run, repeat=repeat, **item, **kept)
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
    """Return the median of the repeats, or None ("not applicable") if most of them are None."""
    numbers = [value for value in values if value is not None]
    return statistics.median(numbers) if 2 * len(numbers) >= len(values) else None
