"""The driver of a run, in which a judge or an assistant is sent many requests.

A `Plan` says what a run would ask and cost, and begins the run. A `Runner` sends the requests.
`judges/runs.py` and `generation/runs.py` extend both, with what to ask and how to store a reply.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from frameworks import progress
from frameworks.accounts.rights import rights_of
from frameworks.jobs import lifecycle, recovery
from frameworks.llm import destinations
from frameworks.llm.completions import Failure, Outcome
from frameworks.llm.endpoints import Endpoint
from frameworks.models import Assistant, Judge, ModelRun, Study
from frameworks.refusal import Refusal
from frameworks.wording import counted

if TYPE_CHECKING:
    from frameworks.llm.client import ModelClient

Respondent = TypeVar("Respondent", bound=Judge | Assistant)
Run = TypeVar("Run", bound=ModelRun)
Request = TypeVar("Request")

# A worker sends a run to the back of the queue after this long, so that other models run too.
ATTEMPT_SECONDS = 30
_HEARTBEAT_WAIT_SECONDS = 3
# Replies that are waiting share a commit, which can take longer than storing one. More than this
# many would hold up the next requests, and raters' saves.
_MOST_IN_A_COMMIT = 4


@dataclass
class Plan(ABC, Generic[Respondent, Run]):
    """What a run would ask, and about what it would cost."""

    respondent: Respondent  # the judge or the assistant that is asked
    endpoint: Endpoint
    in_scope: int  # the number of conversations or contexts, whether answered yet or not
    requests: int = 0  # the number that are still to be answered
    tokens_in: int = 0
    tokens_out: int = 0

    def __post_init__(self) -> None:
        destinations.require_allowed(self.study, self.endpoint)

    @property
    @abstractmethod
    def study(self) -> Study:
        """The study whose text is sent."""

    @property
    @abstractmethod
    def _what_is_sent(self) -> str:
        """What the study's activity says that the run sends."""

    @abstractmethod
    def first_request(self) -> str:
        """Return the text of the first request, for a dry run to show."""

    @property
    @abstractmethod
    def _task(self) -> lifecycle.JobTask:
        """The task that does this kind of run."""

    @abstractmethod
    def _lock(self) -> None:
        """Check that the run may begin, and take a lock so that no other run begins meanwhile."""

    @abstractmethod
    def _run_fields(self) -> dict[str, Any]:
        """Return the fields in which this kind of run records what to ask."""

    @property
    def extent(self) -> str:
        return counted(self.requests, "request")

    @property
    def cost(self) -> str:
        estimate = self.endpoint.estimate(self.respondent.model, self.tokens_in, self.tokens_out)
        return f"{self.extent}: {estimate}"

    @transaction.atomic
    def begin(self, user: User | None = None) -> Run:
        """Store a run of this plan. A user's run is queued for a worker.

        Without a `user`, the run is from the command line, and it cancels any unfinished run. So a
        command should call `require_idle` first.
        """
        self._lock()
        runs: Any = self.respondent.runs
        if user and runs.filter(state__in=ModelRun.BUSY).exists():
            raise Refusal(f"{self.respondent} is already running.")
        lifecycle.cancel(runs.all(), "Another run took over.")
        run = runs.create(
            user=user,
            in_background=user is not None,
            base_url=self.endpoint.base_url,
            requests=self.requests,
            **self._run_fields(),
        )
        destinations.record_sending(self.study, self.endpoint, self._what_is_sent)
        lifecycle.queue(run, self._task)
        run.tell_reports([run.pk])
        return run

    def run_here(self) -> Run:
        """Do the whole run in this process, as a command does, and return the run as it ended."""
        run = self.begin()
        self._task.call(run.pk, run.attempt)
        if (ended := type(run)._default_manager.filter(pk=run.pk).first()) is None:
            raise Refusal(f"{self.respondent} was changed or deleted meanwhile.")
        return ended


def require_idle(respondent: Judge | Assistant) -> None:
    """Refuse if the judge or assistant has a run that is alive.

    A run that was just killed looks alive, so this waits to see whether a new heartbeat comes.
    """
    heartbeat = respondent.runs.filter(state__in=ModelRun.BUSY).values_list("updated_at", flat=True)
    if (before := heartbeat.last()) and timezone.now() - before < recovery.TIMEOUT:
        time.sleep(_HEARTBEAT_WAIT_SECONDS)
        if heartbeat.last() not in (before, None):
            raise Refusal(f"{respondent} is already running. Wait for that run, or cancel it.")


class Runner(ABC, Generic[Request]):
    """One attempt at a run: it sends the requests, and stores the replies.

    Each request waits for the endpoint in a thread of its own. The calling thread stores each
    reply as it arrives, so a killed process loses only the requests that were on their way.
    """

    # The run's field that lists the primary keys of the conversations or contexts that are left.
    items_field: ClassVar[str]

    def __init__(self, run: ModelRun, client: "ModelClient", name: str) -> None:
        self.run, self.client, self._name = run, client, name
        self._arrived: SimpleQueue[tuple[Request, Outcome | BaseException | None]] = SimpleQueue()
        self._in_flight = 0
        self._stopped_by: Exception | None = None

    @abstractmethod
    def _unanswered(self) -> Iterator[Request]:
        """Yield the requests that have no answer, and have not already failed in this run."""

    @abstractmethod
    def _item_of(self, request: Request) -> int:
        """Return the primary key of the conversation or context that the request is about."""

    @abstractmethod
    def _prepare(self, request: Request) -> Callable[[], Outcome | None]:
        """Return a function that sends the request. Another thread calls it, with no database."""

    @abstractmethod
    def _store(self, request: Request, outcome: Outcome) -> None:
        """Store the outcome and pass it to `_count`, in one transaction."""

    @abstractmethod
    def _keeps_failing(self) -> bool:
        """Tell whether so many errors came in a row that the run should stop.

        Count them in the database, because a worker does one run in many short attempts.
        """

    @abstractmethod
    def _require_allowed(self) -> None:
        """Refuse if the run may no longer go on, for example because its study was closed."""

    def attempt(self, task: lifecycle.JobTask) -> None:
        """Send the run's requests.

        A background run stops after `ATTEMPT_SECONDS`, and queues `task` to send the rest.
        """
        run, endpoint = self.run, self.client.endpoint
        with closing(self.client):
            if endpoint.base_url != run.base_url:
                raise Refusal(f"The address of {endpoint.name} has changed. Start the run again.")
            unsent = self._send_for(ATTEMPT_SECONDS if run.in_background else math.inf)
        items = getattr(run, self.items_field)
        left = items[items.index(self._item_of(unsent)) :] if unsent else []
        lifecycle.update(run, **{self.items_field: left})
        if left:
            lifecycle.queue_rest(run, task)

    def _send_for(self, seconds: float) -> Request | None:
        """Send requests for up to `seconds`, and return the first request that was not sent."""
        client, requests, deadline = self.client, self._unanswered(), time.monotonic() + seconds
        unsent, checked_at = next(requests, None), -math.inf
        while True:
            if time.monotonic() > checked_at + 1:
                checked_at = time.monotonic()
                self._send_heartbeat()
                self._is_within_limit()  # This also stops further tries of requests under way.
            may_send = not client.stopping.is_set() and time.monotonic() < deadline
            while unsent and may_send and self._in_flight < client.endpoint.concurrency:
                if not self._is_within_limit():
                    break
                self._send(unsent)
                unsent = next(requests, None)
            if not self._in_flight:
                break
            self._receive_waiting()
        self._report_progress()
        if self._stopped_by:
            raise self._stopped_by
        return unsent

    def _send(self, request: Request) -> None:
        def wait() -> None:
            try:
                self._arrived.put((request, ask()))
            except Exception as error:  # The storing thread raises the error.
                self.client.stopping.set()
                self._arrived.put((request, error))

        ask = self._prepare(request)
        self._in_flight += 1
        Thread(target=wait, daemon=True).start()  # Ctrl+C must not wait for a slow model.

    def _receive_waiting(self) -> None:
        """Wait up to a second for a reply, and store it with any others that have arrived."""
        waiting = []
        with suppress(Empty):
            waiting.append(self._arrived.get(timeout=1))
            while len(waiting) < _MOST_IN_A_COMMIT:
                waiting.append(self._arrived.get_nowait())
        if waiting:
            with transaction.atomic():
                for request, outcome in waiting:
                    self._receive(request, outcome)

    def _receive(self, request: Request, outcome: Outcome | BaseException | None) -> None:
        self._in_flight -= 1
        try:
            if isinstance(outcome, BaseException):
                raise outcome
            if outcome:
                self._store(request, outcome)
                if outcome.failure == Failure.ERROR and self._keeps_failing():
                    raise Refusal(f"The endpoint keeps failing. {outcome.reason}")
        except Exception as error:  # Raising it here would roll back the commit's other replies.
            self._stop(error)

    def _count(self, outcome: Outcome) -> None:
        """Add the outcome to the run's count of answered or of failed requests."""
        run, counter = self.run, "failed" if outcome.failure else "answered"
        row = type(run)._default_manager.filter(pk=run.pk)
        # Progress resets `restarts`. The limit on restarts is only meant to stop a run that keeps
        # killing its worker without getting anywhere.
        row.update(restarts=0, **{counter: F(counter) + 1})
        setattr(run, counter, getattr(run, counter) + 1)

    def _send_heartbeat(self) -> None:
        """Record that the run is alive, and stop sending requests if the run may not go on."""
        pause = self.client.resume_at - time.monotonic()
        message = f"The endpoint asked for a pause: {pause:.0f} s more." if pause > 1 else ""
        try:
            lifecycle.update(self.run, message=message)
            self._report_progress()
            self._require_allowed()
            self._require_manager()
        except lifecycle.Superseded:  # Send no more, but wait for replies already paid for.
            self.client.stopping.set()
        except Refusal as refusal:
            self._stop(refusal)

    def _require_manager(self) -> None:
        """Refuse if the person who agreed to send the text no longer manages its study."""
        user = User.objects.filter(pk=self.run.user_id).first() if self.run.user_id else None
        if user and not rights_of(user).may_manage(self.client.study):
            raise Refusal("Whoever started this run no longer manages the study. Start it again.")

    def _is_within_limit(self) -> bool:
        """Tell whether the study's limit still allows the endpoint, and stop the run if not."""
        try:
            self.client.check_limit()
        except Refusal as refusal:
            self._stop(refusal)
            return False
        return True

    def _report_progress(self) -> None:
        progress.report(self._name, self.run.done, self.run.requests)

    def _stop(self, error: Exception) -> None:
        """Send no more, and raise the first error once the replies on their way are stored."""
        self._stopped_by = self._stopped_by or error
        self.client.stopping.set()
