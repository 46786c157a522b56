import logging
import os
import sys
import time
from argparse import SUPPRESS, ArgumentParser
from threading import Thread
from typing import Any

from django.db import Error
from django.utils.crypto import get_random_string
from django_tasks_db.management.commands.db_worker import Worker
from django_tasks_db.models import DBTaskResult

from frameworks.management.base import AttuneCommand
from frameworks.management.maintenance import recover, start_maintenance


class Command(AttuneCommand):
    help = "Do the imports, exports and judges' runs that the site queues. `start` runs one itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--until-input-ends", action="store_true", help=SUPPRESS)

    def handle(self, *, until_input_ends: bool, **options: Any) -> None:
        if until_input_ends:
            Thread(target=_exit_with_parent, daemon=True).start()
            if sys.platform != "win32":
                os.nice(5)  # Raters come first. Any more would prolong its hold on the write lock.
        for name in ("django_tasks", "django_tasks_db"):
            logging.getLogger(name).setLevel(logging.ERROR)
        worker = Worker(
            queue_names=["*"],
            excluded_queue_names=[],
            backend_name="default",
            worker_id=get_random_string(32),
            batch=True,
            interval=0,
            startup_delay=False,
            max_tasks=None,
        )
        worker.configure_signals()  # The first lets a task finish, and a second ends it.
        start_maintenance()
        while worker.running:
            try:
                # Left to poll for itself, it would take SQLite's write lock each time.
                if DBTaskResult.objects.ready().exists():
                    worker.run()
                else:
                    time.sleep(0.5)
            except Error as error:
                recover(error)


def _exit_with_parent() -> None:
    """The pipe from `start` closes however that ends. The database undoes any unfinished write."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
