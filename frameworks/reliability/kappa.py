"""Cohen's kappa with quadratic weights, for two raters on an ordered scale.

Use it to ask whether two raters give the same answers more than chance would. A miss by two points
costs four times as much as a miss by one. It takes fractions, such as a median of 2.5, without
rounding them. For more than two raters, use Krippendorff's alpha.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frameworks.reliability.answers import Floats, Ints
from frameworks.reliability.intervals import MIN_UNITS, Estimate, Figures, or_none, ratio, sums_by
from frameworks.reliability.pseudo_units import FIRST_HALF, SECOND_HALF, Scale, steps_from_commonest
from frameworks.reliability.rater_pairs import Paired, Stack

SPACINGS = ("scale", "rank")
_ZERO = 1e-11


@dataclass(frozen=True)
class Kappa:
    """Kappa with its 95% interval and test. An undefined figure is None, and `note` says why."""

    n: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    se: float | None = None
    p: float | None = None
    note: str = ""

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self.note.split("; ")) if self.note else ()


def weighted_kappas(
    pairings: Sequence[Paired], scale: Scale | None, spacing: str = "scale"
) -> list[Kappa]:
    """Return kappa, its interval, and the test of Fleiss, Cohen and Everitt (1969)."""
    stack = Stack(pairings)
    a, b = spaced(stack.a, stack.b, stack.pair, spacing)
    values, first = _values(stack, a, b), stack.starts[stack.pair]
    is_constant = (stack.mean(a != a[first]) == 0) | (stack.mean(b != b[first]) == 0)
    terms = kappa_terms(a, b, stack.pair, stack.steps(a, b, scale, spacing == "rank"))
    exact = np.where(is_constant & ~np.isnan(values), 0, values)
    found = stack.estimates(kappa_from_sums, *terms, exact)
    errors = _standard_errors(stack, a, b, values)
    return list(map(_kappa, pairings, found, errors.tolist(), is_constant.tolist()))


def kappa_values(pairings: Sequence[Paired], spacing: str = "scale") -> list[float | None]:
    """Return each pair's kappa without an interval or a test, which is much quicker."""
    stack = Stack(pairings)
    return or_none(_values(stack, *spaced(stack.a, stack.b, stack.pair, spacing)))


def kappa_value(paired: Paired, spacing: str = "scale") -> float | None:
    return kappa_values([paired], spacing)[0]


def kappa_of(a: Floats, b: Floats, units: Ints, scale: Scale, spacing: str) -> Figures:
    """Return one kappa as `Figures`, so that it can be averaged with others."""
    pair = np.zeros_like(units)
    a, b = spaced(a, b, pair, spacing)
    steps = steps_from_commonest(np.append(a, b), scale, are_ranks=spacing == "rank")
    terms, pseudo = kappa_terms(a, b, pair, steps)
    return Figures.of(kappa_from_sums, terms, units, pseudo=pseudo)


def spaced(a: Floats, b: Floats, pair: Ints, spacing: str) -> tuple[Floats, Floats]:
    """Return the values between which kappa measures distances. `pair` is each item's pair.

    The spacing "scale" leaves the values as they are. The spacing "rank" follows the published
    study: it rounds to two decimals, then takes each value's position among the distinct values
    that the pair used.
    """
    if spacing not in SPACINGS:
        raise ValueError(f"spacing must be one of {SPACINGS}")
    if spacing == "scale":
        return a, b
    levels, codes = np.unique(np.append(a, b).round(2), return_inverse=True)
    starts = np.tile(pair, 2) * len(levels)
    used, places = np.unique(starts + codes, return_inverse=True)
    ranks = (places - used.searchsorted(starts)).astype(float)
    return ranks[: len(a)], ranks[len(a) :]


def kappa_terms(
    a: Floats,
    b: Floats,
    pair: Ints,
    steps: Floats,
    halves: tuple[list[int], list[int]] = (FIRST_HALF, SECOND_HALF),
) -> tuple[Floats, Floats]:
    """Return the rows that `kappa_from_sums` needs summed, for real items and for made-up items.

    The values are centred first. That leaves kappa unchanged, and reduces rounding error.
    """
    origin, moves = steps[:, 0][pair], steps - steps[:, :1]
    return _terms(a - origin, b - origin), _terms(moves[:, halves[0]], moves[:, halves[1]])


def kappa_from_sums(sums: Floats) -> Floats:
    """Return 1 - mean((a-b)²) / (var a + var b + (mean a - mean b)²), or NaN where that is 0/0."""
    n, a, b, squares, observed = (sums[..., place] for place in range(5))
    size = n * squares
    expected = size - 2 * a * b
    expected *= n > 1
    return 1 - ratio(n * observed, expected, size)


def _terms(a: Floats, b: Floats) -> Floats:
    return np.moveaxis(np.array([np.ones_like(a), a, b, a * a + b * b, (a - b) ** 2]), 0, -1)


def _values(stack: Stack, a: Floats, b: Floats) -> Floats:
    origin = a[stack.starts[stack.pair]]
    terms = _terms(a - origin, b - origin) * stack.counts[:, None]
    return kappa_from_sums(sums_by(stack.pair, terms, stack.size))


def _kappa(paired: Paired, found: Estimate, se: float, is_constant: bool) -> Kappa:
    """Build one pair of raters' `Kappa`, with a note that explains any missing figure."""
    if paired.n < 2:
        return Kappa(paired.n, note="One shared rating is too few" if paired.n else "No overlap")
    if found.value is None:
        return Kappa(paired.n, note="Kappa is undefined: both always gave the same single answer")
    notes = []
    if paired.units < MIN_UNITS:
        what = "conversations" if paired.units == paired.conversations else "independent units"
        notes.append(f"Too few {what} for an interval or a test")
    elif paired.nesting:
        notes.append("No test: it would take these ratings as independent")
    elif not (se or is_constant):
        notes.append("No test: the standard error is 0")
    p = math.erfc(abs(found.value) / se / math.sqrt(2)) if se and not notes else None
    if is_constant:
        notes.append("One side always gave the same answer, which makes kappa 0 and leaves no test")
    error = None if paired.nesting else se
    return Kappa(paired.n, found.value, found.low, found.high, error, p, "; ".join(notes))


def _standard_errors(stack: Stack, a: Floats, b: Floats, kappas: Floats) -> Floats:
    """Return the large-sample standard error, as the spread of each item's influence on kappa."""
    mean_a, mean_b = stack.mean(a)[stack.pair], stack.mean(b)[stack.pair]
    spread = stack.mean((a - mean_a) ** 2 + (b - mean_b) ** 2)[stack.pair]
    expected = spread + (mean_a - mean_b) ** 2
    chance = (a - mean_b) ** 2 + (b - mean_a) ** 2 + spread - expected
    influence = ratio((a - b) ** 2 - (1 - kappas[stack.pair]) * chance, expected)
    errors = np.sqrt(stack.mean(influence**2) / stack.n)
    return np.where(errors > _ZERO, errors, 0.0)
