"""Heartbeats, which show that a job is alive, and restarts of the jobs that have none.

django-tasks-db cannot do this: it lists a killed worker's task as running for ever.
"""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from frameworks.jobs import lifecycle
from frameworks.models import BaseJob

TIMEOUT = timedelta(seconds=10)  # A worker sends a heartbeat every two seconds.
MOST_RESTARTS = 3  # The job itself may be what kills its worker, by taking all the memory.


@transaction.atomic
def send_heartbeats() -> None:
    """Mark each job that runs in this process as alive, even if it has reported no progress."""
    for job in lifecycle.running_here.copy():
        running = type(job)._default_manager.filter(state=BaseJob.State.RUNNING)
        row = running.filter(pk=job.pk, attempt=job.attempt)
        if row.select_for_update(skip_locked=True, no_key=True).values_list("pk"):
            row.update(updated_at=timezone.now())


def restart_abandoned(model: type[BaseJob], task: lifecycle.JobTask) -> None:
    """Restart the jobs whose worker has died, and fail those whose command or request has died.

    A job that is storing its results holds a lock on its own row, and is left alone.
    """
    now = timezone.now()
    overdue = model._default_manager.filter(
        Q(in_background=True, updated_at__lt=now - TIMEOUT)
        | Q(in_background=False, updated_at__lt=now - model.FOREGROUND_TIMEOUT),
        state__in=BaseJob.BUSY,
    )
    # Check first, because even an empty transaction takes SQLite's write lock.
    if not overdue.exists():
        return
    with transaction.atomic():
        ready = DBTaskResult.objects.ready().filter(task_path=task.module_path)
        queued = [one.args_kwargs["args"] for one in ready]
        for job in overdue.select_for_update(skip_locked=True, no_key=True):
            if job.state == job.State.RUNNING or [job.pk, job.attempt] not in queued:
                _restart_or_fail(job, task)


def _restart_or_fail(job: BaseJob, task: lifecycle.JobTask) -> None:
    if not job.in_background:
        lifecycle.fail(job, "The server or command that ran it stopped before it was done.")
    elif job.restarts < MOST_RESTARTS:
        lifecycle.queue(job, task, restarts=job.restarts + 1)
    else:
        lifecycle.fail(
            job,
            f"It was interrupted {job.restarts + 1} times. "
            "The server may lack the memory or the disk space for it.",
        )
