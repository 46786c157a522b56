"""Running the imports and exports that users start in the browser.

A small job is done at once, and a long job by a background worker. Any step is safe to run again,
because an import stores all or nothing and never stores the same data twice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django_tasks import task

from frameworks.accounts.rights import Rights, fixed_at, rights_of
from frameworks.exchange.exports import FOR_MANAGERS, PACKAGE, Selection, export
from frameworks.exchange.imports import remembered
from frameworks.exchange.imports.contexts import ContextsPlan, as_contexts_if_meant
from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.measurements import MeasurementsPlan
from frameworks.exchange.imports.plan import Plan
from frameworks.exchange.imports.preview import for_page, preview_of
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.archives import unpacked_size
from frameworks.exchange.reading.file import File
from frameworks.jobs import lifecycle
from frameworks.models import Job, JobFile, Study
from frameworks.models.activity import acting_user
from frameworks.refusal import Refusal

PLANS: dict[str, type[Plan]] = {
    kind.what: kind for kind in (ConversationsPlan, RatingsPlan, ContextsPlan, MeasurementsPlan)
}
QUICK_BYTES = 500_000
QUICK_RATINGS = 20_000
_PIECE_BYTES = 1 << 20


def begin_import(study: Study | None, what: str, files: Sequence[File], user: User) -> Job:
    """Store an upload and preview it. A package makes its own study, and so is given none."""
    if study:
        study.require_open()
    name = files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    order = {"name": name, "what": what, "options": {}, "is_new": True}
    is_large = sum(map(unpacked_size, files)) > QUICK_BYTES
    job = _create_job(study=study, user=user, order=order, in_background=is_large)
    for file in files:
        job.files.create(name=file.name, content=file.content)
    start(job, Job.Step.PREVIEW)
    return job


def begin_export(selection: Selection, layout: str, format: str, name: str, user: User) -> Job:
    # A uid stays with its study, whereas another study can take over a slug.
    chosen = asdict(selection) | {"studies": [str(study.uid) for study in selection.studies]}
    order = {"name": name, "selection": chosen, "layout": layout, "format": format}
    job = _create_job(user=user, order=order, in_background=True)
    start(job, Job.Step.EXPORT)
    return job


def start(job: Job, step: str) -> None:
    """Queue this step of the job, or do it at once if the job is small.

    The job passes to whoever is acting, since a study's managers can finish each other's imports.
    """
    lifecycle.queue(job, work, step=step, order=job.order, user=acting_user() or job.user)
    if not job.in_background:
        work.call(job.pk, job.attempt)


def is_allowed(job: Job, rights: Rights) -> bool:
    """Tell whether someone with these rights may do the job, and so may see it and its file."""
    if job.step != Job.Step.EXPORT:
        return rights.may_manage(job.study) if job.study else rights.is_manager
    allowed = rights.managed_studies if job.order["layout"] in FOR_MANAGERS else rights.studies
    held = {*job.order["selection"]["studies"], *job.order.get("rounds", ())}
    return held <= set(map(str, allowed.values_list("uid", flat=True)))


def exported_pieces(job: Job) -> Iterator[bytes]:
    """Yield a finished export's file, reading one piece at a time to save memory."""
    for pk in list(job.files.values_list("pk", flat=True)):
        yield bytes(JobFile.objects.get(pk=pk).content)


@task()
def work(pk: int, attempt: int) -> None:
    lifecycle.run(Job, pk, attempt, _do_step)


def _do_step(job: Job) -> None:
    if not is_allowed(job, rights := rights_of(job.user)):
        raise Refusal("Whoever began this no longer has the role for it, or its study is gone.")
    try:
        if job.step == Job.Step.EXPORT:
            with fixed_at(rights):
                _export(job, rights)
        elif job.is_of_package:
            _load_package(job)
        else:
            _import(job)
    except Refusal as refusal:
        raise Refusal(for_page(str(refusal))) from refusal


def _import(job: Job) -> None:
    """Run one step of an import job: either preview the files or store them.

    Before storing, the files are checked again. If they now have problems, or their summary differs
    from the one that the user confirmed, the job goes back to the preview.
    """
    assert job.study
    files = [File(file.name, bytes(file.content)) for file in job.files.all()]
    order = job.order
    plan = PLANS[order["what"]](job.study, files, Options(**order["options"]))
    if order.get("is_new"):
        plan = _as_remembered(plan, order)
    preview = preview_of(plan)
    if job.step == Job.Step.PREVIEW or plan.problems or plan.summary != job.result.get("summary"):
        preview["is_outdated"] = job.step == Job.Step.IMPORT
        lifecycle.finish(job, step=Job.Step.PREVIEW, result=preview, order=order)
        return
    lifecycle.update(job, stage="Storing", share=1)
    plan.prepare()
    with transaction.atomic():
        lifecycle.update(job)  # Locks the job's row, so that no other worker restarts a long write.
        plan.apply(job.user)
        lifecycle.finish(job, result={"summary": plan.summary})
        job.files.all().delete()


def _load_package(job: Job) -> None:
    from frameworks.exchange.package.loading import StudyPlan

    upload = job.files.get()
    plan = StudyPlan(File(upload.name, bytes(upload.content)))
    found = {"name": plan.name, "slug": plan.slug, "summary": plan.summary, "notes": plan.notes}
    if job.step == Job.Step.PREVIEW:
        lifecycle.finish(job, result=found)
        return
    lifecycle.update(job, stage="Storing", share=1)
    with transaction.atomic():
        lifecycle.update(job)  # Locks the job's row, so that no other worker restarts a long write.
        # Delete the upload first. Loading may repeat an erasure, which deletes every job that still
        # has a package.
        upload.delete()
        study = plan.apply(job.order["slug"], job.user)
        lifecycle.finish(job, result=found | {"slug": study.slug})


def _as_remembered(plan: Plan, order: dict[str, Any]) -> Plan:
    """Plan the import again, with the options of the study's last import with the same headers.

    This saves the user from mapping the same columns twice. The reused options are added to
    `order`, which holds the job's settings.
    """
    study, files, tables = plan.study, plan.files, plan.tables
    is_undecoded = any(one.asks and one.asks[0] == "encoding" for one in plan.problems.kept)
    if encoding := is_undecoded and not plan.options.encoding and remembered.last_encoding(study):
        tables = type(plan)(study, files, replace(plan.options, encoding=encoding)).tables
    plan = as_contexts_if_meant(plan)
    number, mapping = remembered.latest(study, plan.what, tables)
    # Never reuse `shift`, a number added to every rating. Reuse the encoding only if the file could
    # not be decoded. Either option could silently misread a file that does not need it.
    mapping.pop("shift", None)
    if not is_undecoded:
        mapping.pop("encoding", None)
    if mapping:
        order |= {"options": mapping | order["options"], "mapping_of": number}
        plan = type(plan)(study, files, Options(**order["options"]))
    order |= {"what": plan.what, "is_new": not (plan.tables or mapping)}
    return plan


def _export(job: Job, rights: Rights) -> None:
    order = job.order
    every = {str(study.uid): study for study in rights.studies}
    studies = [every[uid] for uid in order["selection"]["studies"]]
    selection = Selection(**order["selection"] | {"studies": studies})
    if order["layout"] == PACKAGE:  # It holds earlier rounds too, so its reader needs those.
        order["rounds"] = [str(one.uid) for one in studies[0].rounds if rights.may_read(one)]
    job.files.all().delete()

    chunks = export(selection, order["layout"], order["format"])
    while piece := _next_piece(chunks):
        with transaction.atomic():
            lifecycle.update(job)  # Raises if the job was restarted, so no piece is added twice.
            job.files.create(content=piece)
    lifecycle.finish(job, order=order, result={"notes": selection.notes})


def _next_piece(chunks: Iterator[bytes]) -> bytes:
    piece = bytearray()
    while len(piece) <= _PIECE_BYTES and (chunk := next(chunks, None)) is not None:
        piece += chunk
    return bytes(piece)


def delete_old() -> None:
    """Delete the jobs that are over a day old, with their uploads and exports."""
    if (old := Job.objects.filter(updated_at__lt=timezone.now() - timedelta(days=1))).exists():
        old.delete()


def _create_job(**fields: Any) -> Job:
    delete_old()  # A worker does this regularly, but a site may have no worker.
    return Job.objects.create(**fields)
