"""Agreement within a group of raters: Krippendorff's alpha, and the measures beside it.

Use alpha for raters who need not have rated the same items: a missing rating is left out, and never
counted as a category. Choose its interval form if the points of the scale are equally far apart,
and the ordinal form if only their order matters.

ICC(2,1) and ICC(2,k) are those of Shrout and Fleiss (1979): two-way random effects, absolute
agreement. Use the first if a single rater's ratings will be used, and the second for the mean of k.

Report Gwet's AC2, with quadratic weights on rounded values, when most answers are the same. Kappa
and alpha are then low even though the raters mostly agree, and AC2 is not.

Categories have nominal alpha, Fleiss's kappa and Gwet's AC1, which serves as AC2 does on a scale.
A preference has both sets of figures.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from frameworks.reliability import nominal
from frameworks.reliability.answers import CONVERSATIONS, Answers, Floats, Units
from frameworks.reliability.categories import OUTCOMES, Options, Space, as_outcomes
from frameworks.reliability.confusion import points_of
from frameworks.reliability.correlation import centred_ranks
from frameworks.reliability.group import Group
from frameworks.reliability.intervals import Estimate, Figures, or_none, ratio
from frameworks.reliability.pseudo_units import Preferences, Scale, nearest_points, smoothed_ranks

# A note warns of skew if one point has this share of the answers and AC2 is this far above alpha.
_SKEWED_SHARE = 0.6
_SKEWED_GAP = 0.2


@dataclass(frozen=True)
class GroupAgreement:
    n: int  # items with at least two answers
    alpha_interval: Estimate = Estimate()
    alpha_ordinal: Estimate = Estimate()
    icc_2_1: Estimate = Estimate()
    icc_2_k: Estimate = Estimate()
    gwet_ac2: Estimate = Estimate()
    exact: float | None = None
    notes: tuple[str, ...] = ()
    alpha_nominal: Estimate = Estimate()
    fleiss_kappa: Estimate = Estimate()
    gwet_ac1: Estimate = Estimate()

    @property
    def alpha(self) -> Estimate:
        """The interval alpha, or for categories, which have none, the nominal alpha."""
        return self.alpha_nominal if self.alpha_interval.value is None else self.alpha_interval


def agreement_within(members: Sequence[Answers], space: Space, units: Units) -> GroupAgreement:
    group = Group([member for member in members if len(member)])
    n = int((group.sizes > 1).sum())
    if n < 2:
        return GroupAgreement(n, notes=("One shared item is too few" if n else "No overlap",))
    if isinstance(space, Options):
        return _on_categories(group, n, space, units)
    found = _on_a_scale(group, n, space, units)
    if not isinstance(space, Preferences):
        return found
    outcomes = _on_categories(Group([as_outcomes(m, space) for m in members]), n, OUTCOMES, units)
    names = "alpha_nominal", "fleiss_kappa", "gwet_ac1"
    return replace(found, **{name: getattr(outcomes, name) for name in names})


def _on_categories(group: Group, n: int, options: Options, units: Units) -> GroupAgreement:
    shared, raters = group.sizes > 1, group.raters_an_item
    alpha = nominal.alpha(group, options, units).estimate(raters)
    gwet = nominal.gwet_ac1(group, options, units).estimate(raters=1)
    answers = group.values[shared.repeat(group.sizes)]
    commonest = np.mean([one.table(answers).mean(axis=0).max() for one in options.questions])

    notes = []
    if alpha.value is None:
        why = "every answer is the same" if options.shares(answers).any() else "nobody chose this"
        notes.append(f"Alpha and kappa are undefined: {why}")
    elif commonest >= _SKEWED_SHARE and (gwet.value or 0) - alpha.value >= _SKEWED_GAP:
        most = f"{commonest:.0%} are the same"
        notes.append(f"Skewed answers lower kappa and alpha, so look at AC1 too ({most})")
    if alpha.value is not None and alpha.low is None:
        notes.append(f"Too few {units.name}s for an interval")
    return GroupAgreement(
        n,
        exact=1 - float(options.disagreement(group)[shared].mean()),
        notes=tuple(notes),
        alpha_nominal=alpha,
        fleiss_kappa=nominal.fleiss_kappa(group, options, units).estimate(raters),
        gwet_ac1=gwet,
    )


def _on_a_scale(group: Group, n: int, scale: Scale, units: Units) -> GroupAgreement:
    alpha = interval_alpha(group, scale, units).estimate(group.raters_an_item)
    terms, pseudo = _ac2_terms(group, scale), _ac2_terms(group.pseudo_units(scale), scale)
    unit, shared = units.of(group.conversations), group.sizes > 1
    # An item with one answer shows no agreement, so its unit adds no degree of freedom.
    compared = len(np.unique(unit[shared]))
    (gwet,) = Figures.of(_ac2_from_sums, terms, unit, pseudo=pseudo).estimates(1, units=compared)
    complete, single, average = iccs(group, scale, units)
    counts, sizes = _point_counts(group, scale)[shared], group.sizes[shared]
    exact = float(((counts * (counts - 1)).sum(axis=1) / (sizes * (sizes - 1))).mean())
    shares = counts.sum(axis=0) / counts.sum()

    notes = []
    if alpha.value is None:
        notes.append("Alpha and ICC are undefined: every answer is the same")
    elif shares.max() >= _SKEWED_SHARE and (gwet.value or 0) - alpha.value >= _SKEWED_GAP:
        commonest = "the same" if isinstance(scale, Preferences) else scale[0] + shares.argmax()
        most = f"{shares.max():.0%} are {commonest}"
        notes.append(f"Skewed answers lower kappa, alpha and ICC, so look at AC2 too ({most})")
    if complete < n:
        notes.append(f"ICC uses only the items that the whole group rated ({complete:,} of {n:,})")
    if alpha.value is not None and average.value is None and complete > 1:
        notes.append("ICC(2,k) is undefined: the items differ too little")
    if alpha.value is not None and alpha.low is None:
        notes.append(f"Too few {units.name}s for an interval")
    ordinal = _ordinal_alpha(group, scale, units)
    return GroupAgreement(n, alpha, ordinal, single, average, gwet, exact, tuple(notes))


def alpha_across(
    dimensions: Sequence[tuple[Sequence[Answers], Space]], units: Units = CONVERSATIONS
) -> tuple[int, Estimate, Estimate]:
    """Return the number of conversations, the mean alpha, and the pooled alpha.

    The mean is over the dimensions. Pooling instead treats each dimension of a conversation as one
    more item. The pooled alpha tends to be higher, because it also gives credit for telling the
    dimensions apart. It is empty unless all the dimensions are scales.
    """
    groups = [(Group(members), space) for members, space in dimensions]
    groups = [(group, space) for group, space in groups if (group.sizes > 1).any()]
    if not groups:
        return 0, Estimate(), Estimate()
    raters = float(np.median([group.raters_an_item for group, _ in groups]))
    mean = Figures.joined([alpha_of(group, space, units) for group, space in groups]).mean()
    conversations = np.concatenate([group.conversations[group.sizes > 1] for group, _ in groups])
    n = len(np.unique(conversations))
    scales = [(group, space) for group, space in groups if not isinstance(space, Options)]
    if len(scales) < len(groups):
        return n, mean.estimate(raters), Estimate()
    pooled = Figures.of(
        _alpha_from_sums,
        np.vstack([alpha_terms(group) for group, _ in groups]),
        units.of(conversations),
        pseudo=np.vstack([alpha_terms(group.pseudo_units(scale)) for group, scale in scales]),
    )
    return n, mean.estimate(raters), pooled.estimate(raters)


def alpha_of(group: Group, space: Space, units: Units) -> Figures:
    """Return Krippendorff's alpha: interval on a scale, and nominal for categories."""
    if isinstance(space, Options):
        return nominal.alpha(group, space, units)
    return interval_alpha(group, space, units)


def interval_alpha(group: Group, scale: Scale, units: Units) -> Figures:
    unit = units.of(group.conversations[group.sizes > 1])
    pseudo = alpha_terms(group.pseudo_units(scale))
    return Figures.of(_alpha_from_sums, alpha_terms(group), unit, pseudo=pseudo)


def _ordinal_alpha(group: Group, scale: Scale, units: Units) -> Estimate:
    """Return Krippendorff's ordinal alpha, which is his interval alpha computed on mid-ranks.

    The jackknife does not rank the answers again after leaving some out.
    """
    counts = (group.sizes > 1).repeat(group.sizes).astype(float)
    exact = alpha_terms(group, centred_ranks(group.values, counts) / len(counts))
    made_up, one = group.pseudo_units(scale), np.zeros(len(counts), np.int64)
    ranks, [added] = smoothed_ranks(group.values, made_up.values[None], scale, one, 1, counts)
    terms, pseudo = alpha_terms(group, ranks), alpha_terms(made_up, added)
    unit = units.of(group.conversations[group.sizes > 1])
    found = Figures.of(_alpha_from_sums, terms, unit, pseudo=pseudo)
    values = _alpha_from_sums(exact.sum(axis=0, keepdims=True))
    return replace(found, values=values).estimate(group.raters_an_item)


def alpha_terms(group: Group, values: Floats | None = None) -> Floats:
    """Return the terms for `_alpha_from_sums`, for each item with at least two answers."""
    values = group.values if values is None else values
    observed = group.squared_differences(values) / (group.sizes - 1).clip(min=1)
    terms = np.column_stack([group.sizes, group.sums(values), group.sums(values**2), observed])
    return terms[group.sizes > 1]


def _alpha_from_sums(sums: Floats) -> Floats:
    n, total, squares, observed = sums.T
    return 1 - ratio((n - 1) * observed, 2 * (n * squares - total**2), n * squares)


def iccs(group: Group, scale: Scale, units: Units) -> tuple[int, Estimate, Estimate]:
    """Return the number of items that every member rated, and both ICCs on those items."""
    k = len(group.members)
    complete = group.sizes == k
    if (n := int(complete.sum())) < 2:
        return n, Estimate(), Estimate()
    items = group.items[complete]
    terms = _icc_terms(np.column_stack([member.at(items) for member in group.members]))
    pseudo = _icc_terms(group.pseudo_units(scale, k).values.reshape(4, k))
    # Give every member the mean of the made-up answers, so that the result does not depend on the
    # members' order.
    pseudo[:, 3:] = pseudo[:, 3:].mean(axis=1, keepdims=True)
    unit = units.of(group.conversations[complete])
    single = Figures.of(_icc_from_sums, terms, unit, pseudo=pseudo).estimate(k)
    if single.value is None or 1 + (k - 1) * single.value < 1e-9:
        return n, single, Estimate()
    # Derive ICC(2,k) from ICC(2,1) by the Spearman-Brown formula. The formula has no lower limit,
    # so the bounds are clipped.
    given = np.array([single.value, single.low, single.high], float)
    stepped = k * given / (1 + (k - 1) * given).clip(min=1e-9)
    average, low, high = or_none(stepped.clip(min=min(stepped[0], -1)))
    return n, single, Estimate(average, low, high)


def _icc_terms(table: Floats) -> Floats:
    columns = [np.ones(len(table)), table.sum(axis=1) ** 2, (table**2).sum(axis=1), table]
    return np.column_stack(columns)


def _icc_from_sums(sums: Floats) -> Floats:
    n, item_squares, squares, by_rater = sums[:, 0], sums[:, 1], sums[:, 2], sums[:, 3:]
    n, k = np.where(n > 1, n, np.nan), by_rater.shape[1]
    correction = by_rater.sum(axis=1) ** 2 / (n * k)
    between_items = item_squares / k - correction
    between_raters = (by_rater**2).sum(axis=1) / n - correction
    items, raters = between_items / (n - 1), between_raters / (k - 1)
    error = (squares - correction - between_items - between_raters) / ((n - 1) * (k - 1))
    return ratio(items - error, items + (k - 1) * error + k * (raters - error) / n, squares / n)


def _point_counts(group: Group, scale: Scale) -> Floats:
    """Count each item's answers at each point of the scale, after rounding."""
    size = scale[1] - scale[0] + 1
    cells = np.arange(len(group.items)).repeat(group.sizes) * size + points_of(group.values, scale)
    return np.bincount(cells, minlength=len(group.items) * size).reshape(-1, size).astype(float)


def _ac2_terms(group: Group, scale: Scale) -> Floats:
    """Return each item's terms for `_ac2_from_sums`.

    As in Gwet's own software, an item with only one answer still counts toward chance agreement.
    """
    shared, pairs = group.sizes > 1, (group.sizes * (group.sizes - 1)).clip(min=1)
    points = nearest_points(group.values, scale)
    distance = group.squared_differences(points) / pairs / (scale[1] - scale[0]) ** 2
    shares = _point_counts(group, scale) / group.sizes[:, None]
    return np.column_stack([shared, shared * (1 - distance), shares])


def _ac2_from_sums(sums: Floats) -> Floats:
    observed = ratio(sums[:, 1], sums[:, 0])
    shares = ratio(sums[:, 2:], sums[:, 2:].sum(axis=1, keepdims=True))
    q = shares.shape[1]
    weights = 1 - (np.subtract.outer(range(q), range(q)) / (q - 1)) ** 2
    chance = weights.sum() / (q * (q - 1)) * (shares * (1 - shares)).sum(axis=1)
    return ratio(observed - chance, 1 - chance, 1.0)
