"""The intervals of `estimates` and `contrasts`, each in 40% as many studies as other topics.

A figure's true value is its value on all conversations, averaged over 2,000 studies.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.claims.covariates import imported, measured
from benchmarks.simulated import SHAPES, STUDIES, Design, fewer, rated, show_coverage
from frameworks.reliability.answers import Floats
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.tables import TABLES
from frameworks.studies.samples import draw

_PANEL = ("a", "b", "c")
_RATERS = dict.fromkeys(_PANEL, "expert") | {"judge": "llm"}
_AT = np.arange(400)
_IS_SECOND, _IS_RARE = _AT % 2, _AT < 80
# The field that names each conversation's unit, its values, and how many conversations have gold.
_DESIGNS = {
    "20 a group": ("conversation", _AT, 40),
    "50 a group": ("conversation", _AT, 100),
    "20 paired": ("context_id", _AT // 2, 40),
    "20 participants of 5": ("participant", _AT // 10 * 2 + _IS_SECOND, 200),
    "20, unequal chances": ("conversation", _AT, 40),
}


def run() -> None:
    for name, (unit, units, with_gold) in _DESIGNS.items():
        study = _Study(unit, units, with_gold, is_unequal="unequal" in name)
        for shape, mean in SHAPES.items():
            generator, found = np.random.default_rng(1), defaultdict(list)
            truths = study.truths(generator, mean)
            for _ in range(fewer(2.5)):
                for figure, source, row in study.rows(generator, mean):
                    found[figure, source].append(row)
            for (figure, source), rows in found.items():
                column = "mean" if figure == "mean" else "difference"
                what = f"{source} {figure}; {shape}, {name}"
                show_coverage(what, column, rows, truths[figure, source])
    _rare_values(np.random.default_rng(1))


def _rare_values(generator: np.random.Generator) -> None:
    """A mean of 20, which often lacks the values that are furthest out."""
    design = Design([{"system": "s"}] * 20, {"a": "expert"}, ["a"])
    found = defaultdict(list)
    for _ in range(STUDIES):
        ratings = {"a": 1 + 4.0 * (generator.random((20, 1)) < 0.1)}
        found["gold"].append(design.rows("estimates", ratings)[0])
        with measured(design, imported(generator.lognormal(0, 1, (20, 1)))):
            found["field"].append(design.rows("estimates", ratings, outcome="m0")[0])
    show_coverage("gold mean; a tenth at the far end, 20 a group", "mean", found["gold"], 1.4)
    show_coverage("field mean; a long tail, 20 a group", "mean", found["field"], np.exp(0.5))


class _Study:
    def __init__(self, unit: str, units: np.ndarray, with_gold: int, is_unequal: bool) -> None:
        self._units, self._of_part = units, 0.8 * (_IS_RARE - 0.2) * is_unequal
        self._x = np.random.default_rng(0).normal(size=len(_AT))[units].round(3)
        columns = {
            "system": _IS_SECOND,
            "context_id": _AT,
            "x": self._x,
            "part": _IS_SECOND + 2 * _IS_RARE,
            unit: units,
        }
        fields = [{name: str(own[at]) for name, own in columns.items()} for at in _AT]
        self._design, self._has_gold = Design(fields, _RATERS, _PANEL), with_gold > _AT
        if is_unequal:
            drawn = draw(self._design.study, "main", with_gold, "part", seed=1).drawn
            pks = list(drawn.values_list("conversation", flat=True))
            self._has_gold = np.isin(self._design.conversations, pks)

    def _ratings(self, generator: np.random.Generator, means: Floats) -> Floats:
        """Return the panel's and the judge's ratings, on two dimensions of every conversation."""
        shared = generator.normal(0, 0.8, len(_AT))[self._units]
        levels = generator.normal(means + shared, 0.6, (2, len(_AT))).T
        lenience = np.array([0, 0, 0, 1])[:, None, None] * (0.2 + 0.3 * _IS_SECOND[:, None])
        return rated(generator, levels + lenience)

    def _means(self, mean: float) -> dict[str, Floats]:
        return {"system": mean + self._of_part - 0.2 * _IS_SECOND, "x": mean + 0.3 * self._x}

    def truths(self, generator: np.random.Generator, mean: float) -> dict[tuple[str, str], float]:
        found = {}
        for field, means in self._means(mean).items():
            every = np.array(
                [self._ratings(generator, means) for _ in range(2 * STUDIES)], np.float32
            )
            gold, each = np.median(every[:, :3], axis=1).mean(axis=0), every.mean(axis=0)
            expected = {
                **dict.fromkeys(("gold", "corrected"), gold[:, 0]),
                **dict.fromkeys(("people", "field"), each[:3, :, 0].mean(axis=0)),
                "judge": each[3, :, 0],
                "judge_error": each[3, :, 0] - gold[:, 0],
                "dimensions' gold": gold.mean(axis=1),
            }
            for source, own in expected.items():
                if field == "x":
                    found["slope", source] = np.polyfit(self._x, own, 1)[0]
                else:
                    found["mean", source] = own[::2].mean()
                    found["difference", source] = own[::2].mean() - own[1::2].mean()
        return found

    def rows(self, generator: np.random.Generator, mean: float) -> Iterator[tuple[str, str, dict]]:
        for field, means in self._means(mean).items():
            ratings = self._ratings(generator, means)
            ratings[:3, ~self._has_gold] = np.nan
            analysis = self._design.analysis(dict(zip(_RATERS, ratings, strict=True)), field=field)
            yield from _figures(replace(analysis, only_dimension=analysis.dimensions[0].name))
            if field == "system" and not self._of_part.any():
                self._add_answer(analysis, ratings[0, :, 0])
                yield from _figures(replace(analysis, outcome="answer"))
                for figure, source, row in _figures(replace(analysis, outcome="mean", only=[])):
                    if source == "gold":
                        yield figure, "dimensions' gold", row

    def _add_answer(self, analysis: Analysis, values: Floats) -> None:
        """Give the study a numeric field, without the time that storing it would take."""
        pks = self._design.conversations[self._has_gold].tolist()
        answers = dict(zip(pks, map(str, values[self._has_gold]), strict=True))
        analysis.snapshot.remember("fields_of", lambda: {"answer": answers})


def _figures(analysis: Analysis) -> Iterator[tuple[str, str, dict]]:
    """Yield each source's first mean and its difference, or else its slope."""
    is_slope = analysis.field == "x"
    for row in TABLES["contrasts"].rows([analysis]):
        yield "slope" if is_slope else "difference", row["source"], row
    for row in () if is_slope else TABLES["estimates"].rows([analysis]):
        if row["group"] == "0":
            yield "mean", row["source"], row
