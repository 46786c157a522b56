"""A newcomer's mean kappa, beside the panel's own on the same conversations."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from frameworks.reliability.answers import Answers
from frameworks.reliability.kappa import kappa_value
from frameworks.reliability.paired import Paired

Sides = tuple[Answers, Answers]  # gold, and the answers that are scored against it


class Trial(NamedTuple):
    """Both figures are None if no dimension has a kappa."""

    kappa: float | None
    panel_kappa: float | None

    def passes(self, share: float) -> bool | None:
        """None when the panel does no better than chance, and so sets no bar."""
        if self.kappa is None or self.panel_kappa is None or self.panel_kappa <= 0:
            return None
        return self.kappa >= share * self.panel_kappa


def trial(
    dimensions: Iterable[tuple[Sides, Sequence[Sides]]], conversations: Sequence[int]
) -> Trial:
    """Each dimension gives the newcomer's sides, and each member's against the others' gold.

    A dimension with an undefined kappa drops from both means. One that the newcomer answered
    for under half of its gold counts as 0, so that "not applicable" evades nothing.
    """
    own, bars = [], []
    for (gold, answers), members in dimensions:
        defined = [k for sides in members if (k := _kappa(*sides, conversations)) is not None]
        asked = gold[np.isin(gold.conversations, conversations)]
        is_evaded = np.isnan(answers.at(asked.items)).sum() > len(asked) / 2
        kappa = 0.0 if is_evaded else _kappa(asked, answers, conversations)
        if defined and kappa is not None:
            own.append(kappa)
            bars.append(fmean(defined))
    return Trial(fmean(own), fmean(bars)) if own else Trial(None, None)


def _kappa(gold: Answers, answers: Answers, conversations: Sequence[int]) -> float | None:
    asked = gold[np.isin(gold.conversations, conversations)]
    return kappa_value(Paired(asked.values, answers.at(asked.items)))
