"""Deleting all that an erasure reaches. This works in a closed study too."""

from collections.abc import Iterable
from pathlib import PurePath

from django.utils import timezone
from django_tasks import TaskResultStatus
from django_tasks_db.models import DBTaskResult

from frameworks.jobs import lifecycle
from frameworks.models import (
    Chat,
    Context,
    Example,
    GenerationRun,
    Job,
    Judge,
    JudgeRun,
    Measurement,
    Study,
    Submission,
    match_key,
    rating_writes,
)
from frameworks.models.database import locks, wiping
from frameworks.studies import codebook, rater_status, samples, turning
from frameworks.studies.erasing.reach import Reach

ERASED = "(erased)"  # stands in place of an id, a file's name or a prompt's examples


def lock_every_study() -> None:
    """Wait for every import, and hold up the next, since any of them may be storing a copy."""
    locks.lock_site()
    for study in Study.objects.all():
        locks.lock_study(study)


def delete(reach: Reach) -> None:
    """Delete it all. The caller has called `lock_every_study`, and records the removal."""
    locks.lock_all_writes(*reach.studies)
    for study in reach.studies:
        study.refresh_from_db()
        keys, items = reach.keys[study.pk], reach.items.filter(study=study)
        rows = [row for row in reach.rows if row.study == study]
        with rater_status.even_if_closed(study):
            _forget_errors(study)
            _forget_examples(study, keys, reach.examples.get(study, []))
            samples.leave_out(study, items)
            for chat in Chat.objects.filter(conversation__in=items):
                empty_chat(chat)
            for item in [*items.pairs(), *items.singles()]:
                rating_writes.erase_conversation(item)
            study.contexts.filter(pk__in=[r.pk for r in rows if type(r) is Context]).delete()
            _forget_in_imports(study, {row.match_key for row in rows})
            study.jobs.all().delete()
            rater_status.discard_exports(study)
            turning.put_in_order(study)
            study.bump_revision(everything=True)
    _forget_practice(reach)
    discard_uploads_of_texts(reach.searched)
    # A task's arguments are numbers, but the error of a failed one can quote a text.
    DBTaskResult.objects.filter(status=TaskResultStatus.FAILED).delete()
    wiping.wipe_after_commit()


def empty_chat(chat: Chat) -> None:
    chat.responses.all().delete()
    chat.messages.all().delete()
    Chat.objects.filter(pk=chat.pk).update(withdrawn_at=timezone.now())


def discard_uploads_of_texts(studies: Iterable[Study]) -> None:
    """Delete the uploads that wait in these studies, since a workbook cannot be searched."""
    uploads = Job.objects.filter(study__in=studies, files__isnull=False)
    own = [job.pk for job in uploads if job.order.get("what") in ("conversations", "contexts")]
    Job.objects.filter(pk__in=own).delete()


def without_examples(parts: dict[str, dict[str, str]], place: str) -> dict[str, dict[str, str]]:
    """Return a judge's prompt without its gold `examples`, or without those of the `codebook`."""
    return {name: own | {place: ERASED} if own.get(place) else own for name, own in parts.items()}


def _forget_errors(study: Study) -> None:
    """Replace the reasons why the study's runs ended early, since an error can quote a text."""
    for runs in (
        JudgeRun.objects.filter(judge__rater__study=study),
        GenerationRun.objects.filter(assistant__study=study),
        study.measuring_runs.all(),
    ):
        runs.exclude(message="").update(message="The reason was erased with a conversation.")


def _forget_examples(study: Study, keys: set[str], examples: list[Example]) -> None:
    """Take examples out of each version of the codebook, and out of the judges' prompts."""
    changed = set()
    for version in study.codebooks.all():
        if (kept := [one for one in version.examples if one not in examples]) != version.examples:
            study.codebooks.filter(pk=version.pk).update(examples=kept)
            changed.add(version.number)
    Study.objects.filter(pk=study.pk).update(has_examples=codebook.mark_examples(study))
    for judge in Judge.objects.filter(rater__study=study):
        parts = judge.parts
        if keys.intersection(judge.examples):
            judge.parts = without_examples(judge.parts, "examples")
            judge.examples = [ERASED if key in keys else key for key in judge.examples]
        if judge.codebook in changed:
            judge.parts = without_examples(judge.parts, "codebook")
        judge.save(update_fields=["parts", "examples"])
        if judge.parts != parts:  # A run has the prompt in memory, and would go on sending it.
            lifecycle.cancel(judge.runs.all(), "An example in its prompt was erased.")


def _forget_practice(reach: Reach) -> None:
    """Take the ids off the practice lists. A later round inherits a list without its texts."""
    for study in (one for one in Study.objects.all() if one.practice):
        gone = set(study.practice) & set().union(*(reach.keys[one.pk] for one in study.rounds))
        own = study.conversations.filter(match_key__in=gone).values_list("match_key", flat=True)
        if gone := gone.difference(own):
            kept = [key for key in study.practice if key not in gone]
            Study.objects.filter(pk=study.pk).update(practice=kept)


def _forget_in_imports(study: Study, keys: set[str]) -> None:
    """Keep of the study's imports only what an undo can still put back, on rows that remain.

    A remembered mapping goes too, since it can hold a speaker's name, or a text used as a header.
    """
    rows = {
        "conversations": study.conversations.all(),
        "contexts": study.contexts.all(),
        "comments": Submission.objects.filter(rater__study=study),
        "measurements": Measurement.objects.filter(metric__study=study),
    }
    runs = list(study.imports.all())
    for part, own in rows.items():
        holders = [run for run in runs if run.before.get(part)]
        left = set(map(str, own.values_list("pk", flat=True))) if holders else set()
        for run in holders:
            earlier = {} if run.undone_at else run.before[part]
            run.before[part] = {pk: was for pk, was in earlier.items() if pk in left}
    for run in runs:
        run.mapping = {n: run.mapping[n] for n in ("shift", "encoding") if n in run.mapping}
        names = run.file_name.split("\n")  # A file of one conversation is often named by its id.
        run.file_name = "\n".join(
            ERASED if match_key(PurePath(name).stem) in keys else name for name in names
        )
        run.save(update_fields=["before", "mapping", "file_name"])
