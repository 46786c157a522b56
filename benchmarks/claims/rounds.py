"""How often the page Rounds reports a change that is not there, and who passes a qualification."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.measuring import show
from benchmarks.simulated import (
    SHAPES,
    STUDIES,
    Design,
    fewer,
    rated,
    show_false_claims,
)
from frameworks.reliability.answers import ITEM_BASE, Answers, Floats
from frameworks.reliability.panel import Panel
from frameworks.reliability.qualification import qualification_score
from frameworks.reports.agreement import rounds
from frameworks.reports.data import in_progress
from frameworks.reports.data.analysis import Analysis

PANEL = ("a", "b", "c")
NOISE = 0.75


class Rounds:
    """Two stored rounds of `size` conversations, of which a participant has `each`."""

    def __init__(self, size: int, is_fresh: bool = False, each: int = 1) -> None:
        self.size, self.is_fresh, self.each = size, is_fresh, each
        fields = [{"participant": str(at // each)} for at in range(size * (1 + is_fresh))]
        self.designs = [Design(fields, dict.fromkeys(PANEL, "expert"), PANEL) for _ in range(2)]
        self.study = self.designs[1].study
        self.study.previous_round = self.designs[0].study

    def ratings(
        self,
        generator: np.random.Generator,
        mean: float,
        dimensions: int = 1,
        later_noise: float = NOISE,
        has_hard: bool = False,
    ) -> Floats:
        """Return ratings by round, member, conversation and dimension.

        A participant's conversations share half of the variance of their levels and of each rater's
        errors. With `has_hard`, a fifth of the conversations have twice the error, in both rounds.
        """

        def draw(*shape: int) -> Floats:
            shared = generator.normal(size=(*shape, self.size // self.each, dimensions))
            own = generator.normal(size=(*shape, self.size, dimensions))
            return (shared.repeat(self.each, axis=-2) + own) / np.sqrt(2)

        sets = 1 + self.is_fresh
        is_hard = generator.random((sets, 1, self.size, 1)) < 0.2 * has_hard
        noise = np.array([NOISE, later_noise])[:, None, None, None] * (1 + is_hard)
        return rated(generator, mean + draw(sets, 1) + noise * draw(2, len(PANEL)), 0)

    @contextmanager
    def analysed(self, ratings: Floats, discussed: int = 0) -> Iterator[Analysis]:
        """Give the later round's analysis, with the earlier round's worst `discussed`."""
        worst = np.argsort(-ratings[0].std(axis=0).mean(axis=1), kind="stable")[:discussed]
        talked = {self.designs[0].study.pk: {f"c{at}" for at in worst}}
        if self.is_fresh:
            unrated = np.full_like(ratings[0], np.nan)
            ratings = np.array([np.hstack([ratings[0], unrated]), np.hstack([unrated, ratings[1]])])
        before, after = (
            design.analysis(dict(zip(PANEL, own, strict=True)))
            for design, own in zip(self.designs, ratings, strict=True)
        )
        with (
            patch.object(Analysis, "of", lambda *_: before),
            patch.object(rounds, "talked_about", lambda study: talked.get(study.pk, set())),
        ):
            yield after

    def sentence(self, ratings: Floats, discussed: int = 0) -> str:
        with self.analysed(ratings, discussed) as analysis:
            return rounds.change_sentence(analysis)


def run() -> None:
    generator, even = np.random.default_rng(1), SHAPES["even"]
    same, fresh = Rounds(50), Rounds(50, is_fresh=True)

    def case(what: str, design: Rounds, discussed: int = 0, mean: float = even, **how: Any) -> None:
        found = [
            design.sentence(design.ratings(generator, mean, **how), discussed)
            for _ in range(fewer(2))
        ]
        show_false_claims(f"rounds; {what}", list(map(_claims_a_change, found)))

    for name, design in (("the same", same), ("fresh", fresh)):
        for discussed in (5, 10):
            case(f"{name} conversations, worst {discussed} of 50 discussed", design, discussed)
    case("the same, some hard, worst 10 discussed", same, 10, has_hard=True)
    case("the same, skewed, worst 5 discussed", same, 5, SHAPES["skewed"])
    case("20 participants of 5", Rounds(100, each=5))
    case("six dimensions", same, dimensions=6)
    primary = Rounds(50)
    primary.study.primary_dimension = primary.study.dimensions[0].key
    case("six dimensions, one of them primary", primary, dimensions=6)
    watched = [_watched(same, same.ratings(generator, even)) for _ in range(fewer(4))]
    show_false_claims("rounds; a look after every 5 conversations", watched)

    for discussed in (0, 10):
        rose = [
            " rose " in same.sentence(same.ratings(generator, even, later_noise=0.4), discussed)
            for _ in range(fewer(4))
        ]
        show(f"% found: a true rise, {discussed} discussed", 100 * float(np.mean(rose)))

    equal = [_passes(generator, NOISE, 1) for _ in range(STUDIES)]
    what = "points over the fair 50%: a newcomer like the members passes a mark of 100"
    show(what, 100 * float(np.mean(equal)) - 50, f"of {STUDIES:,}", least=-8, most=8)
    poor = [_passes(generator, 1.8, 0.7) for _ in range(STUDIES)]
    what = "% pass a mark of 70 by luck, with 55% of the panel's true kappa"
    show(what, 100 * float(np.mean(poor)), f"of {STUDIES:,}")


def _claims_a_change(sentence: str) -> bool:
    return " rose " in sentence or " fell " in sentence


def _watched(design: Rounds, ratings: Floats) -> bool:
    """Tell whether any look at the page, while the later round is rated, finds a change."""
    for done in range(10, design.size, 5):
        so_far = ratings.copy()
        so_far[1, :, done:] = np.nan
        with patch.object(rounds, "progress_of", lambda *_: in_progress.RATING):
            if _claims_a_change(design.sentence(so_far)):
                return True
    return _claims_a_change(design.sentence(ratings))


def _passes(generator: np.random.Generator, noise: float, share: float) -> bool:
    """Take a qualification of 15 conversations, whose disputed gold was adjudicated rightly."""

    def answers(levels: Floats, noises: Sequence[float]) -> list[Answers]:
        return [Answers(np.arange(15) * ITEM_BASE, rated(generator, levels, own)) for own in noises]

    dimensions = []
    for levels in generator.normal(SHAPES["even"], 1, (6, 15)):
        newcomer, truth, *members = answers(levels, [noise, 0, NOISE, NOISE, NOISE])
        is_disputed = np.ptp([member.values for member in members], axis=0) > 1
        dimensions.append((Panel(members, adjudicated=truth[is_disputed]), newcomer))
    return bool(qualification_score(dimensions).passes(share))
