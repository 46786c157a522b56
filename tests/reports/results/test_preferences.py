"""Win rates: the table `preferences`, its page, its chart and its methods."""

import random

import pytest
from django.db.models import F

from frameworks.models import Adjudication, Conversation, Origin, Rating, Submission
from frameworks.reports.labels import of_items
from frameworks.reports.output import charts
from frameworks.reports.output.html_report import document
from frameworks.reports.results.preferences import preferences
from frameworks.reports.results.sides import favoured_side
from frameworks.studies import pairs as stored_pairs
from tests import make, pairs
from tests.reports.studies import analysis_of, only_row, rows, three_raters

pytestmark = pytest.mark.usefixtures("frameworks")
URL = "/admin/studies/ab/"
THREE = "alder", "birch", "cedar"


def context(pair):
    return int(pair.first.metadata["context_id"][1:])


def mostly_birch(pair):
    """Of every ten contexts, the second system wins seven, ties one and loses two."""
    return [0, 0, 2, 0, 1, 0, 0, 2, 0, 0][context(pair) % 10]


def with_panel(study, answer, judge=None):
    for name in "ab":
        pairs.prefer(study, name, answer)
    make.command("set_gold", "--study", "ab", "--raters", "a,b")
    if judge:
        pairs.prefer(study, "model", judge, "llm")
    return study


def card(manager, **choices):
    return manager.get(f"{URL}report/preferences/", choices).context["cards"][0]


def counts(row):
    return [row[name] for name in ("n", "wins", "ties", "losses")]


def rename(study, name_of):
    for one in study.conversations.singles():
        one.metadata["system"] = name_of(one)
        one.save()
    study.bump_revision(everything=True)


def test_split_votes_are_not_said_to_count_as_half(manager):
    study = pairs.study(contexts=30)
    study.framework.dimensions.update(allows_ties=False)
    for at, name in enumerate("abc"):
        pairs.prefer(study, name, lambda pair, at=at: 2 * (context(pair) % 3 == at))
    make.command("set_gold", "--study", "ab", "--raters", "a,b,c")
    headline = card(manager).sentences.headline
    assert "“birch” is preferred to “alder” in 67%" in headline
    assert headline.endswith("counting a split by its votes.")


def test_downloads_speak_of_pairs():
    study = pairs.study(contexts=12)
    with_panel(study, lambda pair: mostly_birch(pair) if context(pair) < 4 else None)
    for name in "disagreement", "verdicts", "gold", "preferences":
        written = make.command("report", name, "--study", "ab", "--format", "latex").out
        assert "pairs" in written
        assert "conversation" not in written.lower()
    assert of_items("conversation-bot's conversations", study) == "conversation-bot's pairs"


def test_results_opens_on_one_sentence(manager):
    with_panel(pairs.study(contexts=60), mostly_birch)
    row = only_row("preferences", dimension="empathy", source="gold")
    assert (row["system"], row["versus"], row["unit"]) == ("alder", "birch", "context")
    assert (row["win_rate"], counts(row)) == (pytest.approx(0.25), [60, 12, 6, 42])
    assert row["p_adjusted"] == pytest.approx(2 * row["p"])
    page = manager.get(f"{URL}results/", follow=True)
    low, high = (round(100 - 100 * row[f"win_rate_{end}"]) for end in ("high", "low"))
    assert page.context["cards"][0].sentences[:3] == (
        f"On Empathy, “birch” is preferred to “alder” in 75% of contexts ({low}% to {high}%), "
        "counting a tie as half.",
        ["This is the gold of all 60 pairs."],
        [],
    )
    assert "Compare groups" not in page.text
    assert "Steps to a corrected" not in page.text
    assert manager.get(f"{URL}report/turns/").status_code == 404
    assert manager.get(f"{URL}report/compare-groups/?field=topic").context["cards"]
    latex = manager.get(f"{URL}tables/preferences.latex").getvalue().decode()
    assert "Empathy & birch & alder & Gold alone & gold & 60 & 60 & 42 & 6 & 12 & " in latex
    assert f"0.{low} to 0.{high}" in latex


def test_equal_systems_have_no_clear_preference(manager):
    with_panel(pairs.study(contexts=20), lambda pair: context(pair) % 2 * 2)
    assert card(manager).sentences.headline.startswith(
        "On Empathy, there is no clear preference: “alder” beats “birch” in 50% of contexts ("
    )


def test_a_split_panel_is_a_tie_that_keeps_its_score():
    study = pairs.study()
    for name, answer in (("a", 2), ("b", 2), ("c", 0)):
        pairs.prefer(study, name, lambda pair, answer=answer: answer)
    make.command("set_gold", "--study", "ab", "--raters", "a,b,c")
    pairs.prefer(study, "model", lambda pair: 1.5, "llm")
    for source, rate in (("gold", 2 / 3), ("people", 2 / 3), ("judge", 0.75)):
        row = only_row("preferences", dimension="empathy", source=source)
        assert (row["win_rate"], counts(row)) == (pytest.approx(rate), [12, 0, 12, 0])


def test_adjudicated_gold_is_turned_with_its_pair():
    study = with_panel(pairs.study(), lambda pair: 2)
    Adjudication.objects.create(
        gold_set=study.gold_sets.get(),
        conversation=study.items.first(),
        dimension=study.dimensions[0],
        value=0,
    )
    study.refresh_from_db()
    rename(study, lambda one: one.metadata["system"].replace("alder", "yew"))
    row = only_row("preferences", dimension="empathy", source="gold")
    assert (row["system"], row["win_rate"]) == ("birch", pytest.approx(1 / 12))


def test_a_biased_judge_is_corrected_and_so_are_its_counts(manager):
    study = pairs.study(contexts=100)
    pairs.prefer(study, "model", lambda pair: max(mostly_birch(pair), context(pair) % 3), "llm")
    headline, _, cautions, _ = card(manager).sentences
    assert headline.endswith("by the judge's uncorrected ratings.")
    assert "Do not report it" in cautions[-1]
    assert "Too many pairs for people" in manager.get(f"{URL}report/preferences/").text

    with_panel(study, lambda pair: mostly_birch(pair) if context(pair) < 40 else None)
    found = {row["source"]: row for row in rows("preferences", dimension="empathy")}
    assert list(found) == ["gold", "people", "judge", "corrected"]
    corrected = found["corrected"]
    assert found["judge"]["win_rate"] > 0.6
    assert corrected["win_rate"] == pytest.approx(0.25, abs=0.02)
    assert (corrected["n_gold"], counts(corrected)) == (40, pytest.approx([100, 20, 10, 70], abs=2))
    assert all(row["n"] == sum(counts(row)[1:]) for row in found.values())
    assert "takes the pairs that have gold as chosen at random" in corrected["note"]
    lines = card(manager).figures.lines
    assert [line[0].below for line in lines] == ["", "Gold alone", "model, uncorrected", ""]


def test_more_systems_have_mean_win_rates(manager):
    study = with_panel(pairs.study(systems=THREE, contexts=40), mostly_birch)
    shown = card(manager)
    assert shown.sentences.headline == (
        "On Empathy, “cedar” has the highest mean win rate, 75%, and is clearly preferred to "
        "“birch” and “alder”."
    )
    assert [cell.text for cell in shown.figures.lines[0][1:]] == ["75%", "50%", "25%"]
    assert shown.figures.lines[0][0].below == "3 of 3 comparisons clear"
    assert card(manager, dimension="overall").chart.dimension == "overall"

    def factor(dimension):
        row = rows("preferences", dimension=dimension, source="gold")[0]
        return row["p_adjusted"] / row["p"]

    assert factor("empathy") == pytest.approx(6)
    study.primary_dimension = "empathy"
    study.save(update_fields=["primary_dimension"])
    study.bump_revision()
    assert (factor("empathy"), factor("overall")) == pytest.approx((3, 6))


def test_it_says_which_pairs_are_left_out(manager):
    study = with_panel(pairs.study(), mostly_birch)
    names = {"c0-alder": "", "c1-alder": "birch", "c2-alder": "birch"}
    rename(study, lambda one: names.get(one.key, one.metadata["system"]))
    assert card(manager).sentences.cautions == [
        "Left out: 1 pair with a side that names no system.",
        "Left out: 2 pairs of a system with itself.",
    ]
    assert only_row("preferences", dimension="empathy", source="gold")["n"] == 9
    rename(study, lambda one: "")
    assert "12 pairs with a side that names no" in manager.get(f"{URL}report/preferences/").text


def test_several_pairs_of_one_context_are_one_unit(manager):
    study = pairs.study(systems=("a1", "a2", "b1", "b2"), contexts=20)
    with_panel(study, mostly_birch)
    alone = rows("preferences", source="gold", system="a1", versus="b1")[0]
    rename(study, lambda one: one.metadata["system"][0])
    row = rows("preferences", source="gold")[0]
    assert row["n"] == 4 * alone["n"]
    assert row["win_rate_high"] == pytest.approx(alone["win_rate_high"])
    assert "75% of pairs" in card(manager).sentences.headline


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_renaming_systems_or_swapping_a_pair_only_mirrors_the_figures(seed):
    def figures(name_of):
        found = {}
        for row in preferences.rows([analysis_of("ab")]):
            one, other = name_of[row["system"]], name_of[row["versus"]]
            rates = [row[f"win_rate{end}"] for end in ("_low", "", "_high")]
            outcomes = counts(row)[1:]
            if one > other:
                one, other, outcomes = other, one, outcomes[::-1]
                rates = [1 - rate for rate in reversed(rates)]
            key = row["dimension"], row["source"], one, other
            found[key] = pytest.approx([*rates, *outcomes, row["p"], row["p_adjusted"]])
        return found

    draw, study = random.Random(seed), pairs.study(systems=THREE, contexts=24)
    with_panel(
        study,
        lambda pair: draw.choice([0, 0, 0, 1, 2]) if context(pair) < 12 else None,
        lambda pair: draw.choice([0, 0.5, 1, 1.5, 2, 2]),
    )
    before = figures({name: name for name in THREE})
    swapped = draw.sample(list(study.items.values_list("pk", flat=True)), 30)
    Conversation.objects.filter(pk__in=swapped).update(first=F("second"), second=F("first"))
    ratings = Rating.objects
    ratings.filter(submission__conversation__in=swapped).update(value=2 - F("value"))
    names = dict(zip(THREE, draw.sample(["z", "y", "x"], 3), strict=True))
    study.refresh_from_db()
    rename(study, lambda one: names[one.metadata["system"]])
    assert set(stored_pairs.systems_of(study).values()) == set("xyz")
    after = figures({new: old for old, new in names.items()})
    assert len(before) == 24
    assert {key: one.expected for key, one in after.items()} == before


def shown_to(study, name, is_swapped, answer):
    rater = pairs.prefer(study, name, answer)
    swapped = [pair.pk for pair in study.items.select_related("first") if is_swapped(pair)]
    own = Submission.objects.filter(rater=rater)
    own.update(is_swapped=False, origin=Origin.BROWSER)
    own.filter(conversation__in=swapped).update(is_swapped=True)
    study.bump_revision(everything=True)


def test_it_says_when_people_favour_a_side(manager):
    study = pairs.study(contexts=40)
    for at, name in enumerate("abc"):

        def is_swapped(pair, at=at):
            return (context(pair) // (at + 1)) % 2

        def mostly_right(pair, is_swapped=is_swapped):
            return 2 * is_swapped(pair) if context(pair) % 5 < 3 else 1

        shown_to(study, name, is_swapped, mostly_right)
    assert "People favour the right side: between equal systems it would win 80%" in " ".join(
        card(manager).sentences.details
    )


def test_a_better_system_that_is_always_on_the_left_is_no_favoured_side():
    study = pairs.study(systems=THREE, contexts=20)

    def has_cedar(pair):
        return pair.second.key.endswith("cedar")

    for name in "ab":
        shown_to(study, name, has_cedar, lambda pair: 0 if has_cedar(pair) else 2)
    assert favoured_side(analysis_of("ab")) is None


def test_tables_say_which_studies_they_are_not_for(manager):
    with_panel(pairs.study(), mostly_birch)
    for name in ("estimates", "contrasts", "course", "length_bias", "self_ratings"):
        assert "in the table `preferences`" in make.command("report", name, "--study", "ab").out
    assert "rates pairs" in make.refusal("chart", "estimates", "--study", "ab")
    assert "take no field" in make.refusal("report", "preferences", "--field", "topic")
    three_raters()
    assert "no preference questions" in make.command("report", "preferences", "--study", "made").out
    assert manager.get("/admin/studies/made/report/preferences/").status_code == 404
    assert "references" not in manager.get("/admin/studies/made/report/compare-groups/").text


@pytest.mark.slow
@pytest.mark.parametrize("systems", [THREE[:2], THREE])
def test_the_chart_the_report_and_the_methods(systems):
    study = pairs.study(systems=systems, contexts=40)
    shown_to(study, "a", lambda pair: context(pair) % 2, lambda p: None if context(p) > 19 else 0)
    with_panel(study, lambda pair: None if context(pair) > 19 else mostly_birch(pair))
    pairs.prefer(study, "model", lambda pair: max(mostly_birch(pair), context(pair) // 30), "llm")
    analyses = [analysis_of("ab")]
    for is_dark in (False, True):
        assert b"birch" in charts.draw("preferences", analyses, "svg", is_dark, "phone")
    report = b"".join(document(analyses)).decode()
    assert "win rate" in report.partition("<h2>So far, on Empathy, ")[2].partition("Methods")[0]
    methods = make.command("report", "methods").out
    for words in (
        "pairs of conversations were rated on 2 dimensions",
        "No tie could be given on Overall.",
        "The pairs compared the systems alder",
        "the sides were drawn at random for each person and pair",
        "was the mean score of a panel",
        "the ratings of model, corrected with gold",
        "tested against one half, with Holm's correction",
        "left out one context at a time",
    ):
        assert words in methods
    assert "0 to 2" not in methods


def test_metrics_are_those_of_the_single_replies(manager, write):
    with_panel(pairs.study(), mostly_birch)
    make.study("plain")
    replies = "".join(
        f"c{n}-{system},c{n},{system},Trouble {n},Reply {n}.{at}\n"
        for n in range(12)
        for at, system in enumerate(THREE[:2])
    )
    file = write(f"id,context_id,system,post,reply\n{replies}")
    make.command("import_conversations", file, "--study", "plain")
    values = "".join(f"c{n}-alder,{n}\nc{n}-birch,{n + 1 + n % 3}\n" for n in range(12))
    for slug in ("ab", "plain"):
        make.command("import_measurements", write(f"id,warmth\n{values}"), "--study", slug)
    for table, figure in (("metrics", "value_low"), ("metric_pairs", "difference_low")):
        paired, plain = ([r[figure] for r in rows(table, study=slug)] for slug in ("ab", "plain"))
        assert paired == pytest.approx(plain) != []
    page = manager.get(f"{URL}report/metrics/")
    assert list(page.context["pages"]) == ["preferences", "metrics"]
    assert page.context["cards"][0].sentences.headline == "The systems differ on warmth."
    assert not page.context["unmeasured"]
    assert (
        "Systems' metrics were compared" in make.command("report", "methods", "--study", "ab").out
    )


@pytest.mark.slow
@pytest.mark.parametrize("systems", [THREE[:2], THREE, tuple("abcdefg")])
@pytest.mark.parametrize("rated", [0, 1, 8])
def test_the_page_holds_with_few_ratings_that_are_all_ties(manager, systems, rated):
    study = pairs.study(systems=systems, contexts=8)
    some = set(study.items.order_by("position").values_list("pk", flat=True)[:rated])
    with_panel(study, lambda pair: 1 if pair.pk in some else None)
    pairs.prefer(study, "model", lambda pair: 1 if rated else None, "llm")
    for choices in ("", "rater=a", "rater=model", "dimension=gone&sample=gone", "unit=topic"):
        page = manager.get(f"{URL}report/preferences/?{choices}")
        assert page.status_code == 200
        assert ("no clear preference" in page.text) == bool(rated)
    assert b"win_rate" in manager.get(f"{URL}tables/preferences.csv").getvalue()
    assert manager.get(f"{URL}charts/preferences.svg?theme=light").status_code == 200
    assert ("win rate" in make.command("report", "methods").out) == bool(rated)
