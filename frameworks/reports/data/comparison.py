"""Compares two raters on one dimension. Each statistic is computed when it is first read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from frameworks.models import Rater
from frameworks.reliability.answers import Answers
from frameworks.reliability.categories import Options, Space
from frameworks.reliability.confusion import closenesses, f1_scores
from frameworks.reliability.correlation import kendall_taus, spearmans
from frameworks.reliability.kappa import kappa_values, weighted_kappas
from frameworks.reliability.rater_pairs import Paired, are_large
from frameworks.reports.data.analysis import Analysis, Pair, too_early
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.units import units_of

T = TypeVar("T")


class _Statistic(Generic[T]):
    """A statistic of `Comparison` that is computed on first use, like a `cached_property`.

    Its function takes a list of pairings, so that `compute_together` can fill in many at once.
    """

    def __init__(self, compute: Callable[[list[Paired], Space, str], Sequence[T]]) -> None:
        self.compute = compute

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, comparison: "Comparison", owner: type) -> T:
        compute_together([comparison], self._name)
        return vars(comparison)[self._name]


@dataclass(eq=False)
class Comparison:
    """The answers that two raters gave to the same items, and the statistics of those answers."""

    paired: Paired
    space: Space
    spacing: str

    kappa = _Statistic(weighted_kappas)
    kappa_value = _Statistic(
        lambda pairings, space, spacing: kappa_values(pairings, spacing, space)
    )
    f1 = _Statistic(lambda pairings, space, _: f1_scores(pairings, space))
    closeness = _Statistic(lambda pairings, space, _: closenesses(pairings, space))
    spearman = _Statistic(lambda pairings, space, _: spearmans(pairings, space))
    kendall = _Statistic(lambda pairings, space, _: kendall_taus(pairings, space))

    @property
    def exact(self) -> float | None:
        return self.closeness.exact if self.closeness else None

    @property
    def weights(self) -> str:
        return "none" if isinstance(self.space, Options) else "quadratic"

    @property
    def early_notes(self) -> list[str]:
        """A note if the two raters share some ratings, but too few to go by."""
        return too_early(self.paired.conversations, self.paired.n, self.paired.units)

    @property
    def is_early(self) -> bool:
        return not self.paired.n or bool(self.early_notes)


def compare(analysis: Analysis, a: Rater | None, b: Rater, dimension: AtLevel) -> Comparison:
    """Compare `b` with `a`, or with gold if `a` is None."""
    return compare_each(analysis, [(a, b)], dimension)[0]


def compare_each(
    analysis: Analysis, pairs: Sequence[Pair], dimension: AtLevel, *statistics: str
) -> list[Comparison]:
    """Compare many pairs at once, which is far quicker than one by one.

    Name the `statistics` of `Comparison` that will be read, to have those computed at once too.
    """
    remember, space = analysis.snapshot.remember, analysis.space_as_offered(dimension)
    spacing, units = analysis.spacing, units_of(analysis)

    def comparison_of(paired: Paired) -> Comparison:
        # Pairs with the same pattern of answers share one `Comparison`. Thousands of crowd workers
        # have only a few hundred patterns.
        key = "pattern", paired.signature, space, spacing
        return remember(key, partial(Comparison, paired, space, spacing))

    def of_large_pair(first: Answers, second: Answers) -> Comparison:
        # Matching the items of two raters with many answers is slow, so the match is cached. Small
        # pairs are too many to cache, and quick to match.
        key = "paired", first, second, units
        return comparison_of(remember(key, partial(Paired.of, first, second, units)))

    sides = [analysis.sides(a, b, dimension) for a, b in pairs]
    small = [pair for pair in sides if not are_large(*pair)]
    matched = dict(zip(small, map(comparison_of, Paired.of_each(small, units)), strict=True))
    found = [matched.get(pair) or of_large_pair(*pair) for pair in sides]
    compute_together(found, *statistics)
    return found


def compute_together(comparisons: Iterable[Comparison], *statistics: str) -> None:
    """Fill in these statistics of many comparisons at once, far quicker than one by one."""
    waiting: defaultdict[tuple[str, Any, str], list[Comparison]] = defaultdict(list)
    for one in dict.fromkeys(comparisons):
        for name in statistics:
            if name not in vars(one):
                waiting[name, one.space, one.spacing].append(one)
    for (name, space, spacing), alike in waiting.items():
        results = vars(Comparison)[name].compute([one.paired for one in alike], space, spacing)
        for one, result in zip(alike, results, strict=True):
            setattr(one, name, result)
