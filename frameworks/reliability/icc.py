"""ICC(2,1) and ICC(2,k) of Shrout and Fleiss (1979): two-way random effects, absolute agreement.

Use ICC(2,1) if a single rater's ratings will be used, and ICC(2,k) if the mean of all k raters will
be. Both need items that every rater rated; otherwise use Krippendorff's alpha.
"""

import numpy as np

from frameworks.reliability.answers import Floats
from frameworks.reliability.bootstrap import Part, ratio
from frameworks.reliability.group import Group


def icc_terms(group: Group) -> Part:
    """Return the terms for `icc_from_sums`, for only the items that every member rated."""
    complete = group.sizes == len(group.members)
    table = np.column_stack([member.at(group.items[complete]) for member in group.members])
    terms = [np.ones(len(table)), table.sum(axis=1) ** 2, (table**2).sum(axis=1), table]
    return group.conversations[complete], np.column_stack(terms)


def icc_from_sums(sums: Floats) -> tuple[Floats, Floats]:
    """Return ICC(2,1), for one rater, and ICC(2,k), for the mean of all k."""
    n, item_squares, squares, by_rater = sums[:, 0], sums[:, 1], sums[:, 2], sums[:, 3:]
    n, k = np.where(n > 1, n, np.nan), by_rater.shape[1]
    correction = by_rater.sum(axis=1) ** 2 / (n * k)
    between_items = item_squares / k - correction
    between_raters = (by_rater**2).sum(axis=1) / n - correction
    items, raters = between_items / (n - 1), between_raters / (k - 1)
    error = (squares - correction - between_items - between_raters) / ((n - 1) * (k - 1))
    size = squares / n
    return (
        ratio(items - error, items + (k - 1) * error + k * (raters - error) / n, size),
        ratio(items - error, items + (raters - error) / n, size),
    )
