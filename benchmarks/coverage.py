"""How often the 95% intervals hold the true value, in simulated studies.

Each conversation has a true level, and each rater adds noise and rounds to a scale of 1 to 5. The
true value of a statistic is its value on 200,000 such conversations.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.measuring import show
from frameworks.reliability import group_reliability, panel_verdict, quadratic_kappa
from frameworks.reliability.bootstrap import Estimate

STUDIES = 1000
# The mean of the true level, each rater's noise, and the last rater's bias.
SETTINGS = {
    "weak (kappa 0.3)": (3, 1.4, 0),
    "moderate (kappa 0.6)": (3, 0.75, 0),
    "strong (kappa 0.8)": (3, 0.4, 0),
    "one rater a point high": (2.5, 0.75, 1),
    "skewed (60% on one point)": (1.2, 0.75, 0),
}


def _kappa(ratings: np.ndarray) -> Estimate:
    kappa = quadratic_kappa(ratings[:, 0, 0], ratings[:, 0, 3])
    return Estimate(kappa.value, kappa.low, kappa.high)


def _alpha(ratings: np.ndarray) -> Estimate:
    return group_reliability(ratings[:, 0, 1:], scale=(1, 5)).alpha_interval


def _gap(ratings: np.ndarray) -> Estimate:
    return panel_verdict({str(d): (ratings[:, d, 3], ratings[:, d, :3]) for d in range(3)}).gap


def run(scratch: Path) -> None:
    for name, statistic in (("kappa", _kappa), ("alpha", _alpha), ("the verdict's gap", _gap)):
        for n in (10, 20, 50):
            shares = [_coverage(statistic, n, *setting) for setting in SETTINGS.values()]
            each = " ".join(f"{share:.1f}" for share in shares)
            show(f"% covered, {name}, n = {n}", float(np.mean(shares)), each, least=93 * (n >= 20))
    print(f"  The last five figures are for: {'; '.join(SETTINGS)}.")


def _coverage(
    statistic: Callable[[np.ndarray], Estimate], n: int, mean: float, noise: float, bias: float
) -> float:
    generator = np.random.default_rng(n)

    def study(size: int) -> np.ndarray:
        """Conversations by three dimensions by four raters."""
        level = generator.normal(mean, 1, (size, 3, 1)) + np.array([0, 0, 0, bias])
        return generator.normal(level, noise).round().clip(1, 5)

    truth = statistic(study(200_000)).value
    found = (statistic(study(n)) for _ in range(STUDIES))
    held = [
        e.low <= truth <= e.high
        for e in found
        if truth and e.low is not None and e.high is not None
    ]
    return 100 * float(np.mean(held))
