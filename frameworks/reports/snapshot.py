"""A study's ratings as arrays, kept in memory and brought up to date from its revisions."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeVar
from uuid import UUID

import numpy as np
from django.db import connection
from django.db.models import F, QuerySet

from frameworks.models import Dimension, GoldSet, Rating, Study
from frameworks.reliability.answers import ITEM_BASE, NO_ANSWERS, Answers, Ints, run_starts
from frameworks.reliability.panel import Panel

T = TypeVar("T")
Column = tuple[int, int]  # rater, dimension

_STUDIES_KEPT = 12
_MOST_PATCHED = 500
_COLUMN_BASE = 1 << 24
_latest: dict[UUID, "Snapshot"] = {}
_lock = threading.Lock()


@dataclass
class Snapshot:
    """Arrays are replaced, never changed, so one that a patch left alone is the same object."""

    answers: dict[Column, Answers]
    conversations: "ConversationIds"
    revision: int = 0
    _known: dict[Hashable, Any] = field(default_factory=dict)
    _inherited: dict[Hashable, Any] = field(default_factory=dict)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work that the next revision may reuse. `key` must hold the arrays that it came from."""
        if key not in self._known:
            self._known[key] = self._inherited[key] if key in self._inherited else compute()
        return self._known[key]


class ConversationIds:
    """The ids behind the conversation numbers that items are made of."""

    def __init__(self, by_number: dict[int, str]) -> None:
        self.by_number = by_number
        self._numbers = np.array(sorted(by_number), np.int64)
        self._hashes = np.array([text_hash(by_number[n]) for n in sorted(by_number)], np.uint64)

    def hashes(self, numbers: Ints) -> np.ndarray:
        return self._hashes[np.searchsorted(self._numbers, numbers)]


def text_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def current(study: Study) -> Snapshot:
    """The ratings as of `study.revision`, or later. Each process catches up for itself."""
    with _lock:
        old = _latest.pop(study.uid, None)
        if old and old.revision >= study.revision:
            snapshot = old
        else:
            snapshot = (old and _patched(old, study)) or _read_all(study)
        _latest[study.uid] = snapshot
        if len(_latest) > _STUDIES_KEPT:
            del _latest[next(iter(_latest))]
        return snapshot


def read_answers(ratings: QuerySet[Rating]) -> dict[Column, Answers]:
    """These ratings by rater and dimension, without those that are "not applicable"."""
    query = ratings.filter(value__isnull=False).values_list(
        F("submission__rater") * _COLUMN_BASE + F("dimension"),
        F("submission__conversation") * ITEM_BASE + F("turn"),
        "value",
    )
    with connection.cursor() as cursor:
        cursor.execute(*query.query.sql_with_params())
        rows = np.fromiter(cursor.cursor, [("column", "i8"), ("item", "i8"), ("value", "f8")])
    order = np.lexsort((rows["item"], rows["column"]))
    columns, items, values = (rows[name][order] for name in ("column", "item", "value"))
    bounds = [*run_starts(columns).tolist(), len(columns)]
    return {
        divmod(int(columns[start]), _COLUMN_BASE): Answers(items[start:end], values[start:end])
        for start, end in pairwise(bounds)
    }


def read_gold(
    gold_set: GoldSet, ratings: QuerySet[Rating], dimensions: Sequence[Dimension]
) -> Iterator[Answers]:
    """Gold on each dimension, for just the conversations that these ratings cover."""
    members = list(gold_set.members.values_list("pk", flat=True))
    answers = read_answers(ratings.filter(submission__rater__in=members))
    for dimension in dimensions:
        own = [answers.get((member, dimension.pk), NO_ANSWERS) for member in members]
        yield Panel(own, gold_set.rule, gold_set.min_members).gold


def _read_all(study: Study) -> Snapshot:
    answers = read_answers(Rating.objects.filter(submission__rater__study=study))
    ids = ConversationIds(dict(study.conversations.values_list("pk", "match_key")))
    return Snapshot(answers, ids, study.revision)


def _patched(old: Snapshot, study: Study) -> Snapshot | None:
    """The old snapshot with the changed conversations read again, if there are only a few."""
    revisions = study.revisions.filter(number__gt=old.revision)
    changed = list(revisions.values_list("conversation_pk", flat=True).distinct()[:_MOST_PATCHED])
    numbers = [pk for pk in changed if pk in old.conversations.by_number]
    if len(changed) == _MOST_PATCHED or len(numbers) < len(changed):
        return None

    answers = dict(old.answers)
    if numbers:
        fresh = read_answers(Rating.objects.filter(submission__conversation__in=numbers))
        edges = np.array(sorted(numbers))[:, None] * ITEM_BASE + [0, ITEM_BASE]
        for column in answers.keys() | fresh.keys():
            before = answers.get(column, NO_ANSWERS)
            answers[column] = _spliced(before, edges, fresh.get(column, NO_ANSWERS))
    return Snapshot(answers, old.conversations, study.revision, _inherited=old._known)


def _spliced(answers: Answers, edges: Ints, fresh: Answers) -> Answers:
    """`answers` with the items between each pair of edges replaced by `fresh`."""
    spans = answers.items.searchsorted(edges).tolist()
    stale = [place for start, end in spans for place in range(start, end)]
    if (
        len(stale) == len(fresh)
        and answers.items[stale].tolist() == fresh.items.tolist()
        and answers.values[stale].tolist() == fresh.values.tolist()
    ):
        return answers
    items, values = np.delete(answers.items, stale), np.delete(answers.values, stale)
    places = items.searchsorted(fresh.items)
    return Answers(np.insert(items, places, fresh.items), np.insert(values, places, fresh.values))
