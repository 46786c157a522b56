"""Before anything with ratings is deleted, its page says what goes with it."""

import re

from frameworks.management.demo import load_demo_once
from frameworks.models import Judge, Study
from frameworks.rating.crowd.links import save_link
from frameworks.studies.pools import save_pool
from tests import make
from tests.rating.crowd.steps import agree

STUDY = "/admin/studies/pilot"


def words(client, url):
    return re.sub(r"<[^>]+>", "", client.get(url).text)


def test_a_study_counts_its_ratings_and_warns_of_unpaid_participants(rated, manager):
    assert "3 raters and 144 ratings go with it" in words(manager, f"{STUDY}/delete/")
    assert "pay them" not in words(manager, f"{STUDY}/delete/")
    save_link(rated, cap=1)
    agree(rated.crowd_link)
    assert "pay them first" in words(manager, f"{STUDY}/delete/")


def test_the_demos_button_leads_to_a_question(frameworks, manager):
    load_demo_once()
    [url] = re.findall(r'href="([^"]+)">Remove the demo', manager.get("/admin/").text)
    assert "any that you imported or that a judge made" in words(manager, url)
    assert Study.objects.exists()


def test_only_a_rater_or_judge_without_ratings_can_be_removed(rated, manager):
    make.send(make.rater(rated), "/rate/pilot/1/", "123", "draft")
    Judge.objects.create(rater=rated.raters.create(name="model"), parts={})
    pages = {one.name: f"{STUDY}/raters/{one.pk}/edit/" for one in rated.raters.all()}
    assert "deletes any drafts" in words(manager, pages["newcomer"])
    assert "deletes this judge’s prompt" in words(manager, pages["model"])
    assert "Remove this rater" not in words(manager, pages["r3"])
    for page in pages.values():
        manager.post(page, {"remove": ""})
    assert [one.name for one in rated.raters.all()] == ["r1", "r2", "r3"]


def test_a_pool_a_gold_set_and_an_undo_say_what_goes(rated, manager):
    pool = save_pool(rated, name="all", members=list(rated.raters.all()))
    assert "removes its ratings" in words(manager, f"{STUDY}/pool/{pool.pk}/")
    assert "removes its gold" in words(manager, f"{STUDY}/gold/{rated.gold_sets.get().pk}/")
    undo = words(manager, f"{STUDY}/data/imports/{rated.imports.first().pk}/undo/")
    assert "144 ratings by 3 raters" in undo
    assert "with their quotes and comments" in undo
