"""Whether ratings follow something that they should not, such as length. SciPy does the tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frameworks.reliability.answers import Floats


@dataclass(frozen=True)
class Slope:
    slope: float
    slope_low: float
    slope_high: float
    r: float
    p: float


def slope_of(x: Floats, y: Floats) -> Slope | None:
    """Least squares of y on x, with a 95% interval."""
    from scipy import stats

    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return None
    fit = stats.linregress(x, y)
    reach = stats.t.ppf(0.975, len(x) - 2) * fit.stderr
    return Slope(
        *map(float, (fit.slope, fit.slope - reach, fit.slope + reach, fit.rvalue, fit.pvalue))
    )


def kruskal_wallis(groups: Sequence[Floats]) -> tuple[float, float] | tuple[None, None]:
    """H, corrected for ties, and its p."""
    from scipy import stats

    if len(groups) < 2 or not np.ptp(np.concatenate(groups)):
        return None, None
    h, p = stats.kruskal(*groups)
    return max(float(h), 0.0), float(p) if h > 0 else 1.0


def false_discovery_adjusted(p_values: Sequence[float | None]) -> list[float | None]:
    """Benjamini and Hochberg's adjustment, over the tests that are defined."""
    from scipy import stats

    defined = [p for p in p_values if p is not None]
    adjusted = iter(stats.false_discovery_control(defined).tolist() if defined else [])
    return [None if p is None else next(adjusted) for p in p_values]
