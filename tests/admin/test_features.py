"""A study shows only the pages, columns and controls that it has a use for."""

import re

import pytest
from django.conf import settings
from django.utils import timezone

from frameworks.models import Study
from frameworks.rating.forms import SKIP_REASONS
from tests import make
from tests.tabs import Tab

STUDY = "/admin/studies/pilot"
OPTIONAL = {"Generate replies", "Measure", "Intake", "Questionnaires"}
INTAKE = settings.ASSETS_DIR / "fixtures/questionnaires/intake.toml"


def links(page, nav):
    """Return the addresses, by their text, of the links in the page's navs of this class."""
    navs = "".join(re.findall(rf'<nav class="{nav}".*?</nav>', page.text, re.DOTALL))
    return {text: url for url, text in re.findall(r'<a href="([^"]+)"[^>]*>([^<]+)', navs)}


def optional_pills(client):
    pages = (client.get(f"{STUDY}/{page}/") for page in ("conversations", "settings"))
    return {text for page in pages for text in links(page, "pills")} & OPTIONAL


@pytest.mark.parametrize(
    ("way", "pill"),
    [
        ("Generate replies", "Generate replies"),
        ("Measure replies", "Measure"),
        ("Add an intake", "Intake"),
    ],
)
def test_an_unused_feature_has_no_pill_and_begins_under_settings(rated, manager, way, pill):
    page = manager.get(links(manager.get(f"{STUDY}/settings/"), "more")[way])
    assert f'aria-current="page">{pill}</a>' in page.text
    assert optional_pills(manager) == set()


def test_a_feature_gets_its_pill_once_the_study_uses_it(rated, manager, write):
    with INTAKE.open("rb") as file:
        Tab(manager, f"{STUDY}/questionnaires/").press("Load", file=file)
    assert optional_pills(manager) == {"Intake"}
    make.command("import_measurements", write("id,comet\n007,0.5"), "--study", "pilot")
    assert optional_pills(manager) == {"Intake", "Measure"}
    make.command("import_contexts", write("id,context\nk1,I am sad."), "--study", "pilot")
    assert optional_pills(manager) == {"Intake", "Measure", "Generate replies"}
    ways = links(manager.get(f"{STUDY}/settings/"), "more")
    assert list(ways) == ["Guided set-up", "Plan a larger study", "Start the next round"]


def test_assistants_that_chat_do_not_count_as_generating(frameworks, manager):
    make.command("create_study", "pilot", "--framework", "sense7", "--chats")
    Study.objects.get().assistants.create(name="cedar", endpoint="local")
    assert optional_pills(manager) == {"Questionnaires"}


def test_a_few_raters_get_no_filter_and_no_empty_column(frameworks, manager):
    make.study_of({"a": [1, 2], "b": [2, 2]})
    page = manager.get("/admin/studies/made/raters/").text
    assert re.findall(r"<th>(\w+)</th>", page) == ["Rater", "Rated", "Status"]
    assert 'name="show"' not in page


def test_many_raters_get_only_the_filters_that_can_find_someone(frameworks, manager):
    study = make.study_of({f"w{n}": [1, 2] for n in range(26)})

    def filters():
        page = manager.get("/admin/studies/made/raters/").text
        return re.findall(r">([^<]+)</option>", page.partition('name="show"')[2])

    assert filters() == ["All", "Flagged"]
    study.raters.filter(name="w0").update(excluded_at=timezone.now())
    assert filters() == ["All", "Flagged", "Not counted"]


def test_skips_get_a_column_once_there_is_one(study, manager):
    assert "Skips" not in manager.get(f"{STUDY}/conversations/").text
    client = make.rater(study)
    make.send(
        client, client.get("/rate/pilot/").url, action="skip", skip_reason=next(iter(SKIP_REASONS))
    )
    assert "Skips" in manager.get(f"{STUDY}/conversations/").text
