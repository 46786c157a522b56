"""The calculations that wait for a report process, and the results that are kept for sharing."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import IO, Any

from django.conf import settings
from django.http import StreamingHttpResponse

from frameworks.hosting.report_processes.process import (
    CHUNK_BYTES,
    ChildProcess,
    Finished,
    Progress,
    ResponseHead,
)

MOST_UNFINISHED = 100
_IN_MEMORY = 1 << 18  # A response with more bytes is kept in a temporary file.
_START_SECONDS = 4  # How long a report process takes to start and load its libraries.
# How long a client with a ticket has to come back. A progress page asks twice a second, and a live
# page every second or two.
_RETURN_SECONDS = 10
# After a request stops waiting, its calculation is kept this long, so that the request has time to
# give its client a ticket for the result.
_TICKET_SECONDS = 0.2
# A calculation that nobody waits for any more may run on for this long. Stopping it means killing
# the report process, which then loses the ratings that it has cached.
_UNWANTED_SECONDS = 2
# The limits on the finished results that are kept for sharing.
_KEPT_SECONDS, _MOST_KEPT, _MOST_KEPT_BYTES = 600, 200, 500 * 10**6


class NoResult(Exception):
    """A calculation gave no result. `reason` says why, for the user."""

    reason: str


class Busy(NoResult):
    """The queue is full, or the request cannot wait."""

    reason = "Attune is working on too many reports at once. Try again in a few seconds."


class ProcessDied(NoResult):
    """The report process ended in the middle of a calculation."""

    reason = "The calculation stopped before it was done. The server may lack the memory for it."


@dataclass(eq=False)
class Calculation:
    """One call of `work`, which all requests with the same `key` and `revision` share."""

    work: Callable[[], Any]
    key: Hashable = None
    revision: Hashable = None  # None if the result may not be shared.
    # One for each client that will come back for the result.
    tickets: set[str] = field(default_factory=set)
    has_started: bool = False
    progress: Progress = field(default_factory=Progress)
    done: threading.Event = field(default_factory=threading.Event)
    size: int = 0  # The length of the response's body, in bytes.
    _outcome: Finished = field(default_factory=Finished)
    _body: IO[bytes] = field(default_factory=partial(tempfile.SpooledTemporaryFile, _IN_MEMORY))
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _waiting: int = 0  # How many requests are waiting for this calculation now.
    _wanted_until: float = 0

    def __del__(self) -> None:
        self._body.close()

    def wait(self, goes_on: Callable[[], bool]) -> bool:
        """Wait while `goes_on()` is true, and tell whether the calculation is done.

        Call this once for each `Queue.add`, which counted the caller as waiting.
        """
        try:
            while goes_on() and not self.done.wait(0.1):
                pass
            return self.done.is_set()
        finally:
            with self._lock:
                self._waiting -= 1
                self._wanted_until = max(self._wanted_until, time.monotonic() + _TICKET_SECONDS)

    def expect_return(self, ticket: str) -> None:
        """Keep the calculation for a client that will come back with this ticket for the result.

        The ticket finds this calculation even if the study's data has changed meanwhile.
        """
        with self._lock:
            self.tickets.add(ticket)
            self._wanted_until = time.monotonic() + _RETURN_SECONDS

    def forget(self, ticket: str) -> None:
        """Discard a used ticket, so that reloading the page gets the newest figures."""
        with self._lock:
            self.tickets.discard(ticket)

    def result(self) -> Any:
        """Return the work's result, or raise its error.

        If the result is an HTTP response, each caller gets its own copy.
        """
        result, error = self._outcome
        if error:
            raise error
        if not isinstance(result, ResponseHead):
            return result
        response = StreamingHttpResponse(
            self._chunks(), status=result.status, headers=result.headers
        )
        response["Content-Length"] = self.size
        response.cookies.update(result.cookies)
        return response

    def _chunks(self) -> Iterator[bytes]:
        for start in range(0, self.size, CHUNK_BYTES):
            with self._lock:  # Several requests may be reading the body at once.
                self._body.seek(start)
                chunk = self._body.read(CHUNK_BYTES)
            yield chunk

    @property
    def _seconds_unwanted(self) -> float:
        return -1 if self._waiting else time.monotonic() - self._wanted_until


class Queue:
    """Calculations, done in order by one process."""

    def __init__(self) -> None:
        self._calculations: list[Calculation] = []  # Oldest first, finished ones included.
        self._unstarted: SimpleQueue[Calculation] = SimpleQueue()
        self._lock = threading.Lock()
        self._process = ChildProcess(niceness=10)
        self._thread: threading.Thread | None = None
        self.ready_at = 0.0  # When the process will have started and loaded its libraries.

    def add(self, new: Calculation, ticket: str = "") -> Calculation:
        """Queue the calculation `new` and return it, unless an existing one will serve.

        An existing calculation is returned instead if it has the client's `ticket`, or if its
        result can be shared with `new`.

        The caller must then call `wait` on the calculation that is returned.
        """
        with self._lock:
            if not (found := self._find(new, ticket)):
                if sum(not one.done.is_set() for one in self._calculations) >= MOST_UNFINISHED:
                    raise Busy
                self._calculations.append(found := new)
                self._unstarted.put(new)
            with found._lock:
                found._waiting += 1
            if not self._thread:
                self.ready_at = time.monotonic() + _START_SECONDS
                self._thread = threading.Thread(target=self._run_forever, daemon=True)
                self._thread.start()
            return found

    def ahead_of(self, calculation: Calculation) -> int:
        with self._lock:
            unfinished = [one for one in self._calculations if not one.done.is_set()]
        return unfinished.index(calculation) if calculation in unfinished else 0

    def _find(self, new: Calculation, ticket: str) -> Calculation | None:
        alike = [one for one in self._calculations if new.key and one.key == new.key]
        for one in alike:
            if ticket in one.tickets:
                return one
        for one in alike if new.revision is not None else ():
            if not one.has_started:  # Its work will read the newest ratings anyway.
                one.revision = new.revision
            if one.revision == new.revision:
                return one
        return None

    def _run_forever(self) -> None:
        while True:
            with suppress(Empty):
                self._run_if_wanted(self._unstarted.get(timeout=_RETURN_SECONDS))
            self._forget_old_results()

    def _run_if_wanted(self, calculation: Calculation) -> None:
        with self._lock:
            calculation.has_started = True  # Requests for a later revision can no longer share it.
        if self._drop_if_unwanted(calculation, 0):
            return
        try:
            for message in self._process.do(calculation.work):
                if isinstance(message, bytes):
                    calculation.size += calculation._body.write(message)
                elif isinstance(message, Progress):
                    calculation.progress = message
                elif isinstance(message, Finished):
                    calculation._outcome = message
                    break
                if self._drop_if_unwanted(calculation, _UNWANTED_SECONDS):
                    self._process.stop()
                    return
        except Exception as error:  # This thread must live on, whatever went wrong.
            logging.getLogger(__name__).error("A report process failed: %r", error)
            self._process.stop()
            has_died = isinstance(error, EOFError | ConnectionError)
            calculation._outcome = Finished(error=ProcessDied() if has_died else error)
        if calculation._outcome.error:
            with self._lock:
                calculation.revision = None  # An error is not kept: the next request tries again.
        calculation.done.set()

    def _drop_if_unwanted(self, calculation: Calculation, seconds: float) -> bool:
        with self._lock:
            if is_unwanted := calculation._seconds_unwanted > seconds:
                self._calculations.remove(calculation)
            return is_unwanted

    def _forget_old_results(self) -> None:
        """Drop the finished results that are no longer needed.

        A result is kept while a client waits for it. The newest shareable result for each key is
        also kept, within limits on age, number and size.
        """
        with self._lock:
            keys: set[Hashable] = set()
            size = 0
            for one in [one for one in reversed(self._calculations) if one.done.is_set()]:
                is_shared = one.revision is not None and one.key not in keys
                has_room = len(keys) < _MOST_KEPT and size + one.size <= _MOST_KEPT_BYTES
                if one._seconds_unwanted < (_KEPT_SECONDS if is_shared and has_room else 0):
                    keys.add(one.key)
                    size += one.size
                else:
                    self._calculations.remove(one)


_PAGES, _FILES = Queue(), Queue()


def queue_for(is_file: bool) -> Queue:
    """Give downloads a process of their own, so that a long one does not hold up the pages."""
    return _FILES if is_file and settings.ATTUNE_REPORT_PROCESSES > 1 else _PAGES
