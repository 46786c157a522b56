"""Counting the places that are taken on each conversation, and remembering which are not full.

Counting a whole study takes a time that grows with it. So once a large study is nearly full, each
process remembers the conversations that submitted work has not yet filled, and counts only those.
A full conversation stays full until a rater stops holding places, a setting changes, or an import
is made or undone. The whole study is then counted again.

The conversations that are open to a rater in the samples that they were given.
"""

from dataclasses import dataclass
from typing import Any, cast
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from frameworks.models import Kind, Origin, Phase, Rater, Sample, Status, Study, Submission
from frameworks.models.conversation import ConversationQuerySet
from frameworks.rating import queries


@dataclass(frozen=True)
class _Unfilled:
    """The conversations that were not full at a revision, and what that count rested on."""

    conversations: list[int]
    revision: int
    rules: tuple[Any, ...]
    holders: frozenset[int]


_FEW = 300
_remembered: dict[UUID, _Unfilled] = {}


def is_reserved() -> Q:
    return Q(status=Status.DRAFT, reserved_until__gt=timezone.now(), rater__withdrawn_at=None)


def shared_out(study: Study) -> QuerySet:
    """Return the conversations that have places."""
    return study.conversations.with_text().exclude(match_key__in=study.practice)


def with_places_taken(study: Study, reserved: bool = True) -> QuerySet:
    """Annotate conversations with how many places are `taken`, leaving out practice ones."""
    live = is_reserved() if reserved else Q()
    is_holder = Exists(_holders(study).filter(pk=OuterRef("rater")))
    held = (
        Submission.objects.filter(conversation=OuterRef("pk"))
        .filter(is_holder, Q(status=Status.SUBMITTED) | live)
        .exclude(phase=Phase.PRACTICE)
    )
    if not study.imports_take_places:
        held = held.filter(origin=Origin.BROWSER)
    count = held.values("conversation").annotate(n=Count("pk")).values("n")
    return shared_out(study).annotate(taken=Coalesce(Subquery(count), 0))


def unfilled(study: Study) -> list[int]:
    """List every conversation that may have a free place. Some of them have filled since.

    Call this under the lock on the study's row, which keeps the raters and imports as they are.
    """
    known = _still_valid(study)
    # A submit raises the revision by one, so about three quarters of them are still unfilled.
    if known and study.revision - known.revision <= len(known.conversations) // 4:
        return known.conversations
    rules, holders = _rules(study), _holder_keys(study)
    left = with_places_taken(study, reserved=False).filter(taken__lt=study.raters_each)
    if known:
        left = left.filter(pk__in=known.conversations)
    found = list(left.values_list("pk", flat=True))
    _remembered[study.uid] = _Unfilled(found, study.revision, rules, holders)
    return found


def is_nearly_full(study: Study) -> bool:
    """Whether `unfilled` last found so few that reading them all is as quick as a sample."""
    known = _remembered.get(study.uid)
    return known is not None and len(known.conversations) <= _FEW


def unfilled_if_few(study: Study) -> list[int] | None:
    """Return what `unfilled` last did, if they were few and that still holds. It needs no lock."""
    known = _still_valid(study) if is_nearly_full(study) else None
    return known.conversations if known else None


def _still_valid(study: Study) -> _Unfilled | None:
    known = _remembered.get(study.uid)
    if known and known.rules == _rules(study) and known.holders <= _holder_keys(study):
        return known
    return None


def _rules(study: Study) -> tuple[Any, ...]:
    settings = study.raters_each, study.imports_take_places, tuple(study.practice)
    return *settings, queries.import_counts(study)


def _holders(study: Study) -> QuerySet[Rater]:
    """Return the raters whose work takes places."""
    holders = study.raters.counted().filter(pooled=False).exclude(kind__in=[Kind.LLM, Kind.SELF])
    return holders.exclude(gold_sets__is_default=True) if study.panel_apart else holders


def _holder_keys(study: Study) -> frozenset[int]:
    return frozenset(_holders(study).order_by().values_list("pk", flat=True))


def is_limited(samples: list[Sample]) -> bool:
    """Whether a rater with these samples gets nothing else."""
    return not all(sample.is_mixed_in for sample in samples)


def with_free_place(sample: Sample) -> QuerySet:
    """Return its conversations that need another of its raters, with the places `taken`."""
    held = (
        Submission.objects.filter(conversation=OuterRef("pk"), rater__in=sample.raters.counted())
        .filter(Q(status=Status.SUBMITTED) | is_reserved())
        .exclude(phase=Phase.PRACTICE)
    )
    count = held.values("conversation").annotate(n=Count("pk")).values("n")
    own = sample.study.conversations.with_text().filter(drawn__sample=sample)
    counted = own.annotate(taken=Coalesce(Subquery(count), 0))
    return counted.filter(taken__lt=sample.raters_each) if sample.raters_each else counted


def has_free_place(samples: list[Sample]) -> Q:
    """Match the conversations that have a free place in one of these samples."""
    return Q(*(Q(pk__in=with_free_place(one).values("pk")) for one in samples), _connector=Q.OR)


def first_in_line(rater: Rater, samples: list[Sample], has_cap: bool) -> list[int]:
    """List the conversations to choose the rater's next from, in their oldest unfinished sample.

    Those that the other raters have begun come first, so that there is gold from the start. Under a
    cap that could leave places that nobody may fill, so those with the fewest raters come first.
    """
    for sample in samples:
        unseen: QuerySet = cast(ConversationQuerySet, with_free_place(sample)).unseen_by(rater)
        if rows := list(unseen.order_by("position").values_list("pk", "taken")):
            best = (min if has_cap and sample.raters_each else max)(taken for _, taken in rows)
            return [pk for pk, taken in rows if taken == best]
    return []
