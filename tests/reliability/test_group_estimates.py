"""Each estimator of a group's mean, difference and slope, against an independent calculation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests

from frameworks.reliability import compare_groups, rating_slope

NAN = np.nan


def chats(seed=0, size=240, groups=2):
    """A third have gold. A unit holds conversations of every group."""
    generator = np.random.default_rng(seed)
    unit = generator.integers(0, 30, size)
    quality = generator.normal(3, 0.6, 30)[unit] + generator.normal(0, 0.8, size)
    return pd.DataFrame(
        {
            "group": np.arange(size) % groups,
            "unit": unit,
            "x": quality * 10 + generator.normal(0, 20, size),
            "gold": np.where(generator.random(size) < 1 / 3, quality.round(), NAN),
            "judge": generator.normal(quality + 0.4, 0.7).round(),
            "weight": generator.choice([2.0, 7.0], size),
            "share": 1.0,
        }
    )


def slope(x, y, weight=None):
    return np.polyfit(x, y, 1, w=None if weight is None else np.sqrt(weight))[0]


def gold_mean(own):
    rated = own.dropna()
    return np.average(rated.gold, weights=rated.weight * rated.share)


def corrected_mean(own):
    rated = own.dropna()
    weight = rated.weight * rated.share
    b = np.clip(slope(rated.judge, rated.gold, weight), 0, 1)
    on_all = np.average(own.judge, weights=own.share)
    return gold_mean(own) + b * (on_all - np.average(rated.judge, weights=weight))


def corrected_slope(own):
    rated = own.dropna()
    errors = rated.gold - rated.judge
    return slope(own.x, own.judge, own.share) + slope(rated.x, errors, rated.weight * rated.share)


def jackknife_variance(values):
    return (len(values) - 1) * np.var(values)


def effective_units(own):
    weights = own.dropna().groupby("unit").weight.sum()
    return weights.sum() ** 2 / (weights**2).sum()


def pseudo_units(own):
    """Four rows, a point from the group's means, that together count as one typical unit."""
    rated = own.dropna()
    size = len(rated) / rated.unit.nunique()
    gold, judge = np.average(rated[["gold", "judge"]], axis=0, weights=rated.weight)
    return pd.DataFrame(
        {
            "group": own.group.iloc[0],
            "unit": -1,
            "gold": gold + np.array([-1, -1, 1, 1]),
            "judge": judge + np.array([-1, 1, -1, 1]),
            "x": own.x.mean() + own.x.std(ddof=0) * np.array([1, -1, -1, 1]),
            "weight": rated.weight.sum() / effective_units(own) / size,
            "share": size / 4,
        }
    )


def variance_of(data, statistic):
    """Return the figure with the pseudo-units, and its variance."""
    added = [pseudo_units(own) for _, own in data.groupby("group")]
    whole = pd.concat([data, *added], ignore_index=True)
    centre = statistic(whole)
    undamping = {group: 1 + 1 / effective_units(own) for group, own in data.groupby("group")}
    whole[["gold", "judge"]] = whole[["gold", "judge"]].mul(whole.group.map(undamping), axis=0)
    without = [statistic(whole[whole.unit != unit]) for unit in data.unit.unique()]
    shifts = [statistic(whole.drop(row)) - statistic(whole) for row in whole.index[len(data) :]]
    return centre, jackknife_variance(without) + 4 * np.sum(np.square(shifts))


def by_brute_force(data, statistic):
    centre, variance = variance_of(data, statistic)
    freedom = min(effective_units(own) for _, own in data.groupby("group")) - 1
    ends = stats.t.interval(0.95, freedom, centre, np.sqrt(variance))
    p = 2 * stats.t.sf(abs(centre) / np.sqrt(variance), freedom)
    return pytest.approx((statistic(data), *ends, p))


def figures(result):
    return result.value, result.low, result.high, result.p


def test_a_plain_mean_has_nearly_the_one_sample_t_interval():
    values = chats().judge
    found = compare_groups(values, ["all"] * len(values)).means["all"]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert found.value == pytest.approx(values.mean())
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=0.01)


def test_a_paired_difference_is_nearly_the_paired_t_test():
    values = chats().judge
    found = compare_groups(values, values.index % 2, units=values.index // 2).differences[0, 1]
    expected = stats.ttest_rel(values[::2], values[1::2]).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("mean", [gold_mean, corrected_mean])
@pytest.mark.parametrize("design", ["unpaired", "nested", "crossed"])
def test_a_difference_has_the_brute_force_jackknifes_interval(mean, design):
    data = chats()
    data["unit"] = {"unpaired": data.index, "nested": data.unit * 2 + data.group}.get(
        design, data.unit
    )
    if mean is gold_mean:
        data = data.dropna()
    judge = data.judge if mean is corrected_mean else None
    options = {"judge": judge, "weights": data.weight, "units": data.unit, "scale": (1, 5)}
    found = compare_groups(data.gold, data.group, **options)
    assert figures(found.differences[0, 1]) == by_brute_force(
        data, lambda own: mean(own[own.group == 0]) - mean(own[own.group == 1])
    )
    own, second = data[data.group == 1], found.means[1]
    tail = (1 + 5 - 2 * second.value) / effective_units(own)
    without_tail = replace(second, low=second.low - min(tail, 0), high=second.high - max(tail, 0))
    assert figures(without_tail) == by_brute_force(own, mean)


@pytest.mark.parametrize(("every", "expected"), [(3, 2.9890193098516002), (11, 3.0103741436852274)])
def test_the_corrected_mean_is_that_of_ppi_python(every, expected):
    """The values are from `ppi_mean_pointestimate` of ppi-python 0.2.3, on these same arrays.

    Its `lam` was b * 163 / 200, where b is `np.polyfit`'s slope of gold on the judge.
    """
    i = np.arange(200)
    truth = i * 7 % 5 + 1.0
    judge = np.clip(truth + (i * i % every == 0) - (i % 7 == 0), 1, 5) - 0.5 * (i % 13 == 0)
    found = compare_groups(np.where(i < 37, truth, NAN), i * 0, judge=judge).means[0]
    assert (found.value, found.n, found.n_gold) == (pytest.approx(expected), 200, 37)


@pytest.mark.parametrize("kind", ["constant", "contrary"])
def test_a_useless_judge_leaves_golds_mean(kind):
    data = chats()
    judge = data.x * 0 + 3 if kind == "constant" else 6 - data.judge
    found = compare_groups(data.gold, data.group, judge=judge, weights=data.weight)
    assert found.means[0].value == pytest.approx(gold_mean(data[data.group == 0]))


def test_a_slope_is_that_of_least_squares_with_a_cluster_robust_error():
    data = chats()
    fit = sm.OLS(data.judge, sm.add_constant(data.x)).fit(
        cov_type="cluster", cov_kwds={"groups": data.unit}, use_t=True
    )
    found = rating_slope(data.judge, data.x, units=data.unit)
    assert found.value == pytest.approx(fit.params["x"])
    # The jackknife with pseudo-units is the more cautious of the two with 30 clusters.
    assert 1 < (found.high - found.low) / np.ptp(fit.conf_int().loc["x"]) < 1.3


def test_a_corrected_slope_has_the_brute_force_jackknifes_interval():
    data = chats(groups=1)
    options = {"judge": data.judge, "weights": data.weight, "units": data.unit, "scale": (1, 5)}
    expected = by_brute_force(data, corrected_slope)
    assert figures(rating_slope(data.gold, data.x, **options)) == expected
    assert figures(rating_slope(data.gold, data.x + 1e9, **options)) == expected  # as a date is


def test_adjusted_p_is_holms():
    data = chats(groups=4)
    found = compare_groups(data.judge + data.group / 5, data.group).differences.values()
    expected = multipletests([one.p for one in found], method="holm")[1]
    assert [one.p_adjusted for one in found] == pytest.approx(expected)


def test_separate_crowds_add_the_variance_of_their_raters():
    generator, groups = np.random.default_rng(1), np.arange(40) // 20
    table = generator.normal(3 + generator.normal(0, 0.7, 6), 0.6, (40, 6)).round()
    table[groups[:, None] != np.arange(6) // 3] = NAN

    def difference(ratings):
        means = np.nanmean(ratings, axis=1)
        return means[groups == 0].mean() - means[groups == 1].mean()

    def blanked(place):
        copy = table.copy()
        copy[place] = NAN
        return difference(copy)

    value = difference(table)
    data = chats(size=40).assign(gold=np.nanmean(table, 1), group=groups, unit=range(40), weight=1)
    centre, units = variance_of(
        data, lambda own: gold_mean(own[own.group == 0]) - gold_mean(own[own.group == 1])
    )
    raters = jackknife_variance([blanked((slice(None), column)) for column in range(6)])
    added = raters - sum((blanked(tuple(at)) - value) ** 2 for at in np.argwhere(table == table))
    freedom = (units + added) ** 2 / (units**2 / 19 + added**2 / 5)
    found = compare_groups(table, groups, scale=(1, 5)).differences[0, 1]
    assert added > 0
    assert (found.low, found.high) == pytest.approx(
        stats.t.interval(0.95, freedom, centre, np.sqrt(units + added))
    )


@pytest.mark.parametrize(
    ("ratings", "units", "note"),
    [
        ([1, 2, NAN, NAN], None, "too few ratings"),
        ([1, 2, 3, 5], [0, 1, 2, 3] * 5, "under 5 independent units"),
        ([3, 3, 3, 3], None, "no variation"),
        ([[1, NAN], [2, NAN], [NAN, 3], [NAN, 5]], None, "a single rater of its own"),
    ],
)
def test_a_missing_interval_says_why(ratings, units, note):
    found = compare_groups(ratings * 5, list("aabb") * 5, units=units).differences["a", "b"]
    assert (found.low, found.p) == (None, None)
    assert note in found.notes[0]


@pytest.mark.parametrize(("scale", "unseen"), [((1, 5), 1.13), ((0, 1), 0.1)])
def test_equal_ratings_leave_room_for_rare_ones(scale, unseen):
    """With 90% of the answers on the lowest point, one study of 20 in eight sees no other."""
    found = compare_groups([scale[0]] * 20, [0] * 20, scale=scale).means[0]
    assert found.value == scale[0] < unseen < found.high < scale[0] + 0.2 * (scale[1] - scale[0])


def test_a_judges_gaps_get_its_mean_and_keep_their_gold():
    data = chats(groups=1)
    judge = data.judge.drop(data.nsmallest(30, "judge").index).reindex(data.index)
    found = compare_groups(data.gold, data.group, judge=judge, weights=data.weight).means[0]
    assert found.value == pytest.approx(
        corrected_mean(data.assign(judge=judge.fillna(judge.mean())))
    )
    assert found.n_gold == data.gold.count()


def test_a_judge_that_rated_little_but_the_sample_corrects_nothing():
    data = chats()
    judge = data.judge.where(data.gold.notna() | (data.index < 20))
    alone, found = (
        compare_groups(data.gold, data.group, judge=one, weights=data.weight).means[0]
        for one in (None, judge)
    )
    assert figures(found)[:3] == pytest.approx(figures(alone)[:3], abs=0.01)
    assert "rests on gold alone" in found.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["a"]}, "one entry for each"),
        ({"groups": ["a", None]}, "is missing"),
        ({"groups": ["a", "b"], "weights": [1, NAN]}, "a weight above 0"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        compare_groups([1, 2], **options)
