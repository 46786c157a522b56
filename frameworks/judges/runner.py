"""Doing a run. Threads only ask; this one stores each reply as it comes, so a kill loses none."""

import math
import statistics
import time
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from frameworks import progress
from frameworks.judges import endpoints, prompts
from frameworks.judges.model_client import ModelClient
from frameworks.judges.planning import Request, require_current, unanswered
from frameworks.judges.reply_parsing import Failure, Outcome
from frameworks.judges.runs import require_able
from frameworks.models import Judge, JudgeReply, JudgeRun, Origin, rating_writes
from frameworks.refusal import Refusal

State = JudgeRun.State

_HOPELESS = 3  # conversations in a row on which the endpoint gave only errors
_MOST_UNANSWERED = 12  # requests in a row, since one conversation can take hundreds
_STORED = {field.name for field in JudgeReply._meta.fields}


class Runner:
    def __init__(self, run: JudgeRun) -> None:
        self._run, self._judge = run, run.judge
        self._own = JudgeRun.objects.filter(pk=run.pk, attempt=run.attempt, state__in=JudgeRun.BUSY)
        self._arrived: SimpleQueue[tuple[Request, Outcome | BaseException | None]] = SimpleQueue()
        self._in_flight = 0
        self._stopped_by = ""

    def go(self, seconds: float = math.inf) -> None:
        """If the time runs out first, the run is left in the running state."""
        try:
            endpoint = endpoints.named(self._judge.endpoint)
            if endpoint.base_url != self._run.base_url:
                raise Refusal(f"The address of {endpoint.name} has changed. Start the run again.")
            self._asker = ModelClient(self._judge, endpoint)
            self._ask_all(endpoint.concurrency, time.monotonic() + seconds)
            self._asker.close()
        except Refusal as refusal:
            self._note(state=State.STOPPED, message=str(refusal))
        except KeyboardInterrupt:
            if not self._run.in_background:
                self._note(state=State.CANCELLED, message="It was interrupted.")
            raise
        except Exception as error:
            self._note(
                state=State.STOPPED, message=f"It stopped unexpectedly ({type(error).__name__})."
            )
            raise

    def _ask_all(self, concurrency: int, deadline: float) -> None:
        left = self._run.conversations
        requests = unanswered(self._judge, left, self._run)
        waiting, heard = next(requests, None), -math.inf
        while True:
            if time.monotonic() > heard + 1:
                heard = time.monotonic()
                self._beat()
            may_send = not self._asker.stopping.is_set() and time.monotonic() < deadline
            while waiting and may_send and self._in_flight < concurrency:
                self._send(waiting)
                waiting = next(requests, None)
            if not self._in_flight:
                break
            try:
                self._take(*self._arrived.get(timeout=1))
            except Empty:
                continue
        if self._stopped_by:
            raise Refusal(self._stopped_by)
        if waiting:
            self._note(conversations=left[left.index(waiting.conversation.pk) :])
        else:
            self._note(state=State.DONE, conversations=[], message="")

    def _beat(self) -> None:
        """Say that the run lives, and learn whether it may go on."""
        pause = self._asker.resume_at - time.monotonic()
        message = f"The endpoint asked for a pause: {pause:.0f} s more." * (pause > 1)
        if not self._note(state=State.RUNNING, message=message):
            self._asker.stopping.set()
            return
        try:
            now = Judge.objects.select_related("rater__study__framework").get(pk=self._judge.pk)
            require_able(now)
            require_current(now)
        except Refusal as refusal:
            self._stop(str(refusal))

    def _send(self, request: Request) -> None:
        def ask() -> None:
            try:
                self._arrived.put((request, self._asker.ask(prompt, request.dimension)))
            except Exception as error:  # for the storing thread to raise
                self._asker.stopping.set()
                self._arrived.put((request, error))

        conversation, dimension, turn, _ = request
        prompt = prompts.prompt(self._judge, dimension, turn, conversation.turns)
        self._in_flight += 1
        Thread(target=ask, daemon=True).start()  # Ctrl+C must not wait for a slow model.

    def _take(self, request: Request, outcome: Outcome | BaseException | None) -> None:
        self._in_flight -= 1
        try:
            if isinstance(outcome, BaseException):
                raise outcome
            if outcome:
                self._store(request, outcome)
                if outcome.failure == Failure.ERROR and self._keeps_failing():
                    self._stop(f"The endpoint keeps failing. {outcome.reason}")
        except Refusal as refusal:
            self._stop(str(refusal))

    def _keeps_failing(self) -> bool:
        """From the stored replies, since a run in the browser gets a new runner every 30 s."""
        replies = self._run.replies
        last_other = replies.exclude(failure=Failure.ERROR).values_list("pk", flat=True).last()
        errors = replies.filter(pk__gt=last_other or 0)
        return (
            len(set(errors.values_list("conversation", flat=True))) >= _HOPELESS
            or errors.filter(raw="").count() >= _MOST_UNANSWERED
        )

    def _stop(self, why: str) -> None:
        self._stopped_by = self._stopped_by or why
        self._asker.stopping.set()

    @transaction.atomic
    def _store(self, request: Request, outcome: Outcome) -> None:
        judge, (conversation, dimension, turn, repeat) = self._judge, request
        # The update also locks the judge, against a run that has taken over.
        if not Judge.objects.filter(pk=judge.pk).update(refused=sorted(self._asker.refused)):
            raise Refusal("The judge was removed.")
        item = {"conversation": conversation, "dimension_id": dimension.pk, "turn": turn}
        values = dict(judge.replies.filter(**item, failure="").values_list("repeat", "value"))
        if repeat in values:
            return
        kept = {name: _storable(value) for name, value in vars(outcome).items() if name in _STORED}
        judge.replies.create(run=self._run, repeat=repeat, **item, **kept)
        tally = "failed" if outcome.failure else "answered"
        JudgeRun.objects.filter(pk=self._run.pk).update(**{tally: F(tally) + 1})
        setattr(self._run, tally, getattr(self._run, tally) + 1)
        progress.report(judge.rater.name, self._run.done, self._run.requests)
        if outcome.failure:
            judge.rater.study.bump_revision()  # The report counts failures.
        elif len(values) + 1 == judge.repeats:
            study, rating = judge.rater.study, _median([*values.values(), outcome.value])
            sheets = {(judge.rater_id, conversation.pk): {(dimension.pk, turn): rating}}
            rating_writes.write(
                study, rating_writes.compare(study, sheets, own=True), origin=Origin.JUDGE
            )

    def _note(self, **fields: Any) -> bool:
        return bool(self._own.update(**fields, updated_at=timezone.now()))


def _median(values: list[float | None]) -> float | None:
    """It is "not applicable" if most repeats say so."""
    numbers = [value for value in values if value is not None]
    return statistics.median(numbers) if 2 * len(numbers) >= len(values) else None


def _storable(value: Any) -> Any:
    """A model can write a NUL or half a surrogate pair, which a database would refuse."""
    if not isinstance(value, str):
        return value
    return value.encode(errors="replace").decode().replace("\0", "\ufffd")
