"""The lexical metrics against their bare libraries."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from benchmarks.measuring import seconds, show_ratio, sized
from benchmarks.studies import Home

Row = tuple[str, str, str]  # a reference, and two systems' replies

_CONTEXTS = sized(10_000, tiny=30)
_LETTERS = list("abcdefghijklmnopqrstuvwxyz")


def run(scratch: Path) -> None:
    _speed(scratch, Writer().rows(_CONTEXTS))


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


def _speed(scratch: Path, rows: list[Row]) -> None:
    home, file = Home(scratch / "metrics"), scratch / "replies.csv"
    lines = (f"c{n},Trouble {n},{','.join(row)}\n" for n, row in enumerate(rows))
    file.write_text("context_id,context,reference,reply_a,reply_b\n" + "".join(lines))
    home.attune("create_study", "s", "--framework", "aeconvs")
    home.attune("import_conversations", file, "--study", "s")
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
