"""Scores a qualification: a new rater's mean kappa and the panel's, against the same gold."""

from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

import numpy as np

from frameworks.reliability.answers import Answers
from frameworks.reliability.kappa import kappa_value
from frameworks.reliability.panel import Panel
from frameworks.reliability.rater_pairs import Paired


class QualificationScore(NamedTuple):
    """The new rater's and the panel's mean kappa. Both are None if no dimension has a kappa."""

    kappa: float | None = None
    panel_kappa: float | None = None

    def passes(self, share: float) -> bool | None:
        """Say whether the rater reaches this share of the panel's kappa.

        The answer is None if the panel does no better than chance, and so sets no standard.
        """
        if self.kappa is None or self.panel_kappa is None or self.panel_kappa <= 0:
            return None
        return self.kappa >= share * self.panel_kappa


def qualification_score(dimensions: Iterable[tuple[Panel, Answers]]) -> QualificationScore:
    """Score the new rater and each member in turn against the gold of the other members.

    The new rater is not scored against the whole panel's gold, which has less error and so is
    easier to agree with. If the rater's or the member's kappa is undefined, both are dropped.
    """
    means = []
    for panel, answers in dimensions:
        kappas = [
            (_kappa(gold, answers, panel), kappa_value(Paired.of(gold, member), space=panel.space))
            for at, member in enumerate(panel.members)
            for gold in [panel.gold_without(at)]
        ]
        if defined := [pair for pair in kappas if None not in pair]:
            means.append(np.mean(np.array(defined), axis=0))
    return QualificationScore(*map(fmean, zip(*means, strict=True)))


def kappa_with_gold(dimensions: Iterable[tuple[Panel, Answers]]) -> float | None:
    """Return the new rater's mean kappa with the whole gold, adjudicated values included."""
    kappas = [_kappa(panel.gold, answers, panel) for panel, answers in dimensions]
    defined = [kappa for kappa in kappas if kappa is not None]
    return fmean(defined) if defined else None


def _kappa(gold: Answers, answers: Answers, panel: Panel) -> float | None:
    """Return a rater's kappa, or 0 if they answered under half of the items that have gold.

    Otherwise a rater could avoid a hard dimension by answering "not applicable".
    """
    if np.isnan(answers.at(panel.gold.items)).sum() > len(panel.gold) / 2:
        return 0.0
    return kappa_value(Paired.of(gold, answers), space=panel.space)
