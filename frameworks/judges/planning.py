"""What a run would ask, and about what it would cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Q

from frameworks.judges import prompts
from frameworks.llm import endpoints
from frameworks.llm.completions import BYTES_A_TOKEN
from frameworks.models import (
    WHOLE,
    Assistant,
    Conversation,
    Dimension,
    Judge,
    JudgeRun,
    Sample,
    Study,
)
from frameworks.rating.questions import questions_on
from frameworks.refusal import Refusal
from frameworks.studies.gold_sets import gold_conversations
from frameworks.wording import counted, listed, quoted

_BATCH = 200
_TOKENS_A_REPLY = 60


class Request(NamedTuple):
    conversation: Conversation
    dimension: Dimension
    turn: int
    repeat: int


@dataclass
class Plan:
    judge: Judge
    endpoint: endpoints.Endpoint
    in_scope: int  # conversations, whether rated yet or not
    dimensions: Sequence[str] = ()  # the keys to ask about, or none for all
    whole_only: bool = False
    conversations: list[int] = field(default_factory=list)  # those with something left to ask
    requests: int = 0
    tokens_in: int = 0
    first: Request | None = None

    @property
    def consent_warning(self) -> str:
        """Warn if participants' chats would go to a host that their consent did not name."""
        study, host = self.judge.rater.study, self.endpoint.host
        named = Assistant.objects.filter(study__in=study.rounds, study__has_chats=True).hosts()
        if not named or host in named:
            return ""
        return (
            f"Participants were told that their words go to {listed(named)}. Check that your "
            f"consent text also allows {host}."
        )

    @property
    def cost(self) -> str:
        tokens = self.endpoint.estimate(
            self.judge.model, self.tokens_in, self.requests * _TOKENS_A_REPLY
        )
        conversations = counted(len(self.conversations), "conversation")
        return f"{counted(self.requests, 'request')} on {conversations}: {tokens}"


def plan(
    judge: Judge,
    with_gold: bool | None = None,
    limit: int | None = None,
    dimensions: Sequence[str] = (),
    sample: Sample | None = None,
    whole_only: bool = False,
) -> Plan:
    """Plan a run on the first `limit` conversations with gold, without it, or (None) both."""
    study = judge.rater.study
    require_current(judge)
    _require_dimensions(study, dimensions, whole_only)
    is_wanted = ~Q(match_key__in=judge.examples) & Q(is_example=False)
    if sample:
        is_wanted &= Q(drawn__sample=sample)
    ratable = study.conversations.with_text().filter(is_wanted)
    gold = gold_conversations(study).filter(is_wanted)
    rest = ratable.exclude(pk__in=gold.order_by().values("pk")).order_by("position")
    parts = {True: [gold], False: [rest], None: [gold, rest]}[with_gold]
    scope = [pk for part in parts for pk in part.values_list("pk", flat=True)[:limit]][:limit]
    found = Plan(judge, endpoints.named(judge.endpoint), len(scope), dimensions, whole_only)
    if judge.pk:  # Conversations that always fail must not keep a run from the others.
        failed = set(judge.replies.exclude(failure="").values_list("conversation", flat=True))
        scope.sort(key=failed.__contains__)

    prompt_sizes: dict[tuple[int, bool], int] = {}
    size = total = 0
    for request in unanswered(judge, scope, dimensions, whole_only):
        conversation, dimension, turn, _ = request
        if found.conversations[-1:] != [conversation.pk]:
            found.conversations.append(conversation.pk)
            size = len(prompts.fenced(conversation.turns).encode())
        if (kind := (dimension.pk, turn != WHOLE)) not in prompt_sizes:
            prompt_sizes[kind] = len(prompts.prompt(judge, dimension, turn, []).encode())
        found.first, found.requests = found.first or request, found.requests + 1
        total += prompt_sizes[kind] + size
    found.tokens_in = total // BYTES_A_TOKEN
    return found


def _require_dimensions(study: Study, keys: Sequence[str], whole_only: bool) -> None:
    known = {one.key: one for one in study.framework.dimensions.all()}
    if unknown := [key for key in keys if key not in known]:
        raise Refusal(f"There is no dimension {quoted(unknown[0])}. There are {listed(known, 30)}.")
    if whole_only and not any(known[key].is_of_whole for key in keys or known):
        raise Refusal("None of these dimensions is asked of the whole conversation.")


def unanswered(
    judge: Judge,
    pks: Sequence[int],
    keys: Sequence[str],
    whole_only: bool,
    run: JudgeRun | None = None,
) -> Iterator[Request]:
    """Yield the requests on these conversations that have no answer, and no failure in `run`.

    `keys` names the dimensions to ask about. With none, all are asked.
    """
    every = judge.rater.study.framework.dimensions.all()
    dimensions = [dimension for dimension in every if not keys or dimension.key in keys]
    size = 1 if run else _BATCH  # A run reads each text just before sending it.
    for start in range(0, len(pks), size):
        batch, have = pks[start : start + size], defaultdict(set)
        if judge.pk:
            skipped = Q(failure="") | Q(run=run) if run else Q(failure="")
            replies = judge.replies.filter(skipped, conversation__in=batch)
            for pk, *asked in replies.values_list("conversation", "dimension", "turn", "repeat"):
                have[pk].add(tuple(asked))
        conversations = Conversation.objects.with_text().in_bulk(batch)
        for conversation in filter(None, map(conversations.get, batch)):
            for question in questions_on(conversation, dimensions):
                dimension, turn = question.dimension, question.turn
                if whole_only and turn != WHOLE:
                    continue
                for repeat in range(1, judge.repeats + 1):
                    if (dimension.pk, turn, repeat) not in have[conversation.pk]:
                        yield Request(conversation, dimension, turn, repeat)


def require_allowed(judge: Judge) -> None:
    """Refuse if the judge's study is closed or the judge is excluded."""
    judge.rater.study.require_open()
    if judge.rater.excluded_at:
        raise Refusal(f"{judge} is excluded. Reinstate it under Raters to run it.")


def require_current(judge: Judge) -> None:
    """Refuse if a scale or an example's text has changed since the judge's prompt was fixed."""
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
