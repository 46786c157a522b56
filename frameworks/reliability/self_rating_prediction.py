"""How well a rater's score for a conversation predicts the score that its participant gave.

The measures are those of Suh et al. (2025). The mean absolute error and Spearman's rho use the
scores as they are. The others round them first, with halves going to the even number.
"""

import numpy as np

from frameworks.reliability.answers import Floats, Ints
from frameworks.reliability.correlation import spearman_with
from frameworks.reliability.group_estimates import estimate_of
from frameworks.reliability.intervals import Estimate
from frameworks.reliability.pseudo_units import Scale


def predicted(
    truth: Floats, given: Floats, units: Ints, baseline: float, scale: Scale
) -> dict[str, Estimate]:
    """Measure how well `given` predicts `truth`. Return each measure, with its interval, by name.

    `accuracy_gain` is the accuracy minus that of always answering `baseline`.
    """
    truth, given = truth.round(10), given.round(10)  # Equal means can differ in their last digit.
    a, b = truth.round(), given.round()
    hits = (a == b).astype(float)
    return {
        "accuracy": estimate_of(hits, units, (0, 1)),
        "within_one": estimate_of((abs(a - b) <= 1).astype(float), units, (0, 1)),
        "mae": estimate_of(abs(truth - given), units, (0, scale[1] - scale[0])),
        "spearman": spearman_with(given, truth, np.ones(len(a)), units, scale).estimate(raters=2),
        "accuracy_gain": estimate_of(hits - (a == baseline), units, (-1, 1)),
    }


def macro_f1(truth: Floats, given: Floats) -> Estimate:
    """Return the mean F1 of the rounded scores.

    It has no interval, because it gives a rare score full weight and a sample may lack that score.
    """
    from sklearn.metrics import f1_score

    a, b = (scores.round(10).round() for scores in (truth, given))
    return Estimate(float(f1_score(a, b, average="macro")))
