"""The lexical metrics against their bare libraries, and their reports at ten times the size."""

import json
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from benchmarks.measuring import seconds, show_ratio, sized
from benchmarks.studies import Home

Row = tuple[str, str, str]  # a reference, and two systems' replies

_CONTEXTS = sized(10_000, tiny=50)
_LETTERS = list("abcdefghijklmnopqrstuvwxyz")


def run(scratch: Path) -> None:
    rows = Writer().rows(_CONTEXTS)
    small, large = _study(scratch, rows[: len(rows) // 10]), _study(scratch, rows)
    _speed(large, rows)
    small.attune("measure", "--study", "s")
    for what, time_of in {"Metrics": _page, "metric_validity": _validity}.items():
        sizes = f"{2 * len(rows):,} / {2 * (len(rows) // 10):,} replies"
        show_ratio(f"{what}, {sizes}", time_of(large), time_of(small), most=12)


class Writer:
    """Writes texts of about 25 words. Those of one context share some, to a varying degree."""

    def __init__(self) -> None:
        self.random = random = np.random.default_rng(0)
        self._words = np.array(["".join(random.choice(_LETTERS, 2 + n % 6)) for n in range(20_000)])

    def rows(self, count: int, shared: tuple[float, float] = (0.2, 0.7)) -> list[Row]:
        rows = []
        for _ in range(count):
            reference, closeness = self._draw(), self.random.uniform(*shared)
            own = (self._like(reference, closeness + more) for more in (0.1, 0))
            first, second, third = (" ".join(words) + "." for words in (reference, *own))
            rows.append((first, second, third))
        return rows

    def _draw(self) -> np.ndarray:
        return self._words[self.random.zipf(1.3, self.random.integers(10, 41)) % len(self._words)]

    def _like(self, reference: np.ndarray, share: float) -> np.ndarray:
        own = self._draw()
        return np.where(self.random.random(len(own)) < share, np.resize(reference, len(own)), own)


def _study(scratch: Path, rows: list[Row]) -> Home:
    """Two systems reply to each context. A judge and three experts rate every reply."""
    home, file = Home(scratch / f"metrics-{len(rows)}"), scratch / "replies.csv"
    lines = (
        f"c{n}{system},x{n},{system},Trouble {n},{reply},{reference}\n"
        for n, (reference, *replies) in enumerate(rows)
        for system, reply in zip("ab", replies, strict=True)
    )
    file.write_text("id,context_id,system,post,reply,reference\n" + "".join(lines))
    home.attune("create_study", "s", "--framework", "aeconvs")
    home.attune("import_conversations", file, "--study", "s")
    random, raters = np.random.default_rng(0), ("judge,llm", "r0,expert", "r1,expert", "r2,expert")
    lines = (
        f"c{n}{system},{rater},{random.integers(1, 6)}\n"
        for n, system, rater in product(range(len(rows)), "ab", raters)
    )
    home.file.write_text("id,rater,kind,empathy\n" + "".join(lines))
    home.attune("import_ratings", home.file, "--study", "s")
    home.attune("set_gold", "--study", "s", "--raters", "r0,r1,r2")
    return home


def _page(home: Home) -> float:
    return home.call("benchmarks.stopwatch.first_opening", "/admin/studies/s/report/metrics/")


def _validity(home: Home) -> float:
    return home.attune("report", "metric_validity", "--study", "s").seconds


def _speed(home: Home, rows: list[Row]) -> None:
    measured = home.attune("measure", "--study", "s")
    reported = home.attune("report", "metrics", "--study", "s", "--format", "json")
    assert sum(bool(row["value_low"]) for row in json.loads(reported.output)) == 12
    show_ratio(
        f"measure and report / one pass of the libraries, {2 * len(rows):,} replies",
        measured.seconds + reported.seconds,
        seconds(partial(_bare, rows)),
        most=2,
    )


def _bare(rows: list[Row]) -> None:
    references, *systems = zip(*rows, strict=True)
    rouge = RougeScorer(["rougeL"])
    for replies in systems:
        sacrebleu.corpus_bleu(replies, [references], tokenize="intl")
        sacrebleu.corpus_chrf(replies, [references])
        for reference, reply in zip(references, replies, strict=True):
            rouge.score(reference, reply)
