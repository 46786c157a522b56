"""Keeps a study's ratings in memory as arrays, and updates them when the study changes.

Start at `current`. The module also reads ratings into such arrays, and computes their checksum.
"""

import gc
import hashlib
import threading
from collections import ChainMap
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, TypeVar
from uuid import UUID

import numpy as np
from django.db.models import Aggregate, F, QuerySet, TextField

from frameworks.models import WHOLE, Adjudication, Conversation, Dimension, GoldSet, Rating, Study
from frameworks.models.conversation import ConversationQuerySet
from frameworks.models.database.sqlite import Unrounded
from frameworks.models.question_types import SEPARATOR
from frameworks.reliability.answers import ITEM_BASE, NO_ANSWERS, Answers, run_starts
from frameworks.reliability.panel import Panel

# The key of a set of answers: the rater, the dimension, and whether the answers are on turns.
Column = tuple[int, int, bool]
T = TypeVar("T")
Read = Callable[[QuerySet[Conversation]], T]
# Takes the cached result, the primary keys of the changed conversations, and what was read from
# those conversations. Returns the updated result.
Merge = Callable[[T, list[int], T], T]
# Limits on the cache of snapshots. The oldest is dropped only when both limits are exceeded. So
# many small studies can stay cached: they cost little, and the Overview page reads every study.
_STUDIES_KEPT = 12
_RATINGS_KEPT = 1_000_000
_LARGE_STUDY = 50_000  # ratings
_MOST_PATCHED = 500  # With this many changed conversations, all the ratings are read again.
_COLUMN_BASE = 1 << 24  # packs a rater's and a dimension's primary keys into one number
_latest: dict[UUID, "Snapshot"] = {}
_lock = threading.Lock()


class ConversationIds:
    """Maps each conversation's number (its primary key) to the id that users know it by."""

    def __init__(self, by_number: dict[int, str]) -> None:
        self.by_number = by_number
        self.last = max(by_number, default=0)
        self._numbers = np.array(sorted(by_number), np.int64)
        self._hashes = np.array([_hash(by_number[n]) for n in sorted(by_number)], np.uint64)

    def digests(self, answers: Mapping[Column, Answers]) -> dict[Column, int]:
        """Return a hash of each set of answers, which `checksum` later combines into one."""
        filled = {column: own for column, own in answers.items() if len(own)}
        if not filled:
            return dict.fromkeys(answers, 0)
        numbers, turns = np.divmod(np.concatenate([a.items for a in filled.values()]), ITEM_BASE)
        # Adding 0.0 turns -0.0 into 0.0. Their bits differ, so they would hash differently.
        values = np.concatenate([own.values for own in filled.values()]) + 0.0
        hashes = self._hashes.take(self._numbers.searchsorted(numbers), mode="clip")
        mixed = _mixed(_mixed(hashes + turns.astype(np.uint64)) ^ values.view(np.uint64))
        sums = np.add.reduceat(mixed, np.cumsum([0, *map(len, filled.values())])[:-1])
        return dict.fromkeys(answers, 0) | dict(zip(filled, sums.tolist(), strict=True))


class Facts:
    """Caches what is read from conversations, such as their fields or lengths.

    After a change, only the changed conversations are read again.
    """

    def __init__(self) -> None:
        # Each cached result, with the conversations that have changed since it was read.
        self._known: dict[str, tuple[Any, frozenset[int]]] = {}

    def after_change_to(self, conversations: Collection[int]) -> "Facts":
        """Return a copy of the cache, in which these conversations are marked as changed."""
        later = Facts()
        for name, (known, stale) in self._known.copy().items():
            later._known[name] = known, stale.union(conversations)
        return later

    def once(self, name: str, read: Callable[[], T]) -> T:
        """Return what `read` gives, cached until the whole study is read again."""
        if name not in self._known:
            self._known[name] = read(), frozenset()
        return self._known[name][0]

    def get(self, name: str, every: QuerySet[Conversation], read: Read[T], merge: Merge[T]) -> T:
        """Return what `read` gives for `every` conversation, rereading only those that changed."""
        self.once(name, lambda: read(every))
        known, stale = self._known[name]
        if stale:
            known = merge(known, sorted(stale), read(every.filter(pk__in=stale)))
            self._known[name] = known, frozenset()
        return known


@dataclass
class Snapshot:
    """A study's ratings at one revision.

    Arrays are never changed in place. An update replaces the arrays that changed and keeps the
    other objects, so a cached result whose key holds an unchanged array stays valid.
    """

    answers: dict[Column, Answers]
    conversations: ConversationIds
    revision: int = 0
    digests: dict[Column, int] = field(default_factory=dict)
    # The results that `remember` has cached, at this revision and at the few before it.
    _known: ChainMap[Hashable, Any] = field(default_factory=ChainMap)
    facts: Facts = field(default_factory=Facts)

    @cached_property
    def size(self) -> int:
        """The number of ratings."""
        return sum(map(len, self.answers.values()))

    @property
    def is_large(self) -> bool:
        return self.size > _LARGE_STUDY

    def __post_init__(self) -> None:
        missing = {
            column: own for column, own in self.answers.items() if column not in self.digests
        }
        self.digests |= self.conversations.digests(missing)

    def knows(self, key: Hashable) -> bool:
        """Say whether `remember` has a result for this key."""
        return key in self._known

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the result cached under `key`, and compute it if there is none.

        Later revisions reuse the cache, so `key` must hold the arrays that the result comes from.
        """
        recent = self._known.maps[0]
        if key not in recent:
            recent[key] = self._known[key] if key in self._known else compute()
        return recent[key]

    def digests_by_key(
        self, answers: Mapping[Column, Answers], dimensions: Iterable[Dimension]
    ) -> dict[Column, int]:
        """Hash the answers on those `dimensions` that are categories, by their options' keys.

        An option's stored number depends on the order in which the options were added, so two
        copies of a study may store different numbers for the same ratings.
        """
        types = {d.pk: d.answers for d in dimensions if not d.answers.has_mean}
        keyed = {}
        for column, own in answers.items():
            if question := types.get(column[1]):
                numbers, places = np.unique(own.values, return_inverse=True)
                texts = (SEPARATOR.join(sorted(question.keys_of(one))) for one in numbers)
                hashes = np.array([_hash(text) >> 11 for text in texts], float)  # 53 bits fit
                keyed[column] = Answers(own.items, hashes[places])
        return self.conversations.digests(keyed)

    def conversations_in(self, study: Study) -> ConversationQuerySet:
        """Return the study's conversations, without those newer than this snapshot.

        A chat that has just ended may be newer. It is left out because the snapshot does not have
        its ratings yet.
        """
        return study.items.filter(pk__lte=self.conversations.last)

    def from_texts(self, name: str, study: Study, read: Read[Answers]) -> Answers:
        """Return the values, such as lengths, that `read` computes from the conversations' texts.

        They are cached under `name`, and computed again only for conversations that changed.
        """
        return self.facts.get(name, self.conversations_in(study), read, _spliced)


def current(study: Study) -> Snapshot:
    """Return the ratings as of `study.revision`, or later. Each process keeps its own copy."""
    with _lock:
        old = _latest.pop(study.uid, None)
        if old and old.revision >= study.revision:
            snapshot = old
        else:
            if old and old.is_large:
                # Collect garbage now, to free old snapshots that finished requests still hold in
                # reference cycles. Python starts a collection by the number of objects and not by
                # their size, so dozens of large snapshots could otherwise pile up.
                gc.collect(1)
            snapshot = (old and _patched(old, study)) or _read_all(study)
        _latest[study.uid] = snapshot
        while (
            len(_latest) > _STUDIES_KEPT and sum(s.size for s in _latest.values()) > _RATINGS_KEPT
        ):
            del _latest[next(iter(_latest))]
        return snapshot


def _read_all(study: Study) -> Snapshot:
    answers = _read(study, submission__rater__study=study)
    ids = ConversationIds(dict(study.items.values_list("pk", "match_key")))
    return Snapshot(answers, ids, study.revision)


def _patched(old: Snapshot, study: Study) -> Snapshot | None:
    """Return the old snapshot with the changed conversations read again.

    Return None if too many changed, so that the caller reads everything.
    """
    revisions = study.revisions.filter(number__gt=old.revision)
    changes = list(
        revisions.values_list("conversation_pk", "is_of_fields").distinct()[:_MOST_PATCHED]
    )
    changed = {pk for pk, _ in changes}
    described = [pk for pk, is_of_fields in changes if is_of_fields and pk]
    ids = old.conversations
    if described:
        keys = study.conversations.filter(pk__in=described).values_list("pk", "match_key")
        ids = ConversationIds(ids.by_number | dict(keys))
    numbers = sorted(pk for pk in changed if pk is not None and pk in ids.by_number)
    if len(changes) == _MOST_PATCHED or len(numbers) < len(changed):
        return None

    answers = dict(old.answers)
    if numbers:
        fresh = _read(study, submission__conversation__in=numbers)
        for column in answers.keys() | fresh.keys():
            before = answers.get(column, NO_ANSWERS)
            answers[column] = _spliced(before, numbers, fresh.get(column, NO_ANSWERS))
    digests = {c: digest for c, digest in old.digests.items() if answers[c] is old.answers[c]}
    # Some conversations' fields changed. Start with an empty `remember` cache, because any cached
    # result may depend on those fields.
    if described:
        facts = old.facts.after_change_to(described)
        return Snapshot(answers, ids, study.revision, digests, facts=facts)
    # Keep the cached results of several revisions. An open page does not poll at every revision, so
    # the results that it needs may be several revisions old.
    known = ChainMap({}, *old._known.maps[: 2 if old.is_large else 10])
    return Snapshot(answers, ids, study.revision, digests, known, old.facts)


def _read(study: Study, **which: Any) -> dict[Column, Answers]:
    """Read the ratings that match the filter, including those of excluded or unqualified raters.

    Those raters can then be scored, or be included again, without another database read.
    """
    ratings = Rating.objects.for_agreement(study).filter(**which)
    return split_by_level(read_answers(ratings))


def _spliced(answers: Answers, conversations: list[int], fresh: Answers) -> Answers:
    """Return `answers` with the items of these conversations replaced by `fresh`.

    `conversations` must be sorted. If nothing differs, the same object comes back, so that results
    cached under it stay valid.
    """
    if not (len(answers) or len(fresh)):
        return answers
    edges = np.array(conversations)[:, None] * ITEM_BASE + [0, ITEM_BASE]
    spans = answers.items.searchsorted(edges).tolist()
    stale = [place for start, end in spans for place in range(start, end)]
    if len(stale) == len(fresh) and (not stale or _are_equal(answers[np.array(stale)], fresh)):
        return answers
    items, values = np.delete(answers.items, stale), np.delete(answers.values, stale)
    places = items.searchsorted(fresh.items)
    return Answers(np.insert(items, places, fresh.items), np.insert(values, places, fresh.values))


def _are_equal(a: Answers, b: Answers) -> bool:
    return np.array_equal(a.items, b.items) and np.array_equal(a.values, b.values)


def read_answers(ratings: QuerySet[Rating]) -> dict[tuple[int, int], Answers]:
    """Return these ratings by rater and dimension, without those that are "not applicable"."""
    given = ratings.filter(value__isnull=False)
    return _columns(given, "submission__rater", "submission__conversation")


def read_adjudicated(adjudications: QuerySet[Adjudication]) -> dict[tuple[int, int], Answers]:
    """Return the current adjudicated values, by gold set and dimension."""
    return _columns(adjudications.filter(ended_at=None), "gold_set", "conversation")


class _CommaSeparated(Aggregate):
    """All the rows' numbers as one text, or None without a row."""

    function = "GROUP_CONCAT"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(
            compiler, connection, template="STRING_AGG((%(expressions)s)::text, ',')"
        )


def read_numbers(rows: QuerySet[Any], *expressions: Any) -> list[Any]:
    """Return an array of each expression's values: floats if `Unrounded`, and otherwise integers.

    No value may be NULL. The database sends each column as one text, because handing over rows one
    by one takes longer than finding them.
    """
    columns = {f"column_{at}": one for at, one in enumerate(expressions)}
    texts = rows.aggregate(**{name: _CommaSeparated(one) for name, one in columns.items()})
    return [
        np.fromstring(texts[name] or "", float if isinstance(one, Unrounded) else np.int64, sep=",")
        for name, one in columns.items()
    ]


def _columns(rows: QuerySet[Any], owner: str, conversation: str) -> dict[tuple[int, int], Answers]:
    """Return the rows' values by owner and dimension. `owner` and `conversation` name fields."""
    columns, items, values = read_numbers(
        rows,
        F(owner) * _COLUMN_BASE + F("dimension"),
        F(conversation) * ITEM_BASE + F("turn"),
        Unrounded("value"),
    )
    order = np.lexsort((items, columns))
    columns, items, values = columns[order], items[order], values[order]
    bounds = [*run_starts(columns).tolist(), len(columns)]
    return {
        divmod(int(columns[start]), _COLUMN_BASE): Answers(items[start:end], values[start:end])
        for start, end in pairwise(bounds)
    }


def split_by_level(answers: Mapping[tuple[int, int], Answers]) -> dict[Column, Answers]:
    """Separate the answers on turns from the answers on whole conversations."""
    columns = {}
    for (rater, dimension), own in answers.items():
        of_turns = own.items % ITEM_BASE != WHOLE
        if not of_turns.any():
            columns[rater, dimension, False] = own
            continue
        columns[rater, dimension, True] = own[of_turns]
        if not of_turns.all():
            columns[rater, dimension, False] = own[~of_turns]
    return columns


def read_gold(
    gold_set: GoldSet,
    ratings: QuerySet[Rating],
    dimensions: Sequence[Dimension],
    without: int | None = None,
    conversations: Collection[int] = (),
) -> Iterator[Answers]:
    """Yield gold on each dimension, for just the conversations that these ratings cover.

    If `without` is the primary key of a panel member, yield the gold of the other members. That is
    the gold that this member is scored against. Pass `conversations` as well, to include the
    adjudicated values of conversations that have no rating.

    A category's gold is the members' plurality. An item on which they tie has none.
    """
    members = list(gold_set.members.counted().values_list("pk", flat=True))
    answers = {}
    if members:
        answers = read_answers(
            ratings.filter(submission__rater__in=members)
            & Rating.objects.for_agreement(gold_set.study)
        )
    covered = conversations or ratings.values("submission__conversation")
    adjudicated = read_adjudicated(gold_set.adjudications.filter(conversation__in=covered))
    for dimension in dimensions:
        own = [answers.get((member, dimension.pk), NO_ANSWERS) for member in members]
        own_adjudicated = adjudicated.get((gold_set.pk, dimension.pk), NO_ANSWERS)
        space = dimension.answers.space
        panel = Panel(own, gold_set.rule, gold_set.min_members, own_adjudicated, space)
        gold = panel.gold_without(members.index(without)) if without in members else panel.gold
        yield gold.decided


def adjudicated_in(gold_set: GoldSet, snapshot: Snapshot) -> dict[Column, Answers]:
    """Return the gold set's adjudicated values.

    Unchanged values come back as the same arrays, so that results cached under them are reused.
    """
    found = split_by_level(read_adjudicated(gold_set.adjudications.all()))
    return {
        column: snapshot.remember((own.items.tobytes(), own.values.tobytes()), partial(copy, own))
        for column, own in found.items()
    }


def checksum(
    digests: Mapping[Column, int], raters: Mapping[int, str], dimensions: Mapping[int, str]
) -> str:
    """Return a short checksum of these raters' ratings, to show which data a figure used.

    It is a sum of 64-bit hashes, one for each (conversation id, turn, rater, dimension, value), so
    it is the same on any machine and in any order of rating. It detects accidents, not forgery.
    """
    by_rater = {pk: _hash(f"rater {name}") | 1 for pk, name in raters.items()}
    by_dimension = {pk: _hash(f"dimension {key}") | 1 for pk, key in dimensions.items()}
    total = sum(
        digest * by_rater.get(r, 0) * by_dimension.get(d, 0)
        for (r, d, _), digest in digests.items()
    )
    return f"{total % 2**64:016x}"


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _mixed(x: np.ndarray) -> np.ndarray:
    """Scramble the bits with the finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)
