"""The worker process that `attune start` runs, so that long jobs do not slow the web server.

The worker imports this module before Django is set up, so it must import no models.
"""

import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from threading import Event, Thread

from annotation_site import cli
from frameworks.hosting.child_process import follow_parent

_GRACE_SECONDS = 5  # A task that takes longer to finish is restarted at the next start.
# The worker runs at a slightly lower priority than the web server. If it were lower still, it would
# hold SQLite's write lock for longer, and raters' saves wait for that lock.
_NICENESS = 5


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
        worker.terminate()  # Windows has no SIGTERM, so there the worker ends at once.
        worker.join(_GRACE_SECONDS)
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
