"""Every page keeps to the gold set that the reader chose, even if the set changes."""

import html
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from frameworks.models import Adjudication
from frameworks.studies import gold_sets
from tests import make
from tests.reports.adjudicating import ANSWERS, URL, address, filled
from tests.reports.studies import shared_study

POLL = {"HX-Request": "true"}


@pytest.fixture
def made(frameworks):
    study = shared_study(ANSWERS, gold="ab")
    make.command("set_gold", "--study", "made", "--raters", "a,model", "--name", "mixed & more")
    return study


@pytest.fixture
def pages(made):
    """The pages that show gold."""
    conversation = made.conversations.get(key="c3").pk
    return [
        *("", "hidden-raters/", "verdicts/", "details/?open=pairs", "disagreements/"),
        "disagreements/?show=open",
        "report/compare-groups/",
        *(f"adjudication/{conversation}/", f"conversations/{conversation}/"),
        *(f"conversations/{conversation}/{part}/" for part in ("discussion", "example")),
        *(f"raters/{made.raters.last().pk}/", f"cell/?b=b&dimension={make.KEYS[0]}"),
    ]


def at(page, query):
    return f"{URL}{page}{'&' if '?' in page else '?'}{query}"


def sets_named(text):
    """Find the gold set in each address in this HTML of a page or file of the study."""
    found = re.findall(rf'(?:href|hx-get|src|srcset|action)="((?:{URL}|\?)[^"]*)"', text)
    own = [urlsplit(html.unescape(one)) for one in found if "as-rater" not in one]
    return {parse_qs(one.query).get("gold", [one.path])[0] for one in own}


def query_for(gold_set):
    return f"gold={gold_set.name}&gold_id={gold_set.pk}"


def rename(gold_set, name):
    gold_sets.save_gold(gold_set, list(gold_set.members.all()), name=name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "name"), [("", "panel"), ("gold=mixed+%26+more", "mixed & more")]
)
def test_a_page_and_all_its_addresses_name_the_set_that_it_shows(pages, manager, query, name):
    for page in pages:
        text = manager.get(at(page, query)).text
        assert sets_named(text) == {name}, page
        named = html.escape(name)
        assert f"“<bdi>{named}</bdi>”" in text or f"selected>{named}<" in text, page


def test_tabs_that_show_no_gold_keep_the_choice(made, manager):
    for page in ("raters/", "judges/", "crowd/", "conversations/", "data/", "settings/"):
        text = manager.get(at(page, "gold=mixed+%26+more")).text
        navigation = re.findall(r'(?s)<nav class="\w+" aria-label="(?!Which).*?</nav>', text)
        assert sets_named("".join(navigation)) == {"mixed & more"}
    results = manager.get(at("results/", "gold=mixed+%26+more"), follow=True)
    assert results.context["analysis"].gold_set.name == "mixed & more"


def test_an_open_page_stays_on_its_set_when_the_default_changes(made, manager):
    polls = re.findall(r'hx-get="([^"]*)"', manager.get(URL).text)
    url = address(made, "c3")
    form = filled(manager, url, 4)
    make.command("set_gold", "--study", "made", "--raters", "b,model", "--name", "new", "--default")
    assert len(polls) == 2
    for poll in map(html.unescape, polls):
        text = manager.get(poll if poll.startswith("/") else URL + poll, headers=POLL).text
        assert sets_named(text) == {"panel"}
    following = manager.post(url, form, follow=True)
    assert Adjudication.objects.get().gold_set.name == "panel"
    assert "saved in the set “panel”" in following.text
    assert following.context["review"].gold_set.name == "panel"


@pytest.mark.slow
def test_a_renamed_set_is_followed_and_the_page_says_so(made, pages, manager):
    panel = made.gold_sets.get(name="panel")
    query = query_for(panel)
    rename(panel, "experts")
    for page in pages:
        text = manager.get(at(page, query)).text
        assert "“panel” is now called “experts”" in text
        assert sets_named(text) == {"experts"}
    assert manager.get(at("", query), headers=POLL)["HX-Refresh"]
    assert b"experts, the median of a and b" in manager.get(at("tables/gold.csv", query)).getvalue()


@pytest.mark.parametrize("change", ["renamed", "deleted", "swapped"])
def test_a_set_that_is_unclear_is_asked_for(made, pages, manager, change):
    panel, other = made.gold_sets.all()
    query = "gold=panel" if change == "renamed" else query_for(panel)
    if change == "deleted":
        gold_sets.delete_gold(panel)
    else:
        rename(panel, "experts")
    if change != "renamed":
        rename(other, "panel")
    said = {"renamed": "may be renamed", "deleted": "was deleted", "swapped": "has its old name"}
    for page in (*pages, "tables/gold.csv", "charts/gold.svg", "report.html"):
        response = manager.get(at(page, query))
        assert response.status_code == (404 if "." in page else 200)
        assert said[change] in response.text
        assert "analysis" not in response.context
    offered = re.search(r'href="([^"]*)">Continue with', manager.get(at("", query)).text)[1]
    shown = manager.get(URL + html.unescape(offered)).context["analysis"].gold_set
    assert shown == made.gold_sets.first()


def test_a_form_for_a_deleted_set_saves_nothing_and_keeps_the_reason(made, manager):
    url = address(made, "c3")
    form = filled(manager, url, 4, "It took me a while to write this")
    gold_sets.delete_gold(made.gold_sets.get(name="panel"))
    text = manager.post(url, form, follow=True).text
    assert "Nothing was saved" in text
    assert form["reason"] in text
    assert not Adjudication.objects.exists()


def test_the_overview_leads_to_the_set_that_it_shows(made, manager):
    make.study_of(ANSWERS, "other", gold="ab")
    assert sets_named(manager.get("/admin/overview/").text.replace('hx-get="?', "")) == {"panel"}
    page = manager.get("/admin/overview/", {"gold": "mixed & more"})
    assert [table.slugs for table in page.context["tables"]] == [["made"]]
    assert "only the studies that have" in page.text


def test_a_poll_brings_the_controls_that_the_first_ratings_make_possible(study, manager):
    pages = ["/admin/studies/pilot/", "/admin/studies/pilot/details/", "/admin/overview/"]
    seen = [manager.get(page).context["revision"] for page in pages]
    make.command("import_ratings", make.INPUTS / "ratings/clean.csv", "--study", "pilot")
    make.command("set_gold", "--study", "pilot", "--raters", "r1,r2")
    summary, tab, overview = (
        manager.get(page, {"seen": revision}, headers=POLL).text
        for page, revision in zip(pages, seen, strict=True)
    )
    assert ">Disagreements</a>" in summary
    assert re.findall(r'<select id="(\w+)"', summary)[-2:] == ["measure", "spacing"]
    assert re.findall(r'<select id="(\w+)"', tab) == ["spacing"]
    assert 'name="study" value="pilot"' in overview


def test_a_saved_form_keeps_the_choice_unless_it_deleted_the_set(made, manager):
    panel = made.gold_sets.get(name="panel")
    saved = manager.post(at("settings/", query_for(panel)), {"state": "paused"})
    assert saved.url == at("settings/", query_for(panel))
    deleted = manager.post(
        at(f"gold/{panel.pk}/", query_for(panel)), {"delete": "", "adjudications": 0}
    )
    assert deleted.url == URL + "settings/"


def test_the_raters_page_names_the_set_behind_its_agreement(made, manager):
    assert "default gold set, “<bdi>panel</bdi>”" in manager.get(URL + "raters/").text
