"""The worker's threads. Each queue has its own, so that no queue waits for another."""

import logging
import os
import signal
import time
from collections.abc import Iterable
from threading import Event, Thread
from typing import Any

from django.db import Error, connection
from django.utils.crypto import get_random_string
from django_tasks_db.management.commands.db_worker import Worker
from django_tasks_db.models import DBTaskResult

_POLL_SECONDS = 0.5
_QUICK_POLL_SECONDS = {"chats": 0.15}  # A participant is waiting for each task in this queue.
_RECONNECT_SECONDS = 2


def run_queues(names: Iterable[str]) -> None:
    """Run the tasks in these queues until a signal arrives.

    The first signal lets the tasks under way finish, and a second one ends the process at once.
    """
    stopping = Event()
    workers = [_worker_for(name) for name in names]

    def stop() -> None:
        for worker in workers:
            worker.running = False
        stopping.set()

    def on_signal(*_: Any) -> None:
        if stopping.is_set():
            os._exit(1)  # The database undoes any unfinished write.
        stop()

    def serve(worker: Worker) -> None:
        try:
            _poll(worker, stopping)
        finally:
            stop()  # After a crash in one thread, the whole worker ends and can be replaced.

    for name in ("SIGINT", "SIGTERM", "SIGQUIT"):
        number = getattr(signal, name, None)
        # Leave an ignored signal ignored. Under `attune start`, Ctrl+C is for the server alone.
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, on_signal)
    threads = [Thread(target=serve, args=[worker], daemon=True) for worker in workers]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            thread.join(_POLL_SECONDS)  # On Windows, a signal cannot end a wait with no limit.


def wait_for_database(error: Error) -> None:
    """Log the error, drop this thread's connection and pause, as the database may soon be back."""
    logging.getLogger(__name__).error("The worker cannot use the database: %s", error)
    connection.close()
    time.sleep(_RECONNECT_SECONDS)


def _worker_for(queue: str) -> Worker:
    return Worker(
        queue_names=[queue],
        excluded_queue_names=[],
        backend_name="default",
        worker_id=get_random_string(32),
        batch=True,
        interval=0,
        startup_delay=False,
        max_tasks=None,
    )


def _poll(worker: Worker, stopping: Event) -> None:
    """Run the worker whenever its queue has a task, until `stopping` is set.

    django-tasks-db can poll by itself, but it would take SQLite's write lock each time.
    """
    while not stopping.is_set():
        try:
            if DBTaskResult.objects.ready().filter(queue_name__in=worker.queue_names).exists():
                worker.run()
            else:
                stopping.wait(_QUICK_POLL_SECONDS.get(worker.queue_names[0], _POLL_SECONDS))
        except Error as error:
            wait_for_database(error)
