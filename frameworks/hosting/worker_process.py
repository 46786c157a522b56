"""The worker that `start` keeps beside the server, so that long work does not slow the raters."""

import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from threading import Event, Thread

from annotation_site import cli
from frameworks.hosting.child_process import follow_parent

_GRACE = 5  # seconds to finish a task, which is otherwise restarted at the next start
_NICENESS = 5  # Raters come first. A still lower priority would prolong the hold on the write lock.


@contextmanager
def worker_process() -> Iterator[None]:
    """Keep a worker running, and replace it if it dies, as it may for lack of memory."""
    stopping = Event()
    worker = _start_worker()

    def watch() -> None:
        nonlocal worker
        while not stopping.wait(3):
            if not worker.is_alive():
                worker = _start_worker()

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
        worker.terminate()  # Windows has no SIGTERM, so there this ends it at once.
        worker.join(_GRACE)
        worker.kill()
        worker.join()


def _start_worker() -> BaseProcess:
    worker = multiprocessing.get_context("spawn").Process(target=_work, name="worker")
    worker.start()
    return worker


def _work() -> None:
    follow_parent(_NICENESS)
    sys.argv[1:] = ["worker"]
    cli.main()
