"""Imports and exports from the browser. Small ones are done at once, and long ones by a worker.

A step can always be run again: an import is all or nothing, and repeating it changes nothing.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Q
from django.utils import timezone
from django_tasks import task
from django_tasks_db.models import DBTaskResult

from frameworks import progress
from frameworks.exchange.conversations.plan import ConversationsPlan
from frameworks.exchange.export import Selection, export
from frameworks.exchange.options import Options
from frameworks.exchange.preview import for_page, preview_of
from frameworks.exchange.ratings.plan import RatingsPlan
from frameworks.exchange.reading.archives import unpacked_size
from frameworks.exchange.reading.file import File
from frameworks.models import Job, JobFile, Study
from frameworks.refusal import Refusal

PLANS = {"conversations": ConversationsPlan, "ratings": RatingsPlan}
QUICK_BYTES = 500_000
QUICK_RATINGS = 20_000
SILENCE = timedelta(seconds=10)  # A worker vouches for its job every two seconds.
MOST_REVIVALS = 3  # The job itself may be what kills its worker, by taking all the memory.
_LONGEST_REQUEST = timedelta(minutes=2)
_PIECE = 1 << 20
_in_hand: set[int] = set()  # the jobs that this process is doing


class _Superseded(Exception):
    """The job was started again or cancelled while this attempt ran."""


def begin_import(study: Study, what: str, files: Sequence[File], user: User) -> Job:
    study.require_open()
    name = files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    order = {"name": name, "what": what, "options": {}}
    job = _new(
        study=study, user=user, order=order, is_long=sum(map(unpacked_size, files)) > QUICK_BYTES
    )
    for file in files:
        job.files.create(name=file.name, content=file.content)
    start(job, Job.Step.PREVIEW)
    return job


def begin_export(selection: Selection, layout: str, format: str, name: str, user: User) -> Job:
    chosen = asdict(selection) | {"studies": [study.slug for study in selection.studies]}
    order = {"name": name, "selection": chosen, "layout": layout, "format": format}
    job = _new(user=user, order=order, is_long=True)
    start(job, Job.Step.EXPORT)
    return job


def start(job: Job, step: str, revivals: int = 0) -> None:
    fresh = {"step": step, "state": Job.State.WAITING, "stage": "", "share": 0, "order": job.order}
    fresh["result"] = job.result | {"revivals": revivals}
    with transaction.atomic():
        Job.objects.filter(pk=job.pk).update(
            **fresh, attempt=F("attempt") + 1, updated_at=timezone.now()
        )
        job.refresh_from_db()
        if job.is_long:
            work.enqueue(job.pk, job.attempt)
    if not job.is_long:
        work.call(job.pk, job.attempt)


def pieces_of(job: Job) -> Iterator[bytes]:
    for pk in list(job.files.values_list("pk", flat=True)):
        yield bytes(JobFile.objects.get(pk=pk).content)


@task()
def work(pk: int, attempt: int) -> None:
    if job := Job.objects.filter(pk=pk, attempt=attempt, state=Job.State.WAITING).first():
        _in_hand.add(pk)
        try:
            with suppress(_Superseded):
                _attempt(job)
        finally:
            _in_hand.discard(pk)


@transaction.atomic
def vouch() -> None:
    """Say that this process's job lives, since a stage may report nothing for minutes."""
    own = Job.objects.filter(pk__in=_in_hand.copy(), state=Job.State.RUNNING)
    for job in own.select_for_update(skip_locked=True):
        job.updated_at = timezone.now()
        job.save(update_fields=["updated_at"])


@transaction.atomic
def revive() -> None:
    """Queue again what a killed worker left. A job that is storing holds its row, and is spared."""
    now = timezone.now()
    busy = Q(state__in=Job.BUSY)
    unattended = Q(state=Job.State.RUNNING) if DBTaskResult.objects.ready().exists() else busy
    silent = unattended & Q(is_long=True, updated_at__lt=now - SILENCE)
    cut_off = busy & Q(is_long=False, updated_at__lt=now - _LONGEST_REQUEST)
    for job in Job.objects.filter(silent | cut_off).select_for_update(skip_locked=True):
        if not job.is_long:
            _fail(job, "The server stopped before it was done, and nothing was stored.")
        elif job.revivals < MOST_REVIVALS:
            start(job, job.step, job.revivals + 1)
        else:
            _fail(
                job,
                f"It was interrupted {job.revivals + 1} times, and nothing was stored. "
                "The server may lack the memory or the disk space for it.",
            )


def _attempt(job: Job) -> None:
    _note(job, state=Job.State.RUNNING)
    last = 0.0

    def listen(stage: str, share: float) -> None:
        nonlocal last
        # Inside a transaction nobody else could see it yet.
        if not connection.in_atomic_block and (stage != job.stage or time.monotonic() > last + 1):
            _note(job, stage=stage[:200], share=share)
            last = time.monotonic()

    try:
        with progress.heard_by(listen):
            (_export if job.step == Job.Step.EXPORT else _import)(job)
    except Refusal as refusal:
        _fail(job, for_page(str(refusal)))
    except Exception as error:
        # The database may soon be back, and the job is then revived.
        if not (job.is_long and isinstance(error, OperationalError | InterfaceError)):
            _fail(
                job,
                "It stopped unexpectedly, and nothing was stored. The server's output says why.",
            )
        raise


def _import(job: Job) -> None:
    assert job.study
    files = [File(file.name, bytes(file.content)) for file in job.files.all()]
    plan = PLANS[job.order["what"]](job.study, files, Options(**job.order["options"]))
    found = preview_of(plan)
    if job.step == Job.Step.PREVIEW or plan.problems or plan.summary != job.result.get("summary"):
        found["is_outdated"] = job.step == Job.Step.IMPORT
        _note(job, step=Job.Step.PREVIEW, state=Job.State.DONE, result=found)
        return
    _note(job, stage="Storing", share=1)
    with transaction.atomic():
        _note(job)  # Locks its row, so that however long the write, it is not taken for dead.
        plan.apply(job.user)
        _note(job, state=Job.State.DONE, result={"summary": plan.summary})
        job.files.all().delete()


def _export(job: Job) -> None:
    order = job.order
    studies = Study.objects.combined(order["selection"]["studies"])
    selection = Selection(**order["selection"] | {"studies": studies})
    job.files.all().delete()

    def store(piece: bytearray) -> None:
        with transaction.atomic():
            _note(job)
            job.files.create(content=bytes(piece))
        piece.clear()

    piece = bytearray()
    for chunk in export(selection, order["layout"], order["format"]):
        piece += chunk
        if len(piece) > _PIECE:
            store(piece)
    store(piece)
    _note(job, state=Job.State.DONE, result={"notes": selection.notes})


def _new(**fields: Any) -> Job:
    Job.objects.filter(updated_at__lt=timezone.now() - timedelta(days=1)).delete()
    return Job.objects.create(**fields)


def _fail(job: Job, message: str) -> None:
    _note(job, state=Job.State.FAILED, result=job.result | {"error": message})


def _note(job: Job, **fields: Any) -> None:
    own = Job.objects.filter(pk=job.pk, attempt=job.attempt)
    if not own.update(**fields, updated_at=timezone.now()):
        raise _Superseded
    vars(job).update(fields)
