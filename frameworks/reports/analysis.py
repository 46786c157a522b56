"""Everything that a report is computed from: ratings, raters, dimensions, gold and spacing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frameworks import __version__
from frameworks.models import Dimension, GoldSet, Rater, Study
from frameworks.reliability.answers import NO_ANSWERS, Answers, Ints, run_starts
from frameworks.reliability.paired import Paired
from frameworks.reliability.panel import Panel
from frameworks.reports import snapshot as snapshots
from frameworks.reports.checksum import checksum
from frameworks.reports.comparison import Comparison
from frameworks.wording import listed

# Below this many conversations, a figure is "too early to tell".
ENOUGH = 10


@dataclass
class Analysis:
    study: Study
    dimensions: list[Dimension]
    raters: list[Rater]
    snapshot: snapshots.Snapshot
    gold_set: GoldSet | None
    members: list[Rater]
    spacing: str = "scale"

    @classmethod
    def of(cls, study: Study, gold_set: GoldSet | None, spacing: str = "scale") -> "Analysis":
        return cls(
            study=study,
            snapshot=snapshots.current(study),
            dimensions=list(study.framework.dimensions.all()),
            raters=list(study.raters.all()),
            gold_set=gold_set,
            members=list(gold_set.members.all()) if gold_set else [],
            spacing=spacing,
        )

    def answers(self, rater: Rater, dimension: Dimension) -> Answers:
        return self.snapshot.answers.get((rater.pk, dimension.pk), NO_ANSWERS)

    def panel(self, dimension: Dimension, without: Rater | None = None) -> Panel:
        members = tuple(self.answers(m, dimension) for m in self.members if m != without)
        gold_set = self.gold_set or GoldSet()
        recipe = members, gold_set.rule, gold_set.min_members
        return self.snapshot.remember(("panel", *recipe), lambda: Panel(*recipe))

    def gold_for(self, rater: Rater, dimension: Dimension) -> Answers:
        """The gold that this rater is scored against: for a member, that of the other members."""
        panel = self.panel(dimension)
        if rater not in self.members:
            return panel.gold
        place = self.members.index(rater)
        return self.snapshot.remember(("without", panel, place), lambda: panel.gold_without(place))

    def compare(self, a: Rater | None, b: Rater, dimension: Dimension) -> Comparison:
        """Two raters on one dimension. None stands for gold."""
        first = self.answers(a, dimension) if a else self.gold_for(b, dimension)
        second = self.answers(b, dimension)
        remember = self.snapshot.remember

        def compute() -> Comparison:
            paired = Paired.of(first, second)
            # Thousands of crowd workers share a few hundred patterns of answers.
            key = "pattern", paired.signature, dimension.scale, self.spacing
            return remember(key, lambda: Comparison(paired, dimension.scale, self.spacing))

        if min(len(first), len(second)) < 1000:  # Too many, and too cheap, to keep.
            return compute()
        return remember(("comparison", first, second, self.spacing), compute)

    def conversations_of(self, rater: Rater) -> Ints:
        columns = tuple(self.answers(rater, dimension) for dimension in self.dimensions)

        def compute() -> Ints:
            ordered = np.sort(np.concatenate([c.conversations for c in columns]), kind="stable")
            return ordered[run_starts(ordered)]

        return self.snapshot.remember(("conversations", columns), compute)

    def overlapping(self, raters: Sequence[Rater]) -> Iterator[tuple[Rater, Rater]]:
        """Each two of these raters who share a conversation, found without trying every pair."""
        rated = [self.conversations_of(rater) for rater in raters]
        conversations = np.concatenate([NO_ANSWERS.items, *rated])
        order = np.argsort(conversations, kind="stable")
        conversations = conversations[order]
        who = np.repeat(np.arange(len(raters)), [len(own) for own in rated])[order]
        for place, own in enumerate(rated):
            starts, ends = conversations.searchsorted(own), conversations.searchsorted(own + 1)
            sizes = ends - starts
            shared = np.repeat(ends - sizes.cumsum(), sizes) + np.arange(sizes.sum())
            partners = np.unique(who[shared])
            yield from ((raters[place], raters[other]) for other in partners[partners > place])

    @cached_property
    def active_raters(self) -> list[Rater]:
        return [rater for rater in self.raters if len(self.conversations_of(rater))]

    @cached_property
    def checksum(self) -> str:
        columns = (
            (r.name, d.key, self.answers(r, d)) for r in self.raters for d in self.dimensions
        )
        return checksum(self.snapshot, (column for column in columns if len(column[2])))

    @property
    def gold_description(self) -> str:
        if self.gold_set is None:
            return "none"
        needed = self.gold_set.min_members
        return (
            f"{self.gold_set.name}, the {self.gold_set.rule} of "
            f"{listed(member.name for member in self.members)}"
            + (f", where at least {needed} rated" if needed else "")
        )

    @property
    def gold_items(self) -> int:
        return sum(len(self.panel(dimension).gold) for dimension in self.dimensions)

    @property
    def partial_gold_items(self) -> int:
        return sum(self.panel(dimension).partial for dimension in self.dimensions)

    @property
    def provenance(self) -> dict[str, str]:
        """What every report states, so that its figures can be reproduced."""
        return {
            "gold": self.gold_description,
            "spacing": self.spacing,
            "version": __version__,
            "checksum": self.checksum,
        }
