"""A child process that runs functions for the web process, and the class that controls it.

Such processes make reports, and handle raters' saves on a busy site. A child lives as long as the
web process, so that it can keep ratings in memory. It imports this module before Django is set up,
so the module must import no models.
"""

import atexit
import multiprocessing
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from http.cookies import SimpleCookie
from typing import Any, NamedTuple

import django
from django.db import close_old_connections
from django.http import HttpResponseBase

from frameworks import progress
from frameworks.hosting.child_process import follow_parent

CHUNK_BYTES = 1 << 16
_NAME = "attune-child"
_PROGRESS_SECONDS = 0.25


class Progress(NamedTuple):
    stage: str = ""
    share: float = 0


class Finished(NamedTuple):
    result: Any = None
    error: Exception | None = None


class ResponseHead(NamedTuple):
    """An HTTP response without its body, which is sent in chunks so that it takes little memory."""

    status: int
    headers: dict[str, str]
    cookies: SimpleCookie


def is_child_process() -> bool:
    return multiprocessing.current_process().name == _NAME


class ChildProcess:
    """Runs functions in a child process, which is started on first use."""

    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._process: Any = None
        self._pipe: Any = None

    def do(self, work: Callable[[], Any]) -> Iterator[bytes | Progress | Finished | None]:
        """Have the process call `work`, and yield its messages up to `Finished`.

        While the process is quiet, yield None now and then, so that the caller can give up.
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
        self._pipe, childs_end = context.Pipe()
        process = context.Process(
            target=_serve, args=[childs_end, self._niceness], name=_NAME, daemon=True
        )
        process.start()
        self._process = process
        childs_end.close()
        atexit.unregister(self.stop)
        # Kill the child at exit. multiprocessing's own exit hook would wait for its work to end.
        atexit.register(self.stop)


def _serve(pipe: Any, niceness: int) -> None:
    """Do the work that arrives through the pipe. This is the child process's main function."""
    follow_parent(niceness)
    django.setup()
    # On SIGTERM, finish the current work before exiting. A service manager may signal every process
    # at once, and the web process may still need this result to finish a request.
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    with suppress(EOFError, ConnectionError):  # The web process has ended.
        while not signals:
            if pipe.poll(1):
                pipe.send(_do(pipe.recv(), pipe.send))


def _do(work: Callable[[], Any], send: Callable[[Any], None]) -> Finished:
    sent_at = 0.0

    def send_progress(stage: str, share: float) -> None:
        nonlocal sent_at
        if time.monotonic() > sent_at + _PROGRESS_SECONDS:
            send(Progress(stage, share))
            sent_at = time.monotonic()

    close_old_connections()
    try:
        with progress.reported_to(send_progress):
            result = work()
            if isinstance(result, HttpResponseBase):
                result = _send_body(result, send)
        return Finished(result)
    except Exception as error:
        error.add_note(f"In the child process:\n{traceback.format_exc()}")
        return Finished(error=error)


def _send_body(response: Any, send: Callable[[bytes], None]) -> ResponseHead:
    """Send a response's body in chunks, and return the rest of the response."""
    with closing(response):
        chunk = bytearray()
        for part in response:
            chunk += part
            if len(chunk) >= CHUNK_BYTES:
                send(bytes(chunk))
                chunk.clear()
        send(bytes(chunk))
    return ResponseHead(response.status_code, dict(response.items()), response.cookies)
