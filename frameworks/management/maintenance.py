"""What a worker does beside its tasks: picking up the work of workers that died, and tidying."""

import logging
import time
from datetime import timedelta
from threading import Thread

from django.contrib.sessions.models import Session
from django.db import Error, connection
from django.db.models import Q
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from frameworks.exchange import jobs
from frameworks.forms import short_lived
from frameworks.judges import runs
from frameworks.models import Job

_EVERY = 2  # seconds


def start_maintenance() -> None:
    Thread(target=_rounds, daemon=True).start()


def recover(error: Error) -> None:
    """The database may be back by the next try, which needs a new connection."""
    logging.getLogger(__name__).error("The worker cannot use the database: %s", error)
    connection.close()
    time.sleep(_EVERY)


def prune_tasks() -> None:
    """A job or run holds its own outcome, and a killed worker's task stays running for ever."""
    now = timezone.now()
    spent = DBTaskResult.objects.filter(
        Q(finished_at__lt=now - timedelta(hours=1)) | Q(started_at__lt=now - timedelta(days=1))
    )
    if spent.exists():
        spent.delete()


def clear_expired() -> None:
    """Each looks before it deletes, since even an empty delete takes SQLite's write lock."""
    if (expired := Session.objects.filter(expire_date__lte=timezone.now())).exists():
        expired.delete()
    short_lived.discard_expired()


def _rounds() -> None:
    # After an outage or a long wait for SQLite's lock, live work looks as silent as dead work.
    # So nothing is revived until its worker has had the time to speak.
    calm_rounds = 0
    while True:
        began = time.monotonic()
        try:
            has_jobs = Job.objects.filter(state__in=Job.BUSY).exists()
            if has_jobs:
                jobs.vouch()
            calm_rounds = calm_rounds + 1 if time.monotonic() < began + _EVERY else 0
            if calm_rounds > 2:
                if has_jobs:
                    jobs.revive()
                runs.revive()
                prune_tasks()
                clear_expired()
            time.sleep(_EVERY)
        except Error as error:
            calm_rounds = 0
            recover(error)
