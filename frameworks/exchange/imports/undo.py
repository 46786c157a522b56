"""Undoing an import: removing what it added, and restoring what it replaced.

`ImportRun.before` holds, by primary key:

- `raters`: the earlier kind and pooling of each changed rater, or None for a rater who was added;
- `comments`: the comment that the import gave each submission;
- `sides`: for each submission whose side it set, the conversation that was on the left, if known;
- `conversations`, `contexts` and `measurements`: the earlier values of each changed row.

It has the key `study` if the import made the whole study, from a replication package.
"""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from frameworks.exchange.imports.ratings import sides
from frameworks.models import (
    Adjudication,
    Context,
    Conversation,
    GeneratedReply,
    ImportRun,
    JudgeReply,
    JudgeRun,
    Measurement,
    Origin,
    Quote,
    RatingChange,
    Status,
    Submission,
    rating_writes,
)
from frameworks.models.database import bulk, locks
from frameworks.models.rating import first_place
from frameworks.refusal import Refusal
from frameworks.studies import activity, pairing, turning
from frameworks.wording import counted, listed

Contents = Mapping[int, dict[str, Any]]  # by primary key: the values of the same few fields

# The key in `ImportRun.before` under which each model's earlier values are kept.
_PARTS = {Conversation: "conversations", Context: "contexts", Measurement: "measurements"}


def overwrite(run: ImportRun, model: Any, contents: Contents) -> None:
    """Give rows new values, and keep the old ones in `run.before` for undoing."""
    names = next(iter(contents.values()), ())
    stored = model.objects.filter(pk__in=list(contents)).values("pk", "run", *names)
    run.before[_PARTS[model]] = {was.pop("pk"): was for was in stored}
    _rewrite(model, {pk: new | {"run": run.pk} for pk, new in contents.items()})


def _rewrite(model: Any, contents: Contents) -> None:
    """Update rows in bulk.

    When a conversation's text changes, the positions of the raters' quotes in it are recomputed.
    """
    if model is Conversation:
        contents = {pk: new | {"turn_count": len(new["turns"])} for pk, new in contents.items()}
        quotes = Quote.objects.filter(rating__submission__conversation__in=list(contents))
        found = quotes.values_list("pk", "text", "rating__submission__conversation")
        places = {pk: first_place(text, contents[own]["turns"]) for pk, text, own in found}
        _rewrite(Quote, {pk: {"turn": t, "start": s, "end": e} for pk, (t, s, e) in places.items()})
    fields = {name: model._meta.get_field(name) for name in next(iter(contents.values()), ())}
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields.values())
    bulk.execute_many(
        f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s",
        [
            (*(field.get_db_prep_save(new[name], connection) for name, field in fields.items()), pk)
            for pk, new in contents.items()
        ],
    )


@transaction.atomic
def undo(run: ImportRun, user: User | None = None) -> None:
    locks.lock_all_writes(run.study)
    run = ImportRun.objects.get(pk=run.pk)
    study = run.study
    study.require_open()
    if run.undone_at:
        raise Refusal(f"Import {run.pk} is already undone.")
    # The pairs that it made are no obstacle. Those that others have used are kept.
    made_pairs = study.conversations.pairs().filter(run=run)
    pairs = set(made_pairs.values_list("pk", flat=True))
    made_pairs.update(run=None)
    if reason := next(_obstacles(run), None):
        raise Refusal(f"Import {run.pk} cannot be undone: {reason}")

    bulk.execute_many(
        f"UPDATE {Submission._meta.db_table} SET comment = '' WHERE id = %s AND comment = %s",
        [(int(pk), text) for pk, text in run.before.get("comments", {}).items()],
    )
    sides.restore_sides(run)
    rating_writes.revert_import(run, user)
    if pairs:
        unused = pairs.intersection(pairing.unused(study).values_list("pk", flat=True))
        bulk.execute_many(
            f"UPDATE {Conversation._meta.db_table} SET run_id = %s WHERE id = %s",
            [(run.pk, pk) for pk in unused],  # They are erased below, with all else that it added.
        )
    made = [pk for pk, was in run.before.get("raters", {}).items() if not was]
    # Delete the raters that the import added, if nothing else uses them. A member of a pool (a
    # group whose ratings are averaged) is kept, so the pool is ready for the corrected file.
    study.raters.filter(pk__in=made, submissions=None, invitations=None, pools=None).delete()
    without_text = [pk for pk, was in _replaced(run)[Conversation].items() if not was["turns"]]
    unratable = study.conversations.filter(pk__in=without_text).and_their_pairs()
    Submission.objects.filter(conversation__in=unratable, status=Status.DRAFT).delete()
    for model, contents in _replaced(run).items():
        _rewrite(model, contents)
    added = study.conversations.filter(run=run).and_their_pairs()
    bulk.erase(Submission.objects.filter(conversation__in=added))
    # Only failed replies are left to erase: `_obstacles` prevents the undo if a judge or an
    # assistant has replied successfully.
    bulk.erase(JudgeReply.objects.filter(conversation__in=added))
    bulk.erase(GeneratedReply.objects.filter(context__run=run))
    bulk.erase(Adjudication.objects.filter(conversation__in=added, ended_at__isnull=False))
    measurements = Measurement.objects.filter(metric__study=study)
    bulk.erase(measurements.filter(Q(run=run) | Q(conversation__run=run)))
    study.metrics.filter(~Exists(measurements.filter(metric=OuterRef("pk")))).delete()
    bulk.erase(study.contexts.filter(run=run))
    bulk.erase(added)
    turning.put_in_order(study)
    run.undone_at = timezone.now()
    run.save(update_fields=["undone_at"])
    activity.changed(study, f"Undid import {run.pk}.")
    study.bump_revision(everything=True)


def _replaced(run: ImportRun) -> dict[Any, dict[int, dict[str, Any]]]:
    """Return the earlier values of the rows that the import overwrote, by model and primary key."""
    # Some stored imports hold a measurement as a list, not a dict. This is the order of its fields.
    listed_in = ("value", "run", "digest")
    return {
        model: {
            int(pk): was if isinstance(was, dict) else dict(zip(listed_in, was, strict=True))
            for pk, was in run.before.get(part, {}).items()
        }
        for model, part in _PARTS.items()
    }


def _obstacles(run: ImportRun) -> Iterator[str]:
    """Yield each reason why the import cannot be undone, such as later work that depends on it."""
    if "study" in run.before:
        yield "it made this study. To remove it, delete the study."
    replaced = _replaced(run)
    conversations = run.study.conversations.filter(run=run)
    contexts = run.study.contexts.filter(run=run)
    added = conversations.exclude(pk__in=replaced[Conversation]).and_their_pairs()
    kept_text, same_context = (
        [one.pk for one in own.filter(pk__in=was) if one.turns == was[one.pk]["turns"]]
        for own, was in ((conversations, replaced[Conversation]), (contexts, replaced[Context]))
    )
    if added.exclude(chat=None).exists():
        yield "it made this study's chats. To remove them, delete the study."

    lately = timezone.now() - timedelta(minutes=1)
    running = JudgeRun.objects.filter(state__in=JudgeRun.BUSY, updated_at__gt=lately)
    if busy := running.filter(judge__rater__study=run.study).first():
        yield f"the judge {busy.judge} is running. Wait for it, or cancel it."

    replies = GeneratedReply.objects.filter(
        context__in=contexts.exclude(pk__in=same_context), failure=""
    )
    if names := _distinct(replies, "assistant__name"):
        yield f"{listed(names)} replied to its contexts. First discard those replies."

    kinds = {pk for pk, was in run.before.get("raters", {}).items() if was}
    live = run.study.imports.filter(undone_at=None).order_by("pk").distinct()
    after = live.filter(pk__gt=run.pk) if kinds else ()
    same_raters = [one.pk for one in after if kinds.intersection(one.before.get("raters", ()))]
    if later := list(live.filter(Q(relies_on=run) | Q(pk__in=same_raters))):
        yield f"later files repeat or change what it stored. First undo {listed(map(str, later))}."

    changed = RatingChange.objects.filter(old_run=run).exclude(rating__run=run)
    if names := _distinct(changed, "rating__submission__rater__name"):
        yield f"{listed(names)} has since submitted or changed some of its ratings."

    made = [pk for pk, was in run.before.get("raters", {}).items() if was is None]
    if gold := run.study.gold_sets.filter(members__in=made).first():
        names = [member.name for member in gold.members.filter(pk__in=made)]
        yield (
            f"the gold set {gold.name} has its raters ({listed(names)}). "
            f"Change or delete that set first."
        )

    if sample := run.study.samples.filter(drawn__conversation__in=added).first():
        yield f"the sample {sample} has some of its conversations. Delete that sample first."

    if used := added.filter(Q(notes__isnull=False) | Q(is_example=True)).first():
        yield f"its conversation {used} has notes, or has been an example in the codebook."

    with_its_text = conversations.exclude(pk__in=kept_text).and_their_pairs()
    own = Submission.objects.filter(conversation__in=with_its_text).exclude(origin=Origin.POOL)
    begun = Q(origin=Origin.BROWSER) & (Q(status=Status.SKIPPED) | Q(draft__isnull=False))
    rated_since = Q(submitted_at__gte=run.created_at) | Q(ratings__run__gt=run.pk)
    changed_since = Q(ratings__run=None, ratings__changes__changed_at__gte=run.created_at)
    work = own.filter(begun | rated_since | changed_since)
    if count := work.distinct().count():
        names = _distinct(work, "rater__name")
        yield f"{listed(names)} worked on its conversations since ({counted(count, 'time')})."

    since = Adjudication.objects.current().filter(
        gold_set__study=run.study, created_at__gte=run.created_at
    )
    on_its_text = since.filter(conversation__in=with_its_text)
    on_its_ratings = since.filter(conversation__submissions__ratings__run=run)
    for adjudications, what, more in (
        (on_its_text, "conversations", " Undoing then also deletes the history of those it added."),
        (on_its_ratings, "ratings", " Or import a corrected file, replacing these ratings."),
    ):
        if keys := _distinct(adjudications, "conversation__key"):
            yield (
                f"gold was adjudicated on its {what} since, for {listed(keys, 6)}. "
                f"First take that back under Disagreements.{more}"
            )


def _distinct(rows: QuerySet[Any], field: str) -> list[str]:
    return sorted(rows.order_by().values_list(field, flat=True).distinct())
