"""Statistics of agreement and of results, computed from arrays. Nothing here imports Django.

Only the names below are public; docs/statistics.md shows them in use. Each measure has a file, and
`intervals` has the one method for all their intervals.

An *item* is one thing that is rated: a whole conversation, or one turn. A *unit* is what is
independent of the others: a conversation, a context or a participant. *Pseudo-units* are made-up
units that widen an interval: see `pseudo_units`. A *space* is the answers that a question can have:
a scale's ends, or the `Options` in `categories`.

Many statistics come as two functions. `x_terms` gives a row of numbers for each item, and
`x_from_sums` computes the statistic from the sums of those rows. Leaving out a unit, as the
jackknife does, then costs only a subtraction.

SciPy is imported where it is used. The raters' process scores qualifications with this package, and
should not wait for SciPy to load.
"""

from frameworks.reliability.named_options import Choice, Choices
from frameworks.reliability.python_api import (
    alternative_annotator_test,
    cohen_kappa,
    compare_groups,
    confusion_matrix,
    f1_against,
    group_reliability,
    panel_verdict,
    quadratic_kappa,
    rating_slope,
)

__all__ = [
    "Choice",
    "Choices",
    "alternative_annotator_test",
    "cohen_kappa",
    "compare_groups",
    "confusion_matrix",
    "f1_against",
    "group_reliability",
    "panel_verdict",
    "quadratic_kappa",
    "rating_slope",
]
