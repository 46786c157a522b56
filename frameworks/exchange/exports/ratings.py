"""The `long` and `wide` layouts. A few hundred conversations are in memory at a time."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db import connection
from django.db.models import CharField, QuerySet
from django.db.models.functions import Cast

from frameworks import progress
from frameworks.exchange.exports.pairs import naming_pairs, score_of
from frameworks.exchange.exports.selection import Rows, Selection
from frameworks.models import (
    GOLD,
    Conversation,
    Dimension,
    GoldSet,
    Origin,
    Rating,
    Study,
    Submission,
)
from frameworks.models.question_types import QuestionType
from frameworks.wording import listed

NOT_APPLICABLE = "N/A"
WHO = ("study", "conversation_id", "turn", "rater", "kind")

_LONG = (*WHO, "dimension", "value", "origin", "time", "pooled")
_CONVERSATIONS_AT_ONCE = 300
_GOLD_RATER = 2**63  # a made-up primary key, so that gold sorts after every real rater


@naming_pairs
def long_layout(selection: Selection) -> Rows:
    _note_missing_gold(selection)
    yield *_LONG, *_added_columns(selection), *["score"] * selection.has_pairs
    for study in selection.studies:
        yield from long_rows(study, selection)


@naming_pairs
def wide_layout(selection: Selection) -> Rows:
    _note_missing_gold(selection)
    dimensions = (d for study in selection.studies for d in study.framework.dimensions.all())
    columns = list(dict.fromkeys(map(selection.column_of, dimensions)))
    has_pools = any(r.pooled for study in selection.studies for r in selection.raters(study))
    # The long layout's columns from this position on are copied to the end of each wide row.
    kept = _LONG.index("pooled") if has_pools else len(_LONG)
    scored = _scored_columns(selection)
    end = -1 if selection.has_pairs else None  # A long row then ends with its score.
    yield *WHO, *columns, *_LONG[kept:], *_added_columns(selection), *scored.values()
    for study in selection.studies:
        own_keys = {selection.column_of(d): d.key for d in study.framework.dimensions.all()}
        keys = list(map(own_keys.get, columns))
        for who, group in groupby(long_rows(study, selection), itemgetter(slice(len(WHO)))):
            own = list(group)
            values = dict(map(itemgetter(len(WHO), len(WHO) + 1), own))
            row = *who, *map(values.get, keys), *own[0][kept:end]
            if scored:
                scores = {one[len(WHO)]: one[-1] for one in own}
                row = *row, *(scores.get(own_keys.get(column)) for column in scored)
            yield row


def _scored_columns(selection: Selection) -> dict[str, str]:
    """Name the column of exact scores that goes with each preference's column of words."""
    own = (d for one in selection.studies if one.has_pairs for d in one.framework.dimensions.all())
    return {column: f"{column}.score" for column in map(selection.column_of, own)}


def _has_versions(selection: Selection) -> bool:
    return any(study.codebook_number > 1 for study in selection.studies)


def _added_columns(selection: Selection) -> tuple[str, ...]:
    versions = ["codebook_version"] * _has_versions(selection)
    return *selection.added_columns, *versions, *["left"] * selection.has_pairs


def long_rows(study: Study, selection: Selection) -> Rows:
    """Yield a row for each rating, by conversation, rater, turn and dimension.

    A conversation's gold comes after its raters.
    """
    dimensions = list(study.framework.dimensions.all())
    keys = [dimension.key for dimension in dimensions]
    writers = list(cell_writers(dimensions).values())
    places = {dimension.pk: place for place, dimension in enumerate(dimensions)}
    raters: dict[int, tuple[str, str, tuple[Any, ...]]] = {
        r.pk: (selection.name_of(r), r.kind, (r.pooled, *selection.added_cells(r.is_counted)))
        for r in selection.raters(study)
    }
    raters[_GOLD_RATER] = (GOLD, GOLD, (False, *selection.added_cells(True)))
    gold_set = selection.gold_of(study) if selection.gold else None
    imported = {
        pk: (Origin.IMPORT.value, stamp(str(time)))
        for pk, time in study.imports.values_list("pk", "created_at")
    }

    counted = Rating.objects.for_agreement(study)
    for ids in conversation_batches(study):
        ratings = counted.filter(submission__conversation__in=list(ids))
        found = [
            (pk, rater, turn, places[dimension], value, imported.get(run) or (origin, stamp(time)))
            for pk, rater, turn, dimension, value, run, origin, time in _fetch(ratings)
            if rater in raters
        ]
        if gold_set:
            found += _gold(gold_set, ratings, dimensions, list(ids))
        found.sort()
        versions = _versions(ids) if _has_versions(selection) else None
        left = on_the_left(ids) if study.has_pairs else {}
        for pk, rater, turn, place, value, (origin, time) in found:
            name, kind, marks = raters[rater]
            if versions is not None:
                marks = *marks, versions.get((rater, pk))
            if selection.has_pairs:
                marks = *marks, left.get((rater, pk)), score_of(value) if study.has_pairs else None
            key, dimension, cell = ids[pk], keys[place], writers[place](value)
            yield study.slug, key, turn or None, name, kind, dimension, cell, origin, time, *marks


def _versions(conversations: dict[int, str]) -> dict[tuple[int, int], int]:
    own = Submission.objects.filter(conversation__in=list(conversations))
    rows = own.exclude(origin=Origin.POOL).values_list("rater", "conversation", "codebook")
    return {(rater, conversation): version for rater, conversation, version in rows}


def on_the_left(pairs: Iterable[int]) -> dict[tuple[int, int], str]:
    """Return the id of the conversation that a rater had on the left, by rater and pair."""
    own = Submission.objects.filter(conversation__in=list(pairs), is_swapped__isnull=False)
    keys = "conversation__first__key", "conversation__second__key"
    rows = own.values_list("rater", "conversation", "is_swapped", *keys)
    return {(rater, pair): two[bool(is_swapped)] for rater, pair, is_swapped, *two in rows}


def conversation_batches(
    study: Study, among: QuerySet[Conversation] | None = None
) -> Iterator[dict[int, str]]:
    """Yield the study's items, or `among`, in batches: dicts from primary key to visible id.

    Each batch is its own query, so a slow download holds no cursor open.
    """
    chosen = study.items if among is None else among
    conversations = chosen.order_by("position").values_list("position", "pk", "key")
    last, end = -1, (conversations.last() or (0,))[0]
    while batch := list(conversations.filter(position__gt=last)[:_CONVERSATIONS_AT_ONCE]):
        last = batch[-1][0]
        progress.report(f"Writing {study.slug}", last, end)
        yield {pk: key for _, pk, key in batch}


def number(value: float | None) -> float | int | str:
    """Format a value for export: whole values without a decimal point, and fractions in full."""
    if value is None:
        return NOT_APPLICABLE
    return int(value) if value.is_integer() else value


def as_cell(answers: QuestionType, value: float | None) -> float | str:
    """Format a rating for export: a number on a scale, or the keys of its options."""
    written = None if value is None else answers.in_files(value)
    return written if isinstance(written, str) else number(written)


def cell_writers(dimensions: Iterable[Dimension]) -> dict[int, Callable[[Any], float | str]]:
    """Make a cached `as_cell` for each dimension, by its primary key."""
    return {one.pk: lru_cache(4096)(partial(as_cell, one.answers)) for one in dimensions}


def _fetch(ratings: QuerySet[Rating]) -> list[tuple[Any, ...]]:
    """Fetch ratings with their times as text. Parsing every time would double the cost."""
    query = ratings.values_list(
        "submission__conversation",
        "submission__rater",
        "turn",
        "dimension",
        "value",
        "run",
        "submission__origin",
        Cast("submission__submitted_at", CharField()),
    )
    with connection.cursor() as cursor:
        cursor.execute(*query.query.sql_with_params())
        return cursor.fetchall()


@lru_cache(maxsize=256)
def stamp(time: str) -> str:
    """Format a stored time as ISO 8601, in UTC."""
    return datetime.fromisoformat(time).replace(tzinfo=UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _gold(
    gold_set: GoldSet, ratings: QuerySet[Rating], dimensions: list[Dimension], pks: list[int]
) -> Iterator[Any]:
    from frameworks.reliability.answers import ITEM_BASE
    from frameworks.reports.data.snapshot import read_gold

    for place, gold in enumerate(read_gold(gold_set, ratings, dimensions, conversations=pks)):
        for item, value in zip(gold.items.tolist(), gold.values.tolist(), strict=True):
            yield item // ITEM_BASE, _GOLD_RATER, item % ITEM_BASE, place, value, (GOLD, None)


def _note_missing_gold(selection: Selection) -> None:
    without = [study.slug for study in selection.studies if not study.gold_sets.exists()]
    if selection.gold and without:
        selection.notes.append(f"There is no gold set in {listed(without)}.")
