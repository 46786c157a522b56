"""The Details page: what it offers, and the figures in its shaped tables."""

import html
import re

import pytest
from django.utils.html import strip_tags
from sklearn.metrics import cohen_kappa_score

from frameworks.admin.reports.tags import cells
from frameworks.reports.output.display import Entry
from frameworks.reports.tables import TABLES
from tests import make
from tests.reports.by_turn import rate, sense7_study
from tests.reports.studies import DETAILS, THREE_RATERS, shared_study, three_raters

pytestmark = pytest.mark.usefixtures("frameworks")

URL = "/admin/studies/made/"
A, B, MODEL = THREE_RATERS.values()


def table_in(page, name):
    """Return a table's lines of text, the headings first, without small print or footnote marks."""
    table = re.search(rf'(?s)id="table-\w+-{name}".*?</table>', page.text)[0]
    table = re.sub(r" <small>.*?</small>|<sup.*?</sup>", "", table)
    return [
        [html.unescape(strip_tags(cell)) for cell in re.findall(r"<t[hd] [^>]*>(.*?)</t[hd]>", row)]
        for row in re.findall(r"<tr>(.*?)</tr>", table)
    ]


def entries(page):
    return re.findall(r'<details class="topic" id="(\w+)"', page.text)


def kappa(first, second):
    value = cohen_kappa_score(first, second, weights="quadratic", labels=range(1, 6))
    return f"{value:.2f}".replace("-", "−")


def test_only_what_is_open_is_shown(manager):
    three_raters()
    assert "<table" not in manager.get(URL + "details/").text
    page = manager.get(URL + "details/?open=profiles&open=gone")
    assert re.findall(r'id="table-made-(\w+)"', page.text) == ["profiles"]


@pytest.mark.parametrize(
    ("answers", "gold", "expected"),
    [
        ({"a": A}, "", "distributions"),
        ({"a": A, "b": B}, "", "pairs groups distributions"),
        ({"a": A, "b": B}, "ab", "pairs groups profiles distributions"),
        (THREE_RATERS, "ab", "pairs dimension_verdicts spread groups profiles distributions"),
        (
            {name: own * 3 for name, own in THREE_RATERS.items()},
            "ab",
            "pairs dimension_verdicts alt_test spread groups profiles distributions",
        ),
        ({f"w{n}": [None] * n + A[n : n + 2] for n in range(11)}, "", "groups distributions"),
    ],
)
def test_a_study_gets_the_entries_that_it_can_fill(manager, answers, gold, expected):
    make.study_of(answers, gold=gold)
    page = manager.get(URL + DETAILS)
    assert entries(page) == [*expected.split(), "files"]
    assert re.findall(r'id="table-made-(\w+)"', page.text) == expected.split()


def test_pairs_are_a_matrix_of_the_chosen_dimension(manager, write):
    answers = {"a": A, "b": B, "<c>": MODEL}
    shared_study(answers, keys=make.KEYS[:2])
    contrary = [6 - value for value in B]
    rows = "".join(f"c{n},{value}\n" for n, value in enumerate(contrary))
    file = write(f"id,{make.KEYS[1]}\n{rows}", "b.csv")
    make.command("import_ratings", file, "--study", "made", "--replace")
    for key, b in zip(make.KEYS[:2], (B, contrary), strict=True):
        page = manager.get(URL + "details/", {"open": "pairs", "pairs-dimension": key})
        assert table_in(page, "pairs") == [
            ["Rater", "a", "b"],
            ["b", kappa(A, b), ""],
            ["<c>", kappa(A, MODEL), kappa(b, MODEL)],
        ]
    assert "<c>" not in page.text
    link = html.unescape(re.search(r'href="([^"]*/cell/[^"]*)"', page.text)[1])
    assert f"a kappa of {kappa(A, contrary)}." in manager.get(link).text


def test_two_coders_get_a_line_for_each_dimension(manager):
    shared_study({"a": A, "b": B}, gold="ab")
    headings, line = table_in(manager.get(URL + "details/?open=pairs"), "pairs")
    shown = dict(zip(headings, line, strict=True))
    assert (shown["Kappa"], shown["The same answer"]) == (kappa(A, B), "75%")
    assert shown["How much higher b rates"] == "0.08"


def test_a_dimension_that_is_rated_at_both_levels_has_two_columns(manager):
    study = sense7_study(4)
    given = [(n, r, 2, "interest", n + 1) for n in range(4) for r in "ab"]
    given += [(n, r, "", "interest", v) for n in range(4) for r, v in (("a", n + 1), ("b", 4 - n))]
    rate(study, given)
    headings, line = table_in(manager.get("/admin/studies/sense/details/?open=groups"), "groups")
    shown = dict(zip(headings, line, strict=True))
    assert (shown["Interest, by turn"], shown["Interest"]) == ("1.00", "−0.75")


def test_a_note_is_said_once_and_marked_only_where_it_applies(manager):
    shared_study({"a": A, "b": B, "c": MODEL[:4]}, gold="abc")
    text = manager.get(URL + "details/?open=profiles").text
    assert text.count("Too early to tell") == 1
    marked = [strip_tags(row) for row in re.findall("<tr>.*?</tr>", text) if "<sup" in row]
    assert [row[0] for row in marked] == ["c"]


def test_every_table_of_agreement_can_be_downloaded(manager):
    three_raters()
    pages = (DETAILS, "disagreements/", "")
    text = "".join(manager.get(URL + page).text for page in pages)
    offered = set(re.findall(r"/tables/(\w+)\.", text))
    expected = {name for name, table in TABLES.items() if ".agreement." in table.compute.__module__}
    # These have a page or an entry in a study that has what they describe.
    elsewhere = {"adjudications", "plan", "rounds", "retest"}
    elsewhere |= {"judges", "variants", "set_aside", "repeats"}
    assert expected - offered == elsewhere


def test_a_footnotes_detail_is_shown_without_a_mouse():
    row = cells([Entry("w1", "", False)], ["2 (54%)"])
    assert strip_tags(row).endswith("2 (54%)")


@pytest.mark.parametrize(
    ("answers", "gold", "charts"),
    [
        (THREE_RATERS, "ab", ["gold", "verdicts"]),
        ({name: own[:4] for name, own in THREE_RATERS.items()}, "ab", ["gold"]),
        ({"a": A[:3], "b": [None] * 3 + B[3:]}, "ab", []),
        (THREE_RATERS, "", []),
    ],
)
def test_the_downloads_offer_a_chart_only_if_raters_share_enough(manager, answers, gold, charts):
    make.study_of(answers, gold=gold)
    assert (
        re.findall(r"/charts/(\w+)\.svg", manager.get(URL + "details/?open=files").text) == charts
    )


@pytest.mark.parametrize("name", ["gold", "verdicts"])
def test_a_chart_of_ratings_that_never_vary_says_why_it_is_not_drawn(manager, name):
    make.study_of({rater: [3] * 12 for rater in "abc"}, gold="abc")
    page = manager.get(f"{URL}charts/{name}.png")
    assert page.status_code == 400
    assert "the ratings are too few or do not vary" in page.text
    assert "no ratings yet" not in page.text
