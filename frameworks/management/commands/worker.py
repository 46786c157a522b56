"""`attune worker` runs the jobs that the site queues."""

import logging
from typing import Any

from frameworks.hosting.maintenance import TASKS, start_maintenance
from frameworks.jobs.worker import run_queues
from frameworks.management.base import AttuneCommand


class Command(AttuneCommand):
    help = "Do the imports, chats and other jobs that the site queues. `start` runs one itself."

    def handle(self, **options: Any) -> None:
        for name in ("django_tasks", "django_tasks_db"):
            logging.getLogger(name).setLevel(logging.ERROR)
        start_maintenance()
        run_queues({task.queue_name for task in TASKS.values()})
