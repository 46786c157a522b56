"""Agreement statistics: arrays in, results out. Nothing here imports Django.

The names below are the public ones; docs/statistics.md shows them in use.
"""

from frameworks.reliability.notebook import (
    alternative_annotator_test,
    f1_against,
    group_reliability,
    panel_verdict,
    quadratic_kappa,
)

__all__ = [
    "alternative_annotator_test",
    "f1_against",
    "group_reliability",
    "panel_verdict",
    "quadratic_kappa",
]
