"""The statistics of categories, against libraries and against their definitions."""

import tracemalloc
from dataclasses import astuple
from itertools import combinations

import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from benchmarks.coverage.categories import SPACES, Design, simulated
from frameworks import reliability
from frameworks.reliability import Choice, Choices
from frameworks.reliability.alpha_change import alpha_change
from frameworks.reliability.alt_test import alt_test_on
from frameworks.reliability.answers import CONVERSATIONS, ITEM_BASE, NO_ANSWERS, Units
from frameworks.reliability.categories import Options, errors_from, typical_answer
from frameworks.reliability.confusion import closenesses, f1_scores
from frameworks.reliability.group_agreement import agreement_within, alpha_across
from frameworks.reliability.kappa import kappa_between, kappa_values, weighted_kappas
from frameworks.reliability.kappa_difference import differences
from frameworks.reliability.panel import Panel
from frameworks.reliability.qualification import qualification_score
from frameworks.reliability.rater_pairs import Paired
from frameworks.reliability.verdict import AT_LEVEL, BELOW, Rule, verdicts_on
from tests.reliability.samples import answers, complete

CODES = (0, 1, 2, 3)
ONE, SEVERAL = Options(CODES), Options(CODES, are_several=True)
NAN = np.nan


def coded(seed, items=60, raters=3, gaps=0.15, skill=0.75, codes=4):
    """Return a table of items by raters. With 16 codes, each is a set of four options."""
    generator = np.random.default_rng(seed)
    truth, guesses = (generator.integers(codes, size=(items, k)) for k in (1, raters))
    table = np.where(generator.random(guesses.shape) < skill, truth, guesses)
    return np.where(generator.random(table.shape) < gaps, NAN, table)


def columns(table):
    return [answers(column) for column in np.transpose(table)]


def has_bit(table, bit):
    return table // 2**bit % 2


@pytest.mark.parametrize("seed", range(3))
def test_two_raters_figures_equal_scikit_learns(seed):
    table, scale = coded(seed, raters=2), Choice(CODES)
    a, b = complete(table).T

    f1 = reliability.f1_against(*table.T, scale=scale)
    kappa = reliability.cohen_kappa(*table.T, scale=scale)
    assert (kappa.n, kappa.value) == (len(a), pytest.approx(metrics.cohen_kappa_score(a, b)))
    assert f1.macro == pytest.approx(metrics.f1_score(a, b, average="macro"))
    assert f1.weighted == pytest.approx(metrics.f1_score(a, b, average="weighted"))
    matrix = reliability.confusion_matrix(*table.T, scale=scale)
    assert matrix.tolist() == metrics.confusion_matrix(a, b).tolist()
    (close,) = closenesses([Paired.of_values(a, b)], ONE)
    assert astuple(close) == (pytest.approx(metrics.accuracy_score(a, b)), None, None, 0)

    third, (x, y) = Choice(CODES, only=2), (a == 2, b == 2)
    kappa = reliability.cohen_kappa(*table.T, scale=third)
    assert kappa.value == pytest.approx(metrics.cohen_kappa_score(x, y))
    assert reliability.f1_against(a, b, scale=third).macro == pytest.approx(metrics.f1_score(x, y))


@pytest.mark.parametrize("seed", range(3))
def test_a_groups_figures_equal_krippendorffs_and_statsmodels(seed):
    table = coded(seed, raters=4, gaps=0.3)
    for only, seen in ((None, table), (1, np.where(np.isnan(table), NAN, table == 1))):
        scale = Choice(CODES, only)
        alpha = krippendorff.alpha(seen.T, level_of_measurement="nominal")
        assert reliability.group_reliability(table, scale=scale).alpha.value == pytest.approx(alpha)
        for k in (2, 4):  # A pair's item with one answer is left out.
            found = reliability.group_reliability(
                complete(table) if k > 2 else table[:, :2], scale=scale
            )
            expected = fleiss_kappa(aggregate_raters(complete(seen[:, :k]))[0])
            assert found.fleiss_kappa.value == pytest.approx(expected)


def test_fleiss_kappa_and_ac1_with_missing_ratings_follow_gwets_formulas():
    table = coded(0, raters=4, gaps=0.3)
    rows = [row[~np.isnan(row)] for row in table if (~np.isnan(row)).sum() > 1]
    agreement = np.mean([np.mean([a == b for a, b in combinations(row, 2)]) for row in rows])
    shares = np.array([np.mean([np.mean(row == code) for row in rows]) for code in CODES])

    found = reliability.group_reliability(table, scale=Choice([*CODES, "never used"]))

    assert found.exact == pytest.approx(agreement)
    chances = shares @ shares, shares @ (1 - shares) / 3
    expected = [(agreement - chance) / (1 - chance) for chance in chances]
    assert [found.fleiss_kappa.value, found.gwet_ac1.value] == pytest.approx(expected)


def test_ac1_stays_high_where_skew_sinks_kappa():
    table = [["yes", "yes"]] * 118 + [["yes", "no"]] * 5 + [["no", "yes"]] * 2
    chance = 2 * (7 / 250) * (243 / 250)

    found = reliability.group_reliability(table, scale=Choice(["yes", "no"]))

    assert found.gwet_ac1.value == pytest.approx((118 / 125 - chance) / (1 - chance))
    assert found.fleiss_kappa.value < 0
    assert "look at AC1" in found.notes[0]


def test_several_options_give_the_mean_of_their_yes_or_no_questions():
    table = coded(0, codes=16)
    each = [has_bit(table, bit) for bit in CODES]
    paired = Paired.of(*columns(table)[:2])
    truth, given = np.transpose([complete(own[:, :2]) for own in each])

    group = agreement_within(columns(table), SEVERAL, CONVERSATIONS)

    alphas = [krippendorff.alpha(own.T, level_of_measurement="nominal") for own in each]
    assert group.alpha.value == pytest.approx(np.mean(alphas))
    kappa = np.mean(
        [metrics.cohen_kappa_score(a, b) for a, b in zip(truth.T, given.T, strict=True)]
    )
    with_unused = Options((*CODES, 4), are_several=True)
    assert weighted_kappas([paired], with_unused) == weighted_kappas([paired], SEVERAL)
    assert weighted_kappas([paired], SEVERAL)[0].value == pytest.approx(kappa)
    assert kappa_values([paired], space=SEVERAL) == pytest.approx([kappa])
    (f1,), (close,) = f1_scores([paired], SEVERAL), closenesses([paired], SEVERAL)
    assert f1.macro == pytest.approx(metrics.f1_score(truth, given, average="macro"))
    assert f1.weighted == pytest.approx(metrics.f1_score(truth, given, average="weighted"))
    assert close.exact == pytest.approx(1 - metrics.hamming_loss(truth, given))


def test_gold_is_the_votes_shares_and_an_adjudicated_value_takes_all():
    members = columns([[0, 0, 1], [3, 2, NAN], [1, 2, 3], [2, NAN, NAN]])
    panel = Panel(members, adjudicated=answers([NAN, NAN, 0]), space=ONE)

    assert (panel.gold.shares * 6).tolist() == [[4, 2, 0, 0], [0, 0, 3, 3], [6, 0, 0, 0]]
    assert panel.gold.decided.values.tolist() == [0, 0]
    assert panel.gold.tied_items.tolist() == [ITEM_BASE]
    assert panel.derived.values.tolist() == [0, 3, 1]  # A tie goes to the first member.
    others = [[0.5, 0.5, 0, 0], [0, 0, 1, 0], [0, 0, 0.5, 0.5]]
    assert panel.gold_without(0).shares.tolist() == others


def test_several_options_have_a_majority_each_and_tie_if_any_is_split():
    gold = Panel(columns([[0b01, 0b10, 0b11], [0b01, 0b11, NAN], [0, 0, 4]]), space=SEVERAL).gold
    assert gold.decided.values.tolist() == [0b11, 0]
    assert gold.tied_items.tolist() == [ITEM_BASE]


def kappa_with_votes(voters, rater):
    """Return scikit-learn's kappa, with each vote as a row, weighted by its share."""
    cast = ~np.isnan(voters) & ~np.isnan(rater)[:, None]
    rows = cast.nonzero()[0]
    weights = 1 / cast.sum(axis=1)[rows]
    return metrics.cohen_kappa_score(voters[cast], rater[rows], sample_weight=weights)


def test_kappa_with_gold_weighs_each_vote_by_its_share_alone_or_in_a_batch():
    table = coded(1, raters=5)
    *members, one, other = columns(table)
    gold = Panel(members, min_members=1, space=ONE).gold
    expected = [kappa_with_votes(table[:, :3], table[:, at]) for at in (3, 4)]

    pairings = Paired.of_each([(gold, one), (gold, other), (one, other), (gold, NO_ANSWERS)])
    found = weighted_kappas(pairings, ONE)

    assert [kappa.value for kappa in found[:2]] == pytest.approx(expected)
    assert found[3].note == "No overlap"
    alone = kappa_between(gold, one, CONVERSATIONS, ONE, "rank").estimate(raters=2)
    assert astuple(alone)[:3] == pytest.approx((found[0].value, found[0].low, found[0].high))
    table = complete(table)
    *members, one, other = columns(table)
    ((both, _),) = differences([(Panel(members, space=ONE).gold, [one, other], ONE)], [(0, 1)])
    first, second = (kappa_with_votes(table[:, :3], table[:, at]) for at in (3, 4))
    assert both.difference.value == pytest.approx(second - first)


def test_the_gap_and_the_qualification_leave_out_one_member_at_a_time():
    table = coded(2, raters=4, gaps=0)
    rater, panel = table[:, 0], table[:, 1:]
    of_rater, of_members = np.mean(
        [
            [kappa_with_votes(np.delete(panel, at, 1), own) for own in (rater, panel[:, at])]
            for at in range(3)
        ],
        axis=0,
    )
    points = coded(3, raters=4, gaps=0) + 1
    on_scale = {"warmth": (points[:, 0], points[:, 1:])}

    mixed = reliability.panel_verdict(
        {"code": (rater, panel), **on_scale}, scale={"code": Choice(CODES), "warmth": (1, 4)}
    )

    gaps = of_rater - of_members, reliability.panel_verdict(on_scale).gap.value
    assert mixed.by_dimension["code"].gap.value == pytest.approx(gaps[0])
    assert mixed.gap.value == pytest.approx(np.mean(gaps))
    score = qualification_score([(Panel(columns(panel), space=ONE), answers(rater))])
    assert score == pytest.approx((of_rater, of_members))


@pytest.mark.parametrize(("space", "codes"), [(ONE, 4), (SEVERAL, 16)])
def test_an_equal_rater_passes_and_a_constant_one_falls_short(space, codes):
    equal, *members = columns(coded(0, items=400, raters=4, codes=codes))
    given = {"code": ([equal, answers([1] * 400)], Panel(members, space=space), space)}
    found = verdicts_on(given, [None, None], 0.1, "scale", CONVERSATIONS, [Rule()] * 2)
    assert [one.verdict for one in found] == [AT_LEVEL, BELOW]


def test_the_alt_test_scores_an_answer_by_the_share_of_the_others_who_gave_it():
    table = coded(0, items=200, raters=5, gaps=0)
    rater, panel = table[:, 0], table[:, 1:]

    def score(own, left_out):
        return (np.delete(panel, left_out, 1) == own[:, None]).mean(axis=1)

    found = reliability.alternative_annotator_test(rater, panel, scale=Choice(CODES))

    wins = [score(rater, at) >= score(panel[:, at], at) for at in range(4)]
    assert found.advantage_probability == pytest.approx(np.mean(wins))
    assert (found.passed, found.constant_passes) == (True, False)


@pytest.mark.parametrize("scale", [Choice(CODES), Choices(CODES)])
def test_the_alt_test_gives_no_pass_where_one_answer_would_pass(scale):
    table = np.where(np.arange(100)[:, None] < 90, 2, coded(0, items=100, raters=4, gaps=0))
    found = reliability.alternative_annotator_test(table[:, 0], table[:, 1:], scale=scale)
    assert (found.winning_rate, found.passed, found.constant_passes) == (1, None, True)


def test_a_distance_from_gold_is_the_share_of_votes_against_and_has_no_direction():
    gold = Panel(columns([[0, 0, 3], [1, 1, 1], [2, 2, 2]]), space=ONE).gold
    errors, distances = errors_from(gold, answers([3, 1, NAN, 0]), ONE)
    assert distances.values.tolist() == pytest.approx([2 / 3, 0])
    assert np.isnan(errors.values).all()
    assert typical_answer(np.array([1.0, 3, 0, 0, 3]), ONE) == 3


def figures_of(table, space):
    """List every figure and bound, with the last two columns as raters outside the panel."""
    *members, one, other = columns(table)
    panel = Panel(members, space=space)
    units = Units("participant", np.arange(len(table)), np.arange(len(table)) // 2)
    pairings = Paired.of_each(
        [(one, other), (panel.gold, one), (panel.gold_without(0), one)], units
    )
    given = {"code": ([one, members[0]], panel, space)}
    found = [
        *weighted_kappas(pairings, space),
        *closenesses(pairings, space),
        *f1_scores(pairings, space),
        agreement_within(members, space, units),
        alpha_across([(members, space), ([one, other], space)], units),
        alpha_change([(members[0], one), (members[1], other)], space, units, False),
        verdicts_on(given, [None, 0], 0.1, "scale", units, [Rule()] * 2),
        list(differences([(panel.gold, [one, other], space)], [(0, 1)], units=units)),
        alt_test_on(one, panel, 0.2, units, Rule()),
        qualification_score([(panel, one)]),
        panel.gold.tied_items.tolist(),
    ]
    return list(flattened(found))


def flattened(found):
    if hasattr(found, "__dataclass_fields__"):
        found = vars(found)
    if isinstance(found, dict | list | tuple):
        for one in found.values() if isinstance(found, dict) else found:
            yield from flattened(one)
    else:
        yield found


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    items=st.sampled_from([0, 1, 3, 12, 50]),
    members=st.integers(2, 3),
    codes=st.sampled_from([1, 2, 4]),
    are_several=st.booleans(),
    only=st.sampled_from([None, None, 0, 3]),
    numbers=st.permutations(CODES),
    order=st.permutations(CODES),
)
def test_renumbering_and_reordering_the_options_changes_no_figure_or_bound(
    seed, items, members, codes, are_several, only, numbers, order
):
    table = coded(seed, items, members + 2, codes=codes**2 if are_several else codes)
    if are_several:
        renumbered = sum(has_bit(table, code) * 2 ** numbers[code] for code in CODES)
    else:
        renumbered = np.select([table == code for code in CODES], numbers, NAN)
    place = None if only is None else order.index(only)
    moved = Options(tuple(numbers[code] for code in order), are_several, place)

    expected = figures_of(table, Options(CODES, are_several, only))

    assert figures_of(renumbered, moved) == pytest.approx(expected, abs=1e-6)


def test_memory_grows_in_step_with_the_items_with_twenty_options():
    def peak(items):
        table = coded(0, items, raters=5, codes=20)
        tracemalloc.start()
        figures_of(table, Options(tuple(range(20))))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(50)  # This loads SciPy.
    assert peak(2000) < 5 * peak(500)


def test_names_sets_and_exported_text_are_read_alike_and_unknown_names_are_refused():
    scale = Choices(["work", "home"])
    frame = pd.DataFrame(
        {"a": ["work|home", "none", "home", None], "b": ["work", "none", "home", "work"]}
    )
    lists = [["work", "home"], [], {"home"}, NAN], [["work"], (), ["home"], ["work"]]

    kappa = reliability.cohen_kappa(frame.a, frame.b, scale=scale)

    assert kappa == reliability.cohen_kappa(*lists, scale=scale)
    assert (kappa.n, kappa.value) == (3, pytest.approx((1 + 0.4) / 2))
    assert reliability.group_reliability(frame.convert_dtypes(), scale=scale).n == 3
    with pytest.raises(ValueError, match="'wrok' is not one of the options"):
        reliability.cohen_kappa(["wrok"], ["work"], scale=scale)
    with pytest.raises(ValueError, match="indexes differ"):
        reliability.cohen_kappa(frame.a, frame.b[::-1], scale=scale)


def test_groups_are_compared_by_one_options_share_and_never_by_a_mean_of_codes():
    gold, groups = [["a", "b"], ["a", "a"], ["b", "c"], ["c", None]], ["x", "x", "y", "y"]
    found = reliability.compare_groups(gold, groups, scale=Choice(["a", "b", "c"], only="a"))
    assert [one.value for one in found.means.values()] == pytest.approx([0.75, 0])
    with pytest.raises(ValueError, match="no mean"):
        reliability.compare_groups(gold, groups, scale=Choice(["a", "b", "c"]))


@pytest.mark.slow
@pytest.mark.parametrize("size", [(50, 1), (5, 600)])
def test_intervals_cover_the_truth_about_a_rare_option(size):
    for name, truth, found in simulated(Design(SPACES["rare option"], *size, 2, 1.1), 200):
        held = [one.low <= truth <= one.high for one in found if one.low is not None]
        assert np.mean(held) >= 0.92, name
