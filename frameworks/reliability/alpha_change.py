"""The change in a group's alpha from one round of rating to the next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from frameworks.reliability.answers import Answers, Ints, Units
from frameworks.reliability.categories import Space
from frameworks.reliability.group import Group
from frameworks.reliability.group_agreement import alpha_of
from frameworks.reliability.intervals import Estimate, Figures

Pair = tuple[Answers, Answers]  # a member's answers in the earlier round and in the later

_LIKE_SHARE = 0.75


class RoundAlpha(NamedTuple):
    n: int  # conversations
    alpha: Estimate
    items: int


class AlphaChange(NamedTuple):
    before: RoundAlpha
    after: RoundAlpha
    change: Estimate
    p: float | None  # two-sided
    is_paired: bool
    behind: list[int]  # the indexes of the members left out for rating much less in one round


def alpha_change(
    pairs: Sequence[Pair], space: Space, units: Units, lacks_discussed: bool
) -> AlphaChange:
    """Compare Krippendorff's alpha between two rounds of rating by the same panel.

    A conversation that is in both rounds must have the same number in both.

    A poor rater must not make a round look better by rating less in it. So if at least half of the
    later round's conversations were in the earlier one, only items that a member rated in both
    rounds are used. Otherwise, members whose share of the ratings differs much between the rounds
    are left out.

    `lacks_discussed` means that the later round omits the conversations that the panel discussed,
    which had the worst agreement. Dropping them from the earlier round shows a false fall if they
    were only unlucky. Keeping them shows a false rise if they were truly hard. So the earlier alpha
    keeps them, and the change's interval and p cover both choices.
    """
    earlier_ids, later_ids = (_shared(Group([pair[side] for pair in pairs])) for side in (0, 1))
    is_paired = 2 * len(np.intersect1d(earlier_ids, later_ids)) >= len(later_ids) > 0
    is_plain = is_paired and not lacks_discussed
    behind = [] if is_plain else _behind(pairs)
    kept = [pair for at, pair in enumerate(pairs) if at not in behind]
    in_both = [(a[np.isin(a.items, b.items)], b[np.isin(b.items, a.items)]) for a, b in kept]
    first, second, change = _compared(in_both if is_plain else kept, space, units)
    p = change.p
    if is_paired and lacks_discussed:
        change, p = _spanning(change, _compared(in_both, space, units)[2])
    return AlphaChange(first, second, change, p, is_paired, behind)


def _compared(
    pairs: Sequence[Pair], space: Space, units: Units
) -> tuple[RoundAlpha, RoundAlpha, Estimate]:
    groups = [Group([pair[side] for pair in pairs]) for side in (0, 1)]
    alphas = [alpha_of(group, space, units) for group in groups]
    first, second = map(_of_round, groups, alphas)
    if first.alpha.value is None or second.alpha.value is None:
        return first, second, Estimate()
    change = Figures.joined(alphas).combined([-1, 1]).estimate()
    has_interval = first.alpha.low is not None and second.alpha.low is not None
    return first, second, change if has_interval else Estimate(change.value)


def _spanning(one: Estimate, other: Estimate) -> tuple[Estimate, float | None]:
    """Return the first estimate with an interval that covers both estimates' intervals.

    Also return the two-sided p of the claim that both lie on the same side of 0.
    """
    if one.low is None or one.high is None or other.low is None or other.high is None:
        return Estimate(one.value), None
    rose, fell = max(one.p_above(0), other.p_above(0)), max(one.p_below(0), other.p_below(0))
    spanning = Estimate(one.value, min(one.low, other.low), max(one.high, other.high))
    return spanning, min(2 * rose, 2 * fell, 1.0)


def _behind(pairs: Sequence[Pair]) -> list[int]:
    counts = np.array([[len(pair[side]) for pair in pairs] for side in (0, 1)])
    if np.count_nonzero(counts, axis=1).min() < 2:
        return []
    shares = counts / counts.max(axis=1, keepdims=True)
    return np.flatnonzero(shares.min(axis=0) < _LIKE_SHARE * shares.max(axis=0)).tolist()


def _shared(group: Group) -> Ints:
    return np.unique(group.conversations[group.sizes > 1])


def _of_round(group: Group, alpha: Figures) -> RoundAlpha:
    n, items = len(_shared(group)), int((group.sizes > 1).sum())
    return RoundAlpha(n, alpha.estimate(group.raters_an_item) if n > 1 else Estimate(), items)
