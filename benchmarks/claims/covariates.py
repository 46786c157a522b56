"""Claims that ratings depend on a field, that systems differ, and that a metric follows people."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from benchmarks.measuring import show
from benchmarks.simulated import STUDIES, Design, fewer, rated, show_false_claims
from frameworks.metrics.kinds import KINDS, Score
from frameworks.metrics.stored import Scores
from frameworks.models import Metric
from frameworks.reliability.answers import Floats
from frameworks.reports.data.in_progress import RATING
from frameworks.reports.results.metrics import closest_metric

_EXPERT = {"a": "expert"}
_SLOW = fewer(4)


def run() -> None:
    generator = np.random.default_rng(1)
    _fields(generator, 40, 5)
    _fields(generator, 200, 1)
    _pairs(generator)
    _unequal_chances(generator)
    _eight_metrics(generator)
    _watching(generator)


def systems(count: int, contexts: int) -> Design:
    """Return a study in which each system replied to each context, and one expert is gold."""
    fields = [
        {"context_id": str(context), "system": f"s{system}"}
        for context in range(contexts)
        for system in range(count)
    ]
    return Design(fields, _EXPERT, ["a"])


@contextmanager
def measured(design: Design, scores: Mapping[str, Sequence[Score]]) -> Iterator[None]:
    """Give each conversation these scores, by the metric's kind. One of no kind is imported."""
    stored = {
        Metric(
            pk=pk, name=name, kind=kind if (kind := name.partition("@")[0]) in KINDS else ""
        ): Scores.of(
            (conversation, value, note, json.dumps(terms, default=int))
            for conversation, (value, note, terms) in zip(design.conversations, own, strict=True)
        )
        for pk, (name, own) in enumerate(scores.items())
    }
    with patch("frameworks.reports.data.fields.scores_of", lambda analysis: stored):
        yield


def imported(values: Floats) -> dict[str, list[Score]]:
    """Return a metric for each column."""
    return {f"m{at}": [*map(Score, column)] for at, column in enumerate(values.T.tolist())}


def _nested(generator: np.random.Generator, units: int, each: int, columns: int = 1) -> Floats:
    """Return standard normal values, of whose variance a unit shares half."""
    shared = generator.normal(size=(units, columns)).repeat(each, axis=0)
    return (shared + generator.normal(size=shared.shape)) / np.sqrt(2)


def _show_power(what: str, is_found: Sequence[bool]) -> None:
    show(f"% found: {what}", 100 * float(np.mean(is_found)), f"of {len(is_found):,}", least=50)


def _fields(generator: np.random.Generator, units: int, each: int) -> None:
    lengths = np.exp(3 + 0.5 * _nested(generator, units, each)[:, 0]).astype(int)
    fields = [
        {"participant": f"p{at // each}", "arm": "ab"[at // each % 2], "more": str(length)}
        for at, length in enumerate(lengths)
    ]
    design, name = Design(fields, _EXPERT, ["a"]), f"{units} participants of {each}"

    def claims(table: str, slope: float, studies: int) -> Iterator[bool]:
        levels = 3 + slope * (lengths[:, None] - lengths.mean())
        for _ in range(studies):
            ratings = rated(generator, levels + _nested(generator, units, each))
            p = design.rows(table, {"a": ratings}, field="arm")[0]["p"]
            yield p is not None and p < 0.05

    for table in ("differences", "length_bias"):
        show_false_claims(f"{table}; {name}", [*claims(table, 0, STUDIES)])
    _show_power(f"a slope on length; {name}", [*claims("length_bias", 0.03, _SLOW)])


def _pairs(generator: np.random.Generator) -> None:
    def marks(design: Design, count: int, lead: float = 0) -> bool:
        ratings = rated(generator, 3 + _nested(generator, 40, count, 3))
        values = _nested(generator, 40, count, 4)
        values[::count] += lead
        with measured(design, imported(values)):
            return any(row["holds"] for row in design.rows("metric_pairs", {"a": ratings}))

    for count, studies in ((4, fewer(2)), (6, _SLOW), (16, fewer(10))):
        design = systems(count, 40)
        found = [marks(design, count) for _ in range(studies)]
        show_false_claims(f"metric_pairs; {count} equal systems, 7 measures", found)
    design = systems(4, 40)
    _show_power("one better system of 4", [marks(design, 4, 0.6) for _ in range(fewer(10))])


def _unequal_chances(generator: np.random.Generator) -> None:
    """A fifth of the contexts are hard, and make up half of the sample."""
    design, is_hard = systems(2, 200), np.arange(400) < 80
    is_drawn = (np.arange(400) >= 40) & (np.arange(400) < 120)
    draw = {"size": 80, "population": 400, "last": int(design.conversations[-1])}
    sample = design.study.samples.create(name="drawn", seed=1, draws=[draw])
    for pk, hard in zip(design.conversations[is_drawn].tolist(), is_hard[is_drawn], strict=True):
        sample.drawn.create(conversation_id=pk, chance=1 / 2 if hard else 1 / 8)
    levels = np.where(is_hard, 2.2, 3.4)[:, None]
    truth = rated(generator, np.tile(levels, 1000) + 0.5 * _nested(generator, 200, 2, 1000)).mean()
    misses = []
    with measured(design, imported(_nested(generator, 200, 2))):
        for _ in range(fewer(2)):
            ratings = rated(generator, levels + 0.5 * _nested(generator, 200, 2))
            ratings[~is_drawn] = np.nan
            row = design.rows("metrics_and_ratings", {"a": ratings})[0]
            misses.append(not row["value_low"] <= truth <= row["value_high"])
    show_false_claims("metrics_and_ratings; unequal chances", misses)


def _eight_metrics(generator: np.random.Generator) -> None:
    design = systems(2, 40)

    def sentences(links: Sequence[float], dimensions: int, studies: int) -> Iterator[str]:
        for _ in range(studies):
            levels = _nested(generator, 40, 2, dimensions)
            values = _nested(generator, 40, 2, 8) + levels[:, :1] * links
            with measured(design, imported(values)):
                yield closest_metric(design.analysis({"a": rated(generator, 3 + levels)}))

    for dimensions, studies in ((1, fewer(2)), (6, _SLOW)):
        found = [not text.startswith("No") for text in sentences([0] * 8, dimensions, studies)]
        show_false_claims(f"a metric follows; 8 metrics, dimensions: {dimensions}", found)
    found = ["most closely" in text for text in sentences([1] * 8, 1, _SLOW)]
    show_false_claims("follows most closely; 8 equally close metrics", found)
    found = ["m0 follows" in text for text in sentences([1] + [0] * 7, 6, fewer(10))]
    _show_power("the one metric of 8 that follows", found)


def _watching(generator: np.random.Generator) -> None:
    """Look after every 10 of 100 contexts, and stop at the first claim."""
    design, found = systems(2, 100), []
    for _ in range(fewer(8)):
        ratings = rated(generator, 3 + _nested(generator, 100, 2))
        with measured(design, imported(_nested(generator, 100, 2, 2))):
            with patch("frameworks.reports.results.metrics.progress_of", lambda *given: RATING):
                texts = [
                    closest_metric(
                        design.analysis({"a": np.where(is_in[:, None], ratings, np.nan)})
                    )
                    for is_in in np.arange(200) < np.arange(20, 200, 20)[:, None]
                ]
            texts.append(closest_metric(design.analysis({"a": ratings})))
        found.append(not all(text.startswith("No") for text in texts))
    show_false_claims("a metric follows; stopping at the first of 10 looks", found)
