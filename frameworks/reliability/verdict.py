"""Whether a rater agrees with gold as well as its members do.

Like is compared with like: for each member e, on the same items, kappa(rater, gold without e) minus
kappa(e, gold without e). The gap is the mean over members and dimensions.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from frameworks.reliability.answers import Answers, Floats
from frameworks.reliability.bootstrap import Estimate, Part, Resampling, interval, mean_of_defined
from frameworks.reliability.kappa import kappa_from_sums, kappa_terms, spaced
from frameworks.reliability.panel import Panel

AT_LEVEL, BELOW, UNDECIDED = "at_panel_level", "below_panel", "undecided"
# Below this many conversations, any figure is too early to tell.
ENOUGH = 10


@dataclass(frozen=True)
class Verdict:
    n: int  # conversations
    verdict: str = UNDECIDED
    gap: Estimate = Estimate()
    more_conversations: int | None = None  # about how many would settle an undecided verdict
    note: str = ""
    by_dimension: dict[str, "Verdict"] = field(default_factory=dict)

    @property
    def dimensions_below(self) -> list[str]:
        return [name for name, own in self.by_dimension.items() if own.verdict == BELOW]


def verdict_on(
    dimensions: Mapping[str, tuple[Answers, Panel]], margin: float = 0.1, spacing: str = "scale"
) -> Verdict:
    """Each dimension has the rater's answers, and a panel that does not include the rater."""
    if all(len(panel.members) < 2 for _, panel in dimensions.values()):
        nothing = Verdict(0, note="A verdict needs two members of the gold set besides the rater")
        return Verdict(0, note=nothing.note, by_dimension=dict.fromkeys(dimensions, nothing))
    parts = [(name, part) for name, own in dimensions.items() for part in _parts(*own, spacing)]
    resampling = Resampling([part for _, part in parts])
    gaps = [
        kappa_from_sums(sums[:, :5]) - kappa_from_sums(sums[:, 5:])
        for sums in resampling.sums[: len(parts)]
    ]
    by_dimension = {}
    for name in dimensions:
        own = [at for at, (owner, _) in enumerate(parts) if owner == name]
        n = len(np.unique(np.concatenate([parts[at][1][0] for at in own]))) if own else 0
        by_dimension[name] = _judged([gaps[at] for at in own], n, margin, {})
    return _judged(gaps, resampling.n, margin, by_dimension)


def _parts(rater: Answers, panel: Panel, spacing: str) -> Iterator[Part]:
    for place, member in enumerate(panel.members):
        others = panel.gold_without(place)
        items = min(rater, others, key=len)
        gold, theirs = others.at(items.items), rater.at(items.items)
        shared = ~(np.isnan(gold) | np.isnan(theirs))
        if shared.any():
            sides = theirs[shared], member.at(items.items[shared])
            terms = [kappa_terms(*spaced(gold[shared], side, spacing)) for side in sides]
            yield items.conversations[shared], np.hstack(terms)


def _judged(gaps: list[Floats], n: int, margin: float, by_dimension: dict[str, Verdict]) -> Verdict:
    defined = [gap for gap in gaps if not np.isnan(gap[0])]
    notes = []
    if not n:
        notes.append("No overlap with two members of the gold set")
    elif n < ENOUGH:
        notes.append("Too early to tell")
    if n > 1 and len(defined) < len(gaps):
        notes.append(
            f"{len(gaps) - len(defined)} of {len(gaps)} comparisons had an undefined kappa, "
            "and were dropped from both sides"
        )
    gap, verdict, more = Estimate(), UNDECIDED, None
    if defined:
        figures = mean_of_defined(defined)
        gap = Estimate(float(figures[0]), *interval(figures[1:], n))
    if n < ENOUGH:
        more = ENOUGH - n
    elif gap.value is not None and gap.low is not None and gap.high is not None:
        if gap.low > -margin:
            verdict = AT_LEVEL
        elif gap.high < 0:
            verdict = BELOW
        else:
            more = _more_needed(n, gap.value, gap.low, gap.high, margin)
    return Verdict(n, verdict, gap, more, "; ".join(notes), by_dimension)


def _more_needed(n: int, gap: float, low: float, high: float, margin: float) -> int | None:
    """If the gap stays put while its interval narrows with √n. Rounded up, since it is rough."""
    sides = ((gap - low, gap + margin), (high - gap, -gap))
    totals = [n * (reach / room) ** 2 for reach, room in sides if room > 1e-9]
    if not totals:
        return None
    more = max(min(totals) - n, 1)
    step = max(5, 10 ** (int(math.log10(more)) - 1))
    return math.ceil(more / step) * step
