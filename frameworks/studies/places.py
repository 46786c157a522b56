"""Which conversations are offered to a rater.

A study or a sample can ask for a number of raters on each conversation. The conversation then has
that many "places", and each submitted rating or reserved draft takes one place. A rater is offered
the conversations that have a free place, and the "common" ones, which everyone rates.

`rating.assignment` chooses among the offered conversations. Reports use the same rule to tell
whether more ratings are to come.
"""

from dataclasses import dataclass
from typing import Any, cast
from uuid import UUID

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import LessThan
from django.utils import timezone

from frameworks.models import Kind, Origin, Phase, Rater, Sample, Status, Study, Submission
from frameworks.models.conversation import ConversationQuerySet
from frameworks.models.database import sql


def offered_to(rater: Rater) -> ConversationQuerySet:
    """Return the conversations that are open to the rater, including any already rated."""
    study, samples = rater.study, samples_of(rater)
    usual = study.items.with_text() if works_apart(rater) else needing_raters(study)
    if not samples:
        return usual
    offered = has_free_place_in(samples)
    if not is_limited_to(samples):
        offered |= Q(pk__in=usual.values("pk"))
    return study.conversations.filter(offered)


def works_apart(rater: Rater) -> bool:
    """Whether the rater is on the default panel, in a study that assigns its panel separately.

    The study's limits on raters per conversation and on conversations per rater then do not apply
    to this rater.
    """
    return rater.study.panel_apart and rater.gold_sets.filter(is_default=True).exists()


# A study's places: each conversation has one for every rater that it needs


def needing_raters(study: Study) -> ConversationQuerySet:
    """Return the conversations that a new rater could be assigned."""
    if study.raters_each is None:
        return study.items.with_text()
    is_open = has_free_place(study)
    if study.common_percent:
        is_open |= is_common(study)
    return cast(ConversationQuerySet, with_places_taken(study).filter(is_open))


def common(study: Study) -> ConversationQuerySet:
    """Return the conversations that everyone rates."""
    among = study.items.with_text() if study.raters_each is None else _with_places(study)
    return cast(ConversationQuerySet, among.filter(is_common(study)))


def is_common(study: Study) -> Q:
    """Return a filter for the share of conversations that everyone rates.

    Multiplying by 61, which shares no factor with 100, picks exactly `common_percent` of every
    hundred positions, and spreads those positions out.
    """
    return Q(LessThan(F("position") % 100 * 61 % 100, study.common_percent))


def with_places_taken(study: Study, reserved: bool = True) -> QuerySet:
    """Annotate the conversations with `taken`: how many raters have rated or reserved each.

    Practice conversations are left out. If `reserved` is false, only submitted ratings count, and
    drafts do not.
    """
    is_holder = Exists(_holders(study).filter(pk=OuterRef("rater")))
    takes_place = Q(status=Status.SUBMITTED) | (is_reserved() if reserved else Q())
    held = Submission.objects.filter(is_holder, takes_place)
    if not study.imports_take_places:
        held = held.filter(origin=Origin.BROWSER)
    return _counting(_with_places(study), held)


def has_free_place(study: Study) -> Q:
    """Return a filter on `with_places_taken` for the conversations that need another rater.

    If few conversations still need raters, the filter also names them by primary key. The database
    can then skip counting the raters of all the others.
    """
    known = _still_valid(study) if is_nearly_full(study) else None
    return (Q(pk__in=known.conversations) if known else Q()) & Q(taken__lt=study.raters_each)


def is_reserved() -> Q:
    """Return a filter for the drafts that still reserve their conversation for the rater."""
    return Q(status=Status.DRAFT, reserved_until__gt=timezone.now(), rater__withdrawn_at=None)


def _with_places(study: Study) -> QuerySet:
    """Return the conversations that need a quota of raters: all with text, except for practice."""
    return study.items.with_text().exclude(match_key__in=study.practice)


def _holders(study: Study) -> QuerySet[Rater]:
    """Return the raters who count towards the number of raters that a conversation needs."""
    holders = study.raters.counted().filter(pooled=False).exclude(kind__in=[Kind.LLM, Kind.SELF])
    return holders.exclude(gold_sets__is_default=True) if study.panel_apart else holders


def _counting(conversations: QuerySet, submissions: QuerySet[Submission]) -> QuerySet:
    """Annotate each conversation with `taken`: how many of these submissions it has."""
    own = submissions.filter(conversation=OuterRef("pk")).exclude(phase=Phase.PRACTICE)
    count = own.values("conversation").annotate(n=Count("pk")).values("n")
    return conversations.annotate(taken=Coalesce(Subquery(count), 0))


# A sample's places: each of its conversations has one for every rater that it needs


def samples_of(rater: Rater) -> list[Sample]:
    """Return the samples that the rater was given, the oldest first.

    This is in plain SQL because it runs several times in every submit.
    """
    given = f"SELECT sample_id FROM {Sample.raters.through._meta.db_table} WHERE rater_id = %s"
    found = sql.load((Sample,), f"{{sample}} WHERE id IN ({given}) ORDER BY id", rater.pk)
    return [sample for (sample,) in found]


def is_limited_to(samples: list[Sample]) -> bool:
    """Whether a rater who was given these samples gets no conversations from outside them."""
    return not all(sample.is_mixed_in for sample in samples)


def with_free_place(sample: Sample) -> QuerySet:
    """Return the sample's conversations that need another rater.

    Each is annotated with `taken`: how many of the sample's raters have rated or reserved it.
    """
    held = Submission.objects.filter(
        Q(status=Status.SUBMITTED) | is_reserved(), rater__in=sample.raters.counted()
    )
    own = _counting(sample.study.items.with_text().filter(drawn__sample=sample), held)
    return own.filter(taken__lt=sample.raters_each) if sample.raters_each else own


def has_free_place_in(samples: list[Sample]) -> Q:
    """Return a filter for the conversations that need another rater in one of these samples."""
    return Q(*(Q(pk__in=with_free_place(one).values("pk")) for one in samples), _connector=Q.OR)


# Remembering which conversations are not full
#
# Counting the raters of every conversation is slow in a large study. So each process caches the
# conversations that still lack submitted ratings, and recounts only those. The cache is dropped
# when a full conversation may need raters again: a rater's work stops counting, a setting changes,
# or an import is made or undone.


@dataclass(frozen=True)
class _Unfilled:
    """A cached list of the conversations that still needed raters at one revision of a study.

    `rules` and `holders` are the settings and the counted raters at that time. They show whether
    the list is still valid.
    """

    conversations: list[int]
    revision: int
    rules: tuple[Any, ...]
    holders: frozenset[int]


_FEW = 300  # A study is "nearly full" when at most this many conversations still need raters.
_remembered: dict[UUID, _Unfilled] = {}  # by the study's uid


def unfilled(study: Study) -> list[int]:
    """List the primary keys of the conversations that may still need raters.

    The list is cached, so some of them may have enough raters by now. Call this while holding the
    lock on the study's row, which keeps raters and imports from changing.
    """
    known = _still_valid(study)
    # Reuse the cached list while at least three quarters of it must still need raters. Each submit
    # raises the revision by one and completes at most one conversation, so the rise in the revision
    # is an upper bound on the number completed.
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
    """Whether so few conversations needed raters at the last count that reading them is quick."""
    known = _remembered.get(study.uid)
    return known is not None and len(known.conversations) <= _FEW


def _still_valid(study: Study) -> _Unfilled | None:
    """Return the cached list of conversations that need raters, or None if it may be incomplete.

    It may be incomplete if settings or imports have changed, or if a rater has stopped counting.
    """
    known = _remembered.get(study.uid)
    if known and known.rules == _rules(study) and known.holders <= _holder_keys(study):
        return known
    return None


def _rules(study: Study) -> tuple[Any, ...]:
    """Return the values whose change invalidates the cache of conversations that need raters.

    These are three of the study's settings, and the numbers of imports made and undone.
    """
    counts = "SELECT COUNT(*), COUNT(undone_at) FROM {importrun} WHERE study_id = %s"
    [(made, undone)] = sql.rows(counts, study.pk)
    return study.raters_each, study.imports_take_places, tuple(study.practice), made, undone


def _holder_keys(study: Study) -> frozenset[int]:
    return frozenset(_holders(study).order_by().values_list("pk", flat=True))
