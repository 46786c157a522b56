"""The intervals of `rounds` and `retest`, on half of the studies.

A figure's true value is its value on 100,000 conversations, of which none was discussed.
"""

import numpy as np

from benchmarks.claims.rounds import Rounds
from benchmarks.simulated import POPULATION, SHAPES, fewer, show_coverage
from frameworks.reliability.answers import Floats
from frameworks.reports.tables import TABLES

_LATER_NOISE = 0.55


def run() -> None:
    large = Rounds(POPULATION)
    designs = {
        "the same 20": (Rounds(20), 0),
        "20 fresh": (Rounds(20, is_fresh=True), 0),
        "20 participants of 5": (Rounds(100, each=5), 0),
        "the same 50, 10 discussed": (Rounds(50), 10),
        "50 fresh, 10 discussed": (Rounds(50, is_fresh=True), 10),
    }
    for shape, mean in SHAPES.items():
        generator = np.random.default_rng(1)
        truths = _rows(large, large.ratings(generator, mean, later_noise=_LATER_NOISE), 0)
        for name, (design, discussed) in designs.items():
            found = [
                _rows(design, design.ratings(generator, mean, later_noise=_LATER_NOISE), discussed)
                for _ in range(fewer(2))
            ]
            for what, column in found[0]:
                rows, truth = [one[what, column] for one in found], truths[what, column][column]
                show_coverage(f"{what} {column}; {shape}, {name}", column, rows, truth)


def _rows(design: Rounds, ratings: Floats, discussed: int) -> dict[tuple[str, str], dict]:
    with design.analysed(ratings, discussed) as analysis:
        first, second = TABLES["rounds"].rows([analysis])
        found = {("round 1", "alpha"): first, ("round 2", "alpha"): second}
        found["rounds", "change"] = second
        if not design.is_fresh:
            found["retest", "kappa"] = next(TABLES["retest"].rows([analysis]))
    return found
