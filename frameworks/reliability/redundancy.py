"""How far a framework's dimensions measure the same thing. Rows are items; columns, dimensions."""

import numpy as np

from frameworks.reliability.answers import Floats


def variance_inflation(table: Floats, column: int) -> float | None:
    """1 / (1 - R²) of a regression, with an intercept, of this column on the others."""
    from sklearn.linear_model import LinearRegression

    target, others = table[:, column], np.delete(table, column, axis=1)
    if not others.shape[1] or len(table) <= table.shape[1] or not np.ptp(target):
        return None
    unexplained = 1 - LinearRegression().fit(others, target).score(others, target)
    return 1 / unexplained if unexplained > 1e-9 else None


def cronbach_alpha(table: Floats) -> float | None:
    k = table.shape[1]
    if k < 2 or len(table) < 2 or (total := table.sum(axis=1).var()) < 1e-12:
        return None
    return float(k / (k - 1) * (1 - table.var(axis=0).sum() / total))


def pearson(a: Floats, b: Floats) -> float | None:
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 2 and np.ptp(a) and np.ptp(b) else None
