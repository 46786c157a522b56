"""Cohen's kappa for two raters: with quadratic weights on a scale, and unweighted for categories.

Use it to ask whether two raters give the same answers more than chance would. On a scale, a miss by
two points costs four times as much as a miss by one, and fractions such as a median of 2.5 are not
rounded. For more than two raters, use Krippendorff's alpha.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from frameworks.reliability import nominal
from frameworks.reliability.answers import Answers, Floats, Ints, Units
from frameworks.reliability.categories import Options, Space
from frameworks.reliability.intervals import (
    MIN_UNITS,
    Estimate,
    Figures,
    mean_of_defined,
    or_none,
    ratio,
)
from frameworks.reliability.pseudo_units import FIRST_HALF, SECOND_HALF, steps_from_commonest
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
    pairings: Sequence[Paired], space: Space | None, spacing: str = "scale"
) -> list[Kappa]:
    """Return kappa and its interval. A scale also gets Fleiss, Cohen and Everitt's (1969) test."""
    stack = Stack(pairings)
    if isinstance(space, Options):
        return _of_categories(stack, space)
    a, b = spaced(stack.a, stack.b, stack.pair, spacing)
    values, first = _values(stack, a, b), stack.starts[stack.pair]
    is_constant = (stack.mean(a != a[first]) == 0) | (stack.mean(b != b[first]) == 0)
    terms = kappa_terms(a, b, stack.pair, stack.steps(a, b, space, spacing == "rank"))
    exact = np.where(is_constant & ~np.isnan(values), 0, values)
    found = stack.estimates(kappa_from_sums, *terms, exact)
    errors = _standard_errors(stack, a, b, values)
    return list(map(_kappa, pairings, found, errors.tolist(), is_constant.tolist()))


def kappa_values(
    pairings: Sequence[Paired], spacing: str = "scale", space: Space | None = None
) -> list[float | None]:
    """Return each pair's kappa without an interval or a test, which is much quicker."""
    stack = Stack(pairings)
    if isinstance(space, Options):
        a, b = stack.shares(space)
        terms = (nominal.pair_terms(one.table(a), one.table(b)) for one in space.questions)
        return or_none(mean_of_defined([nominal.kappa_from_sums(stack.sums(t)) for t in terms]))
    return or_none(_values(stack, *spaced(stack.a, stack.b, stack.pair, spacing)))


def kappa_value(paired: Paired, spacing: str = "scale", space: Space | None = None) -> float | None:
    return kappa_values([paired], spacing, space)[0]


def kappa_between(a: Answers, b: Answers, units: Units, space: Space, spacing: str) -> Figures:
    """Return two raters' kappa as `Figures`, so that it can be averaged with others."""
    a, b = a.shared_with(b)
    unit, pair = units.of(a.conversations), np.zeros(len(a), np.int64)
    if isinstance(space, Options):
        return nominal.kappas(a.in_full, b.in_full, pair, unit, 1, space)
    x, y = spaced(a.values, b.values, pair, spacing)
    steps = steps_from_commonest(np.append(x, y), space, are_ranks=spacing == "rank")
    terms, pseudo = kappa_terms(x, y, pair, steps)
    return Figures.of(kappa_from_sums, terms, unit, pseudo=pseudo)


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
    return kappa_from_sums(stack.sums(_terms(a - origin, b - origin)))


def _of_categories(stack: Stack, options: Options) -> list[Kappa]:
    (a, b), (unit, cells) = stack.shares(options), stack.items()
    found = nominal.kappas(a[cells], b[cells], stack.pair[cells], unit, stack.size, options)
    sides, first = (options.shares(a), options.shares(b)), stack.starts[stack.pair]
    is_constant = np.any([stack.mean((own != own[first]).any(axis=1)) == 0 for own in sides], 0)
    exact = np.where(is_constant & ~np.isnan(found.values), 0, found.values)
    estimates = replace(found, values=exact).estimates(raters=2)
    is_unused = stack.mean(np.hstack(sides).sum(axis=1) > 0) == 0
    return list(map(_untested_kappa, stack.pairings, estimates, is_constant, is_unused))


def _untested_kappa(paired: Paired, found: Estimate, is_constant: bool, is_unused: bool) -> Kappa:
    """Build a `Kappa` that has no standard error or p, with a note on any other missing figure."""
    if is_unused and paired.n > 1:
        return Kappa(paired.n, note="Kappa is undefined: neither rater ever chose this")
    if found.value is None:
        return _kappa(paired, found, 0, is_constant)
    notes = [f"Too few {_units_name(paired)} for an interval"] * (paired.units < MIN_UNITS)
    if is_constant:
        notes.append("One side always gave the same answer, which makes kappa 0")
    return Kappa(paired.n, found.value, found.low, found.high, note="; ".join(notes))


def _units_name(paired: Paired) -> str:
    return "conversations" if paired.units == paired.conversations else "independent units"


def _kappa(paired: Paired, found: Estimate, se: float, is_constant: bool) -> Kappa:
    """Build one pair of raters' `Kappa`, with a note that explains any missing figure."""
    if paired.n < 2:
        return Kappa(paired.n, note="One shared rating is too few" if paired.n else "No overlap")
    if found.value is None:
        return Kappa(paired.n, note="Kappa is undefined: both always gave the same single answer")
    notes = []
    if paired.units < MIN_UNITS:
        notes.append(f"Too few {_units_name(paired)} for an interval or a test")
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
