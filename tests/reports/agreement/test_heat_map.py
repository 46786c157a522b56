"""Which raters the heat map compares, and what its sentence says about them."""

import html
import re
from html import unescape

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from benchmarks.claims.headline import false_claims
from benchmarks.simulated import Design, rated
from frameworks.models import Origin, Study, Submission
from frameworks.reports.agreement.headline import headline
from frameworks.reports.agreement.heatmap import heat_map
from frameworks.studies.pools import save_pool
from frameworks.studies.setup import update_study
from tests import make
from tests.reports.studies import analysis_of, only_row

pytestmark = pytest.mark.usefixtures("frameworks")

URL = "/admin/studies/made/"
TWO = dict.fromkeys("ab", "expert")


def answers(names, size=40, noise=0.6):
    generator = np.random.default_rng(3)
    levels = generator.normal(3, 1.2, size)
    return {name: rated(generator, levels, noise).astype(int).tolist() for name in names}


def labels():
    return [line.label for line in heat_map(analysis_of("made")).lines]


def said():
    return headline(heat_map(analysis_of("made")))


@pytest.mark.parametrize("gold", ["", "a", "ab"])
def test_two_coders_get_just_their_kappa_with_or_without_gold(manager, gold):
    given = answers("ab")
    make.study_of(given, gold=gold)
    page, pair = manager.get(URL), only_row("pairs", rater_a="a", rater_b="b", n=40)
    kappa = cohen_kappa_score(given["a"], given["b"], weights="quadratic")
    assert said().sentence.endswith(
        f"kappa {kappa:.2f} (95% CI {pair['kappa_low']:.2f} to {pair['kappa_high']:.2f})"
    )
    assert [line.label for line in page.context["grids"][0].lines] == ["a – b"]
    assert (page.context["later_grids"], page.context["verdicts"]) == ([], [])
    assert page.text.count("n = 40") == 1
    assert ("choose a gold set" in page.text) == (not gold)


def test_alpha_never_mixes_kinds_or_takes_a_pool_with_its_workers():
    workers = [f"w{n}" for n in range(8)]
    given = answers([*workers, "model"])
    given["model"].reverse()
    study = make.study_of(given, kinds=dict.fromkeys(workers, "crowd") | {"model": "llm"})
    save_pool(study, name="mean", kind="crowd")
    alpha = krippendorff.alpha([given[name] for name in workers], level_of_measurement="interval")
    assert labels() == ["8 crowd workers", "model – mean"]
    assert heat_map(analysis_of("made")).alphas[0].cells[0].value == pytest.approx(alpha)

    make.command("set_gold", "--study", "made", "--raters", ",".join([*workers, "mean"]))
    assert heat_map(analysis_of("made")).alphas[0].cells[0].value == pytest.approx(alpha)


def test_the_sentence_has_the_mean_alpha_of_the_framework_table():
    make.study_of(answers("abcm"), gold="abc", keys=make.KEYS, kinds={"m": "llm"})
    row = only_row("framework", group="panel")
    interval = f"{row['alpha_mean_low']:.2f} to {row['alpha_mean_high']:.2f}"
    assert said().sentence.startswith("Agreement among the 3 experts is ")
    assert said().sentence.endswith(f"mean alpha {row['alpha_mean']:.2f} (95% CI {interval})")
    assert labels() == ["3 experts", "a – b", "a – c", "b – c", "m"]


def test_models_with_a_gold_set_of_one_lead_with_gold(manager):
    given = answers(["a", "near", "far"])
    given["far"].reverse()
    make.study_of(given, gold="a", kinds={"near": "llm", "far": "llm"})
    page = manager.get(URL).context
    assert page["headline"].sentence.startswith("Kappa with gold on Validating emotions runs from")
    assert [note.split()[-1] for note in page["headline"].notes] == ["near.", "far."]
    assert [line.label for line in page["grids"][0].lines] == ["near", "far"]
    text = " ".join(make.command("report", "summary", "--format", "text").out.split())
    assert "Dimension n near far" in text
    assert "the ratings of a." in text


def kinds_of(experts, models):
    return {f"e{n}": "expert" for n in range(experts)} | {f"m{n}": "llm" for n in range(models)}


@pytest.mark.parametrize(
    ("experts", "models", "gold", "among"),
    [
        (3, 1, ["e0"], "3 experts"),
        (2, 5, [], "2 experts, and among 5 models"),
        (1, 2, [], "2 models"),
    ],
)
def test_the_methods_and_the_caption_name_the_same_alphas(experts, models, gold, among):
    kinds = kinds_of(experts, models)
    make.study_of(answers(kinds), gold=gold, kinds=kinds)
    table = " ".join(make.command("report", "summary", "--format", "text").out.split())
    assert f"alpha among {among}." in table
    assert ("Alpha, " in table) == ("models" in among)
    assert f"alpha among {among}, and by" in make.command("report", "methods").out


@pytest.mark.parametrize(
    ("experts", "models", "has_gold", "shown", "left_out"),
    [
        (2, 5, False, 11, "10 pairs of models"),
        (3, 8, False, 27, "28 pairs of models"),
        (8, 1, False, 8, "28 pairs of experts"),
        (7, 0, True, 0, "21 pairs of experts"),
    ],
)
def test_a_page_says_which_pairs_it_leaves_to_the_csv(
    manager, experts, models, has_gold, shown, left_out
):
    kinds = kinds_of(experts, models)
    make.study_of(answers(kinds, 12), gold=list(kinds) if has_gold else "", kinds=kinds)
    page = manager.get(URL)
    assert len(page.context["heat_map"].pairs) == shown
    assert left_out in page.text
    assert left_out in make.command("report", "summary", "--format", "text").out
    columns = [name for name in make.report("summary")[0] if " – " in name]
    assert len(columns) == len(kinds) * (len(kinds) - 1) / 2


def test_a_full_crowd_leads_while_the_experts_have_only_begun():
    workers = [f"w{n}" for n in range(8)]
    make.study_of(answers(workers) | answers("ab", 4), kinds=dict.fromkeys(workers, "crowd"))
    assert said().sentence.startswith("Agreement among the 8 crowd workers")
    assert "alpha" in said().brief
    assert make.report("summary")[0]["alpha_among"] == "8 crowd workers"


def test_the_overviews_downloads_pick_out_a_rater_only_where_they_rated(manager):
    make.study_of(answers("abc"), "one", gold="abc")
    make.study_of(answers("xyz"), "two", gold="xyz")
    for name in "ax":
        page = manager.get("/admin/overview/", {"highlight": name}).text
        links = re.findall(r'href="([^"]*(?:summary\.latex|spread\.svg)[^"]*)"', page)
        assert [f"highlight={name}" in link for link in links] == [name == "a"] * 2 + [name == "x"]
        assert {manager.get(unescape(link)).status_code for link in links} == {200}


@pytest.mark.parametrize(
    ("given", "sentence"),
    [
        ({"a": [1, 2, 3]}, "Only one rater has rated so far"),
        ({"a": [1, 2, None], "b": [None, None, 3]}, "No two raters have rated the same"),
        (answers("abc", 9), "It is too early to tell"),
        ({"a": [3] * 12, "b": [3] * 12}, "Agreement cannot be measured"),
        (answers("ab", 10, noise=1), "between a and b on Validating emotions is uncertain"),
    ],
)
def test_no_word_is_given_that_the_ratings_cannot_support(manager, given, sentence):
    study = make.study_of(given)
    assert sentence in manager.get(URL).text
    assert manager.get(f"{URL}raters/{study.raters.first().pk}/").status_code == 200


def test_the_primary_dimension_stands_alone():
    study = make.study_of(answers("ab"), keys=make.KEYS)
    update_study(study, primary_dimension=make.KEYS[3])
    assert "on Advice giving is" in said().sentence
    assert "mean" not in said().sentence


def test_a_word_needs_more_certainty_while_ratings_arrive():
    study = make.study_of(answers("ab", noise=0.3), gold="ab")
    make.command(
        "import_conversations", make.INPUTS / "conversations/chat.jsonl", "--study", "made"
    )
    assert " is good to excellent: " in said().sentence
    Submission.objects.filter(rater__name="a").update(origin=Origin.BROWSER)
    study.bump_revision()
    assert said().sentence.startswith("So far, agreement between a and b on Validating emotions")
    assert " is uncertain: " in said().sentence
    update_study(Study.objects.get(), state="closed")
    assert " is good to excellent: " in said().sentence


def test_a_band_and_a_best_and_worst_dimension_are_seldom_named_falsely():
    design, generator = Design(40, TWO), np.random.default_rng(1)

    def claims(noise):
        levels = generator.normal(3, 1, (40, 6))
        analysis = design.analysis({name: rated(generator, levels, noise) for name in TWO})
        return "clearly more" in headline(heat_map(analysis)).notes[0]

    assert max(map(sum, false_claims("abc", 50, "even", 60))) <= 4
    assert sum(claims([0.3, 0.75, 0.75, 0.75, 0.75, 4]) for _ in range(10)) >= 7


def test_a_raters_page_needs_no_gold(manager):
    study = make.study_of(answers("abc"))
    page = manager.get(f"{URL}raters/{study.raters.get(name='b').pk}/").context
    assert [line.label for line in page["grids"][0].lines] == ["a – b", "b – c"]


def test_a_rater_who_is_picked_out_is_marked_even_with_few_conversations(manager):
    make.study_of(answers("abm") | {"brief": [1, 2]}, gold="ab")
    assert labels() == ["a – b", "m"]
    assert manager.get(URL, {"highlight": "m"}).text.count('class="picked"') == 2
    page = manager.get(URL, {"highlight": "brief"})
    assert [line.label for line in page.context["later_grids"][0].lines] == ["m", "brief"]
    assert [one.rater.name for one in page.context["verdicts"]] == ["m"]
    assert "summary.pdf?gold=panel" in page.text
    assert re.search(r'highlight=brief">Details', page.text)


def test_the_overview_has_a_table_for_each_set_of_raters(manager):
    for slug, names, gold in (("one", "abc", "abc"), ("two", "xy", ""), ("three", "cba", "")):
        make.study_of(answers(names), slug, gold=gold)
    make.study_of({"a": [1, 2]}, "lone")
    page = manager.get("/admin/overview/")
    tables = page.context["tables"]
    assert [table.slugs for table in tables] == [["one", "three"], ["two"]]
    assert all(line for table in tables for column in table.columns for line in column.lines)
    assert [one.study.slug for one in page.context["without_figures"]] == ["lone"]
    assert "summary.pdf?study=one&amp;study=three&amp;measure" in page.text


@pytest.mark.slow
def test_the_list_asks_for_standings_a_dozen_cards_at_a_time(manager):
    pks = [make.study_of(answers("ab", 2), f"s{n}").pk for n in range(13)]
    addresses = re.findall(r'hx-get="(/admin/standings/[^"]*)"', manager.get("/admin/").text)
    found = []
    for address in addresses:
        found.append([])
        while address:
            part = manager.get(html.unescape(address))
            found[-1] += part.context["standings"]
            address = "".join(re.findall(r'hx-get="([^"]*)"', part.text))
    assert found == [pks[:12], pks[12:]]


def test_a_card_follows_its_studys_agreement(manager, write):
    study = make.study_of(answers("ab", 9))

    def words():
        return manager.get("/admin/standings/").context["standings"][study.pk]

    assert manager.get("/admin/").text.count("/admin/standings/") == 1
    assert words() == "Too early to tell"
    texts = write("id,post,reply\nnew,Hi,Hello")
    make.command("import_conversations", texts, "--study", "made")
    ratings = write(f"id,rater,{make.KEYS[0]}\nnew,a,5\nnew,b,5", "r.csv")
    make.command("import_ratings", ratings, "--study", "made")
    assert f"kappa {only_row('pairs', n=10)['kappa']:.2f}" in words()
