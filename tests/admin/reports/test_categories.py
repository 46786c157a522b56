"""The pages under Agreement, in a study that mixes types and in one with only categories."""

import html
import random
import re
import statistics
from itertools import combinations

import pytest
from django.utils.html import strip_tags
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from frameworks.models import Study
from frameworks.reports.output.charts import CHARTS
from frameworks.reports.tables import TABLES
from frameworks.studies.setup import create_study
from tests import make
from tests.reports.studies import DETAILS
from tests.shared_rows import build_once

URL = "/admin/studies/coded/"
BEHAVIOURS = ["question", "advice", "reflection", "praise"]
CODING = (make.INPUTS / "coding.toml").read_text("utf-8")
ONLY_CATEGORIES = "[[dimensions]]".join(
    part for part in CODING.split("[[dimensions]]") if "scale =" not in part
)


@pytest.fixture
def coded(db, write):
    """Return a function that makes the study from (conversation, rater, turn, key, value) rows."""

    def build(ratings, turns=4, gold="", framework=CODING):
        def load():
            make.command("load_framework", write(framework, "coding.toml"))
            create_study("coded", "coding")
            texts = "".join(
                f"c{n},{'AB'[n % 2]},{('supporter', 'seeker')[turn % 2]},Line {turn} of c{n}.\n"
                for n in sorted({row[0] for row in ratings})
                for turn in range(1, turns + 1)
            )
            file = write(f"id,system,role,text\n{texts}")
            make.command("import_conversations", file, "--study", "coded")
            rows = "".join(
                f"c{n},{who},{'llm' if who == 'model' else 'expert'},{turn or ''},{key},{value}\n"
                for n, who, turn, key, value in ratings
            )
            file = write(f"id,rater,kind,turn,dimension,value\n{rows}")
            make.command("import_ratings", file, "--study", "coded")
            if gold:
                make.command("set_gold", "--study", "coded", "--raters", ",".join(gold))

        build_once(repr((ratings, turns, gold, framework)), load)
        return Study.objects.get(slug="coded")

    return build


def made_up(raters, conversations, turns=4, has_scales=True):
    chance, rows = random.Random(1), []

    def add(n, turn, key, answers):
        truth = chance.choice(answers)
        for rater in raters:
            value = truth if chance.random() < 0.7 else chance.choice(answers)
            rows.append((n, rater, turn, key, value))
            if has_scales and value == "reflection":
                rows.append((n, rater, turn, "depth", chance.randint(1, 3)))

    for n in range(conversations):
        add(n, 0, "topics", ["none", "work", "work|family", "health"])
        if has_scales:
            add(n, 0, "warmth", [1, 2, 4, 5])
        for turn in range(1, turns, 2):
            add(n, turn, "response", ["change", "sustain", "neutral"])
            add(n, turn + 1, "behaviour", BEHAVIOURS)
    return rows


def on_turn_two(**raters):
    return [
        (n, rater, 2, "behaviour", value)
        for rater, values in raters.items()
        for n, value in enumerate(values.split())
    ]


def words(page):
    return " ".join(html.unescape(strip_tags(page.text.replace("<", " <"))).split())


def squares(page):
    every = (one for line in page.context["squares"] for one in line)
    return {(one.row.label, one.column.label): one.total for one in every if one.total}


def listed(page):
    return [(one.conversation.key, one.turn) for one in page.context["excerpts"]]


def test_five_long_transcripts_have_a_kappa_and_no_verdict(coded, manager):
    ratings = made_up("abc", 5, turns=40, has_scales=False)
    study = coded(ratings, turns=40, gold="ab", framework=ONLY_CATEGORIES)
    kappas = [
        cohen_kappa_score(*([r[4] for r in ratings if (r[1], r[3]) == (who, key)] for who in "ab"))
        for key in ("behaviour", "response")
    ]
    page = manager.get(URL)
    expected = f"mean unweighted kappa {statistics.fmean(kappas):.2f} (95% CI"
    assert expected in page.context["headline"].sentence
    by_turn, whole = (grid.lines[0] for grid in page.context["grids"])
    assert [cell.value for cell in by_turn.cells] == pytest.approx(kappas)
    assert (by_turn.early, whole.early, page.context["verdicts"]) == (False, True, [])
    assert manager.get(f"{URL}raters/{study.raters.last().pk}/").context["verdicts"] == []
    notes = {row["dimension"]: row["note"] for row in make.report("summary")}
    assert ("Too early" in notes["behaviour"], "Too early" in notes["topics"]) == (False, True)
    assert "kappa" in manager.get("/admin/standings/").text


def test_a_cell_names_the_commonest_mix_up_and_leads_to_its_turns(coded, manager):
    a = "advice advice question question reflection advice"
    b = "question advice advice question advice question"
    coded(on_turn_two(a=a, b=b), turns=8)
    page = manager.get(URL + "cell/", {"a": "a", "b": "b", "dimension": "behaviour"})
    expected = confusion_matrix(a.split(), b.split(), labels=BEHAVIOURS[:3])
    assert [[one.total for one in line] for line in page.context["squares"]] == expected.tolist()
    assert "mix up question and advice : in 3 of 6 turns." in words(page)
    advice = [[value == "advice" for value in own.split()] for own in (a, b)]
    assert page.context["by_option"][1]["kappa"].value == pytest.approx(cohen_kappa_score(*advice))

    link = html.unescape(re.search(r'mix up <a href="([^"#]*)', page.text)[1])
    page = manager.get(f"{URL}cell/{link}")
    assert listed(page) == [("c0", 2), ("c2", 2), ("c5", 2)]
    assert re.findall(r"Line (\d) of c0", page.text) == ["1", "2"]


def test_tied_gold_has_a_row_of_its_own_and_is_nobodys_miss(coded, manager):
    ratings = on_turn_two(a="advice advice", b="advice praise", model="question question")
    study = coded(ratings, gold="ab")
    cell = {"b": "model", "dimension": "behaviour"}
    page = manager.get(URL + "cell/", cell)
    assert squares(page) == {("advice", "question"): 1, ("a tie", "question"): 1}
    page = manager.get(URL + "cell/", cell | {"row": "|tie", "column": "question"})
    assert listed(page) == [("c1", 2)]
    assert "a gave advice ; b gave Praise" in words(page)
    [miss] = manager.get(f"{URL}raters/{study.raters.last().pk}/").context["misses"]
    assert miss.text == "Line 2 of c0."
    assert "Gold is tied on 1 item" in manager.get(URL + "disagreements/").text


def test_with_several_options_a_square_counts_what_only_one_rater_gave(coded, manager):
    given = [("work|family", "work|health"), ("work", "none"), ("none", "none")]
    coded(
        [
            (n, who, 0, "topics", pair[at])
            for n, pair in enumerate(given)
            for at, who in enumerate("ab")
        ]
    )
    page = manager.get(URL + "cell/", {"a": "a", "b": "b", "dimension": "topics"})
    assert squares(page) == {
        ("work", "work"): 1,
        ("family", "health"): 1,
        ("work", "nothing instead"): 1,
    }


def test_disagreement_is_the_mean_distance_between_two_answers(coded, manager):
    ratings = made_up("abcd", 3)
    dimensions = {one.key: one.answers for one in coded(ratings).dimensions}
    items = {}
    for n, _, turn, key, value in ratings:
        stored = dimensions[key].value_of(str(value).split("|"))
        items.setdefault((f"c{n}", key, turn), []).append(stored)
    apart = {}
    for (conversation, key, _), values in items.items():
        if each := [dimensions[key].distance(*pair) for pair in combinations(values, 2)]:
            apart.setdefault(conversation, []).append(statistics.fmean(each))
    found = {row["conversation_id"]: row["disagreement"] for row in make.report("disagreement")}
    assert found == pytest.approx({key: statistics.fmean(own) for key, own in apart.items()})
    page = manager.get(URL + "disagreements/", {"dimension": "behaviour"})
    assert re.search(r"(question|advice|Reflection|Praise) × \d", words(page))


def test_a_conversation_tells_not_asked_from_missing(coded, manager):
    ratings = [*on_turn_two(a="reflection", b="advice", c="reflection"), (0, "a", 2, "depth", 3)]
    study = coded([*ratings, (0, "a", 1, "response", "change")], gold="ab")
    page = manager.get(f"{URL}conversations/{study.conversations.get().pk}/")
    seeker, supporter = (grid for _, grid in page.context["review"].exchanges if grid)
    assert [[one.text for one in cells] for _, cells in seeker.rows] == [["change"]]
    assert [[one.text for one in cells] for _, cells in supporter.rows] == [
        ["Reflection", "3"],
        ["advice", "not asked"],
        ["Reflection", ""],
    ]
    assert (supporter.columns[0].gold, supporter.columns[0].is_tied) == (None, True)


@pytest.mark.parametrize(
    ("framework", "caption"),
    [
        (CODING, "unweighted kappas for categories, and otherwise quadratically weighted"),
        (ONLY_CATEGORIES, "Figures are unweighted kappas. Alpha is Krippendorff’s nominal alpha"),
    ],
    ids=["mixed", "categories"],
)
def test_what_is_for_scales_shows_only_with_scales(coded, manager, framework, caption):
    has_scales = framework == CODING
    coded(made_up("abc", 12, has_scales=has_scales), gold="ab", framework=framework)
    assert caption in " ".join(make.command("report", "summary").out.split())
    for address in (URL, URL + DETAILS, "/admin/overview/"):
        text = manager.get(address).text
        assert ('id="spacing"' in text, "uadratic" in text) == (has_scales, has_scales)
    assert ("f1_binary_mean" in manager.get(URL).text) == has_scales
    details = manager.get(URL + DETAILS).text
    assert ("Redundancy among dimensions" in details) == has_scales
    assert (">For scales<" in details) == has_scales
    ids = re.findall(r' id="([^"]+)"', details)
    assert len(ids) == len(set(ids))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("framework", "gold"),
    [(CODING, "abc"), (ONLY_CATEGORIES, "ab"), (ONLY_CATEGORIES, "")],
    ids=["mixed", "categories", "without gold"],
)
def test_every_page_and_download_works(coded, manager, framework, gold):
    ratings = made_up(["a", "b", "c", "model"], 12, has_scales=framework == CODING)
    study = coded(ratings, gold=gold, framework=framework)
    pk = study.conversations.first().pk
    pages = ["", "?measure=f1_macro", "?measure=f1_binary_mean", "verdicts/", "hidden-raters/"]
    pages += ["disagreements/", "disagreements/?show=open", "disagreements/?among=all", DETAILS]
    pages += ["rounds/", "plan/", "results/", "report/compare-groups/", "report/turns/", "raters/"]
    pages += [f"conversations/{pk}/", f"adjudication/{pk}/"]
    pages += [f"raters/{rater.pk}/" for rater in study.raters.all()]
    for one in study.dimensions:
        pages += [f"cell/?a={a}&b=b&dimension={one.key}" for a in ("gold", "a")]
        pages.append(f"{DETAILS}&pairs-dimension={one.key}&each-option-dimension={one.key}")
    pages += [f"tables/{name}.{form}" for name in TABLES for form in ("csv", "latex")]
    pages += ["tables/summary.xlsx", "methods.txt", "report.html"]
    for address in (*(URL + page for page in pages), "/admin/overview/"):
        response = manager.get(address, follow=True)
        assert response.status_code == 200, address
        assert response.getvalue(), address
    drawn = {name for name in CHARTS if manager.get(f"{URL}charts/{name}.svg").status_code == 200}
    assert {"summary", "groups", "spread", "distributions"} <= drawn
    assert not gold or {"gold", "profiles", "ranking", "verdicts"} <= drawn


def test_agreeing_on_each_option_does_not_pass_for_the_same_answer(coded, manager):
    answers = {"a": ["work|family", "health"], "b": ["work", "work|health"]}
    coded([(n, who, 0, "topics", own[n]) for who, own in answers.items() for n in range(2)])
    page = words(manager.get(URL + "cell/", {"a": "a", "b": "b", "dimension": "topics"}))
    assert "Agreeing on an option 67%" in page
    assert "same answer" not in page
    for topic in ("pairs", "groups"):
        page = words(manager.get(URL + "details/", {"open": topic}))
        assert "On Topics, “the same answer” is how often raters agree on whether an option" in page


def test_a_mean_says_that_it_leaves_out_a_follow_up_that_is_too_early(coded, manager):
    ratings = [row for row in made_up("ab", 5, turns=40) if row[2]]
    coded(ratings, turns=40)
    page = manager.get(URL)
    cells = page.context["grids"][0].lines[0].cells
    assert [cell.dimension.key for cell in cells if cell.early] == ["depth"]
    assert re.search(r"n = \d+ too early to tell", words(page))
    table = make.command("report", "summary").out
    assert "A mean leaves these out" in " ".join(table.split())


def test_details_opens_on_the_codes_of_turns(coded, manager):
    coded(made_up("ab", 5))
    [entry] = (
        one
        for one in manager.get(URL + "details/", {"open": "each-option"}).context["entries"]
        if one["is_open"]
    )
    assert entry["selects"][0]["chosen"] == "behaviour"


def test_no_square_is_offered_where_nobody_picked_an_option(coded, manager):
    coded([(n, who, 0, "topics", "none") for who in "ab" for n in range(2)])
    page = manager.get(URL + "cell/", {"a": "a", "b": "b", "dimension": "topics"})
    assert (len(listed(page)), "Open a square" in words(page)) == (2, False)
