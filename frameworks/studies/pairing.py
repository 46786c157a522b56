"""Choosing which replies to pair within their contexts, and removing pairs that nobody has used."""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice

from django.db import transaction
from django.db.models import Exists, OuterRef

from frameworks.models import (
    Adjudication,
    Drawn,
    JudgeReply,
    JudgeRun,
    Note,
    Study,
    Submission,
)
from frameworks.models.conversation import ConversationQuerySet
from frameworks.models.database import bulk, locks
from frameworks.refusal import Refusal
from frameworks.studies import pairs
from frameworks.studies.fields import MOST_GROUPS, fields_of_singles, group_key, in_natural_order
from frameworks.studies.pairs import Two
from frameworks.studies.systems import contexts_of, systems_in
from frameworks.wording import counted, listed, quoted

Systems = tuple[str, str]


@dataclass
class _Meeting:
    """Two systems in one context: how many pairs they have there, and which they lack."""

    systems: Systems
    context: str
    made: int
    missing: list[Two]


@dataclass
class _Replies:
    """The conversations that can be paired, by context and system, and counts of the others."""

    by_context: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)


def system_names(study: Study) -> list[str]:
    return _in_order(set(pairs.systems_of(study).values()))


@transaction.atomic
def make(study: Study, systems: Sequence[str] = (), size: int | None = None, seed: int = 0) -> str:
    """Pair the replies of these systems, or of all, and return a message that says what was made.

    With `size`, pairs are drawn until these systems have that many, counting those they had.
    """
    locks.lock_site()  # The framework's editor changes a question's type under this lock.
    locks.lock_study(study)
    study.refresh_from_db()
    study.require_open()
    if not study.has_pairs:
        raise Refusal(
            f"The framework of {study.slug} has no preference, so its raters see one conversation "
            "at a time. Copy the conversations into a study whose framework has one."
        )
    replies = _replies(study, _chosen(study, systems))
    meetings = list(_meetings(study, replies))
    reasons = [f"{count:,} {why}" for why, count in replies.left_out.items()]
    left_out = f" Conversations left out: {listed(reasons)}." if reasons else ""
    if not meetings:
        raise Refusal(
            "No context has a reply from two of the systems. Give the conversations that belong "
            f"together the same context_id.{left_out}"
        )
    had = sum(one.made for one in meetings)
    wanted = [two for one in meetings for two in one.missing]
    if size is not None:
        if not 0 < size <= (most := had + len(wanted)):
            raise Refusal(f"The size must be from 1 to {most:,}, the pairs that can be made.")
        wanted = list(islice(_drawn(meetings, seed), max(size - had, 0)))
    if not wanted:
        return f"Nothing was added: these systems already have {counted(had, 'pair')}.{left_out}"
    pairs.add(study, wanted)
    study.bump_revision(everything=True)
    return f"Made {counted(len(wanted), 'pair')}. The study has {study.items.count():,}.{left_out}"


def _in_order(names: set[str]) -> list[str]:
    return sorted(names, key=lambda name: in_natural_order(group_key(name)))


def _chosen(study: Study, names: Sequence[str]) -> set[str]:
    """Return the systems with these names in the study's own spelling, or else all its systems."""
    known = {group_key(name): name for name in system_names(study)}
    if not known:
        raise Refusal(
            f"Pairs need replies from 2 to {MOST_GROUPS} systems. Generate them, or import "
            "conversations with the columns system and context_id."
        )
    if unknown := [quoted(name) for name in names if group_key(name) not in known]:
        raise Refusal(f"There is no system {listed(unknown)}. There are {listed(known.values())}.")
    chosen = {known[group_key(name)] for name in names or known}
    if len(chosen) < 2:
        raise Refusal("Choose at least two systems.")
    return chosen


def _replies(study: Study, chosen: set[str]) -> _Replies:
    """Group the chosen systems' conversations, each group in the order of its ids."""
    rows = list(study.conversations.singles().values_list("match_key", "pk", "turn_count"))
    fields, found = fields_of_singles(study), _Replies()
    systems, contexts = systems_in(fields)[1], contexts_of(study, fields, [row[1] for row in rows])
    for _, pk, turn_count in sorted(rows, key=lambda row: (in_natural_order(row[0]), row[0])):
        if pk not in systems:
            found.left_out["without a system"] += 1
        elif systems[pk] not in chosen:
            continue
        elif not turn_count:
            found.left_out["without text"] += 1
        elif not contexts[pk]:
            found.left_out["without a context"] += 1
        else:
            found.by_context.setdefault(contexts[pk], {}).setdefault(systems[pk], []).append(pk)
    for own in found.by_context.values():
        if len(own) == 1:
            found.left_out["with no other system in their context"] += sum(map(len, own.values()))
    return found


def _meetings(study: Study, replies: _Replies) -> Iterator[_Meeting]:
    """Yield every two systems of each context, with the pairs by which each reply meets the other.

    Several replies are matched one to one, and those of the system with fewer are used again in
    turn. Pairing each with each would make 900 pairs of 30 chats a system.
    """
    partners = defaultdict(set)
    for one, other in pairs.stored(study):
        partners[one].add(other)
    for context, own in replies.by_context.items():
        for systems in combinations(_in_order(set(own)), 2):
            ours, theirs = (own[name] for name in systems)
            made = [(pk, other) for pk in ours for other in partners[pk].intersection(theirs)]
            uses, missing = Counter(pk for two in made for pk in two), []
            while not all(uses[pk] for pk in (*ours, *theirs)):
                missing.append((min(ours, key=uses.__getitem__), min(theirs, key=uses.__getitem__)))
                uses.update(missing[-1])
            yield _Meeting(systems, context, len(made), missing)


def _drawn(meetings: list[_Meeting], seed: int) -> Iterator[Two]:
    """Yield the missing pairs: always of the systems with the fewest, in their least used context.

    A hash of the seed and the names breaks ties. So the draw does not depend on the order of
    import, and extending it gives what drawing the larger number at once would have given.
    """

    def lot(*names: str) -> bytes:
        return hashlib.sha256("\0".join([str(seed), *map(group_key, names)]).encode()).digest()

    of_systems: Counter[Systems] = Counter()
    of_context: Counter[str] = Counter()
    waiting: dict[Systems, list[tuple[int, bytes, int]]] = defaultdict(list)
    for at, one in enumerate(meetings):
        of_systems[one.systems] += one.made
        of_context[one.context] += one.made
        if one.missing:
            heapq.heappush(waiting[one.systems], (0, lot(*one.systems, one.context), at))
    lots = {systems: lot(*systems) for systems in waiting}
    while waiting:
        systems = min(waiting, key=lambda two: (of_systems[two], lots[two]))
        queue = waiting[systems]
        # A context's count in the queue is out of date if the context has been used since.
        while (uses := of_context[(one := meetings[queue[0][2]]).context]) != queue[0][0]:
            heapq.heapreplace(queue, (uses, *queue[0][1:]))
        yield one.missing.pop(0)
        of_systems[systems] += 1
        of_context[one.context] += 1
        if not one.missing:
            heapq.heappop(queue)
        if not queue:
            del waiting[systems]


def unused(study: Study) -> ConversationQuerySet:
    """Return the pairs that no rater or judge has been given, and that nothing else refers to."""
    tables = (Submission, JudgeReply, Adjudication, Note, Drawn)
    is_free = (~Exists(one._default_manager.filter(conversation=OuterRef("pk"))) for one in tables)
    found = study.conversations.pairs().filter(*is_free, is_example=False)
    return found.exclude(match_key__in=study.practice)


@transaction.atomic
def remove_unused(study: Study, pk: int | None = None) -> int:
    """Remove this pair if it is unused, or else all unused pairs. Return how many were removed."""
    locks.lock_all_writes(study)
    if busy := JudgeRun.objects.filter(state__in=JudgeRun.BUSY, judge__rater__study=study).first():
        raise Refusal(f"The judge {busy.judge} is running. Wait for it, or cancel it.")
    chosen = unused(study) if pk is None else unused(study).filter(pk=pk)
    count = chosen.count()
    bulk.erase(chosen)
    study.bump_revision(everything=True)
    return count
