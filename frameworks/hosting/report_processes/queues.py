"""The calculations that wait for a report process, and the results that are kept for sharing.

Each study's pages have a queue, the pages of no study have one, and all downloads have one. A
queue's calculations are done one at a time, so a heavy one holds up only its own queue. All the
queues share a small pool of processes.
"""

import logging
import math
import tempfile
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from operator import methodcaller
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

DOWNLOADS = "downloads"  # The name of their queue. That of a study's pages is the study's uid.
MOST_UNFINISHED = 100
_PREPARATION = "frameworks.admin.reports.calculating.prepare_for_summary"
# A process keeps the memory that its heaviest report took, and a live page can keep it from being
# idle for days. So it ends after a heavy download, unless a script asks for the next one at once,
# and otherwise when it is old and free.
_NEXT_DOWNLOAD_SECONDS, _OLD_SECONDS = 1, 1800
_IN_MEMORY = 1 << 15  # A response with more bytes, such as a chart, is kept in a temporary file.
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
# The limits on the finished results that are kept for sharing. Each may hold a file open, and macOS
# allows a process only 256 unless it asks for more.
_KEPT_SECONDS, _MOST_KEPT, _MOST_KEPT_BYTES = 600, 150, 500 * 10**6


class NoResult(Exception):
    """A calculation gave no result. `reason` says why, for the user."""

    reason: str


class Busy(NoResult):
    """Too many calculations wait, or the request cannot wait."""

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
    queue: Hashable = None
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

        Call this once for each `Pool.add`, which counted the caller as waiting.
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
        result, error, _ = self._outcome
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


class _Place:
    """A place in the pool, with its process and what that process is doing."""

    def __init__(self) -> None:
        self.process = ChildProcess(niceness=10, preparation=_PREPARATION)
        self.calculation: Calculation | None = None
        # When the process last worked for each queue, whose ratings it probably has in memory.
        self.served_at: dict[Hashable, float] = {}

    def wake(self) -> None:
        with suppress(OSError):  # The calculation that needs this process will report the error.
            self.process.wake()

    def cost_for(self, queue: Hashable) -> tuple[float, ...]:
        """Rank this place for a queue's next calculation. The lowest is the best.

        Best is the process that last served this queue, then the one that has rested longest, and
        last one that would have to start.
        """
        if is_stopped := not self.process.is_running:
            self.served_at.clear()
        last_served = max(self.served_at.values(), default=-math.inf)
        return is_stopped, -self.served_at.get(queue, -math.inf), last_served


class Pool:
    """The report processes, and the calculations of every queue."""

    def __init__(self) -> None:
        self._calculations: list[Calculation] = []  # Oldest first, finished ones included.
        self._lock = threading.Lock()
        self._places: list[_Place] = []

    @property
    def ready_at(self) -> float:
        """The time by which every process will have started and loaded its libraries."""
        return max(place.process.started_at for place in self._places) + _START_SECONDS

    def get_ready(self) -> None:
        """Have a process running and free, if there is room for one, without waiting for it."""
        with self._lock:
            self._wake_one()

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
            with found._lock:
                found._waiting += 1
            self._start_what_can()
            return found

    def ahead_of(self, calculation: Calculation) -> int:
        with self._lock:
            unfinished = [one for one in self._calculations if not one.done.is_set()]
        is_queued = calculation in unfinished and not calculation.has_started
        return unfinished.index(calculation) if is_queued else 0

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

    def _free_places(self) -> list[_Place]:
        if not self._places:
            self._places = [_Place() for _ in range(settings.ATTUNE_REPORT_PROCESSES)]
            threading.Thread(target=self._tidy_forever, daemon=True).start()
        return [place for place in self._places if not place.calculation]

    def _wake_one(self) -> None:
        if free := self._free_places():
            min(free, key=methodcaller("cost_for", object())).wake()

    def _start_what_can(self) -> None:
        """Give a free process to the oldest calculation of each queue that has none under way."""
        for one in [one for one in self._calculations if not one.has_started]:
            busy = {place.calculation.queue for place in self._places if place.calculation}
            if one._seconds_unwanted > 0:
                self._calculations.remove(one)
            elif one.queue not in busy and (free := self._free_places()):
                place = min(free, key=methodcaller("cost_for", one.queue))
                place.calculation, place.served_at[one.queue] = one, time.monotonic()
                one.has_started = True  # Requests for a later revision can no longer share it.
                threading.Thread(target=self._occupy, args=[place, one], daemon=True).start()
                self._wake_one()  # Another queue's next calculation then waits for no start.

    def _occupy(self, place: _Place, calculation: Calculation) -> None:
        """Do the calculation at this place, and then free the place for the next one."""
        began = place.served_at.get(DOWNLOADS)
        outcome = self._outcome_of(calculation, place.process)
        with self._lock:
            place.calculation = None
            if outcome:
                calculation._outcome = outcome
                if outcome.error:
                    calculation.revision = None  # The next request tries again.
                calculation.done.set()
            self._start_what_can()
            self._forget_old_results()
        if calculation.queue == DOWNLOADS and place.process.has_grown:
            time.sleep(_NEXT_DOWNLOAD_SECONDS)
            with self._lock:
                if not place.calculation and place.served_at.get(DOWNLOADS) == began:
                    self._end_process(place)

    def _end_process(self, place: _Place) -> None:
        """End a free place's process, and start another only if none is left free."""
        if place.process.is_running:
            place.process.stop()
            self._wake_one()

    def _outcome_of(self, calculation: Calculation, process: ChildProcess) -> Finished | None:
        """Have the process do the calculation. Return None if it is dropped as unwanted."""
        try:
            for message in process.do(calculation.work):
                if isinstance(message, bytes):
                    calculation.size += calculation._body.write(message)
                elif isinstance(message, Progress):
                    calculation.progress = message
                elif isinstance(message, Finished):
                    return message
                if self._drop_if_unwanted(calculation):
                    break
        except Exception as error:  # The place must be freed, whatever went wrong.
            logging.getLogger(__name__).error("A report process failed: %r", error)
            process.stop()
            has_died = isinstance(error, EOFError | ConnectionError)
            return Finished(error=ProcessDied() if has_died else error)
        process.stop()
        return None

    def _drop_if_unwanted(self, calculation: Calculation) -> bool:
        with self._lock:
            if is_unwanted := calculation._seconds_unwanted > _UNWANTED_SECONDS:
                self._calculations.remove(calculation)
            return is_unwanted

    def _tidy_forever(self) -> None:
        while True:
            time.sleep(_RETURN_SECONDS)
            with self._lock:
                self._forget_old_results()
                self._end_old_processes()

    def _end_old_processes(self) -> None:
        for place in self._free_places():
            if time.monotonic() > place.process.started_at + _OLD_SECONDS:
                self._end_process(place)

    def _forget_old_results(self) -> None:
        """Drop the finished results that are no longer needed.

        A result is kept while a client waits for it. The newest shareable result for each key is
        also kept, within limits on age, number and size.
        """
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


pool = Pool()
