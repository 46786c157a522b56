"""Agreement within a group of raters: Krippendorff's alpha, ICC, AC2 and exact agreement."""

from collections.abc import Sequence
from dataclasses import dataclass

from frameworks.reliability.ac2 import ac2_from_sums, ac2_terms, point_counts
from frameworks.reliability.alpha import alpha_from_sums, alpha_terms
from frameworks.reliability.answers import Answers
from frameworks.reliability.bootstrap import Estimate, Resampling, estimate, mean_of_defined
from frameworks.reliability.group import Group
from frameworks.reliability.icc import icc_from_sums, icc_terms
from frameworks.reliability.notes import DetailedNote, JoinedNotes, WithNotes

# A note warns of skew if one point has this share of the answers and AC2 is this far above alpha.
_SKEWED_SHARE = 0.6
_SKEWED_GAP = 0.2


@dataclass(frozen=True)
class GroupAgreement(WithNotes):
    n: int  # items with at least two answers
    alpha_interval: Estimate = Estimate()
    alpha_ordinal: Estimate = Estimate()
    icc_2_1: Estimate = Estimate()
    icc_2_k: Estimate = Estimate()
    gwet_ac2: Estimate = Estimate()
    exact: float | None = None
    note: JoinedNotes = JoinedNotes()


def agreement_within(members: Sequence[Answers], scale: tuple[int, int]) -> GroupAgreement:
    group = Group([member for member in members if len(member)])
    shared = group.sizes > 1
    n = int(shared.sum())
    if n < 2:
        return GroupAgreement(
            n, note=JoinedNotes("One shared item is too few" if n else "No overlap")
        )

    alpha = estimate(alpha_terms(group), alpha_from_sums)
    ac2 = estimate(ac2_terms(group, scale), ac2_from_sums)
    complete = icc_terms(group)
    resampling = Resampling([complete])
    single, average = map(resampling.estimate, icc_from_sums(resampling.sums[0]))
    counts, sizes = point_counts(group, scale)[shared], group.sizes[shared]
    exact = float(((counts * (counts - 1)).sum(axis=1) / (sizes * (sizes - 1))).mean())
    shares = counts.sum(axis=0) / counts.sum()

    notes = []
    if alpha.value is None:
        notes.append("Alpha and ICC are undefined: every answer is the same")
    elif shares.max() >= _SKEWED_SHARE and (ac2.value or 0) - alpha.value >= _SKEWED_GAP:
        notes.append(_skew_note(shares.max(), scale[0] + int(shares.argmax()), exact))
    if len(complete[0]) < n:
        notes.append(_icc_note(len(complete[0]), n, len(group.members)))
    if alpha.value is not None and average.value is None and len(complete[0]) > 1:
        notes.append("ICC(2,k) is undefined: the items differ too little")
    if alpha.value is not None and alpha.low is None:
        notes.append("Too few conversations for an interval")
    ordinal = estimate(alpha_terms(group, ordinal=True), alpha_from_sums)
    return GroupAgreement(n, alpha, ordinal, single, average, ac2, exact, JoinedNotes(*notes))


def alpha_across(dimensions: Sequence[Sequence[Answers]]) -> tuple[int, Estimate, Estimate]:
    """Return the number of conversations, the mean interval alpha, and the pooled alpha.

    The mean is over the dimensions. Pooling instead treats each dimension of a conversation as one
    more item. The pooled alpha tends to be higher, because it also gives credit for telling the
    dimensions apart.
    """
    resampling = Resampling([alpha_terms(Group(members)) for members in dimensions])
    mean = mean_of_defined([alpha_from_sums(sums) for sums in resampling.sums])
    pooled = alpha_from_sums(sum(resampling.sums[1:], resampling.sums[0]))
    return resampling.n, resampling.estimate(mean), resampling.estimate(pooled)


def _skew_note(share: float, point: int, exact: float) -> str:
    return DetailedNote(
        f"Skewed: {share:.0%} of the answers are {point}, which depresses kappa, alpha and ICC; "
        f"exact agreement is {exact:.0%}",
        footnote="Most answers are the same, which lowers kappa, alpha and ICC. "
        "Look at exact agreement and AC2 as well",
        detail=f"{share:.0%} are {point}",
    )


def _icc_note(items: int, shared: int, raters: int) -> str:
    return DetailedNote(
        f"ICC uses the {items:,} items that all {raters:,} rated",
        footnote="ICC uses only the items that every rater in the group rated",
        detail=f"{items:,} of {shared:,} items",
    )
