"""A process that works for a web process. It lives as long, and so keeps ratings in memory."""

import atexit
import multiprocessing
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import django
from django.conf import settings
from django.db import close_old_connections

from frameworks import progress
from frameworks.hosting.child_process import follow_parent

# It yields its result, and then any bytes that belong to it, such as a response's body.
Work = Callable[[], Iterator[Any]]

_PROGRESS_SECONDS = 0.25


class Progress(NamedTuple):
    stage: str = ""
    share: float = 0


class Finished(NamedTuple):
    result: Any = None
    error: Exception | None = None


class ChildProcess:
    """The web process's handle on such a process, which starts with its first work."""

    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._process: Any = None
        self._pipe: Any = None

    def do(self, work: Work) -> Iterator[bytes | Progress | Finished | None]:
        """Yield the process's messages up to `Finished`, and None whenever it has been quiet.

        Raise EOFError or OSError if the process dies.
        """
        if not (self._process and self._process.is_alive()):
            self._start()
        self._pipe.send(work)
        message = None
        while not isinstance(message, Finished):
            yield (message := self._pipe.recv() if self._pipe.poll(_PROGRESS_SECONDS) else None)

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.join()
            self._pipe.close()

    def _start(self) -> None:
        self.stop()
        context = multiprocessing.get_context("spawn")
        self._pipe, its_end = context.Pipe()
        process = context.Process(target=_serve, args=[its_end, self._niceness], daemon=True)
        process.start()
        self._process = process
        its_end.close()
        atexit.unregister(self.stop)
        atexit.register(self.stop)  # multiprocessing's own hook would wait for the work to end.


def _serve(pipe: Any, niceness: int) -> None:
    follow_parent(niceness)
    django.setup()
    settings.ATTUNE_REPORT_PROCESSES = 0  # This process does the work itself.
    # A service manager may signal every process, while the web process finishes its requests.
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    with suppress(EOFError, ConnectionError):  # The web process has ended.
        while not signals:
            if pipe.poll(1):
                pipe.send(_do(pipe.recv(), pipe.send))


def _do(work: Work, send: Callable[[Any], None]) -> Finished:
    sent_at = 0.0

    def send_progress(stage: str, share: float) -> None:
        nonlocal sent_at
        if time.monotonic() > sent_at + _PROGRESS_SECONDS:
            send(Progress(stage, share))
            sent_at = time.monotonic()

    close_old_connections()
    try:
        with progress.reported_to(send_progress):
            parts = work()
            result = next(parts)
            for chunk in parts:
                send(chunk)
        return Finished(result)
    except Exception as error:
        error.add_note(f"In the child process:\n{traceback.format_exc()}")
        return Finished(error=error)
