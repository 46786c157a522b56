"""Queueing a job, running one attempt at it, and recording how that attempt ended.

Each time that a job is queued, its attempt number goes up. Only the latest attempt may write to
the job, so an older one that turns out to be still alive does no harm.
"""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django_tasks.base import Task

from frameworks import progress
from frameworks.models import BaseJob
from frameworks.models.activity import acting_as, acting_user
from frameworks.refusal import Refusal

State = BaseJob.State
JobTask = Task[[int, int], None]  # Its arguments are a job's primary key and attempt number.
AnyJob = TypeVar("AnyJob", bound=BaseJob)

running_here: set[BaseJob] = set()  # This process sends heartbeats for these jobs.


class Superseded(Exception):
    """The job was queued again, cancelled or deleted while this attempt ran."""


@transaction.atomic
def queue(job: BaseJob, task: JobTask, **fields: Any) -> None:
    """Begin a new attempt, and save `fields` with it.

    A background job goes to a worker. For any other job, the caller then calls the task itself.
    """
    fresh = {"state": State.WAITING, "restarts": 0, "message": "", "stage": "", "share": 0}
    _row(job).update(**fresh | fields, attempt=F("attempt") + 1, updated_at=timezone.now())
    job.refresh_from_db()
    if job.in_background:
        task.enqueue(job.pk, job.attempt)


def run(model: type[AnyJob], pk: int, attempt: int, do: Callable[[AnyJob], None]) -> None:
    """Claim a waiting attempt and call `do(job)`. The job is done when `do` returns.

    `do` may instead end the attempt itself, with `finish`, `fail` or `queue_rest`. It acts as the
    job's user, if the job has one.
    """
    if (job := claim(model, pk, attempt)) is None:
        return
    running_here.add(job)
    try:
        with suppress(Superseded), acting_as(getattr(job, "user", acting_user())):
            _run_claimed(job, do)
    finally:
        running_here.discard(job)


def claim(model: type[AnyJob], pk: int, attempt: int) -> AnyJob | None:
    """Mark a waiting attempt as running, and return its job, or None if it is no longer waiting.

    `run` has heartbeats sent for the job. A caller that uses `claim` alone must send them itself.
    """
    waiting = model._default_manager.filter(pk=pk, attempt=attempt, state=State.WAITING)
    job = waiting.first()
    if job is None or not waiting.update(state=State.RUNNING, updated_at=timezone.now()):
        return None
    job.state = State.RUNNING
    return job


def update(job: BaseJob, **fields: Any) -> None:
    """Save these fields and a heartbeat, or raise `Superseded` if this attempt must stop."""
    current = _row(job).filter(attempt=job.attempt, state__in=BaseJob.BUSY)
    if not current.update(**fields, updated_at=timezone.now()):
        raise Superseded
    vars(job).update(fields)


def finish(job: BaseJob, **fields: Any) -> None:
    update(job, state=State.DONE, message="", **fields)
    job.tell_reports([job.pk])


def fail(job: BaseJob, message: str) -> None:
    update(job, state=job.STATE_AFTER_FAILURE, message=message)
    job.tell_reports([job.pk])


def cancel(jobs: QuerySet[Any], message: str = "") -> None:
    """Cancel those jobs that are still busy. Each attempt stops at its next `update`."""
    busy = jobs.filter(state__in=BaseJob.BUSY)
    pks = list(busy.values_list("pk", flat=True))
    busy.update(state=State.CANCELLED, message=message)
    jobs.model.tell_reports(pks)


@transaction.atomic
def queue_rest(job: BaseJob, task: JobTask) -> None:
    """End this attempt and send the job to the back of its queue, so that other jobs get a turn."""
    update(job)
    queue(job, task, stage=job.stage, share=job.share)


def _run_claimed(job: AnyJob, do: Callable[[AnyJob], None]) -> None:
    try:
        # A command keeps its own listener, which draws a progress bar.
        with progress.reported_to(_progress_saver(job)) if job.in_background else nullcontext():
            do(job)
        if job.state == State.RUNNING:
            finish(job)
    except Superseded:
        raise
    except Refusal as refusal:
        fail(job, str(refusal))
    except KeyboardInterrupt:
        cancel(_row(job), "It was interrupted.")
        raise
    except Exception as error:
        # A background job that lost the database is not failed: a worker restarts it later.
        if not (job.in_background and isinstance(error, OperationalError | InterfaceError)):
            kind = type(error).__name__
            with suppress(Superseded):
                fail(job, f"It stopped unexpectedly ({kind}). The server's output says why.")
        raise


def _progress_saver(job: BaseJob) -> progress.Listener:
    """Make a listener that saves the job's progress once a second, and when a new stage begins."""
    saved_at = 0.0

    def save(stage: str, share: float) -> None:
        nonlocal saved_at
        if connection.in_atomic_block:  # No page could see progress that is not committed.
            return
        if stage[:200] != job.stage or time.monotonic() > saved_at + 1:
            update(job, stage=stage[:200], share=share)
            saved_at = time.monotonic()

    return save


def _row(job: BaseJob) -> QuerySet[Any]:
    return type(job)._default_manager.filter(pk=job.pk)
