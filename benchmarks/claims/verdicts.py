"""Claims about raters. A rater whose true gap is minus the margin should never pass."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.measuring import show
from benchmarks.simulated import (
    POPULATION,
    SHAPES,
    STUDIES,
    Design,
    fewer,
    rated,
    show_false_claims,
)
from frameworks.models import Judge
from frameworks.reliability import panel_verdict
from frameworks.reliability.answers import Floats
from frameworks.reliability.verdict import AT_LEVEL
from frameworks.reports.agreement.verdicts import verdict_sentences
from frameworks.reports.data.in_progress import RATING

Ratings = dict[str, Floats]

_PANEL = ("a", "b", "c")
_NOISE = 0.75  # of a member
_MARGIN = 0.1
# Cases with more work in each study use fewer studies.
_HALF, _SLOW = fewer(2), fewer(8)
_generator = np.random.default_rng(1)


def run() -> None:
    _alt_test()
    _one_look()
    _dimensions()
    _variants()
    _stopping()


def _alt_test() -> None:
    design = _design(100)

    def passes(design: Design, ratings: Ratings) -> bool:
        return bool(design.rows("alt_test", ratings)[0]["passed"])

    constant = {"m": np.ones((100, 1))}
    found = [passes(design, _ratings(100, 1, mean=0.45) | constant) for _ in range(STUDIES)]
    show_false_claims("the alt-test passes a constant; 80% on one point", found)
    found = [passes(design, _ratings(100, 1, m=0.5)) for _ in range(_SLOW)]
    _show_true("the alt-test passes a better rater", found)

    def lead(noise: float) -> float:
        """The members' lead in wins, which the test claims to be under 0.2."""
        *panel, own = _ratings(2 * POPULATION, 1, m=noise).values()
        rest = (panel[1] + panel[2]) / 2
        return float(np.sign(np.abs(own - rest) - np.abs(panel[0] - rest)).mean())

    design, noise = _design(100, each=5), _solve(lead, 0.2)
    found = [
        passes(design, {k: v.repeat(5, axis=0) for k, v in _ratings(20, 1, m=noise).items()})
        for _ in range(STUDIES)
    ]
    show_false_claims("the alt-test passes; 20 participants with 5 like chats", found)


def _one_look() -> None:
    design = _design(20)
    for shape, mean in SHAPES.items():
        noise = _noise_at_margin(mean)
        for dimensions in (1, 6):
            studies = (_ratings(20, dimensions, mean, m=noise) for _ in range(_HALF))
            found = [_verdict(design, ratings) == AT_LEVEL for ratings in studies]
            show_false_claims(f"a pass; {shape}, 20 conversations, {dimensions} dimensions", found)

    design, found = _design(100), []
    for _ in range(_SLOW):
        careless = {"c": _generator.integers(1, 6, (100, 3)).astype(float)}
        ratings = _ratings(100, 3, m=_noise_at_margin()) | careless
        found.append(_verdict(design, ratings) == AT_LEVEL)
    show_false_claims("a pass; one member answers at random", found)

    crowd = [f"w{at}" for at in range(50)]
    design, found = Design(100, dict.fromkeys([*crowd, "m"], "crowd"), crowd), []
    for _ in range(_SLOW):
        *panel, own = _ratings(100, 3, m=_noise_at_margin()).values()
        places = _generator.random((100, 50)).argsort(axis=1)
        given = np.stack([*panel, np.full((100, 3), np.nan)])[places.clip(max=3).T, np.arange(100)]
        found.append(_verdict(design, dict(zip(crowd, given, strict=True), m=own)) == AT_LEVEL)
    show_false_claims("a pass; 50 members who rate about 6 conversations each", found)


def _dimensions() -> None:
    design, primary = _design(50), _design(50)
    primary.study.primary_dimension = primary.study.dimensions[1].key

    def falls_short(design: Design, ratings: Ratings) -> bool:
        (sentence,) = verdict_sentences(design.analysis(ratings), [design.raters["m"]])
        return "Falls short" in sentence.shortfall + sentence.detail

    for name, own in (("six dimensions", design), ("one of six is primary", primary)):
        found = [falls_short(own, _ratings(50, 6, m=_NOISE)) for _ in range(_HALF)]
        show_false_claims(f"an equal rater “falls short”; {name}", found)
    found = [falls_short(design, _ratings(50, 6, m=[3, *[_NOISE] * 5])) for _ in range(_SLOW)]
    _show_true("a rater who is poor on one of six “falls short”", found)
    studies = (_ratings(50, 6, m=_noise_at_margin()) for _ in range(_HALF))
    tables = (design.rows("dimension_verdicts", own, only=[design.raters["m"]]) for own in studies)
    found = [any(row["verdict"] == AT_LEVEL for row in rows) for rows in tables]
    show_false_claims("a pass on any of six dimensions", found)


def _variants() -> None:
    names = [f"v{at}" for at in range(10)]
    design = Design(50, dict.fromkeys(_PANEL, "expert") | dict.fromkeys(names, "llm"), _PANEL)
    judges = [design.raters[name] for name in names]
    Judge.objects.bulk_create(Judge(rater=rater, parts={}) for rater in judges)
    noises = dict.fromkeys(names, _noise_at_margin())

    def tables(name: str, **noise: float) -> Iterator[list[dict]]:
        for _ in range(_SLOW):
            yield design.rows(name, _ratings(50, 6, **noises | noise), only=judges)

    found = [any(row["verdict"] == AT_LEVEL for row in rows) for rows in tables("verdicts")]
    show_false_claims("the best of ten variants passes", found)
    found = [any(row["better"] for row in rows) for rows in tables("variants")]
    show_false_claims("one of ten equal variants is better than another", found)
    found = [rows[0]["verdict"] == AT_LEVEL for rows in tables("verdicts", v0=0.5)]
    _show_true("a good variant among ten passes", found)
    found = [rows[0]["better"] == "v0" for rows in tables("variants", v0=0.5)]
    _show_true("a good variant is better than another", found)


def _stopping() -> None:
    """Look after every fifth conversation from 10 to 100. At the last look all are in."""
    design = _design(100)

    def is_ever(verdict: str, noise: float) -> bool:
        ratings = _ratings(100, 3, m=noise)
        with patch("frameworks.reports.agreement.verdicts.progress_of", return_value=RATING):
            for size in range(10, 100, 5):
                given = np.where(np.arange(100)[:, None] < size, ratings["m"], np.nan)
                if _verdict(design, ratings | {"m": given}) == verdict:
                    return True
        return _verdict(design, ratings) == verdict

    found = [is_ever(AT_LEVEL, _noise_at_margin()) for _ in range(_SLOW)]
    show_false_claims("stopping at the first pass", found)
    _show_true(
        "an equal rater passes by the end", [is_ever(AT_LEVEL, _NOISE) for _ in range(fewer(20))]
    )


def _design(conversations: int, each: int = 1) -> Design:
    fields = [{"participant": str(at // each)} for at in range(conversations)]
    return Design(fields, dict.fromkeys(_PANEL, "expert") | {"m": "llm"}, _PANEL)


def _ratings(size: int, dimensions: int, mean: float = 3, **noises: Any) -> Ratings:
    """Return the panel's ratings, and those of other raters with this much noise."""
    levels = _generator.normal(mean, 1, (size, dimensions))
    every = dict.fromkeys(_PANEL, _NOISE) | noises
    return {name: rated(_generator, levels, noise) for name, noise in every.items()}


def _verdict(design: Design, ratings: Ratings) -> str:
    return design.rows("verdicts", ratings, only=[design.raters["m"]])[0]["verdict"]


@cache
def _noise_at_margin(mean: float = 3) -> float:
    def shortfall(noise: float) -> float:
        *panel, own = _ratings(2 * POPULATION, 1, mean, m=noise).values()
        return -(panel_verdict({"d": (own[:, 0], np.hstack(panel))}).gap.value or 0)

    return _solve(shortfall, _MARGIN)


def _solve(rising: Callable[[float], float], target: float) -> float:
    """Find the noise at which a figure that rises with it reaches the target."""
    noises = np.linspace(_NOISE, 2 * _NOISE, 8)
    return float(np.interp(target, [rising(noise) for noise in noises], noises))


def _show_true(what: str, is_made: list[bool]) -> None:
    show(f"% true: {what}", 100 * float(np.mean(is_made)), f"of {len(is_made):,}", least=50)
