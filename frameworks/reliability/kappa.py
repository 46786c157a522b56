"""Cohen's kappa with quadratic weights, for two raters on an ordered scale.

Use it to ask whether two raters give the same answers more than chance would. A miss by two points
costs four times as much as a miss by one. It takes fractions, such as a median of 2.5, without
rounding them. For more than two raters, use Krippendorff's alpha.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from frameworks.reliability import bootstrap
from frameworks.reliability.answers import Floats, Ints
from frameworks.reliability.notes import JoinedNotes, WithNotes
from frameworks.reliability.paired import Paired

SPACINGS = ("scale", "rank")
_ZERO = 1e-11


@dataclass(frozen=True)
class Kappa(WithNotes):
    """Kappa with its 95% interval and test. An undefined figure is None, and `note` says why."""

    n: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    se: float | None = None
    p: float | None = None
    note: JoinedNotes = JoinedNotes()


def weighted_kappa(paired: Paired, spacing: str = "scale") -> Kappa:
    """Return kappa, its bootstrap interval, and the test of Fleiss, Cohen and Everitt (1969)."""
    a, b = spaced(paired.a, paired.b, spacing)
    if paired.n < 2:
        return Kappa(
            paired.n, note=JoinedNotes("One shared rating is too few" if paired.n else "No overlap")
        )
    if (value := kappa_value(paired, spacing)) is None:
        note = "Kappa is undefined: both always gave the same single answer"
        return Kappa(paired.n, note=JoinedNotes(note))

    low = high = None
    if paired.conversations >= bootstrap.MIN_CONVERSATIONS:
        sums = bootstrap.resampled_sums(*_rows_to_resample(paired, a, b))
        low, high = bootstrap.interval(kappa_from_sums(sums), paired.conversations)
    se = _standard_error(paired, a, b, value)
    notes = []
    if is_too_few := paired.conversations < bootstrap.MIN_CONVERSATIONS:
        notes.append("Too few conversations for an interval or a test")
    elif low is None:
        notes.append("No interval: kappa is undefined in most resamples")
    if np.ptp(a) == 0 or np.ptp(b) == 0:
        value = 0.0
        notes.append("One side always gave the same answer, which makes kappa 0 and leaves no test")
    elif not se and not is_too_few:
        notes.append("No test: the standard error is 0")
    p = float(2 * ndtr(-abs(value) / se)) if se and not is_too_few else None
    return Kappa(paired.n, value, low, high, se, p, JoinedNotes(*notes))


def kappa_value(paired: Paired, spacing: str = "scale") -> float | None:
    """Return kappa without an interval or a test, which is much quicker."""
    value = float(
        kappa_from_sums(paired.counts @ kappa_terms(*spaced(paired.a, paired.b, spacing)))
    )
    return None if np.isnan(value) else value


def spaced(a: Floats, b: Floats, spacing: str) -> tuple[Floats, Floats]:
    """Return the values between which kappa measures distances.

    The spacing "scale" leaves the values as they are. The spacing "rank" follows the published
    study: it rounds to two decimals, then takes each value's position among the distinct values
    that the pair used.
    """
    if spacing not in SPACINGS:
        raise ValueError(f"spacing must be one of {SPACINGS}")
    if spacing == "scale":
        return a, b
    ranks = np.unique(np.concatenate([a, b]).round(2), return_inverse=True)[1].astype(float)
    return ranks[: len(a)], ranks[len(a) :]


def kappa_terms(a: Floats, b: Floats) -> Floats:
    """Return five terms for each item, whose sums over any set of items give that set's kappa."""
    # Kappa ignores a common shift, and small numbers keep the subtraction below exact.
    origin = a.min() if len(a) else 0.0
    a, b = a - origin, b - origin
    return np.column_stack([np.ones(len(a)), a, b, a * a + b * b, (a - b) ** 2])


def kappa_from_sums(sums: Floats) -> Floats:
    """Return 1 - mean((a-b)²) / (var a + var b + (mean a - mean b)²), or NaN where that is 0/0."""
    n, a, b, squares, observed = np.moveaxis(sums, -1, 0)
    expected = np.where(n > 1, n * squares - 2 * a * b, 0)
    return 1 - bootstrap.ratio(n * observed, expected, n * squares)


def _rows_to_resample(paired: Paired, a: Floats, b: Floats) -> tuple[Floats, Ints | None]:
    """Return rows that are the same whichever rater is named first, so that the interval is too."""
    order = np.lexsort((a, b))
    given = np.column_stack([a, b, paired.counts]).ravel()
    swapped = np.column_stack([b, a, paired.counts])[order].ravel()
    first = (given != swapped).argmax()
    if given[first] <= swapped[first]:
        return paired.by_conversation(kappa_terms(a, b))
    rows, counts = paired.by_conversation(kappa_terms(b, a))
    return (rows, None) if counts is None else (rows[order], counts[order])


def _standard_error(paired: Paired, a: Floats, b: Floats, kappa: float) -> float:
    """Return the large-sample standard error, as the spread of each item's influence on kappa."""
    mean_a, mean_b = paired.mean(a), paired.mean(b)
    spread = paired.mean((a - mean_a) ** 2 + (b - mean_b) ** 2)
    expected = spread + (mean_a - mean_b) ** 2
    chance = (a - mean_b) ** 2 + (b - mean_a) ** 2 + spread - expected
    influence = ((a - b) ** 2 - (1 - kappa) * chance) / expected
    se = float(np.sqrt(paired.mean(influence**2) / paired.n))
    return se if se > _ZERO else 0.0
