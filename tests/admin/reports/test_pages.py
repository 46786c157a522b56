"""The report's pages, their navigation, and the conversations that they list."""

import re
from xml.etree import ElementTree

import pytest

from frameworks.models import Quote, Rating
from frameworks.reports.output.charts import CHARTS
from frameworks.reports.output.sections import TABS
from frameworks.reports.table import printed
from frameworks.reports.tables import TABLES
from tests import make
from tests.reports.studies import shared_study

URL = "/admin/studies/made/"
NASTY = "<script>x</script>&'\""


@pytest.fixture
def made(frameworks):
    answers = {
        "a": [1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 2, 4],
        "b": [1, 2, 3, 5, 5, 1, 2, 3, 4, 4, 2, 4],
        NASTY: [2, 2, 4, 4, 5, 5, 1, 3, 5, 5, 3, 4],
    }
    return shared_study(answers, gold="ab", keys=make.KEYS[:2])


def listed(response):
    return re.findall(r"<h2>Conversation <bdi>(\w+)", response.text)


def navigation(response):
    """List the links of each row of the study's navigation. The current one has a star."""
    rows = re.findall(r'(?s)<nav class="(?:tabs|pills|segments)".*?</nav>', response.text)
    link = r'<a href="[^"]*"( aria-current="page")?>([^<]*)'
    return [
        ", ".join(f"*{name}" if is_current else name for is_current, name in re.findall(link, row))
        for row in rows
    ]


def test_every_table_is_on_some_page():
    on_tabs = {name for tab in TABS.values() for name in tab.tables}
    # The other tables have pages of their own, or are only for download.
    assert set(TABLES) - on_tabs == {
        "plan",
        "profiles",
        "over_time",
        "disagreement",
        "adjudications",
        "differences",
        "length_bias",
    }


def test_a_tab_shows_the_commands_rows(made, manager):
    for name in TABS:
        page = manager.get(f"{URL}report/{name}/")
        assert NASTY not in page.text
        field = page.context.get("comparing", {}).get("field", "")
        for section in page.context["sections"]:
            rows = make.report(section["table"].name, "--field", field)
            # A page puts the rows of “mean of all” last.
            rows.sort(key=lambda row: row.get("rater") == "mean of all")
            assert [printed(row) for row, _, _ in section["display"].lines] == rows


def test_a_cell_opens_its_matrix_and_a_square_its_conversations(made, manager):
    cell = {"a": "gold", "b": NASTY, "dimension": make.KEYS[0]}
    page = manager.get(URL + "cell/", cell)
    assert [square.total for square in page.context["squares"][0]] == [0, 1, 0, 0, 1]
    assert listed(page)[0] == "c5"
    assert sorted(listed(manager.get(URL + "cell/", cell | {"row": 4, "column": 5}))) == [
        "c8",
        "c9",
    ]
    assert manager.get(URL + "cell/", cell | {"b": "nobody"}).status_code == 400


def test_disagreements_run_both_ways_and_among_either_group(made, manager):
    assert listed(manager.get(URL + "disagreements/"))[:2] == ["c3", "c9"]
    assert listed(manager.get(URL + "disagreements/?among=all"))[0] == "c5"
    assert set(listed(manager.get(URL + "disagreements/?among=all&order=lowest"))[:4]) == {
        "c1",
        "c4",
        "c7",
        "c11",
    }


def test_a_raters_page_leads_with_their_largest_miss(made, manager):
    miss = manager.get(f"{URL}raters/{made.raters.last().pk}/").context["misses"][0]
    assert (miss.conversation.key, miss.gold, miss.own) == ("c5", 1, 5)


def test_charts_keep_names_as_text(made, manager):
    texts = {}
    for name in set(CHARTS) - {"over_time", *TABS["turns"].tables, *TABS["compare-groups"].tables}:
        svg = ElementTree.fromstring(manager.get(f"{URL}charts/{name}.svg").getvalue())
        assert not svg.findall(".//{*}script")
        texts[name] = list(svg.itertext())
    assert NASTY in texts["verdicts"]
    assert "Validating emotions" in texts["ranking"]
    assert manager.get(f"{URL}charts/gold.png").getvalue().startswith(b"\x89PNG")
    assert manager.get(f"{URL}charts/gold.pdf").getvalue().startswith(b"%PDF")
    assert "nothing to draw" in make.refusal("chart", "over_time")


def test_a_members_square_shows_the_gold_that_they_were_scored_against(made, manager):
    page = manager.get(URL + "cell/", {"b": "a", "dimension": make.KEYS[0], "row": 5, "column": 4})
    shown = [(one.conversation.key, one.items[0].gold) for one in page.context["reviews"]]
    assert shown == [("c3", 5)]


def test_every_page_opens_under_its_tab(made, manager):
    made.raters.filter(name=NASTY).update(kind="llm")
    places = {
        "": "Agreement > Summary",
        "hidden-raters/": "Agreement > Summary",
        "verdicts/": "Agreement > Summary",
        "disagreements/": "Agreement > Disagreements > Ranking",
        "adjudication/?show=adjudicated": "Agreement > Disagreements > Adjudication",
        "report/alt-test/": "Agreement > More statistics > Alt-test",
        "report/pairs/": "Agreement > More statistics > Pairs",
        "report/reliability/": "Agreement > More statistics > Reliability",
        "report/scales/": "Agreement > More statistics > Scales",
        "report/judges/": "Agreement > More statistics > Judges compared",
        "report/compare-groups/": "Results > Compare groups",
        "report/turns/": "Results",  # This framework rates no turns.
        "conversations/": "Conversations > All",
        "samples/": "Conversations > Samples",
        "raters/": "Raters > People",
        "judges/": "Raters > LLM judges",
        "crowd/": "Raters > Crowd link",
        "data/": "Data",
        "settings/": "Settings > General",
        "settings/training/": "Settings > Practice and qualification",
        "settings/assignment/": "Settings > Assignment",
    }
    for address, place in places.items():
        rows = navigation(manager.get(URL + address, follow=True))
        assert " > ".join(re.findall(r"\*([^,]+)", ",".join(rows))) == place


def test_a_study_shows_only_the_pages_and_tables_that_it_uses(made, manager):
    assert navigation(manager.get(URL + "report/pairs/")) == [
        "*Agreement, Results, Conversations, Raters, Data, Settings",
        "Summary, Disagreements, *More statistics",
        "Alt-test, *Pairs, Reliability, Scales",
    ]
    page = manager.get(URL + "results/", follow=True)
    assert navigation(page)[1] == "*Compare groups"


def test_disagreements_show_only_the_chosen_raters_and_one_dimensions_quotes(made, manager):
    for rating in Rating.objects.filter(submission__conversation__key="c3"):
        Quote.objects.create(rating=rating, text="word", turn=2, start=0, end=4)

    def shown(address, **query):
        context = manager.get(URL + address, query).context
        reviews = context.get("reviews") or [review for review, _ in context["rows"]]
        review = next(one for one in reviews if one.conversation.key == "c3")
        quoted = [(q.rating.submission.rater.name, q.rating.dimension.key) for q in review.quotes]
        return [rated.submission.rater.name for rated, _ in review.whole.rows], quoted

    first, second = make.KEYS[:2]
    everyone = ["a", "b", NASTY]
    assert shown("disagreements/") == (["a", "b"], [("a", first), ("b", first)])
    assert shown("disagreements/", dimension=second)[1] == [("a", second), ("b", second)]
    assert shown("disagreements/", among="all") == (everyone, [(r, first) for r in everyone])
    pair = {"a": "b", "b": NASTY, "dimension": second}
    assert shown("cell/", **pair) == (everyone, [("b", second), (NASTY, second)])
