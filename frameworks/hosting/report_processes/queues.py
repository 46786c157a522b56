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

from frameworks.hosting.report_processes.process import ChildProcess, Finished, Progress, Work

MOST_UNFINISHED = 100
_NICENESS = 10
_START_SECONDS = 4
# A page that shows progress asks twice a second, and a live page every one or two.
_WAIT_FOR_RETURN = 10
_WAIT_FOR_TICKET = 0.2  # between the end of a wait and `expect_return`
# Stopping a process loses the ratings in its memory, so work may go on this long unwanted.
_UNWANTED_SECONDS = 2
_KEPT_SECONDS, _MOST_KEPT, _MOST_KEPT_BYTES = 600, 200, 500 * 10**6
_CHUNK = 1 << 16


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
    """One piece of work. Requests with the same `key` and `revision` share it."""

    work: Work
    key: Hashable = None
    revision: Hashable = None  # None if it may not be shared
    tickets: set[str] = field(default_factory=set)  # of those who will ask for it again
    has_started: bool = False
    progress: Progress = field(default_factory=Progress)
    done: threading.Event = field(default_factory=threading.Event)
    size: int = 0
    _outcome: Finished = field(default_factory=Finished)
    _output: IO[bytes] = field(default_factory=partial(tempfile.SpooledTemporaryFile, _CHUNK * 4))
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _waiting: int = 0
    _wanted_until: float = 0

    def __del__(self) -> None:
        self._output.close()

    def wait(self, goes_on: Callable[[], bool]) -> bool:
        """Wait while `goes_on()`, and say whether it is done. Call it once for each `Queue.add`."""
        try:
            while goes_on() and not self.done.wait(0.1):
                pass
            return self.done.is_set()
        finally:
            with self._lock:
                self._waiting -= 1
                self._wanted_until = max(self._wanted_until, time.monotonic() + _WAIT_FOR_TICKET)

    def expect_return(self, ticket: str) -> None:
        """Keep it for a client that will come back with this ticket, though ratings may arrive."""
        with self._lock:
            self.tickets.add(ticket)
            self._wanted_until = time.monotonic() + _WAIT_FOR_RETURN

    def forget(self, ticket: str) -> None:
        with self._lock:
            self.tickets.discard(ticket)

    def result(self) -> Any:
        if self._outcome.error:
            raise self._outcome.error
        return self._outcome.result

    def output(self) -> Iterator[bytes]:
        for start in range(0, self.size, _CHUNK):
            with self._lock:  # Several requests may read it at once.
                self._output.seek(start)
                chunk = self._output.read(_CHUNK)
            yield chunk

    @property
    def _seconds_unwanted(self) -> float:
        return -1 if self._waiting else time.monotonic() - self._wanted_until


class Queue:
    """Calculations, done in order by one process."""

    def __init__(self) -> None:
        self._calculations: list[Calculation] = []  # oldest first, with the finished ones
        self._unstarted: SimpleQueue[Calculation] = SimpleQueue()
        self._lock = threading.Lock()
        self._process = ChildProcess(_NICENESS)
        self._thread: threading.Thread | None = None
        self.ready_at = 0.0  # when the process will have started and loaded its libraries

    def add(self, new: Calculation, ticket: str = "") -> Calculation:
        """Return a calculation that serves as well as `new`, or else queue `new`.

        The caller must then `wait` for it.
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

    def stop_sharing(self, calculation: Calculation) -> None:
        with self._lock:
            calculation.revision = None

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
            if not one.has_started:  # It will read the latest ratings when it starts.
                one.revision = new.revision
            if one.revision == new.revision:
                return one
        return None

    def _run_forever(self) -> None:
        while True:
            with suppress(Empty):
                self._run_if_wanted(self._unstarted.get(timeout=_WAIT_FOR_RETURN))
            self._forget_old_results()

    def _run_if_wanted(self, calculation: Calculation) -> None:
        with self._lock:
            calculation.has_started = True  # From here on, it serves only its own revision.
        if self._drop_if_unwanted(calculation, 0):
            return
        try:
            for message in self._process.do(calculation.work):
                if isinstance(message, bytes):
                    calculation.size += calculation._output.write(message)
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
            self.stop_sharing(calculation)  # The next request tries again.
        calculation.done.set()

    def _drop_if_unwanted(self, calculation: Calculation, seconds: float) -> bool:
        with self._lock:
            if is_unwanted := calculation._seconds_unwanted > seconds:
                self._calculations.remove(calculation)
            return is_unwanted

    def _forget_old_results(self) -> None:
        """Keep the results that are still awaited, and the newest of those that can be shared."""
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
