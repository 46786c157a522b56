"""Sending a run's requests and storing what comes back, for a judge or an assistant.

Each request waits for the endpoint in a thread of its own. The calling thread stores each reply as
it arrives, so a killed process loses only the requests that were on their way.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Generic, TypeVar

from django.db.models import F

from frameworks import progress
from frameworks.jobs import lifecycle
from frameworks.llm.client import ModelClient
from frameworks.llm.completions import Failure, Outcome
from frameworks.models import ModelRun
from frameworks.refusal import Refusal

Request = TypeVar("Request")


class Sender(ABC, Generic[Request]):
    def __init__(self, run: ModelRun, client: ModelClient, name: str) -> None:
        if client.endpoint.base_url != run.base_url:
            name = client.endpoint.name
            raise Refusal(f"The address of {name} has changed. Start the run again.")
        self._job, self._connection, self._name = run, client, name
        self._arrived: SimpleQueue[tuple[Request, Outcome | BaseException | None]] = SimpleQueue()
        self._in_flight = 0
        self._stop_reason = ""

    @abstractmethod
    def _prepare(self, request: Request) -> Callable[[], Outcome | None]:
        """Return a function that sends the request, and touches no database."""

    @abstractmethod
    def _store(self, request: Request, outcome: Outcome) -> None:
        """Store the outcome and `_count` it, in one transaction."""

    @abstractmethod
    def _keeps_failing(self) -> bool:
        """Tell from what is stored, since a worker does one run in many short attempts."""

    @abstractmethod
    def _require_allowed(self) -> None:
        """Refuse if the run may no longer go on."""

    def send_all(self, requests: Iterator[Request], seconds: float) -> Request | None:
        """Send requests for up to `seconds`, and return the first that was not sent."""
        client, deadline = self._connection, time.monotonic() + seconds
        unsent, checked_at = next(requests, None), -math.inf
        while True:
            if time.monotonic() > checked_at + 1:
                checked_at = time.monotonic()
                self._send_heartbeat()
            may_send = not client.stopping.is_set() and time.monotonic() < deadline
            while unsent and may_send and self._in_flight < client.endpoint.concurrency:
                self._send(unsent)
                unsent = next(requests, None)
            if not self._in_flight:
                break
            try:
                self._receive(*self._arrived.get(timeout=1))
            except Empty:
                continue
        self._report_progress()
        if self._stop_reason:
            raise Refusal(self._stop_reason)
        return unsent

    def _count(self, outcome: Outcome) -> None:
        run, counter = self._job, "failed" if outcome.failure else "answered"
        # A run that gets further between restarts is not what kills its worker.
        own = type(run)._default_manager.filter(pk=run.pk)
        own.update(restarts=0, **{counter: F(counter) + 1})
        setattr(run, counter, getattr(run, counter) + 1)

    def _send_heartbeat(self) -> None:
        """Record that the run is alive, and stop sending requests if it may no longer go on."""
        pause = self._connection.resume_at - time.monotonic()
        message = f"The endpoint asked for a pause: {pause:.0f} s more." if pause > 1 else ""
        try:
            lifecycle.update(self._job, message=message)
            self._report_progress()
            self._require_allowed()
        except lifecycle.Superseded:  # The replies on their way are paid for, so wait for them.
            self._connection.stopping.set()
        except Refusal as refusal:
            self._stop(str(refusal))

    def _report_progress(self) -> None:
        progress.report(self._name, self._job.done, self._job.requests)

    def _send(self, request: Request) -> None:
        def wait() -> None:
            try:
                self._arrived.put((request, ask()))
            except Exception as error:  # for the storing thread to raise
                self._connection.stopping.set()
                self._arrived.put((request, error))

        ask = self._prepare(request)
        self._in_flight += 1
        Thread(target=wait, daemon=True).start()  # Ctrl+C must not wait for a slow model.

    def _receive(self, request: Request, outcome: Outcome | BaseException | None) -> None:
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

    def _stop(self, reason: str) -> None:
        self._stop_reason = self._stop_reason or reason
        self._connection.stopping.set()
