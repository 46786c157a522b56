"""A judge's runs: which conversations to rate, what that would cost, and when to stop.

The base classes, which an assistant's runs also use, are in `llm/runs.py`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django_tasks import task

from frameworks.jobs import lifecycle
from frameworks.judges import prompts, replies
from frameworks.judges.example_contexts import ratable
from frameworks.judges.requests import Request, unanswered
from frameworks.llm import destinations, endpoints
from frameworks.llm.completions import BYTES_A_TOKEN, Failure, Outcome
from frameworks.llm.runs import Plan, Runner
from frameworks.models import WHOLE, Conversation, Judge, JudgeRun, Sample, Study
from frameworks.models.conversation import SideBySide
from frameworks.refusal import Refusal
from frameworks.studies.erasing.deleting import ERASED
from frameworks.studies.gold_sets import gold_conversations
from frameworks.wording import counted, listed, quoted

if TYPE_CHECKING:
    from frameworks.judges.asking import JudgeClient

_TOKENS_AN_ANSWER = 60
# A run stops after this many conversations in a row on which the endpoint gave only errors.
_MOST_FAILED_CONVERSATIONS = 3
# One conversation can take hundreds of requests, so this many time-outs in a row also stop a run.
_MOST_UNANSWERED_REQUESTS = 12


@dataclass
class JudgePlan(Plan[Judge, JudgeRun]):
    dimensions: Sequence[str] = ()  # the keys to ask about; empty for all
    whole_only: bool = False
    # The primary keys of the conversations with a question left to ask, in the order of asking.
    conversations: list[int] = field(default_factory=list)

    @property
    def study(self) -> Study:
        return self.respondent.rater.study

    @property
    def _what_is_sent(self) -> str:
        judge, items = self.respondent, counted(len(self.conversations), self.study.item_word)
        examples = f" and {counted(len(judge.examples), 'example')}" if judge.examples else ""
        return f"{items}{examples}, for rating by {judge.model},"

    @property
    def extent(self) -> str:
        study = self.study
        orders = ", in both orders" if study.has_pairs else ""
        return f"{super().extent} on {counted(len(self.conversations), study.item_word)}{orders}"

    @property
    def consent_warning(self) -> str:
        """Warn of participants whose consent named only the assistants' hosts, and not this."""
        host = self.endpoint.host
        if not (count := destinations.count_untold(self.study, host, was_promised=False)):
            return ""
        return (
            f"The consent of {counted(count, 'participant')} named only the assistants' hosts. "
            f"Check that your consent text also allows {host}."
        )

    def first_request(self) -> str:
        judge = self.respondent
        requests = unanswered(judge, self.conversations[:1], self.dimensions, self.whole_only)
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

    # Writing out every prompt would be slow, so each is sized as its questions plus its text.
    question_sizes: dict[object, int] = {}
    turn_sizes: list[int] = []
    whole_size = total = 0
    blank: prompts.Text = SideBySide([], [], []) if judge.rater.study.has_pairs else []
    for conversation, asked, turn, *_ in unanswered(judge, scope, dimensions, whole_only):
        if found.conversations[-1:] != [conversation.pk]:
            found.conversations.append(conversation.pk)
            turns = (
                [*chain(*conversation.side_by_side())]
                if conversation.is_pair
                else conversation.turns
            )
            turn_sizes = [len(line.encode()) + 1 for line in prompts.lines_of(turns)]
            whole_size = sum(turn_sizes)
        if (questions := (asked, turn != WHOLE)) not in question_sizes:
            question_sizes[questions] = len(prompts.prompt(judge, asked, turn, blank).encode())
        shown = prompts.shown_with(turn, judge.window)
        total += question_sizes[questions] + (sum(turn_sizes[shown]) if shown.stop else whole_size)
        found.requests += 1
        found.tokens_out += len(asked) * _TOKENS_AN_ANSWER
    found.tokens_in = total // BYTES_A_TOKEN
    return found


def _conversations_in_scope(
    judge: Judge, with_gold: bool | None, limit: int | None, sample: Sample | None
) -> list[int]:
    study = judge.rater.study
    wanted = ratable(study, judge)
    if sample:
        wanted = wanted.filter(drawn__sample=sample)
    gold = gold_conversations(study).filter(pk__in=wanted.order_by().values("pk"))
    rest = wanted.exclude(pk__in=gold.order_by().values("pk")).order_by("position")
    parts = {True: [gold], False: [rest], None: [gold, rest]}[with_gold]
    scope = [pk for part in parts for pk in part.values_list("pk", flat=True)[:limit]][:limit]
    if judge.pk:  # Conversations that have failed go last, since repeated errors stop a run.
        failed = set(judge.replies.exclude(failure="").values_list("conversation", flat=True))
        scope.sort(key=failed.__contains__)
    return scope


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
    """Refuse if a question's answers or an example's text changed since the judge was made."""
    study, outdated = judge.rater.study, f"since {judge} was made. Make a new judge."
    for name, dimension in prompts.asked_in(study).items():
        if judge.parts.get(name, {}).get("scale") == prompts.scale_of(dimension):
            continue
        if name in judge.parts and not dimension.answers.has_mean:
            raise Refusal(
                f"The options of {dimension.label}, or when it is asked, have changed since "
                f"{judge} was made, and its prompt is fixed. Its ratings are kept. Make a variant "
                "to go on."
            )
        raise Refusal(f"The framework's questions or scales have changed {outdated}")
    if any(ERASED in part.values() for part in judge.parts.values()):
        raise Refusal(f"An example has been erased {outdated}")
    examples = list(study.conversations.filter(match_key__in=judge.examples))
    if len(examples) < len(judge.examples) or not prompts.shows_only(judge, examples):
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
        self._dimensions = list(run.judge.rater.study.framework.dimensions.all())

    def _unanswered(self) -> Iterator[Request]:
        run = self.run
        return unanswered(run.judge, run.conversations, run.dimensions, run.whole_only, run)

    def _item_of(self, request: Request) -> int:
        return request.conversation.pk

    def _prepare(self, request: Request) -> Callable[[], Outcome | None]:
        judge = self.run.judge
        schema = prompts.schema(judge, request.dimensions)
        return partial(self.client.ask, request.prompt(judge), schema)

    def _require_allowed(self) -> None:
        judge = Judge.objects.select_related("rater__study__framework").get(pk=self.run.judge_id)
        _require_active(judge)
        _require_current(judge)

    def _keeps_failing(self) -> bool:
        own = self.run.replies
        last_other = own.exclude(failure=Failure.ERROR).values_list("pk", flat=True).last()
        # Keep one row for each request. The others of a joint request do not hold what was sent.
        errors = own.filter(pk__gt=last_other or 0).exclude(sent={})
        return (
            len(set(errors.values_list("conversation", flat=True))) >= _MOST_FAILED_CONVERSATIONS
            or errors.filter(raw="").count() >= _MOST_UNANSWERED_REQUESTS
        )

    @transaction.atomic
    def _store(self, request: Request, outcome: Outcome) -> None:
        judge = self.run.judge
        # The update also locks the judge's row, in case a newer run is storing the same reply.
        if not Judge.objects.filter(pk=judge.pk).update(refused=sorted(self.client.refused)):
            raise Refusal("The judge was removed.")
        asked = request.conversation
        if not Conversation.objects.filter(pk=asked.pk, first=asked.first_id).exists():
            return  # It has been withdrawn, or turned, since the request was sent.
        if stored := replies.store(self.run, self._dimensions, request, outcome):
            self._count(stored)
