"""The verdict: whether a rater agrees with gold as well as the panel's own members do.

Each member is left out of gold in turn. The rater and that member are then both scored against the
remaining gold, on the same items, by quadratic kappa. The *gap* is the rater's kappa minus the
member's, averaged over members and dimensions.

The rater is at the panel's level if the gap's 95% interval lies above minus the margin, and
otherwise below the panel if the interval lies below 0. Use this in place of a fixed threshold for
kappa, since how high kappa can go depends on how hard the question is.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from frameworks.reliability.answers import Answers, Floats, Ints, run_starts
from frameworks.reliability.bootstrap import Estimate, Part, Resampling, interval, mean_of_defined
from frameworks.reliability.kappa import kappa_from_sums, kappa_terms, spaced
from frameworks.reliability.notes import DetailedNote, JoinedNotes, WithNotes
from frameworks.reliability.panel import Panel

AT_LEVEL, BELOW, UNDECIDED = "at_panel_level", "below_panel", "undecided"
# Below this many conversations, any figure is too early to tell.
ENOUGH_CONVERSATIONS = 10
# A panel whose own kappa is below this is so near chance that reaching its level says little.
_WEAK_PANEL = 0.2


@dataclass(frozen=True)
class Verdict(WithNotes):
    n: int  # conversations
    verdict: str = UNDECIDED
    gap: Estimate = Estimate()
    more_conversations: int | None = None  # roughly how many an undecided verdict needs
    note: JoinedNotes = JoinedNotes()
    panel_kappa: float | None = None  # the members' mean kappa, which the gap subtracts
    by_dimension: dict[str, "Verdict"] = field(default_factory=dict)

    @property
    def dimensions_below(self) -> list[str]:
        return [name for name, own in self.by_dimension.items() if own.verdict == BELOW]


class _Comparison(NamedTuple):
    """The rater's and one member's kappa with the other members' gold, on one dimension.

    Each array holds the kappa of the data, and then that of each resample.
    """

    dimension: str
    conversations: Ints
    rater: Floats
    member: Floats


def verdict_on(
    dimensions: Mapping[str, tuple[Answers, Panel]], margin: float = 0.1, spacing: str = "scale"
) -> Verdict:
    """Return the verdict, given each dimension's answers and a panel that excludes the rater."""
    if all(len(panel.members) < 2 for _, panel in dimensions.values()):
        notes = ("A verdict needs two members of the gold set besides the rater",)
        nothing = Verdict(0, note=JoinedNotes(*notes))
        return replace(nothing, by_dimension=dict.fromkeys(dimensions, nothing))
    every = [
        (name, part) for name, own in dimensions.items() for part in _terms_by_member(*own, spacing)
    ]
    # Each comparison weighs the same, so a member who has only just begun could swing the gap.
    parts = [
        (name, part) for name, part in every if len(run_starts(part[0])) >= ENOUGH_CONVERSATIONS
    ] or every
    resampling = Resampling([part for _, part in parts])
    comparisons = [
        _Comparison(name, part[0], kappa_from_sums(sums[:, :5]), kappa_from_sums(sums[:, 5:]))
        for (name, part), sums in zip(parts, resampling.sums, strict=False)
    ]
    by_dimension = {}
    for name in dimensions:
        own = [one for one in comparisons if one.dimension == name]
        n = len(np.unique(np.concatenate([one.conversations for one in own]))) if own else 0
        by_dimension[name] = _verdict_from(
            own, n, margin, dropped=sum(o == name for o, _ in every) - len(own)
        )
    whole = _verdict_from(comparisons, resampling.n, margin, dropped=len(every) - len(parts))
    covered = sum(own.gap.value is not None for own in by_dimension.values())
    if 0 < covered < len(dimensions):
        note = DetailedNote(
            f"It covers only {covered} of the {len(dimensions)} dimensions",
            footnote="The verdict covers only some of the dimensions",
            detail=f"{covered} of {len(dimensions)}",
        )
        whole = replace(whole, note=JoinedNotes(note, *whole.notes))
    return replace(whole, by_dimension=by_dimension)


def _terms_by_member(rater: Answers, panel: Panel, spacing: str) -> Iterator[Part]:
    for place, member in enumerate(panel.members):
        others = panel.gold_without(place)
        items = min(rater, others, key=len)
        gold, theirs = others.at(items.items), rater.at(items.items)
        shared = ~(np.isnan(gold) | np.isnan(theirs))
        if shared.any():
            sides = theirs[shared], member.at(items.items[shared])
            terms = [kappa_terms(*spaced(gold[shared], side, spacing)) for side in sides]
            yield items.conversations[shared], np.hstack(terms)


def _verdict_from(comparisons: list[_Comparison], n: int, margin: float, dropped: int) -> Verdict:
    defined = [one for one in comparisons if not np.isnan(one.rater[0] - one.member[0])]
    notes = []
    if 0 < n < ENOUGH_CONVERSATIONS or (dropped and not n):
        notes.append("Too early to tell")
    elif not n:
        notes.append("No overlap with two members of the gold set")
    elif all(len(run_starts(one.conversations)) < ENOUGH_CONVERSATIONS for one in comparisons):
        notes.append(
            f"It is rough: the rater shares under {ENOUGH_CONVERSATIONS} conversations "
            "with each member"
        )
    if dropped and n:
        note = DetailedNote(
            f"Comparisons left out, with under {ENOUGH_CONVERSATIONS} conversations: {dropped}",
            footnote=f"Comparisons that rest on under {ENOUGH_CONVERSATIONS} conversations "
            "are left out",
            detail=f"{dropped} left out",
        )
        notes.append(note)
    if n > 1 and len(defined) < len(comparisons):
        undefined = f"{len(comparisons) - len(defined)} of {len(comparisons)}"
        note = DetailedNote(
            f"{undefined} comparisons had an undefined kappa, and were dropped from both sides",
            footnote="Comparisons with an undefined kappa were dropped from both sides",
            detail=undefined,
        )
        notes.append(note)
    gap, verdict, more, panel_kappa = Estimate(), UNDECIDED, None, None
    if defined:
        figures = mean_of_defined([one.rater - one.member for one in defined])
        gap = Estimate(float(figures[0]), *interval(figures[1:], n))
        panel_kappa = float(np.mean([one.member[0] for one in defined]))
        if n >= ENOUGH_CONVERSATIONS and panel_kappa < _WEAK_PANEL:
            note = DetailedNote(
                f"The panel's own kappa is only {panel_kappa:z.2f}, so its level means little",
                footnote="The panel's own kappa is so low that reaching its level means little",
                detail=f"{panel_kappa:z.2f}",
            )
            notes.append(note)
    if n < ENOUGH_CONVERSATIONS:
        more = ENOUGH_CONVERSATIONS - n
    elif gap.value is not None and gap.low is not None and gap.high is not None:
        if gap.low > -margin:
            verdict = AT_LEVEL
        elif gap.high < 0:
            verdict = BELOW
        else:
            more = _more_conversations_needed(n, gap.value, gap.low, gap.high, margin)
    return Verdict(n, verdict, gap, more, JoinedNotes(*notes), panel_kappa)


def _more_conversations_needed(
    n: int, gap: float, low: float, high: float, margin: float
) -> int | None:
    """Estimate how many more conversations would decide the verdict, rounded up as it is rough.

    This assumes that the gap stays the same while its interval narrows with √n.
    """
    sides = ((gap - low, gap + margin), (high - gap, -gap))
    totals = [n * (half_width / distance) ** 2 for half_width, distance in sides if distance > 1e-9]
    if not totals:
        return None
    more = max(min(totals) - n, 1)
    step = max(5, 10 ** (int(math.log10(more)) - 1))
    return math.ceil(more / step) * step
