"""Tests that a page, its controls and its downloads show the same thing."""

import html
import io
import re
from xml.etree import ElementTree

import pytest
from django.utils.html import strip_tags
from openpyxl import load_workbook

from frameworks.reports.labels import MEASURES
from tests import make
from tests.reports.studies import shared_study

pytestmark = pytest.mark.usefixtures("frameworks")

URL = "/admin/studies/made/"
OVERVIEW = "/admin/overview/"
WORKER = "5f3c9e0b7a1d4c2e8b6a0f915f3c9e0b"
ANSWERS = {
    "a": [1, 2, 3, 1, 5, 1, 2, 3, 4, 5, 2, 4],
    "b": [1, 2, 3, 5, 5, 3, 2, 3, 4, 5, 2, 4],
    "c": [1, 2, 3, 4, 5, 2, 2, 3, 4, 5, None, None],
    "model": [2, 2, 4, 4, 5, 3, 1, 5, 5, 5, 3, 4],
    WORKER: [5, 5],  # This worker has too few ratings for a row.
}


@pytest.fixture
def made():
    return shared_study(ANSWERS, gold="abc", kinds={"model": "llm", WORKER: "crowd"})


def download(client, page, name):
    link = re.search(rf'(?:href|src)="([^"]*/{re.escape(name)}[^"]*)"', page.text)[1]
    return client.get(html.unescape(link)).getvalue()


def csv_rows(client, page, table):
    return make.records(download(client, page, f"{table}.csv").decode())


@pytest.mark.parametrize("measure", ["f1_macro", "f1_binary_mean"])
def test_the_heat_maps_chart_and_latex_follow_the_measure(made, manager, measure):
    page = manager.get(URL, {"measure": measure})
    [model] = page.context["later_grids"][0].lines
    shown = [f"{row[measure]:.2f}" for row in make.report("gold") if row["n"] > 2]
    assert shown[-1] == f"{model.cells[0].value:.2f}"
    svg = download(manager, page, "gold.svg")
    texts = list(ElementTree.fromstring(svg).itertext())
    assert [text for text in texts if re.fullmatch(r"\d\.\d\d", text)] == shown
    assert MEASURES[measure] in texts
    assert "with the gold set “panel”" in texts
    assert svg.decode() == make.command("chart", "gold", "--measure", measure).out
    lines = re.findall(
        r"(?m)^Validating emotions & gold .*", download(manager, page, "gold.latex").decode()
    )
    assert [line.split(" & ")[8] for line in lines] == shown


@pytest.mark.parametrize(
    "options",
    [{}, {"among": "all"}, {"among": "all", "order": "lowest"}, {"dimension": make.KEYS[1]}],
)
def test_disagreements_have_one_ranking_in_every_format(made, manager, write, options):
    for name, value in (("a", 1), ("b", 2)):
        file = write(f"id,{make.KEYS[1]}\nc7,{value}\nc8,{value * 2}", f"{name}.csv")
        make.command("import_ratings", file, "--study", "made")
    page = manager.get(URL + "disagreements/", options)
    shown = {one.key: figures["disagreement"] for one, figures, _ in page.context["rows"]}
    rows = csv_rows(manager, page, "disagreement")
    assert [(r["conversation_id"], float(r["disagreement"])) for r in rows] == list(shown.items())
    book = load_workbook(io.BytesIO(download(manager, page, "disagreement.xlsx")))
    assert [row[2] for row in book.active.values][1:] == list(shown)
    latex = download(manager, page, "disagreement.latex").decode()
    assert re.findall(r"(?m)^\d+ & (c\d+) &", latex) == list(shown)
    assert rows[0]["ranking"] in latex
    flags = [f"--{name}={value}" for name, value in ({"among": "panel"} | options).items()]
    assert [row["conversation_id"] for row in make.report("disagreement", *flags)] == list(shown)


def test_without_options_disagreement_is_among_all_raters_in_every_format(made):
    rows = make.report("disagreement")
    assert (rows[0]["conversation_id"], rows[0]["n"], "ranking" in rows[0]) == ("c0", 5, False)
    latex = make.command("report", "disagreement", "--format", "latex").out
    assert re.findall(r"(?m)^\d+ & (c\d+) &", latex) == [row["conversation_id"] for row in rows]
    assert "has no dimension “x”" in make.refusal("report", "disagreement", "--dimension", "x")


@pytest.mark.parametrize(
    ("address", "carried"),
    [
        ("details/?open=spread&highlight=model", "highlight=model"),
        ("details/?open=pairs", "gold=panel"),
        ("report/compare-groups/?rater=model&field=topic", "rater=model"),
    ],
)
def test_files_and_charts_take_their_pages_choices(made, manager, address, carried):
    files = re.findall(
        r'/(?:charts|tables)/[^"]*', manager.get(f"{URL}{address}&spacing=rank").text
    )
    assert files
    assert [one for one in files if carried not in one or "spacing=rank" not in one] == []


def test_the_rater_control_shows_whose_figures_these_are(made, manager):
    url = URL + "report/compare-groups/"
    assert f'"{WORKER}" selected' in manager.get(url, {"rater": WORKER}).text
    page = manager.get(url, {"rater": "renamed"})
    assert "no rater “renamed”" in page.text
    assert "rater=renamed" not in re.sub(r'hx-get="[^"]*"', "", page.text)


def test_every_field_that_is_offered_can_be_chosen(made, manager, write):
    rows = "".join(f"n{n},Trouble,Sorry,seeker {n}\n" for n in range(51))
    make.command("import_conversations", write(f"id,post,reply,who\n{rows}"), "--study", "made")
    url = URL + "report/compare-groups/"
    offered = manager.get(url).context["comparing"]["alternatives"]["field"]
    assert offered == ["topic", "supporter_words"]
    from_an_old_tab = manager.get(url, {"field": "who"})
    assert "cannot be compared by “who”" in from_an_old_tab.text
    assert {row["field"] for row in csv_rows(manager, from_an_old_tab, "differences")} == {"topic"}


def test_members_needed_is_explained_where_it_makes_n_differ(made, manager):
    assert "Members needed" not in manager.get(URL).text
    make.command("set_gold", "--study", "made", "--raters", "a,b,c", "--min-members", 3)
    page = manager.get(URL)
    assert page.context["later_grids"][0].lines[0].cells[0].n == 10
    assert page.context["verdicts"][0].verdict.n == 12
    assert page.text.count("“Members needed” is 3") == 3
    assert "“Members needed” is 3" in download(manager, page, "gold.latex").decode()
    make.command("set_gold", "--study", "made", "--raters", "a,b", "--min-members", 1)
    assert "Members needed" not in manager.get(URL).text  # Both rated everything.


def test_captions_count_crowd_ids_and_the_gold_column_keeps_them(made):
    make.command("set_gold", "--study", "made", "--raters", f"a,{WORKER}")
    caption = make.command("report", "groups", "--format", "latex").out
    assert "rated by a, b, c, model and 1 more. Gold: panel, the median of a and 1 more" in caption
    assert WORKER not in caption
    assert WORKER in make.report("groups")[0]["gold"]


def test_a_refusal_in_the_browser_names_no_flag(made, manager):
    make.study_of(ANSWERS, "other", gold="ab")
    said = manager.get("/admin/overview/charts/gold.svg").context["reason"].args[0]
    assert "one study" in said
    assert "--" not in said


def test_the_options_button_names_each_choice_that_is_not_the_default(made, manager):
    def button(**query):
        summary = re.search(r"<summary[^>]*>(Options.*?)</summary>", manager.get(URL, query).text)
        return strip_tags(summary[1])

    assert button() == button(measure="kappa", spacing="scale") == "Options"
    assert button(measure="f1_macro", spacing="rank") == "Options F1, macro Rank spacing"


def test_the_overview_and_its_downloads_hold_only_the_chosen_studies(made, manager):
    make.study_of({"a": ANSWERS["a"], "b": ANSWERS["a"][::-1]}, "pilot", gold="ab")
    everything, page = manager.get(OVERVIEW), manager.get(OVERVIEW, {"study": "made"})
    assert [table.slugs for table in everything.context["tables"]] == [["made"], ["pilot"]]
    assert {row["study"] for row in csv_rows(manager, page, "pairs")} == {"made"}
    median = page.context["tables"][0].pair_median
    assert median == pytest.approx(make.report("ranking", "--study", "made")[0]["kappa_median"])
    addresses = re.findall(r'"(/admin/overview/[^"]+|\?[^"]*seen=[^"]*)"', page.text)
    assert {tuple(re.findall(r"study=(\w+)", one)) for one in addresses} == {("made",)}

    make.command("set_gold", "--study", "pilot", "--raters", "a")
    poll = {"study": "made", "seen": page.context["revision"]}
    assert manager.get(OVERVIEW, poll).status_code == 204


def test_the_overview_says_when_a_chosen_study_is_gone(made, manager):
    page = manager.get(OVERVIEW, {"study": "gone"})
    assert "“<bdi>gone</bdi>” is left out" in page.text
    assert page.context["tables"] == []
    assert manager.get(OVERVIEW + "tables/pairs.csv?study=made&study=gone").status_code == 400
