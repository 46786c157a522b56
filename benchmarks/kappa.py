"""Kappa with its 1,000-resample interval, against a loop over scikit-learn."""

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score

from benchmarks.measuring import seconds, show_ratio
from frameworks.reliability import quadratic_kappa


def run(scratch: Path) -> None:
    generator = np.random.default_rng(0)
    for n in (50, 20_000):
        a, b = (
            generator.normal(generator.normal(3, 1, n), 0.8, (2, n)).round().clip(1, 5).astype(int)
        )
        theirs = seconds(partial(_loop, a, b))
        ours = seconds(partial(quadratic_kappa, a, b), repeats=51)
        show_ratio(f"scikit-learn's loop / ours, n = {n:,}", theirs, ours, least=500)


def _loop(a: np.ndarray, b: np.ndarray) -> None:
    generator = np.random.default_rng(0)
    for _ in range(1000):
        rows = generator.integers(len(a), size=len(a))
        cohen_kappa_score(a[rows], b[rows], labels=range(1, 6), weights="quadratic")
