"""Holds the statistics of two raters on one dimension, and computes each on first use."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from frameworks.reliability.confusion import closenesses, f1_scores
from frameworks.reliability.correlation import kendall_taus, spearmans
from frameworks.reliability.kappa import kappa_values, weighted_kappas
from frameworks.reliability.paired import Paired

T = TypeVar("T")


class _Statistic(Generic[T]):
    """Like `cached_property`, but its function takes many pairings, with the scale and spacing."""

    def __init__(
        self, compute: Callable[[list[Paired], tuple[int, int], str], Sequence[T]]
    ) -> None:
        self.compute = compute

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, comparison: "Comparison", owner: type) -> T:
        compute_together([comparison], self._name)
        return vars(comparison)[self._name]


@dataclass(eq=False)
class Comparison:
    paired: Paired
    scale: tuple[int, int]
    spacing: str

    kappa = _Statistic(weighted_kappas)
    kappa_value = _Statistic(lambda pairings, _, spacing: kappa_values(pairings, spacing))
    f1 = _Statistic(lambda pairings, scale, _: f1_scores(pairings, scale))
    closeness = _Statistic(lambda pairings, *_: closenesses(pairings))
    spearman = _Statistic(lambda pairings, scale, _: spearmans(pairings, scale))
    kendall = _Statistic(lambda pairings, *_: kendall_taus(pairings))


def compute_together(comparisons: Iterable[Comparison], *statistics: str) -> None:
    """Fill in these statistics of many comparisons at once, far quicker than one by one."""
    waiting: defaultdict[tuple[str, Any, str], list[Comparison]] = defaultdict(list)
    for one in dict.fromkeys(comparisons):
        for name in statistics:
            if name not in vars(one):
                waiting[name, one.scale, one.spacing].append(one)
    for (name, scale, spacing), alike in waiting.items():
        results = vars(Comparison)[name].compute([one.paired for one in alike], scale, spacing)
        for one, result in zip(alike, results, strict=True):
            setattr(one, name, result)
