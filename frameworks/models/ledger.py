"""The one path that writes ratings, whether a browser sends six or a file holds a million."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Model, QuerySet
from django.utils import timezone

from frameworks.models.imports import ImportRun
from frameworks.models.rating import Rating, RatingChange
from frameworks.models.study import Study
from frameworks.models.submission import Origin, Status, Submission

Question = tuple[int, int]  # dimension, turn
Answers = dict[Question, float | None]
Sheet = tuple[int, int]  # rater, conversation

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
    different: list[Replacement] = field(default_factory=list)

    @property
    def new_count(self) -> int:
        return sum(map(len, self.new.values()))


def compare(study: Study, sheets: Mapping[Sheet, Answers]) -> Difference:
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
        if value == old:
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
    insert(
        Rating,
        ("submission", "dimension", "turn", "value", "run"),
        (
            (submissions[sheet], dimension, turn, value, run_pk)
            for sheet, answers in difference.new.items()
            for (dimension, turn), value in answers.items()
        ),
    )
    insert(
        RatingChange,
        ("rating", "old_value", "new_value", "old_run", "run", "user", "changed_at"),
        (
            (r.rating_pk, r.old_value, r.new_value, r.old_run_pk, run_pk, user and user.pk, now)
            for now in [_now()]
            for r in difference.different
        ),
    )
    _execute_many(
        f"UPDATE {Rating._meta.db_table} SET value = %s, run_id = %s WHERE id = %s",
        [(r.new_value, run_pk, r.rating_pk) for r in difference.different],
    )
    touched = [*difference.new, *(r.sheet for r in difference.different)]
    study.advance(rated={conversation for _, conversation in touched})


def insert(model: type[Model], fields: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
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
    insert(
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
