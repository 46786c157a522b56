"""Krippendorff's alpha, with the interval or the ordinal distance.

Use it for two or more raters who need not have rated the same items: a missing rating is left out,
and never counted as a category. Choose the interval form if the points of the scale are equally far
apart, and the ordinal form if only their order matters.
"""

import numpy as np

from frameworks.reliability.answers import Floats
from frameworks.reliability.bootstrap import Part, ratio
from frameworks.reliability.correlation import centred_ranks
from frameworks.reliability.group import Group


def alpha_terms(group: Group, ordinal: bool = False) -> Part:
    """Return the terms for `alpha_from_sums`, for each item with at least two answers.

    Krippendorff's ordinal distance is the distance between mid-ranks. Resamples keep the ranks of
    the whole sample.
    """
    shared = group.sizes > 1
    values = group.values
    if ordinal:
        values = centred_ranks(values, shared.repeat(group.sizes)) / max(len(values), 1)
    observed = group.squared_differences(values) / (group.sizes - 1).clip(min=1)
    terms = np.column_stack([group.sizes, group.sums(values), group.sums(values**2), observed])
    return group.conversations[shared], terms[shared]


def alpha_from_sums(sums: Floats) -> Floats:
    n, total, squares, observed = sums.T
    return 1 - ratio((n - 1) * observed, 2 * (n * squares - total**2), n * squares)
