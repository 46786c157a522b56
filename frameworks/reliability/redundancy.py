"""Statistics of how far a framework's dimensions measure the same thing.

Each `table` has a row for each item, a column for each dimension, and no missing values.
"""

import numpy as np

from frameworks.reliability.answers import Floats


def variance_inflation(table: Floats, column: int) -> float | None:
    """Return the variance inflation factor (VIF), which shows whether the others explain a column.

    It is 1 / (1 - R²) of a regression, with an intercept, of this column on the other columns.
    """
    from sklearn.linear_model import LinearRegression

    target, others = table[:, column], np.delete(table, column, axis=1)
    if not others.shape[1] or len(table) <= table.shape[1] or not np.ptp(target):
        return None
    unexplained = 1 - float(LinearRegression().fit(others, target).score(others, target))
    return 1 / unexplained if unexplained > 1e-9 else None


def cronbach_alpha(table: Floats) -> float | None:
    """Return Cronbach's alpha on raw, not standardised, values.

    Use it to ask whether the dimensions can be added into one score. It says nothing about
    agreement among raters.
    """
    k = table.shape[1]
    if k < 2 or len(table) < 2 or (total := table.sum(axis=1).var()) < 1e-12:
        return None
    return float(k / (k - 1) * (1 - table.var(axis=0).sum() / total))


def pearson(a: Floats, b: Floats) -> float | None:
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 2 and np.ptp(a) and np.ptp(b) else None
