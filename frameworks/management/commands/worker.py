"""`attune worker`, which runs the jobs that the site queues."""

import logging
import os
import sys
from argparse import SUPPRESS, ArgumentParser
from threading import Thread
from typing import Any

from frameworks.jobs.worker import run_queues
from frameworks.management.base import AttuneCommand
from frameworks.management.maintenance import TASKS, start_maintenance


class Command(AttuneCommand):
    help = "Do the imports, exports and judges' runs that the site queues. `start` runs one itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--until-input-ends", action="store_true", help=SUPPRESS)

    def handle(self, *, until_input_ends: bool, **options: Any) -> None:
        if until_input_ends:
            # Raters come first. A still lower priority would prolong the hold on the write lock.
            if sys.platform != "win32":
                os.nice(5)
            Thread(target=_exit_with_parent, daemon=True).start()
        for name in ("django_tasks", "django_tasks_db"):
            logging.getLogger(name).setLevel(logging.ERROR)
        start_maintenance()
        run_queues({task.queue_name for task in TASKS.values()})


def _exit_with_parent() -> None:
    """Exit when the pipe from `attune start` closes, as it does however that process ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)  # The database undoes any unfinished write.
