"""How true plans are: the mean plan from many pilots, beside studies of the planned size."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measuring import show
from benchmarks.simulated import Design, fewer, open_site, rated
from frameworks.reliability.answers import Floats
from frameworks.reliability.verdict import AT_LEVEL

_DIMENSIONS = 3
_PILOT = 50  # conversations


class Setting(NamedTuple):
    conversations: int = 100
    members: int = 3
    mean: float = 3.0  # before rounding. With 0.3, 80% of the ratings are 1.
    unit: str = "conversation"
    each: int = 1  # conversations in a unit
    pilot_members: int = 3
    difference: float = 0.6


class Figures(NamedTuple):
    verdict_chance: float
    contrast_chance: float
    alpha_width: float
    contrast_width: float


_SETTINGS = {
    "50 by 3": Setting(50, difference=0.9),
    "100 by 2": Setting(members=2),
    "100 by 3": Setting(),
    "200 by 3": Setting(200, difference=0.4),
    "100 by 3, from two members": Setting(pilot_members=2),
    "200 by 3, skewed": Setting(200, mean=0.3, difference=0.2),
    "participants of 4": Setting(200, unit="participant", each=4),
    "contexts of 2": Setting(unit="context_id", each=2, difference=0.45),
}


def _design(setting: Setting, size: int, members: int) -> Design:
    """A context has a reply of each system, and a participant has one system."""
    alike = setting.each if setting.unit == "participant" else 1
    fields = [
        {setting.unit: str(at // setting.each), "system": "AB"[at // alike % 2]}
        for at in range(size)
    ]
    panel = [f"m{at}" for at in range(members)]
    return Design(fields, dict.fromkeys([*panel, "new"], "expert"), panel)


def _ratings(generator: np.random.Generator, setting: Setting, design: Design) -> dict[str, Floats]:
    """Dimensions share part of the truth and of raters' errors, and a unit part of the truth."""
    size = len(design.conversations)
    of_unit = generator.normal(0, 0.7, (size, 1))[np.arange(size) // setting.each]
    levels = of_unit + generator.normal(setting.mean, 0.7, (size, _DIMENSIONS))
    return {
        name: rated(generator, levels + generator.normal(0, 0.4, (size, 1)), 0.6)
        for name in design.raters
    }


def planned(setting: Setting, pilots: int) -> Figures:
    generator, found = np.random.default_rng(1), []
    design = _design(setting, _PILOT, setting.pilot_members)
    first = design.study.dimensions[0].key
    for _ in range(pilots):
        ratings = _ratings(generator, setting, design)
        rows = design.rows("plan", ratings, difference=setting.difference, only_dimension=first)
        size = setting.conversations, setting.members
        if own := [row for row in rows if (row["conversations"], row["raters_each"]) == size]:
            verdict, alpha, contrast = own
            widths = alpha["half_width"], contrast["half_width"]
            found.append((verdict["chance"] or 0, contrast["chance"], *widths))
    return Figures(*np.mean(found, axis=0))


def real(setting: Setting, studies: int) -> Figures:
    """Run studies of the planned size. On the first dimension, B is better by the difference."""
    from frameworks.reliability.intervals import holm

    generator, found = np.random.default_rng(2), []
    design = _design(setting, setting.conversations, setting.members)
    is_b = np.array([one.metadata["system"] == "B" for one in design.study.conversations.all()])
    lead = np.outer(is_b, np.eye(_DIMENSIONS)[0] * setting.difference)
    for _ in range(studies):
        ratings = _ratings(generator, setting, design)
        [verdict] = design.rows("verdicts", ratings, only=[design.raters["new"]])
        alpha = design.rows("groups", ratings)[0]
        rows = design.rows("contrasts", {name: own + lead for name, own in ratings.items()})
        rows = [row for row in rows if row["source"] == "gold"][:_DIMENSIONS]
        is_detected = (holm([row["p"] for row in rows])[0] or 0) < 0.05
        widths = _half_width(alpha, "alpha_interval"), _half_width(rows[0], "difference")
        found.append((verdict["verdict"] == AT_LEVEL, is_detected, *widths))
    return Figures(*np.mean(found, axis=0))


def _half_width(row: dict, column: str) -> float:
    return (row[f"{column}_high"] - row[f"{column}_low"]) / 2


def run(scratch: Path) -> None:
    open_site(scratch)
    for name, setting in _SETTINGS.items():
        plans, truths = planned(setting, fewer(10)), real(setting, fewer(4))
        for figure, plan, truth in zip(Figures._fields, plans, truths, strict=True):
            is_chance = figure.endswith("chance")
            off = abs(plan - truth) / (1 if is_chance else truth)
            detail = f"planned {plan:.3f}, found {truth:.3f}"
            show(f"{name}: {figure} off by", off, detail, most=0.1 if is_chance else 0.15)
