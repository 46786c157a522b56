"""The intervals of metrics, turns, self-ratings and length.

A true value is the figure in a study of 40,000 conversations, or for a metric of 2,000 contexts.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.claims.covariates import imported, measured, systems
from benchmarks.measuring import sized
from benchmarks.metrics import Writer
from benchmarks.simulated import SHAPES, STUDIES, Design, fewer, rated, show_coverage
from frameworks.metrics import lexical
from frameworks.metrics.kinds import Score
from frameworks.metrics.texts import Texts
from frameworks.reliability.answers import ITEM_BASE, Answers, Floats
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import reported
from frameworks.reports.tables import TABLES

# Each table's columns with an interval, and the cells that pick its row.
_COLUMNS: dict[str, tuple[dict[str, str], tuple[str, ...]]] = {
    "course": ({}, ("mean",)),
    "poor_turn": ({"rater": "mean of raters"}, ("d", "d_within")),
    "self_ratings": ({}, ("kendall",)),
    "prediction": (
        {"rater": "judge"},
        ("accuracy", "within_one", "mae", "spearman", "accuracy_gain"),
    ),
    "length_bias": ({}, ("slope",)),
    "metric_validity": ({}, ("spearman",)),
}
_RATERS = {"seeker": "self", "observer": "expert", "judge": "llm"}
_LARGE, _POPULATION = sized((40_000, 2000), tiny=(200, 40))


def run() -> None:
    _ratings(np.random.default_rng(1))
    _metrics(Writer())


def _ratings(generator: np.random.Generator) -> None:
    large = _Study(_LARGE, 1)
    studies = {
        "20 conversations": _Study(20, 1),
        "50 conversations": _Study(50, 1),
        "20 participants of 5": _Study(20, 5),
    }
    for shape, mean in SHAPES.items():
        truths = large.figures(generator, mean)
        for name, study in studies.items():
            found = [study.figures(generator, mean) for _ in range(fewer(2))]
            for table, (_, columns) in _COLUMNS.items():
                for column in columns:
                    rows, truth = [one[table] for one in found], truths[table][column]
                    show_coverage(f"{table} {column}; {shape}, {name}", column, rows, truth)


class _Study:
    """Chats of one turn, rated by turn and as a whole. A participant shares half the variance."""

    def __init__(self, units: int, each: int) -> None:
        fields = [{"participant": f"p{at // each}", "system": "s"} for at in range(units * each)]
        self._design, self._size = Design(fields, _RATERS, framework="sense7"), (units, each)
        dimension = self._design.study.dimensions[0]
        rated_at = {(dimension.pk, False), (dimension.pk, True)}
        self._dimensions = sorted(reported([dimension], rated_at), key=lambda one: one.is_of_turns)

    def figures(self, generator: np.random.Generator, mean: float) -> dict[str, dict[str, Any]]:
        def draw(sd: float) -> Floats:
            shared = generator.normal(0, sd, self._size[0]).repeat(self._size[1])
            return (shared + generator.normal(0, sd, len(shared))) / np.sqrt(2)

        design, levels = self._design, draw(1)

        def answers(mean: float) -> Floats:
            return rated(generator, mean + levels + draw(0.75), 0)

        analysis = self._analysis(lambda by_turn: answers(mean))
        # If nearly all turns were alike, either none or all of the chats would have a poor one.
        of_table = {"poor_turn": self._analysis(lambda by_turn: answers(3.3 if by_turn else mean))}
        lengths = 40 * np.exp(0.25 * levels + draw(0.45))
        words = Answers(design.conversations, lengths)
        with (
            measured(design, imported(lengths[:, None])),
            patch("frameworks.reports.data.fields.supporter_words", lambda analysis: words),
        ):
            return {
                table: next(
                    row
                    for row in TABLES[table].rows([of_table.get(table, analysis)])
                    if cells.items() <= row.items()
                )
                for table, (cells, _) in _COLUMNS.items()
            }

    def _analysis(self, answers: Callable[[bool], Floats]) -> Analysis:
        design = self._design
        blank = design.analysis({"judge": np.empty((len(design.conversations), 0))})
        for rater in design.raters.values():
            for dimension in self._dimensions:
                items = design.conversations * ITEM_BASE + 2 * dimension.is_of_turns
                blank.snapshot.answers[rater.pk, *dimension.place] = Answers(
                    items, answers(dimension.is_of_turns)
                )
        return replace(blank, dimensions=self._dimensions, only=[design.raters["judge"]])


def _metrics(writer: Writer) -> None:
    """Distinct-n falls as texts are added, so its true value is its mean over the studies."""
    scores, large, small = _scores(writer), systems(2, _POPULATION), systems(2, 20)

    def rows(design: Design, contexts: np.ndarray, names: list[str]) -> Iterator[dict[str, Any]]:
        replies = (2 * contexts[:, None] + [0, 1]).ravel().tolist()
        with measured(design, {name: [scores[name][at] for at in replies] for name in names}):
            analysis = design.analysis({"a": np.full((len(replies), 1), np.nan)})
            yield from (row for row in TABLES["metrics"].rows([analysis]) if row["system"] == "s0")
            yield from TABLES["metric_pairs"].rows([analysis])

    names = list(scores)
    truths = list(rows(large, np.arange(_POPULATION), names))
    draws = (writer.random.choice(_POPULATION, 20, replace=False) for _ in range(STUDIES))
    found = [list(rows(small, drawn, names)) for drawn in draws]
    for truth, own in zip(truths, zip(*found, strict=True), strict=True):
        column = "value" if "value" in truth else "difference"
        if truth["metric"].startswith("distinct"):
            truth[column] = np.mean([row[column] for row in own])
        show_coverage(f"{column} of {truth['metric']}; 20 contexts", column, own, truth[column])


def _scores(writer: Writer) -> dict[str, list[Score]]:
    """Return each metric's scores of two replies to each context."""
    random, found = writer.random, {}
    close, far = writer.rows(_POPULATION), writer.rows(_POPULATION, shared=(-0.1, 0.1))
    for name in (
        "bleu",
        "bleu@rare matches",
        "chrf",
        "rouge_l",
        "distinct_1",
        "distinct_2",
        "words",
    ):
        texts = [
            Texts([], reply, row[0]) for row in (far if "@" in name else close) for reply in row[1:]
        ]
        found[name] = lexical.scorer(name.partition("@")[0]).score(texts)
    size = 2 * _POPULATION
    tokens = random.integers(5, 60, size)
    losses = random.gamma(9, 1 / 6, size) + random.gamma(9, 1 / 6, _POPULATION).repeat(2)
    found["perplexity"] = [
        Score(np.exp(loss), terms=[loss * n, n]) for loss, n in zip(losses, tokens, strict=True)
    ]
    found["a flag on 10%"] = [*map(Score, 1.0 * (random.random(size) < 0.1))]
    found["a score with a long tail"] = [*map(Score, random.lognormal(0, 1, size))]
    return found
