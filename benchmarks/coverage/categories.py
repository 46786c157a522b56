"""The intervals of agreement on categories, one of which is rare.

A coder gives the true code with some chance, and otherwise guesses by the codes' shares. Where a
conversation has several turns, both that chance and those shares vary between conversations.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.measuring import sized
from benchmarks.simulated import STUDIES, fewer, show_coverage
from frameworks.reliability.alpha_change import alpha_change
from frameworks.reliability.answers import CONVERSATIONS, ITEM_BASE, Answers
from frameworks.reliability.categories import Options
from frameworks.reliability.group_agreement import agreement_within
from frameworks.reliability.intervals import Estimate
from frameworks.reliability.kappa import Kappa, weighted_kappas
from frameworks.reliability.kappa_difference import differences
from frameworks.reliability.panel import Panel
from frameworks.reliability.rater_pairs import Paired
from frameworks.reliability.verdict import Rule, verdicts_on

# Each code's share, by the number of codes. Most of the twenty have 3% or 4%.
_SHARES = {
    4: np.array([0.5, 0.3, 0.16, 0.04]),
    5: np.array([0.5, 0.3, 0.16, 0.035, 0.005]),
    20: np.array([0.25, 0.15] + [0.03, 0.03, 0.04] * 6),
}
_EVENNESS = 20  # The rare code's share then varies between conversations about as much as its mean.
_SKILL_SD = 0.6  # between conversations, in log odds
_NUMBERS = (0, 1, 2, 3)
SPACES = {
    "choice": Options(_NUMBERS),
    "rare option": Options(_NUMBERS, only=3),
    "choices": Options(_NUMBERS, are_several=True),
    "choices of 5": Options(tuple(range(5)), are_several=True),
    "choice of 20": Options(tuple(range(20))),
    "choices of 20": Options(tuple(range(20)), are_several=True),
}
SIZES = {
    "20 conversations": (20, 1),
    "50 conversations": (50, 1),
    "20 conversations of 8 turns": (20, 8),
    "5 transcripts of 600 turns": (5, 600),
}
# The number of coders, and the log odds of giving the true code. Kappa is about 0.55 or 0.85.
PANELS = ((2, 1.1), (3, 1.1), (2, 2.5), (3, 2.5))
_WITH_MANY_OPTIONS = ((3, 1.1), (2, 2.5))


class Design(NamedTuple):
    space: Options
    conversations: int
    turns: int
    coders: int
    skill: float


def run() -> None:
    for (kind, space), (size, shape), panel in product(SPACES.items(), SIZES.items(), PANELS):
        name = f"{kind}, {size}, {panel[0]} coders of skill {panel[1]}"
        is_slow = len(space.numbers) > len(_NUMBERS)
        if is_slow and panel not in _WITH_MANY_OPTIONS:
            continue
        studies = fewer(2.5) if is_slow else STUDIES
        for figure, truth, found in simulated(Design(space, *shape, *panel), studies):
            rows = [{"_low": one.low, "_high": one.high} for one in found]
            if any(one.low is not None for one in found):
                show_coverage(f"{figure}; {name}", "", rows, truth)
    for size, shape in SIZES.items():
        generator = np.random.default_rng(1)
        true_gap = _mixed_gap(generator, *_large(shape[1])).value
        assert true_gap is not None
        gaps = (_mixed_gap(generator, *shape) for _ in range(STUDIES))
        rows = [{"_low": gap.low, "_high": gap.high} for gap in gaps]
        show_coverage(f"gap; a choice, choices and a scale, {size}", "", rows, true_gap)


def simulated(design: Design, studies: int) -> Iterator[tuple[str, float, list[Estimate | Kappa]]]:
    """Yield each figure's name, its value in a very large study, and its estimate in each study."""
    generator = np.random.default_rng(1)
    conversations, turns = _large(design.turns)
    truths = _figures(generator, design._replace(conversations=conversations, turns=turns))
    found = [_figures(generator, design) for _ in range(studies)]
    for name, truth in truths.items():
        assert truth.value is not None
        yield name, truth.value, [one[name] for one in found]


def _large(turns: int) -> tuple[int, int]:
    """Return the conversations and turns of a study that is large enough to give true values.

    Many short conversations give the same values as many long ones, and are quicker.
    """
    return sized(50_000, tiny=500) // min(turns, 2), min(turns, 2)


def _mixed_gap(generator: np.random.Generator, conversations: int, turns: int) -> Estimate:
    """Return the gap of a rater who is worse than three members, over three types of question."""
    given = {}
    for name, kind in {"one": "choice", "several": "choices", "scale": "choice"}.items():
        design = Design(SPACES[kind], conversations, turns, 3, 1.1)
        worse, *members = coded_by(generator, design, [0.6, 1.1, 1.1, 1.1])
        space = (0, 3) if name == "scale" else design.space  # The codes also serve as points.
        given[name] = [worse], Panel(members, space=space), space
    return verdicts_on(given, [None], 0.1, "scale", CONVERSATIONS, [Rule()])[0].gap


def _figures(generator: np.random.Generator, design: Design) -> dict[str, Estimate | Kappa]:
    space, k, skill = design.space, design.coders, design.skill
    # The panel codes twice, the second time better. One judge is as good as it, and one is worse.
    skills = [skill] * k + [skill + 0.5] * k + [skill, skill - 0.5]
    *coders, judge, worse = coded_by(generator, design, skills)
    members, later = coders[:k], coders[k:]
    panel = Panel(members, space=space)
    group = agreement_within(members, space, CONVERSATIONS)
    pairs = [Paired.of(members[0], members[1]), Paired.of(panel.gold, judge)]
    kappa, with_gold = weighted_kappas(pairs, space)
    given = {"": ([worse], panel, space)}
    (verdict,) = verdicts_on(given, [None], 0.1, "scale", CONVERSATIONS, [Rule()])
    ((judges, _),) = differences([(panel.gold, [judge, worse], space)], [(0, 1)])
    rounds = alpha_change(list(zip(members, later, strict=True)), space, CONVERSATIONS, False)
    return {
        "kappa": kappa,
        "kappa with gold": with_gold,
        "alpha": group.alpha_nominal,
        "Fleiss's kappa": group.fleiss_kappa,
        "AC1": group.gwet_ac1,
        "gap": verdict.gap,
        "difference": judges.difference,
        "change in alpha": rounds.change,
    }


def coded_by(generator: np.random.Generator, design: Design, skills: list[float]) -> list[Answers]:
    n, turns, are_several = design.conversations, design.turns, design.space.are_several
    usual = _SHARES[len(design.space.numbers)]
    shares, ease = np.tile(usual, (n, 1)), np.zeros(n)
    if turns > 1:
        shares = generator.dirichlet(_EVENNESS * usual, n)
        ease = generator.normal(0, _SKILL_SD, n)
    shares, ease = shares.repeat(turns, axis=0), ease.repeat(turns)[:, None]
    shape = (n * turns, len(usual) if are_several else 1)

    def guess() -> np.ndarray:
        luck = generator.random(shape)
        return luck < shares if are_several else (luck > shares.cumsum(1)[:, :-1]).sum(1)[:, None]

    truth, weights = guess(), 1 << np.arange(shape[1])
    items = (np.arange(n)[:, None] * ITEM_BASE + np.arange(turns)).ravel()
    coded = (
        np.where(generator.logistic(size=shape) < skill + ease, truth, guess()) for skill in skills
    )
    return [Answers(items, (own @ weights).astype(float)) for own in coded]
