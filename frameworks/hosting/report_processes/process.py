"""A child process that runs functions for the web process, and the class that controls it.

Such processes make reports and heavy changes, and handle raters' saves on a busy site. A child
stays for the next function, so that it can keep ratings in memory. It ends when it is idle, which
is the only sure way to give its memory back. It imports this module before Django is set up, so the
module must import no models.
"""

import atexit
import math
import multiprocessing
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from http.cookies import SimpleCookie
from typing import IO, Any, NamedTuple

import django
from django.conf import settings
from django.db import close_old_connections
from django.http import HttpResponseBase
from django.utils.module_loading import import_string

from frameworks import progress
from frameworks.hosting.child_process import follow_parent

CHUNK_BYTES = 1 << 16
_NAME = "attune-child"
_PROGRESS_SECONDS = 0.25
_HEAVY_SECONDS = 2  # of processor time
_IN_MEMORY = 1 << 19  # A file with more bytes is kept on the disk.


class Progress(NamedTuple):
    stage: str = ""
    share: float = 0


class Finished(NamedTuple):
    result: Any = None
    error: Exception | None = None
    was_heavy: bool = False  # Whether the process has probably taken much memory.


class ResponseHead(NamedTuple):
    """An HTTP response without its body, which is sent in chunks so that it takes little memory."""

    status: int
    headers: dict[str, str]
    cookies: SimpleCookie


def is_child_process() -> bool:
    return multiprocessing.current_process().name == _NAME


class ChildProcess:
    """Runs functions in a child process, which starts when it is needed and ends when it is idle.

    `preparation` is the dotted path of a function that each new process calls before any work.
    """

    def __init__(self, niceness: int, preparation: str = "") -> None:
        self._arguments = niceness, preparation
        self._process: Any = None
        self._pipe: Any = None
        self._lock = threading.RLock()
        self._idle_since = 0.0  # It is infinite while the process works.
        self.started_at = -math.inf
        self.has_answered = False  # Whether the present process has finished any work.
        self.has_grown = False  # Whether any of that work was heavy.

    @property
    def is_running(self) -> bool:
        with self._lock:
            return bool(self._process and self._process.is_alive())

    def wake(self) -> None:
        """Start the process unless it is running, and put off its end. This does not wait."""
        with self._lock:
            self._idle_since = max(self._idle_since, time.monotonic())
            if not self.is_running:
                self._start()

    def do(
        self, work: Callable[..., Any], file: IO[bytes] | None = None
    ) -> Iterator[bytes | Progress | Finished | None]:
        """Have the process call `work`, and yield its messages up to `Finished`.

        A `file` that is not empty is copied in chunks, and the copy is passed to `work`.
        While the process is quiet, yield None now and then, so that the caller can give up.
        Raise EOFError or OSError if the process dies. A caller that does not reach `Finished` must
        call `stop`.
        """
        with self._lock:
            self.wake()
            self._idle_since = math.inf
        while file is not None and (chunk := file.read(CHUNK_BYTES)):
            self._pipe.send(chunk)
        self._pipe.send(work)
        while True:
            message = self._pipe.recv() if self._pipe.poll(_PROGRESS_SECONDS) else None
            if isinstance(message, Finished):
                break
            yield message
        with self._lock:
            self._idle_since, self.has_answered = time.monotonic(), True
            self.has_grown |= message.was_heavy
        yield message

    def stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            self._idle_since, self.has_answered, self.has_grown = time.monotonic(), False, False
            if process:
                process.kill()
                process.join()
                self._pipe.close()

    def _start(self) -> None:
        self.stop()
        context = multiprocessing.get_context("spawn")
        self._pipe, childs_end = context.Pipe()
        process = context.Process(
            target=_serve, args=[childs_end, *self._arguments], name=_NAME, daemon=True
        )
        process.start()
        self._process, self.started_at = process, time.monotonic()
        childs_end.close()
        threading.Thread(target=self._stop_when_idle, args=[process], daemon=True).start()
        atexit.unregister(self.stop)
        # Kill the child at exit. multiprocessing's own exit hook would wait for its work to end.
        atexit.register(self.stop)

    def _stop_when_idle(self, process: Any) -> None:
        while True:
            time.sleep(1)
            with self._lock:
                if self._process is not process:
                    return
                if time.monotonic() > self._idle_since + settings.ATTUNE_IDLE_SECONDS:
                    self.stop()


def _serve(pipe: Any, niceness: int, preparation: str) -> None:
    """Do the work that arrives through the pipe. This is the child process's main function."""
    follow_parent(niceness)
    # On SIGTERM, finish the current work before exiting. A service manager may signal every process
    # at once, and the web process may still need this result to finish a request.
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    django.setup()
    if preparation:
        import_string(preparation)()
    with suppress(EOFError, ConnectionError):  # The web process has ended.
        while not signals:
            if pipe.poll(1):
                pipe.send(_receive_and_do(pipe))


def _receive_and_do(pipe: Any) -> Finished:
    with tempfile.SpooledTemporaryFile(_IN_MEMORY) as file:
        while isinstance(message := pipe.recv(), bytes):
            file.write(message)
        work = partial(message, file) if file.tell() else message
        file.seek(0)
        began = time.process_time()
        finished = _do(work, pipe.send)
    is_long = time.process_time() > began + _HEAVY_SECONDS
    # The renderer of charts takes about 90 MiB, and cannot be unloaded.
    return finished._replace(was_heavy=is_long or "vl_convert" in sys.modules)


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
