"""The worker process that `attune start` runs, so that long jobs do not slow the web server.

The worker imports this module before Django is set up, so it must import no models.
"""

import multiprocessing
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.process import BaseProcess
from threading import Event, Thread

from django.conf import settings
from django.db import Error, connection
from django_tasks.signals import task_finished

from annotation_site import cli
from frameworks.hosting.child_process import follow_parent

_GRACE_SECONDS = 5  # A task that takes longer to finish is restarted at the next start.
# A process that writes has a slightly lower priority than the server. If it were lower, it would
# hold SQLite's write lock for longer, and raters' saves wait for that lock.
WRITERS_NICENESS = 5


@contextmanager
def worker_process() -> Iterator[None]:
    """Keep a worker running, and replace it when it ends, having rested or run out of memory."""
    stopping = Event()
    worker = _start_worker()

    def watch() -> None:
        nonlocal worker
        while not stopping.wait(0.25):
            # A worker that has failed may fail again at once, so pause before replacing it.
            if not (worker.is_alive() or (worker.exitcode and stopping.wait(3))):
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
    follow_parent(WRITERS_NICENESS)
    sys.argv[1:] = ["worker"]
    Thread(target=_end_when_rested, daemon=True).start()
    cli.main()


def _end_when_rested() -> None:
    """End this worker once it has done a job and then been idle, to give back the job's memory."""
    has_worked = Event()
    task_finished.connect(lambda **_: has_worked.set(), weak=False)
    has_worked.wait()
    from frameworks.hosting.maintenance import has_busy_jobs

    while True:
        has_worked.clear()
        if not has_worked.wait(max(settings.ATTUNE_IDLE_SECONDS, 1)):
            with suppress(Error), closing(connection):
                if not has_busy_jobs():
                    signal.raise_signal(signal.SIGTERM)
                    return
