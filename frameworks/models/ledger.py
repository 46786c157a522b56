"""The one path that writes and removes ratings: six from a browser, or a million from a file."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Exists, Model, OuterRef, QuerySet
from django.utils import timezone

from frameworks.models.adjudication import Adjudication
from frameworks.models.imports import ImportRun
from frameworks.models.rating import Quote, Rating, RatingChange
from frameworks.models.study import Study
from frameworks.models.submission import Origin, Status, Submission

Question = tuple[int, int]  # dimension, turn
Answers = dict[Question, float | None]
Sheet = tuple[int, int]  # rater, conversation
Change = tuple[int, float | None, float | None, int | None, int | None]  # rating; values; runs

# Up to this many sheets are looked up by key; beyond it, reading the whole study is quicker.
_FEW = 400


class Replacement(NamedTuple):
    sheet: Sheet
    question: Question
    rating_pk: int
    old_value: float | None
    new_value: float | None
    old_run_pk: int | None


@dataclass
class Difference:
    """How some answers stand to the stored ratings."""

    new: dict[Sheet, Answers]
    same: int = 0
    earlier_runs: set[int] = field(default_factory=set)  # the imports that stored these ratings
    different: list[Replacement] = field(default_factory=list)

    @property
    def new_count(self) -> int:
        return sum(map(len, self.new.values()))


def compare(study: Study, sheets: Mapping[Sheet, Answers], own: bool = False) -> Difference:
    """A rater's `own` answer replaces even an equal imported one, so that no undo can remove it."""
    difference = Difference(new=dict(sheets))
    stored = Rating.objects.filter(submission__in=_submissions(study, sheets)).values_list(
        "submission__rater", "submission__conversation", "dimension", "turn", "pk", "value", "run"
    )
    for rater, conversation, dimension, turn, pk, old, run in stored.iterator(10_000):
        sheet, question = (rater, conversation), (dimension, turn)
        if question not in sheets.get(sheet, ()):
            continue
        if difference.new[sheet] is sheets[sheet]:
            difference.new[sheet] = dict(sheets[sheet])
        value = difference.new[sheet].pop(question)
        if not difference.new[sheet]:
            del difference.new[sheet]
        if run:
            difference.earlier_runs.add(run)
        if _are_equal(value, old) and not (own and run):
            difference.same += 1
        else:
            difference.different.append(Replacement(sheet, question, pk, old, value, run))
    return difference


@transaction.atomic
def write(
    study: Study,
    difference: Difference,
    *,
    origin: Origin,
    user: User | None = None,
    run: ImportRun | None = None,
) -> None:
    """Store what `compare` found, keeping each value that is replaced."""
    run_pk = run.pk if run else None
    submissions = _submit(study, difference.new, origin)
    _insert(
        Rating,
        ("submission", "dimension", "turn", "value", "run"),
        (
            (submissions[sheet], dimension, turn, value, run_pk)
            for sheet, answers in difference.new.items()
            for (dimension, turn), value in answers.items()
        ),
    )
    _replace(
        [
            (r.rating_pk, r.old_value, r.new_value, r.old_run_pk, run_pk)
            for r in difference.different
        ],
        user,
    )
    touched = [*difference.new, *(r.sheet for r in difference.different)]
    study.advance(rated={conversation for _, conversation in touched})


def take_back(run: ImportRun, user: User | None) -> None:
    """Restore the values that an import replaced, and remove the ratings and quotes it added."""
    erase(run.quotes.all())
    replaced = run.changes.filter(is_undo=False)
    backwards = replaced.values_list("rating", "new_value", "old_value", "run", "old_run")
    _replace(list(backwards), user, is_undo=True)
    submissions = Submission.objects.filter(rater__study=run.study)
    _erase_ratings(Rating.objects.filter(submission__in=submissions, run=run))
    emptied = submissions.filter(
        ~Exists(Rating.objects.filter(submission=OuterRef("pk"))), status=Status.SUBMITTED
    )
    erase(emptied.filter(number=None))
    emptied.exclude(skip_reason="").update(status=Status.SKIPPED, submitted_at=None)
    emptied.update(status=Status.DRAFT, submitted_at=None)


@transaction.atomic
def erase_study(study: Study) -> None:
    submissions = Submission.objects.filter(rater__study=study)
    _erase_ratings(Rating.objects.filter(submission__in=submissions))
    erase(submissions)
    erase(Adjudication.objects.filter(gold_set__study=study))
    erase(study.conversations.all())
    study.delete()


def erase(rows: QuerySet[Any]) -> None:
    """Delete in one statement, with no cascade. `delete` would first load every row."""
    keys, parameters = rows.order_by().values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {rows.model._meta.db_table} WHERE id IN ({keys})", parameters)


def _erase_ratings(ratings: QuerySet[Rating]) -> None:
    erase(Quote.objects.filter(rating__in=ratings))
    erase(RatingChange.objects.filter(rating__in=ratings))
    erase(ratings)


def _replace(changes: list[Change], user: User | None, is_undo: bool = False) -> None:
    fixed = (user and user.pk, is_undo, _now())
    fields = ("rating", "old_value", "new_value", "old_run", "run", "user", "is_undo", "changed_at")
    _insert(RatingChange, fields, [change + fixed for change in changes])
    _execute_many(
        f"UPDATE {Rating._meta.db_table} SET value = %s, run_id = %s WHERE id = %s",
        [(value, run, rating) for rating, _, value, _, run in changes],
    )


def _are_equal(a: float | None, b: float | None) -> bool:
    """A spreadsheet keeps 15 digits, so a mean that has been through one is still the same."""
    return a == b or (a is not None and b is not None and math.isclose(a, b, rel_tol=1e-14))


def _insert(model: type[Model], fields: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert plain tuples. `bulk_create` spends ten times as long on building model instances."""
    columns = {f.name: f.column for f in model._meta.concrete_fields}
    names = ", ".join(connection.ops.quote_name(str(columns[name])) for name in fields)
    places = ", ".join(["%s"] * len(fields))
    _execute_many(f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({places})", rows)


def _submit(study: Study, sheets: Mapping[Sheet, Answers], origin: Origin) -> dict[Sheet, int]:
    """Give every sheet a submitted submission, and return their primary keys."""
    now = _now()
    found = _submissions(study, sheets).values_list("rater", "conversation", "pk", "status")
    known = {(rater, conv): (pk, status) for rater, conv, pk, status in found}
    _execute_many(
        f"UPDATE {Submission._meta.db_table} SET status = %s, submitted_at = %s WHERE id = %s",
        [
            (Status.SUBMITTED.value, now, pk)
            for sheet, (pk, status) in known.items()
            if status != Status.SUBMITTED and sheet in sheets
        ],
    )
    fixed = (Status.SUBMITTED.value, origin.value, now)
    _insert(
        Submission,
        ("rater", "conversation", "status", "origin", "submitted_at"),
        (sheet + fixed for sheet in sheets if sheet not in known),
    )
    return {(rater, conversation): pk for rater, conversation, pk, _ in found.all()}


def _submissions(study: Study, sheets: Mapping[Sheet, Answers]) -> QuerySet[Submission]:
    """The submissions of these sheets, and perhaps others."""
    if len(sheets) > _FEW:
        return Submission.objects.filter(rater__study=study)
    return Submission.objects.filter(
        rater__in={rater for rater, _ in sheets}, conversation__in={conv for _, conv in sheets}
    )


def _execute_many(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(sql, rows)  # type: ignore[arg-type]


def _now() -> str | None:
    return connection.ops.adapt_datetimefield_value(timezone.now())
