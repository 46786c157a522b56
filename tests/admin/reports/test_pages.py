"""The report's pages, their navigation, and the conversations that they list."""

import re
from xml.etree import ElementTree

import pytest

from frameworks.models import Quote, Rating
from frameworks.reports.output.charts import CHARTS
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
    rows = re.findall(r'(?s)<nav class="(?:tabs|pills)".*?</nav>', response.text)
    link = r'<a href="[^"]*"( aria-current="page")?>([^<]*)'
    return [
        ", ".join(f"*{name}" if is_current else name for is_current, name in re.findall(link, row))
        for row in rows
    ]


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


def test_a_raters_page_leads_with_their_largest_miss(made, manager):
    miss = manager.get(f"{URL}raters/{made.raters.last().pk}/").context["misses"][0]
    assert (miss.conversation.key, miss.gold, miss.own) == ("c5", 1, 5)


def test_charts_keep_names_as_text(made, manager):
    texts = {}
    empty = {"over_time", "course", "poor_turn", "contrasts", "estimates", "preferences"}
    for name in set(CHARTS) - empty:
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
        "hidden-raters/": "Agreement",
        "verdicts/": "Agreement",
        "disagreements/": "Agreement > Disagreements",
        "disagreements/?show=adjudicated": "Agreement > Disagreements",
        f"adjudication/{made.conversations.first().pk}/": "Agreement > Disagreements",
        "details/": "Agreement > Details",
        "results/": "Results",  # It has only one page.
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
    assert navigation(manager.get(URL + "details/")) == [
        "*Agreement, Results, Conversations, Raters, Data, Settings",
        "Summary, Disagreements, *Details",
    ]


def test_a_cell_shows_only_its_raters_quotes_on_its_dimension(made, manager):
    for rating in Rating.objects.filter(submission__conversation__key="c3"):
        Quote.objects.create(rating=rating, text="word", turn=2, start=0, end=4)
    key = make.KEYS[1]
    reviews = manager.get(URL + "cell/", {"a": "b", "b": NASTY, "dimension": key}).context[
        "reviews"
    ]
    review = next(one for one in reviews if one.conversation.key == "c3")
    quoted = [(q.rating.submission.rater.name, q.rating.dimension.key) for q in review.quotes]
    assert quoted == [("b", key), (NASTY, key)]
    assert [rated.submission.rater.name for rated, _ in review.whole.rows] == ["a", "b", NASTY]
