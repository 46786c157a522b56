"""Finds raters who influenced the gold that they are scored against, which inflates agreement.

That happens when a rater adjudicated, when the adjudicator saw the rater's answers, or when a
pooled rater (a mean of several people) carries the same ratings into gold.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from django.db.models import Count, F, Q

from frameworks.models import WHOLE, Dimension, GoldSet, Phase, Pool, Rater
from frameworks.reports.labels import raters_listed
from frameworks.studies.gold_sets import adjudicating_raters

# Counts of gold values, by rater, dimension, and whether they are of turns.
Tally = Counter[tuple[int, int, bool]]

SHARED = "Not independent: through a pooled rater, the same ratings are on both sides"
_PERHAPS_SHARED = "Perhaps not independent: an imported mean may put the same ratings on both sides"
# The warnings for the three counts in `GoldOverlap._adjudicated`, in the same order. A key starts
# the note about one rater. Its value is the sentence about several raters.
_OF_ADJUDICATION = {
    "Not independent: this rater adjudicated": "Some gold was set by {}, who is also scored "
    "against it.",
    "Not independent: the adjudicator saw this rater's answers for": "The adjudicator saw the "
    "ratings of {}, so gold is not independent of them.",
    "Perhaps not independent: a rater who is since erased may have set": "Some gold may have been "
    "set by {}, but an erased identity hides whether it was.",
}


class GoldOverlap:
    """Writes the warnings about raters who influenced the gold set that they are scored against.

    Adjudication never affects a member of the panel, who is scored against the other members' own
    ratings.
    """

    def __init__(
        self, gold_set: GoldSet | None, members: Sequence[Rater], raters: Sequence[Rater]
    ) -> None:
        self._gold_set = gold_set
        self._members = set(members)
        self._raters = {rater.pk: rater for rater in raters}

    def notes(self, rater: Rater, dimensions: Sequence[Dimension] = ()) -> Iterator[str]:
        """Yield warnings that gold may not be independent of this rater.

        A warning about adjudication counts only the gold values on these `dimensions`.
        """
        if self._shares_surely(rater):
            yield SHARED
        elif self._may_share(rater):
            yield _PERHAPS_SHARED
        for tally, start in zip(self._adjudicated, _OF_ADJUDICATION, strict=True):
            if tally and (values := self._describe_count(tally, rater, dimensions)):
                yield f"{start} some gold values ({values})"

    def between(self, a: Rater | None, b: Rater) -> list[str]:
        """Return a note if the two sides hold the same ratings. None stands for gold."""
        if a is None:
            return [SHARED] if self._shares_surely(b) else []
        if not (a.pooled or b.pooled):
            return []
        if not self._with_pool_sources(a).isdisjoint(self._with_pool_sources(b)):
            return [SHARED]
        if a.kind == b.kind and any(map(self._is_unknown_mean, (a, b))):
            return [_PERHAPS_SHARED]
        return []

    def sentences(self, raters: Sequence[Rater]) -> Iterator[str]:
        """Yield the warnings about several raters at once, for a page or a caption."""
        outsiders = [rater for rater in raters if rater not in self._members]
        for tally, sentence in zip(self._adjudicated, _OF_ADJUDICATION.values(), strict=True):
            pks = {pk for pk, _, _ in tally}
            if found := [r for r in outsiders if pks and pks & self._with_pool_sources(r)]:
                yield sentence.format(raters_listed(found, 7))
        if sure := [r for r in raters if self._shares_surely(r)]:
            yield f"Through a pooled rater, gold shares ratings with {raters_listed(sure, 7)}."
        if may := [r for r in raters if self._may_share(r) and not self._shares_surely(r)]:
            yield f"Through an imported mean, gold may share ratings with {raters_listed(may, 7)}."

    def _describe_count(self, tally: Tally, rater: Rater, dimensions: Sequence[Dimension]) -> str:
        """Return, as text for a warning, how many gold values `tally` counts for this rater.

        For a pooled rater, return a phrase if the tally counts any for a rater in the pool. Return
        "" if there are none, or if the rater is a member of the panel.
        """

        def total(pk: int) -> int:
            return sum(tally[pk, d.pk, not d.is_of_whole] for d in dimensions)

        if rater in self._members:
            return ""
        if any(map(total, self._pools.get(rater.pk, ()))):
            return "as part of this mean"
        return f"{count:,}" if (count := total(rater.pk)) else ""

    def _with_pool_sources(self, rater: Rater) -> set[int]:
        return {rater.pk, *self._pools.get(rater.pk, ())}

    def _shares_surely(self, rater: Rater) -> bool:
        """Tell whether this rater's own ratings are inside the gold that they are scored against.

        That happens through a pooled rater, who is a mean of other raters. Simply being on the
        panel does not count, since a member is scored against the other members.
        """
        return any(
            self._routes_to_gold[pk] > (rater in self._members)
            for pk in self._with_pool_sources(rater)
        )

    def _may_share(self, rater: Rater) -> bool:
        """Tell whether this rater may share ratings with gold through an imported mean of raters.

        An imported file does not say whose ratings were averaged. So any rater of the same kind,
        such as expert or crowd, might be among them.
        """
        others = self._members if self._is_unknown_mean(rater) else self._unknown_means
        return any(member.kind == rater.kind and member != rater for member in others)

    def _is_unknown_mean(self, rater: Rater) -> bool:
        return rater.pooled and rater.pk not in self._pools

    @cached_property
    def _unknown_means(self) -> set[Rater]:
        return set(filter(self._is_unknown_mean, self._members))

    @cached_property
    def _routes_to_gold(self) -> Counter[int]:
        """For each rater, how many panel members are that rater or a mean that includes them."""
        return Counter(pk for member in self._members for pk in self._with_pool_sources(member))

    @cached_property
    def _pools(self) -> dict[int, set[int]]:
        """The raters in each pool, by the primary key of the pooled rater."""
        pooled = [pk for pk, rater in self._raters.items() if rater.pooled]
        # Unsaved raters come from a ratings file (`attune score`), and have no pools to look up.
        if not pooled or self._raters[pooled[0]]._state.adding:
            return {}
        pools = Pool.objects.filter(rater__in=pooled).select_related("rater")
        return {pool.rater_id: set(pool.sources().values_list("pk", flat=True)) for pool in pools}

    @cached_property
    def _adjudicated(self) -> tuple[Tally, Tally, Tally]:
        """Three counts of the adjudicated gold values, on items that each rater also rated.

        The first counts the values that the rater set as adjudicator. The second counts the values
        whose adjudicator could see the rater's answer. The third counts the values that a rater may
        have set before their identity was erased. No record says whether they did, because such a
        record would identify them.
        """
        own, seen, unknown = Tally(), Tally(), Tally()
        if not (self._gold_set and self._gold_set.pk):
            return own, seen, unknown
        rated = self._gold_set.adjudications.current().filter(
            conversation__submissions__ratings__dimension=F("dimension"),
            conversation__submissions__ratings__turn=F("turn"),
            conversation__submissions__ratings__value__isnull=False,
            conversation__submissions__phase__in=set(Phase.values) - {Phase.PRACTICE.value},
        )
        earlier = Q(conversation__submissions__submitted_at__lte=F("created_at"))
        before_erasure = Q(conversation__submissions__rater__erased_at__gte=F("created_at"))
        rows = list(
            rated.annotate(rater=F("conversation__submissions__rater"))
            .values_list("rater", "dimension", "turn", "user", "adjudicator")
            .annotate(total=Count("pk"), earlier=Count("pk", filter=earlier))
            .annotate(hidden=Count("pk", filter=before_erasure & ~earlier))
            .order_by()
        )
        pairs = adjudicating_raters(self._gold_set.study_id) if rows else []
        accounts = {(user, rater.pk) for user, rater in pairs if rater.pk in self._raters}
        for pk, dimension, turn, user, adjudicator, total, shown, hidden in rows:
            key = pk, dimension, turn != WHOLE
            if (user, pk) in accounts or adjudicator == pk:
                own[key] += total
            else:
                seen[key] += shown
                unknown[key] += hidden
        return own, +seen, +unknown
