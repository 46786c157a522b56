"""The verdict: whether a rater agrees with gold as well as the panel's own members do.

Each member is left out of gold in turn. The rater and that member are then both scored against the
remaining gold, on the same items, by Cohen's kappa. The *gap* is the rater's kappa minus the
member's, averaged over members and dimensions.

The rater is at the panel's level if the gap's 95% interval lies above minus the margin, and
otherwise below the panel if the interval lies below 0. Use this in place of a fixed threshold for
kappa, since how high kappa can go depends on how hard the question is. Where there were several
chances to make a claim, its `Rule` asks for more certainty than that.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import NamedTuple

from frameworks.reliability.answers import Answers, Units
from frameworks.reliability.categories import Space
from frameworks.reliability.intervals import Estimate, holm
from frameworks.reliability.kappa_difference import Difference, mean_differences
from frameworks.reliability.panel import Panel
from frameworks.reliability.pseudo_units import SECOND_HALF

AT_LEVEL, BELOW, UNDECIDED = "at_panel_level", "below_panel", "undecided"
# Below this many conversations, any figure is too early to tell.
ENOUGH_CONVERSATIONS = 10
# A panel whose own kappa is below this is so near chance that a rater who reads nothing would come
# close to its level.
_WEAK_PANEL = 0.2
# `_more_conversations_needed` looks for a sample size that leaves this chance of an undecided
# verdict. The real aim is a chance of 0.2. The constant is far lower, because the true gap in kappa
# may be harder to decide than the observed gap.
_STILL_UNDECIDED = 0.05
_MOST_CONVERSATIONS = 10**6


class Rule(NamedTuple):
    """The circumstances that make a verdict on a rater need more certainty than the usual 95%."""

    # Ratings are still arriving, so a researcher could stop the study at the first pass.
    so_far: bool = False
    # How many judges were tried on this gold. A researcher could report only the best.
    variants: int = 1
    primary: str = ""  # the main dimension, which is exempt from Holm's correction

    @property
    def error_rate(self) -> float:
        """The allowed chance of a false two-sided claim."""
        return 0.003 if self.so_far else 0.05

    def allowance(self, dimensions: int = 1) -> str:
        """The reasons, in words, why this rule asks for more certainty than 95%."""
        parts = {
            "ratings that are still arriving": self.so_far,
            f"the {self.variants} variants tried on this gold": self.variants > 1,
            f"testing {dimensions} dimensions": dimensions > 1,
        }
        return ", and for ".join(part for part, applies in parts.items() if applies)


@dataclass(frozen=True)
class Verdict:
    n: int  # conversations
    verdict: str = UNDECIDED
    gap: Estimate = Estimate()
    more_conversations: int | None = None  # roughly how many an undecided verdict needs
    notes: tuple[str, ...] = ()
    panel_kappa: float | None = None  # the members' mean kappa, which the gap subtracts
    by_dimension: dict[str, "Verdict"] = field(default_factory=dict)
    dimensions_below: list[str] = field(default_factory=list)  # the primary one first


def verdicts_on(
    dimensions: Mapping[str, tuple[Sequence[Answers], Panel, Space | None]],
    places: Sequence[int | None],
    margin: float,
    spacing: str,
    units: Units,
    rules: Sequence[Rule],
) -> list[Verdict]:
    """Return several raters' verdicts, given their answers, the panel and the space by dimension.

    `places` has each rater's index in the panel, or None for a rater outside it. `rules` has
    each rater's rule.
    """
    members = max((len(panel.members) for _, panel, _ in dimensions.values()), default=0)
    alone = Verdict(0, notes=("A verdict needs two members of the gold set besides the rater",))
    alone = replace(alone, by_dimension=dict.fromkeys(dimensions, alone))
    if members < 2:
        return [alone] * len(places)
    left_out = [
        (panel.each_left_out(raters, places), space) for raters, panel, space in dimensions.values()
    ]
    # `SECOND_HALF` is how gold and the members answer the made-up items that widen the interval.
    # The rater answers them as `FIRST_HALF`. See the module `pseudo_units`.
    gaps = mean_differences(
        left_out, len(places), SECOND_HALF, spacing, units, ENOUGH_CONVERSATIONS
    )
    return [
        alone
        if members == 2 and place is not None
        else _overall(whole, dict(zip(dimensions, each, strict=True)), margin, rule)
        for place, rule, (whole, *each) in zip(places, rules, gaps, strict=True)
    ]


def _overall(gaps: Difference, each: dict[str, Difference], margin: float, rule: Rule) -> Verdict:
    (whole,) = _verdicts_together([gaps], margin, rule)
    found: dict[str, Verdict] = {}
    for names in (each.keys() & {rule.primary}, [n for n in each if n != rule.primary]):
        together = _verdicts_together([each[name] for name in names], margin, rule)
        found.update(zip(names, together, strict=True))
    by_dimension = {name: found[name] for name in each}
    below = [name for name, own in found.items() if own.verdict == BELOW]
    covered = sum(own.gap.value is not None for own in by_dimension.values())
    if 0 < covered < len(each):
        note = f"The verdict covers only some of the dimensions ({covered} of {len(each)})"
        whole = replace(whole, notes=(note, *whole.notes))
    return replace(whole, by_dimension=by_dimension, dimensions_below=below)


def _verdicts_together(each: Sequence[Difference], margin: float, rule: Rule) -> list[Verdict]:
    """Decide these verdicts, with Holm's correction for their number."""
    gaps = [one.difference if one.n >= ENOUGH_CONVERSATIONS else Estimate() for one in each]
    above = holm([gap.p_above(-margin) if gap.t else None for gap in gaps])
    below = holm([gap.p_below(0) if gap.t else None for gap in gaps])
    tested = len(above) - above.count(None)
    return [
        _verdict_from(*own, margin, rule, tested) for own in zip(each, above, below, strict=True)
    ]


def _verdict_from(
    gaps: Difference,
    p_above: float | None,
    p_below: float | None,
    margin: float,
    rule: Rule,
    tested: int,
) -> Verdict:
    gap, notes, kappa = gaps.difference, _what_it_rests_on(gaps), gaps.kappa_a
    verdict, more = UNDECIDED, None
    if gaps.n < ENOUGH_CONVERSATIONS:
        more = ENOUGH_CONVERSATIONS - gaps.n
    elif p_above is not None and p_below is not None:
        # Only the threshold for passing is divided by the number of variants tried. Picking the
        # best variant makes a false pass likelier, but not a false failure.
        to_fail, to_pass = rule.error_rate / 2, rule.error_rate / 2 / rule.variants
        is_clear = gap.low is not None and gap.low > -margin
        if p_below < to_fail and not is_clear:
            verdict = BELOW
        elif kappa is not None and kappa < _WEAK_PANEL:
            why = f"A pass needs a panel whose own kappa is at least {_WEAK_PANEL}"
            notes.append(f"{why} (it is {kappa:z.2f})")
        elif p_above < to_pass:
            verdict = AT_LEVEL
        else:
            more = _more_conversations_needed(gaps, margin, to_pass / tested, to_fail / tested)
            if is_clear:
                why = rule.allowance(tested)
                notes.append(f"The interval clears the margin, but a pass must allow for {why}")
            elif gap.high is not None and gap.high < 0:
                why = rule._replace(variants=1).allowance(tested)
                notes.append(f"The interval is under 0, but a shortfall must allow for {why}")
    return Verdict(gaps.n, verdict, gap, more, tuple(notes), kappa)


def _what_it_rests_on(gaps: Difference) -> list[str]:
    n, dropped = gaps.n, gaps.dropped
    notes = []
    if 0 < n < ENOUGH_CONVERSATIONS or (dropped and not n):
        notes.append("Too early to tell")
    elif not n:
        notes.append("No overlap with two members of the gold set")
    elif gaps.largest < ENOUGH_CONVERSATIONS:
        notes.append(f"It rests on under {ENOUGH_CONVERSATIONS} conversations with each member")
    if dropped and n:
        small = f"Comparisons on under {ENOUGH_CONVERSATIONS} conversations"
        notes.append(f"{small} are left out ({dropped})")
    if n > 1 and gaps.undefined:
        undefined = f"{gaps.undefined} of {gaps.comparisons}"
        notes.append(f"Comparisons with an undefined kappa are left out ({undefined})")
    return notes


def _more_conversations_needed(
    gaps: Difference, margin: float, to_pass: float, to_fail: float
) -> int | None:
    """Estimate how many more conversations would probably decide the verdict at these error rates.

    The gap is the rater's kappa minus the panel's. A verdict is undecided while the gap lies in a
    range that shrinks with √n. New conversations will also move the gap, by about its standard
    error. So this finds a size at which the gap is unlikely to be in that range. The result is
    rounded up, because it is only rough.
    """
    from scipy.special import stdtrit

    assert gaps.difference.t
    n, (gap, error, freedom) = gaps.n, gaps.difference.t
    passing, failing, shown = (-error * stdtrit(freedom, [to_pass, to_fail, 0.025])).tolist()
    total = float(n)
    while total < _MOST_CONVERSATIONS:
        total *= 1.2
        narrowing = math.sqrt(n / total)
        later = NormalDist(gap, error * math.sqrt(1 - n / total))
        passes_above = passing * narrowing - margin
        fails_below = min(-failing * narrowing, shown * narrowing - margin)
        if later.cdf(passes_above) - later.cdf(fails_below) <= _STILL_UNDECIDED:
            step = max(5, 10 ** (int(math.log10(total - n)) - 1))
            return math.ceil((total - n) / step) * step
    return None
