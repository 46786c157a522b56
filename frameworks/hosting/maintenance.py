"""The kinds of job that a worker runs, and its upkeep: heartbeats, restarts and clearing out."""

import time
from datetime import timedelta
from threading import Thread

from django.contrib.sessions.models import Session
from django.db import Error
from django.db.models import Q
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from frameworks.exchange import jobs
from frameworks.generation import runs as generation_runs
from frameworks.hosting.backups import safety_copies
from frameworks.jobs import recovery
from frameworks.jobs.lifecycle import JobTask
from frameworks.jobs.worker import wait_for_database
from frameworks.judges import runs
from frameworks.metrics import measure as measuring_runs
from frameworks.models import BaseJob, ChatReply, GenerationRun, Job, JudgeRun, MeasuringRun
from frameworks.models.database import wiping
from frameworks.rating.chats import chatting
from frameworks.web import short_lived

TASKS: dict[type[BaseJob], JobTask] = {
    Job: jobs.work,
    JudgeRun: runs.work,
    ChatReply: chatting.work,
    GenerationRun: generation_runs.work,
    MeasuringRun: measuring_runs.work,
}

_INTERVAL_SECONDS = 2


def start_maintenance() -> None:
    Thread(target=_maintain_forever, daemon=True).start()


def has_busy_jobs() -> bool:
    return any(model._default_manager.filter(state__in=BaseJob.BUSY).exists() for model in TASKS)


def restart_abandoned_jobs() -> None:
    for model, task in TASKS.items():
        recovery.restart_abandoned(model, task)


def prune_tasks() -> None:
    """Delete old rows of the task queue. Nothing is lost, since each job records its own outcome.

    A killed worker's task never finishes, so it is deleted a day after it started.
    """
    now = timezone.now()
    old = DBTaskResult.objects.filter(
        Q(finished_at__lt=now - timedelta(hours=1)) | Q(started_at__lt=now - timedelta(days=1))
    )
    if old.exists():
        old.delete()


def clear_expired() -> None:
    """Delete expired sessions, short-lived values, jobs and safety copies."""
    # Look first, since even a delete that finds no rows takes SQLite's write lock.
    if (expired := Session.objects.filter(expire_date__lte=timezone.now())).exists():
        expired.delete()
    short_lived.discard_expired()
    jobs.delete_old()
    safety_copies.delete_expired()


def _maintain_forever() -> None:
    # During an outage or a long wait for SQLite's lock, live jobs cannot send heartbeats either.
    # So nothing is restarted until the database has answered promptly three times in a row.
    prompt_answers = 0
    while True:
        deadline = time.monotonic() + _INTERVAL_SECONDS
        try:
            if has_busy_jobs():
                recovery.send_heartbeats()
            prompt_answers = prompt_answers + 1 if time.monotonic() < deadline else 0
            if prompt_answers >= 3:
                restart_abandoned_jobs()
                prune_tasks()
                clear_expired()
                wiping.wipe_if_due()
            time.sleep(_INTERVAL_SECONDS)
        except Error as error:
            prompt_answers = 0
            wait_for_database(error)
