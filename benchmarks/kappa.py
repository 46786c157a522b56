"""Kappa with its interval, against scikit-learn's kappa without one."""

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score

from benchmarks.measuring import seconds, show_ratio, sized
from frameworks.reliability import quadratic_kappa


def run(scratch: Path) -> None:
    generator = np.random.default_rng(0)
    for n in (50, 20_000):
        a, b = (
            generator.normal(generator.normal(3, 1, n), 0.8, (2, n)).round().clip(1, 5).astype(int)
        )
        theirs = seconds(
            partial(cohen_kappa_score, a, b, weights="quadratic"), repeats=sized(51, tiny=1)
        )
        ours = seconds(partial(quadratic_kappa, a, b), repeats=sized(51, tiny=1))
        show_ratio(f"ours / scikit-learn's, n = {n:,}", ours, theirs, most=2)
