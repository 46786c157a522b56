"""The verdict on preferences: its interval's coverage, and passes of a judge at the margin.

Three members and a judge answer one question. The pairs of a context share their replies' true
quality, and the judge's error on each reply.
"""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from benchmarks.simulated import POPULATION, fewer, show_coverage, show_false_claims
from frameworks.reliability.answers import ITEM_BASE, Answers, Units
from frameworks.reliability.panel import Panel
from frameworks.reliability.pseudo_units import Preferences
from frameworks.reliability.verdict import AT_LEVEL, Rule, Verdict, verdicts_on

_MARGIN, _NOISE = 0.1, 0.5
_SIZES = ((2, 20), (2, 80), (4, 10))  # systems and contexts
# The first system's lead in true quality, and the largest difference that is called a tie.
_SHAPES = {"even": (0, 0.4), "no ties": (0, 0), "lopsided": (2, 0.4), "mostly ties": (0, 2)}


def run() -> None:
    for (systems, contexts), (name, shape) in product(_SIZES, _SHAPES.items()):
        low, high = _NOISE, 4 * _NOISE
        for _ in range(9):  # Find the judge's noise at which its true gap is minus the margin.
            noise = (low + high) / 2
            gap = next(_verdicts(systems, POPULATION // 5, noise, *shape)).gap.value or 0
            low, high = (noise, high) if gap > -_MARGIN else (low, noise)
        studies = _verdicts(systems, contexts, noise, *shape)
        found = [next(studies) for _ in range(fewer(2))]
        what = f"{name}, {systems} systems, {contexts} contexts"
        rows = [{"gap_low": one.gap.low, "gap_high": one.gap.high} for one in found]
        show_coverage(f"the gap; {what}", "gap", rows, gap)
        show_false_claims(f"a pass; {what}", [one.verdict == AT_LEVEL for one in found])


def _verdicts(
    systems: int, contexts: int, noise: float, lead: float, tie: float
) -> Iterator[Verdict]:
    """Yield the verdict on a judge with this `noise`, in one simulated study after another."""
    generator = np.random.default_rng(1)
    first, second = np.array(list(combinations(range(systems), 2))).T
    pairs = np.arange(contexts * len(first))
    units = Units("context", pairs, pairs - pairs % len(first))
    while True:
        quality = generator.normal(np.linspace(lead, 0, systems), 1, (contexts, systems))
        seen = generator.normal(quality, np.array([_NOISE] * 3 + [noise])[:, None, None])
        ahead = (seen[..., first] - seen[..., second]).reshape(4, -1)
        values = 1 + np.sign(ahead) * (abs(ahead) > tie)
        *members, judge = (Answers(pairs * ITEM_BASE, own) for own in values)
        given = {"overall": ([judge], Panel(members, space=Preferences()), Preferences())}
        yield verdicts_on(given, [None], _MARGIN, "scale", units, [Rule()])[0]
