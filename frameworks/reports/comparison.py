"""Holds the statistics of two raters on one dimension, and computes each on first use."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from frameworks.reliability.closeness import Closeness, closeness
from frameworks.reliability.correlation import Correlation, kendall, spearman
from frameworks.reliability.f1 import F1, f1_scores
from frameworks.reliability.kappa import Kappa, weighted_kappa
from frameworks.reliability.paired import Paired


@dataclass(eq=False)
class Comparison:
    paired: Paired
    scale: tuple[int, int]
    spacing: str

    @cached_property
    def kappa(self) -> Kappa:
        return weighted_kappa(self.paired, self.spacing)

    @cached_property
    def f1(self) -> F1 | None:
        return f1_scores([self.paired], self.scale)[0]

    @cached_property
    def closeness(self) -> Closeness | None:
        return closeness(self.paired)

    @cached_property
    def spearman(self) -> Correlation:
        return spearman(self.paired)

    @cached_property
    def kendall(self) -> Correlation:
        return kendall(self.paired)


def score_together(comparisons: Iterable[Comparison], scale: tuple[int, int]) -> None:
    """Fill in the F1 of many comparisons at once, which is far quicker than one by one."""
    waiting = [one for one in dict.fromkeys(comparisons) if "f1" not in vars(one)]
    for one, f1 in zip(waiting, f1_scores([one.paired for one in waiting], scale), strict=True):
        one.f1 = f1
