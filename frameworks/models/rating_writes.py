"""The only code that writes or removes ratings, whether from a browser, a file or a judge."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Count, Exists, F, Max, OuterRef, QuerySet
from django.utils import timezone

from frameworks.models import pool_means
from frameworks.models.activity import Activity
from frameworks.models.chat import Chat
from frameworks.models.conversation import Conversation
from frameworks.models.database import bulk
from frameworks.models.database.staged_ratings import StagedRatings
from frameworks.models.framework import Dimension, asked_after
from frameworks.models.generation import GeneratedReply
from frameworks.models.gold import Adjudication, Note
from frameworks.models.imports import ImportRun
from frameworks.models.judge import JudgeReply
from frameworks.models.measurement import Measurement
from frameworks.models.question_types import Preference
from frameworks.models.rater import Pool, Rater
from frameworks.models.rating import WHOLE, Quote, Rating, RatingChange, WithdrawnChange
from frameworks.models.study import Study
from frameworks.models.submission import Origin, Phase, Status, Submission

Question = tuple[int, int]  # dimension, turn
Answers = dict[Question, float | None]
SubmissionKey = tuple[int, int]  # rater, conversation
# A rating's primary key, its old and new values, and the imports that gave those two values.
Change = tuple[int, float | None, float | None, int | None, int | None]

# Above this many rows, a write switches to bulk methods. For example, it reads all of the raters'
# submissions, instead of looking up each submission by its key.
_FEW = 400
_RATING_FIELDS = ("submission", "dimension", "turn", "value", "run")
_CHANGE_FIELDS = (
    *("old_value", "new_value", "old_run_id", "run_id"),
    *("user_id", "is_undo", "changed_at"),
)
_QUOTE_FIELDS = ("text", "turn", "start", "end", "run_id")


class Replacement(NamedTuple):
    key: SubmissionKey
    question: Question
    rating_pk: int
    old_value: float | None
    new_value: float | None
    old_run_pk: int | None


@dataclass
class Difference:
    """The result of `compare`: which answers are new, which are stored, and which differ."""

    new: dict[SubmissionKey, Answers]
    same: int = 0
    earlier_runs: set[int] = field(default_factory=set)  # the imports that stored these ratings
    different: list[Replacement] = field(default_factory=list)
    staged: StagedRatings | None = None

    @property
    def new_count(self) -> int:
        return sum(map(len, self.new.values()))

    def stage(self) -> None:
        """Put many new answers in a temporary table, so that the write lock is held briefly."""
        if connection.vendor == "sqlite" and len(self.new) > _FEW and not self.staged:
            self.staged = StagedRatings(self.new.values())

    def with_raters(self, pks: Mapping[int, int]) -> "Difference":
        """Return a copy with the rater ids in `new` replaced. `pks` maps old ids to new ids."""
        return replace(self, new={(pks[key[0]], key[1]): own for key, own in self.new.items()})


def fingerprint(raters: QuerySet[Rater]) -> list[Any]:
    """Return a value that changes when a rating by these raters is added, replaced or removed.

    While it stays the same, an earlier result of `compare` is still valid. The count alone would
    miss one row removed and another added. The highest primary key catches that, because keys are
    never reused.
    """
    ratings = Rating.objects.filter(submission__rater__in=raters)
    changes = RatingChange.objects.filter(rating__submission__rater__in=raters)
    return [rows.aggregate(Count("pk"), Max("pk")) for rows in (ratings, changes)]


def compare(study: Study, given: Mapping[SubmissionKey, Answers], own: bool = False) -> Difference:
    """Compare answers with the stored ratings, and write nothing.

    `own` means that the rater gave the answers themselves. These then replace imported ratings even
    where the values are equal, so that undoing the import cannot remove them.
    """
    difference = Difference(new=dict(given))
    ratings = Rating.objects.filter(submission__in=_submissions(study, given))
    if len(given) == 1 and len(questions := next(iter(given.values()))) <= _FEW:
        # A judge stores a long conversation turn by turn, and must not reread all of it each time.
        dimensions, turns = {pk for pk, _ in questions}, {turn for _, turn in questions}
        ratings = ratings.filter(dimension__in=dimensions, turn__in=turns)
    stored = ratings.values_list(
        "submission__rater", "submission__conversation", "dimension", "turn", "pk", "value", "run"
    )
    for rater, conversation, dimension, turn, pk, old, run in stored.iterator(10_000):
        key, question = (rater, conversation), (dimension, turn)
        if question not in given.get(key, ()):
            continue
        if difference.new[key] is given[key]:
            difference.new[key] = dict(given[key])
        value = difference.new[key].pop(question)
        if not difference.new[key]:
            del difference.new[key]
        if run:
            difference.earlier_runs.add(run)
        if _are_equal(value, old) and not (own and run):
            difference.same += 1
        else:
            difference.different.append(Replacement(key, question, pk, old, value, run))
    return difference


def withdrawn_by(study: Study, difference: Difference) -> list[int]:
    """List the primary keys of the stored ratings that `store` would withdraw.

    These are answers to questions with `only_if`, whose condition a replaced value no longer meets.
    """
    return _unasked(study, {one.rating_pk: one.new_value for one in difference.different})


@transaction.atomic
def write(
    study: Study,
    difference: Difference,
    *,
    origin: Origin,
    user: User | None = None,
    submissions: Mapping[SubmissionKey, int] | None = None,
    codebook: int | None = None,
) -> None:
    """Store what `compare` found, and bring the study's revision and pools up to date."""
    store(study, difference, origin=origin, user=user, submissions=submissions, codebook=codebook)
    finish(study, difference)


def store(
    study: Study,
    difference: Difference,
    *,
    origin: Origin,
    user: User | None = None,
    run: ImportRun | None = None,
    submissions: Mapping[SubmissionKey, int] | None = None,
    codebook: int | None = None,
) -> None:
    """Store what `compare` found, and log each replaced value. Call `finish` afterwards.

    An answer whose question is no longer asked is withdrawn: see `withdrawn_by`.

    Pass `submissions` (their primary keys) if they are already stored as submitted. Pass `codebook`
    if the ratings were made under an earlier version of the codebook.
    """
    run_pk = run.pk if run else None
    submissions = submissions or _submit(
        study, difference.new, origin, codebook or study.codebook_number
    )
    if difference.staged:
        difference.staged.store((submissions[key] for key in difference.new), run_pk)
    else:
        rows = (
            (submissions[key], dimension, turn, value, run_pk)
            for key, answers in difference.new.items()
            for (dimension, turn), value in answers.items()
        )
        bulk.insert(Rating, _RATING_FIELDS, rows, many=len(difference.new) > _FEW)
    _replace(
        [
            (r.rating_pk, r.old_value, r.new_value, r.old_run_pk, run_pk)
            for r in difference.different
        ],
        user,
    )
    _withdraw(withdrawn_by(study, difference), user, run)


def finish(study: Study, difference: Difference) -> None:
    """Raise the study's revision and update its pools, after `store`.

    Call this last in the transaction: it locks the study's row, which raters' saves wait for.
    """
    touched = [*difference.new, *(r.key for r in difference.different)]
    rated = {conversation for _, conversation in touched}
    study.bump_revision(rated=rated)
    is_one_addition = len(difference.new) == 1 and not difference.different
    turns = {turn for own in difference.new.values() for _, turn in own} if is_one_addition else ()
    for pool in pool_means.pools_of(study):
        if len(turns) == 1 and WHOLE not in turns:
            _update_pool_at(pool, min(rated), min(turns))
        else:
            _update_pool(pool, rated)


@transaction.atomic
def refresh_pools(study: Study, raters: Collection[int] | None = None) -> None:
    """Recompute the pools, and make open reports reload.

    After some raters' kind or status has changed, pass their primary keys as `raters`. After a
    pool's membership has changed, leave `raters` out, and every conversation is recomputed.
    """
    study.bump_revision()
    if pools := pool_means.pools_of(study):
        theirs = Submission.objects.filter(rater__in=raters or ())
        rated = None if raters is None else set(theirs.values_list("conversation", flat=True))
        if moved := {conversation for pool in pools for conversation in _update_pool(pool, rated)}:
            study.bump_revision(rated=moved)


def revert_import(run: ImportRun, user: User | None) -> None:
    """Undo an import's ratings: restore the values that it replaced, and remove those it added.

    Ratings that it withdrew come back, and later answers that depended on its own are withdrawn.
    Raters whose kind it changed get their old kind back.
    """
    _restore_withdrawn(run)
    bulk.erase(run.quotes.all())
    replaced = run.changes.filter(is_undo=False)
    backwards = replaced.values_list("rating", "new_value", "old_value", "run", "old_run")
    restored: list[Change] = list(backwards)
    _replace(restored, user, is_undo=True)
    submissions = Submission.objects.filter(rater__study=run.study)
    added = Rating.objects.filter(submission__in=submissions, run=run)
    values = {pk: value for pk, _, value, _, _ in restored}
    unasked = _unasked(run.study, values, removed=added)
    _erase_ratings(added)
    _withdraw(unasked, user, run, is_undo=True)
    emptied = submissions.filter(
        ~Exists(Rating.objects.filter(submission=OuterRef("pk"))), status=Status.SUBMITTED
    )
    bulk.erase(WithdrawnChange.objects.filter(submission__in=emptied))
    bulk.erase(emptied.filter(number=None))
    emptied.exclude(skip_reason="").update(status=Status.SKIPPED, submitted_at=None)
    emptied.update(status=Status.DRAFT, submitted_at=None)
    for pk, was in run.before.get("raters", {}).items():
        if was:
            run.study.raters.filter(pk=pk).update(**was)
    refresh_pools(run.study)


@transaction.atomic
def erase_pool(pool: Pool) -> None:
    study = pool.rater.study
    study.bump_revision(everything=True)
    _erase_submissions(pool.rater.submissions.all())
    pool.rater.delete()


def turn_preferences(submissions: QuerySet[Submission]) -> None:
    """Rewrite these submissions' ratings and history for pairs that are put in the other order."""
    Rating.objects.filter(submission__in=submissions).update(value=Preference.turned(F("value")))
    both = {name: Preference.turned(F(name)) for name in ("old_value", "new_value")}
    RatingChange.objects.filter(rating__submission__in=submissions).update(**both)


def erase_conversation(conversation: Conversation) -> None:
    """Delete a conversation with all its ratings.

    The caller must hold `locks.lock_all_writes`, and call `bump_revision` afterwards.
    """
    _erase_submissions(conversation.submissions.all())
    conversation.delete()


@transaction.atomic
def erase_study(study: Study) -> None:
    _erase_submissions(Submission.objects.filter(rater__study=study))
    bulk.erase(Adjudication.objects.filter(gold_set__study=study))
    bulk.erase(JudgeReply.objects.filter(judge__rater__study=study))
    study.samples.all().delete()
    Chat.objects.filter(rater__study=study).delete()
    bulk.erase(Note.objects.filter(conversation__study=study))
    bulk.erase(Measurement.objects.filter(metric__study=study))
    bulk.erase(GeneratedReply.objects.filter(assistant__study=study))
    bulk.erase(study.contexts.all())
    study.next_rounds.update(revision=F("revision") + study.report_revision + 1)
    bulk.erase(study.conversations.all())
    Activity.record(study, Activity.Action.ERASED, "Deleted the study.")
    study.delete()


def _update_pool(pool: Pool, conversations: Collection[int] | None) -> set[int]:
    """Update a pool's stored means, and return the conversations whose means changed.

    With `conversations` as None, all conversations are updated.

    A mean is derived from other ratings, so a replaced mean is not kept in the history.
    """
    is_few = conversations is not None and len(conversations) <= _FEW
    means = pool_means.changed(pool, conversations if is_few else None)
    fixed = pool.rater_id, Status.SUBMITTED.value, Origin.POOL.value
    stamp, moved = connection.ops.adapt_datetimefield_value, sorted(means)
    for start in range(0, len(moved), _FEW):
        batch = moved[start : start + _FEW]
        submissions = pool.rater.submissions.filter(conversation__in=batch)
        _erase_submissions(submissions)
        bulk.insert(
            Submission,
            ("rater", "status", "origin", "conversation", "submitted_at"),
            [(*fixed, c, stamp(means[c].time)) for c in batch if means[c].values],
            many=not is_few,
        )
        rows = [
            (pk, *question, mean, None)
            for pk, conversation in submissions.values_list("pk", "conversation")
            for question, mean in means[conversation].values.items()
        ]
        bulk.insert(Rating, _RATING_FIELDS, rows, many=not is_few)
    return set(moved)


def _unasked(
    study: Study, values: Mapping[int, float | None], removed: QuerySet[Rating] | None = None
) -> list[int]:
    """List the ratings whose question is not asked once some other ratings change.

    `values` has the new values by the ratings' primary keys, and `removed` are about to be deleted.
    Only the turns of those ratings are examined. It returns primary keys.
    """
    if not values and removed is None:
        return []
    dimensions = list(Dimension.objects.filter(framework=study.framework_id))
    if not any(one.only_if for one in dimensions):
        return []
    changed = dict(values)
    if removed is not None:
        changed |= dict.fromkeys(removed.values_list("pk", flat=True))
    turns: defaultdict[int, set[int]] = defaultdict(set)  # by submission
    for batch in _batches(list(changed)):
        for submission, turn in Rating.objects.filter(pk__in=batch).values_list(
            "submission", "turn"
        ):
            turns[submission].add(turn)
    items: defaultdict[tuple[int, int], dict[str, tuple[int, float | None]]] = defaultdict(dict)
    for batch in _batches(list(turns)):
        for submission, turn, key, pk, value in Rating.objects.filter(
            submission__in=batch
        ).values_list("submission", "turn", "dimension__key", "pk", "value"):
            if turn in turns[submission]:
                items[submission, turn][key] = pk, changed.get(pk, value)
    found = []
    for own in items.values():
        answers = {key: value for key, (_, value) in own.items()}
        asked = {one.key for one in asked_after(dimensions, answers)}
        found += [pk for key, (pk, _) in own.items() if key not in asked]
    return found


def _withdraw(
    pks: list[int], user: User | None, run: ImportRun | None, is_undo: bool = False
) -> None:
    """Delete these ratings and their quotes, and keep their history as `WithdrawnChange` rows."""
    now = timezone.now()
    for batch in _batches(pks):
        ratings = Rating.objects.filter(pk__in=batch)
        history: list[WithdrawnChange] = []
        earlier_runs: set[int | None] = set()
        for one in ratings.prefetch_related("changes", "quotes"):
            place = _fields(one, ("submission_id", "dimension_id", "turn")) | {"rating_pk": one.pk}
            quotes = one.quotes.all() if run and not is_undo else ()
            history += [
                *(
                    WithdrawnChange(**place, **_fields(c, _CHANGE_FIELDS))
                    for c in one.changes.all()
                ),
                WithdrawnChange(
                    **place,
                    old_value=one.value,
                    old_run_id=one.run_id,
                    run=run,
                    user=user,
                    is_undo=is_undo,
                    is_withdrawal=True,
                    quotes=[_fields(quote, _QUOTE_FIELDS) for quote in quotes],
                    changed_at=now,
                ),
            ]
            earlier_runs |= {one.run_id, *(quote.run_id for quote in quotes)}
        WithdrawnChange.objects.bulk_create(history)
        _erase_ratings(ratings)
        if run and not is_undo:
            # Undoing `run` brings back what these imports stored, so it must be undone before them.
            run.relies_on.add(*filter(None, earlier_runs - {run.pk}))


def _restore_withdrawn(run: ImportRun) -> None:
    """Bring back the ratings that an import withdrew, with their quotes and their history."""
    for last in WithdrawnChange.objects.filter(run=run, is_withdrawal=True):
        place = _fields(last, ("submission_id", "dimension_id", "turn"))
        rating, is_new = Rating.objects.get_or_create(
            **place, defaults={"value": last.old_value, "run_id": last.old_run_id}
        )
        if is_new:
            history = WithdrawnChange.objects.filter(**place, rating_pk=last.rating_pk)
            RatingChange.objects.bulk_create(
                RatingChange(rating=rating, **_fields(one, _CHANGE_FIELDS))
                for one in history.filter(is_withdrawal=False)
            )
            Quote.objects.bulk_create(Quote(rating=rating, **one) for one in last.quotes)
            bulk.erase(history)


def _fields(row: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def _batches(pks: list[int]) -> list[list[int]]:
    return [pks[start : start + _FEW] for start in range(0, len(pks), _FEW)]


def _update_pool_at(pool: Pool, conversation: int, turn: int) -> None:
    """Update a pool's means of one turn.

    A judge stores a conversation turn by turn. Recalculating the whole conversation each time would
    cost the square of its length.
    """
    if not (means := pool_means.changed(pool, [conversation], turn).get(conversation)):
        return
    own = pool.rater.submissions.filter(conversation=conversation)
    if not (means.values and (pk := own.values_list("pk", flat=True).first())):
        _update_pool(pool, [conversation])  # The pool's submission may have to be made or removed.
        return
    dimensions = Dimension.objects.filter(framework=pool.rater.study.framework_id)
    _erase_ratings(Rating.objects.filter(submission=pk, dimension__in=dimensions, turn=turn))
    rows = [(pk, *question, mean, None) for question, mean in means.values.items()]
    bulk.insert(Rating, _RATING_FIELDS, rows, many=False)
    own.filter(submitted_at__lt=means.time).update(submitted_at=means.time)


def _erase_submissions(submissions: QuerySet[Submission]) -> None:
    bulk.erase(WithdrawnChange.objects.filter(submission__in=submissions))
    _erase_ratings(Rating.objects.filter(submission__in=submissions))
    bulk.erase(submissions)


def _erase_ratings(ratings: QuerySet[Rating]) -> None:
    bulk.erase(Quote.objects.filter(rating__in=ratings))
    bulk.erase(RatingChange.objects.filter(rating__in=ratings))
    bulk.erase(ratings)


def _replace(changes: list[Change], user: User | None, is_undo: bool = False) -> None:
    fixed = (user and user.pk, is_undo, _now())
    fields = ("rating", "old_value", "new_value", "old_run", "run", "user", "is_undo", "changed_at")
    bulk.insert(RatingChange, fields, [change + fixed for change in changes], len(changes) > _FEW)
    bulk.execute_many(
        f"UPDATE {Rating._meta.db_table} SET value = %s, run_id = %s WHERE id = %s",
        [(value, run, rating) for rating, _, value, _, run in changes],
    )


def _are_equal(a: float | None, b: float | None) -> bool:
    """Compare to 15 digits, which is all that a value keeps in a spreadsheet."""
    return a == b or (a is not None and b is not None and math.isclose(a, b, rel_tol=1e-14))


def _submit(
    study: Study, given: Mapping[SubmissionKey, Answers], origin: Origin, codebook: int
) -> dict[SubmissionKey, int]:
    """Make sure that each rater and conversation in `given` has a submitted `Submission`.

    Return the submissions' primary keys. A practice submission keeps its status.
    """
    now = _now()
    found = _submissions(study, given).values_list("rater", "conversation", "pk")
    known = {
        (rater, conv): (pk, status != Status.SUBMITTED and phase != Phase.PRACTICE)
        for rater, conv, pk, status, phase in found.values_list(
            "rater", "conversation", "pk", "status", "phase"
        )
    }
    bulk.execute_many(
        f"""UPDATE {Submission._meta.db_table}
        SET status = %s, submitted_at = %s, codebook = %s WHERE id = %s""",
        [
            (Status.SUBMITTED.value, now, codebook, pk)
            for key, (pk, is_due) in known.items()
            if is_due and key in given
        ],
    )
    fixed = (Status.SUBMITTED.value, origin.value, now, codebook)
    bulk.insert(
        Submission,
        ("rater", "conversation", "status", "origin", "submitted_at", "codebook"),
        (key + fixed for key in given if key not in known),
        many=len(given) > _FEW,
    )
    return {(rater, conversation): pk for rater, conversation, pk in found}


def _submissions(study: Study, given: Mapping[SubmissionKey, Answers]) -> QuerySet[Submission]:
    """Return the submissions for the (rater, conversation) pairs in `given`.

    To keep the query simple, the result may include other submissions by the same raters.
    """
    raters = {rater for rater, _ in given}
    if len(given) > _FEW:
        return Submission.objects.filter(rater__in=study.raters.filter(pk__in=raters))
    return Submission.objects.filter(rater__in=raters, conversation__in={conv for _, conv in given})


def _now() -> str | None:
    return connection.ops.adapt_datetimefield_value(timezone.now())
