"""Agreement in a study of pairs: gold, the units, and figures that favour neither system."""

import krippendorff
import numpy as np
import pytest
from django.db.models import F
from django.urls import reverse
from django.utils.html import strip_tags
from sklearn.metrics import cohen_kappa_score

from frameworks.models import GoldSet, Origin, Rater, Submission
from frameworks.reports.agreement.rater_quality import RaterQuality
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.units import contexts_in, units_of
from frameworks.studies import examples, gold_sets
from frameworks.studies import pairs as pairing
from frameworks.studies.adjudication import adjudicate
from frameworks.studies.next_round import start_next_round
from frameworks.studies.pools import save_pool
from tests import make, pairs

pytestmark = pytest.mark.django_db


def rated(answers, slug="ab", systems=("alder", "birch"), panel="abc"):
    """A study in which each rater gave these values to the pairs, in order."""
    count = len(systems) * (len(systems) - 1) // 2
    study = pairs.study(slug, systems, len(answers["a"]) // count)
    raters = {}
    for name, values in answers.items():
        own = iter(values)
        kind = "expert" if name in panel else "llm"
        raters[name] = pairs.prefer(study, name, lambda _, own=own: next(own), kind)
    gold_sets.save_gold(GoldSet(study=study), [raters[name] for name in panel], name="panel")
    return study


def analysis_of(study):
    study.refresh_from_db()
    return Analysis.of(study, gold_sets.chosen(study))


def drawn(seed, size=40, names="abcj"):
    random = np.random.default_rng(seed)
    truth = random.normal(0.3, 1, size)
    noisy = {name: truth + random.normal(0, 0.7, size) for name in names}
    return {name: np.digitize(own, [-0.4, 0.4]).astype(float) for name, own in noisy.items()}


def test_gold_is_the_mean_score_whatever_the_rule_and_a_judges_half_is_a_tie():
    study = rated({"a": [2, 2, 0], "b": [2, 1, 0], "c": [0, 0, 1], "j": [1.5, 0.5, 2]})
    assert gold_sets.chosen(study).rule == "mean"
    study.gold_sets.update(rule="median")
    analysis = analysis_of(study)
    judge, question = study.raters.get(name="j"), analysis.dimensions[0]

    assert analysis.scores(None, question).values == pytest.approx([2 / 3, 1 / 2, 1 / 6])
    assert analysis.gold.description == "panel, the mean of a, b and c"
    assert analysis.scores(judge, question).values.tolist() == [0.75, 0.25, 1]
    assert analysis.answers(judge, question).values.tolist() == [1, 1, 2]


def units_in(study):
    analysis = analysis_of(study)
    units, pks = units_of(analysis), np.array(sorted(study.items.values_list("pk", flat=True)))
    return units.name, np.unique(units.of(pks), return_counts=True)[1].tolist()


def test_the_context_is_the_unit_and_a_pair_across_two_contexts_joins_them():
    study = pairs.study(systems=("alder", "birch", "cedar"), contexts=6)
    assert units_in(study) == ("context", [3] * 6)

    pks = dict(study.conversations.values_list("key", "pk"))
    pairing.add(study, [(pks["c0-alder"], pks["c1-birch"])])
    study.bump_revision(everything=True)
    assert units_in(study) == ("context", [7, 3, 3, 3, 3])
    assert len(set(contexts_in(analysis_of(study)).numbers)) == 5


def test_with_few_contexts_pairs_that_share_a_conversation_are_still_one_unit():
    study = pairs.study(systems=("alder", "birch", "cedar"), contexts=2)
    assert units_in(study) == ("independent comparison", [3, 3])


def test_kappa_takes_three_points_and_nominal_alpha_three_categories():
    given = drawn(1)
    rated(given)
    row = next(one for one in make.report("pairs", "--study", "ab") if one["rater_a"] != "gold")
    expected = cohen_kappa_score(given[row["rater_a"]], given[row["rater_b"]], weights="quadratic")
    assert float(row["kappa"]) == pytest.approx(expected, abs=1e-4)

    row = make.report("groups", "--study", "ab")[0]
    for level in ("nominal", "ordinal", "interval"):
        expected = krippendorff.alpha([given[name] for name in "abc"], level_of_measurement=level)
        assert float(row[f"alpha_{level}"]) == pytest.approx(expected, abs=1e-4)


def figures_in(row):
    def read(text):
        try:
            return float(text)
        except (TypeError, ValueError):
            return text

    return {c: read(text) for c, text in row.items() if c not in ("study", "checksum")}


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "panel"), [(1, "ab"), (2, "abc"), (3, "abcd")])
def test_swapping_the_names_of_two_systems_changes_no_coefficient_or_interval(seed, panel):
    given = drawn(seed, names=f"{panel}j")
    given["j"] = (given["j"] + drawn(seed, names="k")["k"]) / 2
    rated(given, "ab", panel=panel)
    rated({name: 2 - own for name, own in given.items()}, "ba", panel=panel)

    tables = "summary verdicts dimension_verdicts alt_test gold pairs groups framework ranking"
    for table in tables.split():
        one, other = (make.report(table, "--study", slug) for slug in ("ab", "ba"))
        assert one
        for row, turned in zip(one, other, strict=True):
            assert figures_in(row) == pytest.approx(figures_in(turned), abs=1e-9), table


def test_the_alt_test_takes_the_outcomes_as_categories():
    # On a scale a tie is nearest to a split panel. As a category it matches no member's vote.
    given = drawn(4, size=60)
    rated(given)
    wins = []
    for member in "abc":
        others = np.array([given[name] for name in "abc" if name != member])
        wins.append(np.mean((others == given["j"]).sum(0) >= (others == given[member]).sum(0)))
    row = make.report("alt_test", "--study", "ab")[0]
    assert float(row["advantage_probability"]) == pytest.approx(np.mean(wins))


def flags_after(picks, seconds=60):
    """The flags of a rater who gave `picks(is_swapped, number)` to 20 pairs in the browser."""
    study = pairs.study(contexts=20)
    numbers = {pk: at for at, pk in enumerate(study.items.values_list("pk", flat=True))}
    rater = pairs.prefer(study, "a", lambda one: picks(numbers[one.pk] % 2, numbers[one.pk]))
    for pk, number in numbers.items():
        rater.submissions.filter(conversation=pk).update(
            origin=Origin.BROWSER, is_swapped=bool(number % 2), seconds=seconds
        )
    return RaterQuality(analysis_of(study), [rater]).flags(rater)


def test_a_rater_who_always_picks_the_left_is_flagged():
    (flag,) = flags_after(lambda is_swapped, _: 0 if is_swapped else 2)
    assert flag.name == "one side"
    assert "20 of the 20 pairs" in flag.seen
    assert flag.seen.endswith("shown first.")


def test_a_rater_who_always_prefers_one_system_is_not_flagged():
    assert flags_after(lambda *_: 2) == []


def test_speed_counts_the_shared_turns_once_and_both_replies():
    # Six words take 0.6 s to skim, and two questions 1 s to answer.
    (flag,) = flags_after(lambda *_: 2, seconds=1.59)
    assert flag.seen.startswith("20 of 20 timed pairs")
    Submission.objects.update(seconds=1.61)
    rater = Rater.objects.get()
    assert RaterQuality(analysis_of(rater.study), [rater]).flags(rater) == []


def text_of(client, name, *arguments, **query):
    response = client.get(reverse(f"admin:{name}", args=["ab", *arguments]), query)
    assert response.status_code == 200
    return " ".join(strip_tags(response.text).split())


def test_pages_name_the_winner(admin_client):
    study = rated({"a": [2, 2, 0], "b": [2, 1, 0], "c": [0, 2, 0], "j": [1.5, 0, 2]})
    pair = study.items.get(key="c0-alder vs c0-birch")

    page = text_of(admin_client, "conversation", pair.pk)
    assert "a panel alderalder" in page
    assert "gold tie (alder 67%)" in page.replace("goldtie", "gold tie")
    assert "Against c0-birch" in text_of(admin_client, "conversation", pair.first_id)
    assert "a alder b alder c birch" in text_of(admin_client, "disagreements")
    page = text_of(admin_client, "cell", b="j", dimension="overall", row="worse", column="better")
    assert "Where gold chose birch and j chose alder" in page
    assert "Pair c2-alder vs c2-birch" in page
    assert "The planner is for scales" in text_of(admin_client, "plan")


def test_a_pair_is_adjudicated_and_made_an_example_by_its_winner(admin_client):
    study = rated({"a": [2], "b": [0], "c": [1]})
    pair, field = study.items.get(), f"gold-{study.dimensions[0].pk}-0"
    url = reverse("admin:adjudicate", args=["ab", pair.pk])
    assert '<option value="worse">birch</option>' in admin_client.get(url).text
    assert (
        admin_client.get(reverse("admin:adjudicate", args=["ab", pair.first_id])).status_code == 404
    )

    url = reverse("admin:new_example", args=["ab", pair.pk])
    assert '<option value="worse">birch</option>' in admin_client.get(url).text
    sent = admin_client.post(url, {"question": field, "value": "worse", "reason": "Warmer."})
    assert sent.status_code == 302

    study.refresh_from_db()
    (example,) = study.codebook.examples
    assert (example["turns"], example["versus_turns"]) == (pair.first.turns, pair.second.turns)
    assert example["value"] == 0
    (row,) = make.report("adjudications", "--study", "ab")
    assert (row["value"], row["members"]) == ("birch", "a: alder; b: birch; c: tie")


def test_an_example_keeps_its_winner_after_its_pair_is_turned(admin_user):
    study = rated({"a": [2], "b": [0], "c": [1]})
    pair, question = study.items.get(), study.dimensions[0]
    examples.add_example(pair, question, 0, 2, "Warmer.")
    study.items.update(first=pair.second, second=pair.first)

    gold, decided = gold_sets.chosen(study), {(question.pk, 0): 2}
    adjudicate(gold, study.items.get(), decided, reason="Kinder.", user=admin_user, version=0)

    (example,) = study.codebooks.latest("number").examples
    assert (example["turns"], example["value"]) == (pair.first.turns, 0)


def test_a_rater_agrees_with_their_earlier_self_on_pairs_that_were_turned():
    given = drawn(1, size=12)
    later = start_next_round(rated(given), "later")
    later.items.update(first=F("second"), second=F("first"))
    later.bump_revision(everything=True)
    pairs.prefer(
        later, "a", lambda pair: 2 - given["a"][int(pair.first.metadata["context_id"][1:])]
    )

    assert float(make.report("retest", "--study", "later")[0]["kappa"]) == pytest.approx(1)


def test_tables_about_high_and_low_have_no_rows():
    rated(drawn(1))
    for table in ("profiles", "distributions", "correlations", "redundancy", "plan"):
        assert "rates pairs" in make.command("report", table, "--study", "ab").out


def test_a_pool_keeps_its_mean_where_ties_are_ruled_out():
    study = rated({"a": [2, 2], "b": [0, 2], "c": [0, 2]})
    pool = save_pool(study, name="all", kind="expert").rater
    analysis = analysis_of(study)
    assert analysis.scores(pool, analysis.dimension("overall")).values == pytest.approx([1 / 3, 1])
