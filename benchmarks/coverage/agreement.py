"""The intervals of agreement. A figure's true value is its value on 100,000 conversations."""

from dataclasses import replace

import numpy as np

from benchmarks.simulated import POPULATION, SHAPES, STUDIES, Design, rated, show_coverage
from frameworks.reliability.answers import Floats
from frameworks.reports.agreement.profiles import mean_kappa
from frameworks.reports.table import with_interval
from frameworks.reports.tables import TABLES

_PANEL = ("a", "b", "c")
_RATERS = dict.fromkeys(_PANEL, "expert") | dict.fromkeys(("first", "second"), "llm")
# Each table's columns with an interval. The first row is used.
_COLUMNS = {
    "gold": ("kappa", "spearman"),
    "groups": ("alpha_interval", "alpha_ordinal", "icc_2_1", "icc_2_k", "gwet_ac2"),
    "framework": ("alpha_mean", "alpha_pooled"),
    "verdicts": ("gap",),
    "dimension_verdicts": ("gap",),
    "variants": ("difference",),
}
_RANK_SPACED = "gold, by rank"


def run() -> None:
    large = _design(POPULATION)
    designs = {
        "20 conversations": (_design(20), 1),
        "50 conversations": (_design(50), 1),
        "20 participants of 5": (_design(100, each=5), 5),
    }
    for shape, mean in SHAPES.items():
        generator = np.random.default_rng(1)
        truths = _figures(large, _ratings(generator, large, mean, 1))
        for name, (design, each) in designs.items():
            found = [
                _figures(design, _ratings(generator, design, mean, each)) for _ in range(STUDIES)
            ]
            for table, truth in truths.items():
                for column in _COLUMNS.get(table, ("kappa",)):
                    rows = [one[table] for one in found]
                    show_coverage(f"{table} {column}; {shape}, {name}", column, rows, truth[column])


def _design(conversations: int, each: int = 1) -> Design:
    fields = [{"participant": str(at // each)} for at in range(conversations)]
    return Design(fields, _RATERS, _PANEL)


def _ratings(
    generator: np.random.Generator, design: Design, mean: float, each: int
) -> dict[str, Floats]:
    """Half of the levels' variance, and half of each rater's noise, is shared by a participant."""

    def draw(sd: float) -> Floats:
        size = len(design.conversations)
        shared = generator.normal(0, sd, (size // each, 3)).repeat(each, axis=0)
        return (shared + generator.normal(0, sd, (size, 3))) / np.sqrt(2)

    levels = mean + draw(1)
    return {name: rated(generator, levels + draw(0.75), 0) for name in _RATERS}


def _figures(design: Design, ratings: dict[str, Floats]) -> dict[str, dict]:
    analysis = design.analysis(ratings, only=[design.raters["first"]])
    found = {table: next(TABLES[table].rows([analysis])) for table in _COLUMNS}
    _, over_time = mean_kappa(analysis, design.raters["first"], design.conversations)
    found["over_time"] = with_interval("kappa", over_time)
    return found | {_RANK_SPACED: next(TABLES["gold"].rows([replace(analysis, spacing="rank")]))}
