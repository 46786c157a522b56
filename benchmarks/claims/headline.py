"""How often Summary's sentence names a wrong band, or a difference between equal dimensions."""

from itertools import product

import numpy as np

from benchmarks.simulated import SHAPES, Design, fewer, rated, show_false_claims
from frameworks.reports.agreement.headline import headline
from frameworks.reports.agreement.heatmap import heat_map

_BANDS, _LIMITS = ("poor", "fair", "good", "excellent"), (0.40, 0.60, 0.75)


def run() -> None:
    for raters, size, shape in product(("ab", "abc"), (15, 50), SHAPES):
        bands, differences = false_claims(raters, size, shape, fewer(1000 / 150))
        what = f"{len(raters)} raters, {size} conversations, {shape}"
        show_false_claims(f"the band of agreement, {what}", bands)
        show_false_claims(f"clearly more on one dimension, {what}", differences)


def false_claims(raters: str, size: int, shape: str, count: int) -> tuple[list[bool], list[bool]]:
    """Tell for each simulated study whether it names a wrong band, and a difference.

    `raters` has a letter for each rater. The six dimensions have the same true agreement.
    """
    design, generator = Design(size, dict.fromkeys(raters, "expert")), np.random.default_rng(1)
    # For raters who are alike, the true alpha and kappa both equal the correlation.
    many = generator.normal(SHAPES[shape], 1, 500_000)
    truth = np.corrcoef(rated(generator, many), rated(generator, many))[0, 1]
    band = _BANDS[np.searchsorted(_LIMITS, truth)]
    bands, differences = [], []
    for _ in range(count):
        levels = generator.normal(SHAPES[shape], 1, (size, 6))
        said = headline(heat_map(design.analysis({r: rated(generator, levels) for r in raters})))
        named = [one for one in _BANDS if one in said.sentence]
        bands.append(bool(named) and band not in named)
        differences.append(any("clearly more" in note for note in said.notes))
    return bands, differences
