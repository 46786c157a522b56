"""Making a framework from nothing, trying one out, and deleting one."""

import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from frameworks.management.demo import load_demo_once, made_up_conversations
from frameworks.models import Framework, Study, Submission
from frameworks.studies.frameworks.files import BUILT_IN, document_of, load_framework
from frameworks.studies.setup import create_study
from tests import make
from tests.shared_rows import build_once
from tests.tabs import Tab

WARMTH = b"""
key = "warmth"
name = "Warmth"
scale = { min = 1, max = 5 }
translations.fr = { name = "Chaleur" }
dimensions = [{ key = "warm", label = "Warm", question = "How warm?" }]
"""
PAGE = "/admin/frameworks/warmth/"


@pytest.fixture
def warmth(frameworks):
    return load_framework("warmth.toml", WARMTH)[0]


def own_keys():
    return list(Framework.objects.exclude(key__in=BUILT_IN).values_list("key", flat=True))


def test_a_framework_is_made_from_nothing_and_a_double_click_makes_one(frameworks, manager):
    tab = Tab(manager, "/admin/new-framework/")
    assert "has no name" in tab.press("Save").text
    typed = {"f-name": "Good humour", "d1-label": "Wit", "d1-question": "Is it witty?"}
    first, second = (tab.press("Save", follow=False, **typed) for _ in range(2))
    assert first.url == second.url == "/admin/frameworks/good_humour/"
    [dimension] = Framework.objects.get(key="good_humour").dimensions.all()
    assert (dimension.key, dimension.scale, own_keys()) == ("wit", (1, 5), ["good_humour"])


def test_a_new_framework_never_replaces_another(frameworks, manager):
    typed = {"f-name": "EPITOME", "d1-label": "Wit", "d1-question": "Is it witty?"}
    page = Tab(manager, "/admin/new-framework/").press("Save", **typed)
    assert "already a framework" in page.text
    assert "Is it witty?" in page.text
    assert Framework.objects.get(key="epitome").dimensions.count() == 3


def test_a_bad_files_error_is_not_folded_away(frameworks, manager):
    tab = Tab(manager, "/admin/frameworks/")
    page = tab.press("Load framework", file=SimpleUploadedFile("w.toml", b"key ="))
    assert re.search(r'<details class="menu" open>.*role="alert"', page.text, re.DOTALL)
    tab.press("Load framework", file=SimpleUploadedFile("w.toml", WARMTH))
    assert own_keys() == ["warmth"]


def test_an_unused_framework_is_deleted_after_a_question(warmth, manager):
    assert f"{PAGE}delete/" in manager.get(PAGE).text
    tab, old_tab = Tab(manager, f"{PAGE}delete/"), Tab(manager, f"{PAGE}delete/")
    assert own_keys() == ["warmth"]
    assert "Warmth is deleted" in tab.press("Delete for good").text
    assert own_keys() == []
    assert "already deleted" in old_tab.press("Delete for good").text


def test_a_framework_that_a_study_has_begun_to_use_stays(warmth, manager):
    old_tab = Tab(manager, f"{PAGE}delete/")
    create_study("one", "warmth", name="Pilot")
    create_study("two", "warmth", name="Main", state=Study.State.CLOSED)
    page = old_tab.press("Delete for good").text
    assert "used by “Pilot” (one) and “Main” (two)" in page
    assert "Delete for good" not in page
    assert own_keys() == ["warmth"]


def test_an_old_tab_does_not_delete_a_framework_that_has_changed(warmth, manager):
    old_tab = Tab(manager, f"{PAGE}delete/")
    load_framework("warmth.toml", WARMTH.replace(b"How warm?", b"How kind?"))
    assert "Nothing is deleted" in old_tab.press("Delete for good").text
    assert own_keys() == ["warmth"]


def test_a_built_in_framework_stays(frameworks, manager):
    url = "/admin/frameworks/epitome/delete/"
    assert url not in manager.get("/admin/frameworks/epitome/").text
    version = manager.get(url).context["version"]
    assert "comes with Attune" in manager.post(url, {"version": version}, follow=True).text
    assert Framework.objects.count() == len(BUILT_IN)


def test_an_open_editor_outlives_its_framework(warmth, manager):
    before = document_of(warmth)
    editing, copying = Tab(manager, f"{PAGE}edit/"), Tab(manager, f"{PAGE}copy/")
    warmth.delete()
    copying.press("Save")
    assert own_keys() == ["warmth_2"]
    warned = Tab(manager, response=editing.press("Save", **{"f-name": "Warmer"}))
    assert "was deleted after you opened it" in warned.text
    assert own_keys() == ["warmth_2"]
    warned.press("Save")
    assert document_of(Framework.objects.get(key="warmth")) == before | {"name": "Warmer"}


def test_the_list_of_studies_leads_to_rating_under_four_frameworks(frameworks, manager):
    build_once("demo", load_demo_once)
    stored = Submission.objects.count()
    found = re.findall(r'href="(/admin/frameworks/(\w+)/try/[^"]*)"', manager.get("/admin/").text)
    assert [key for _, key in found] == list(BUILT_IN[:4])
    for url, key in found:
        url = html.unescape(url)
        answers = {f"q-{one.key}": 1 for one in Framework.objects.get(key=key).dimensions.all()}
        assert make.send(manager, url).status_code == 422
        page = manager.post(url, make.form(manager, url, **answers), follow=True)
        assert "I failed anatomy" in page.text
        assert page.context["leave_url"] == "/admin/"
    assert (Study.objects.count(), Submission.objects.count()) == (2, stored)


def test_the_made_up_conversations_are_the_demos(frameworks):
    build_once("demo", load_demo_once)
    stored = Study.objects.get(slug="demo_lend_an_ear").conversations.order_by("position")
    assert [one.turns for one in made_up_conversations()] == [one.turns for one in stored]


@pytest.mark.parametrize("key", ["warmth", "sense7"])
def test_any_framework_can_be_tried_without_the_demo(warmth, manager, key):
    url = f"/admin/frameworks/{key}/try/"
    assert "model-labelled" not in manager.get(url).text
    first = Framework.objects.get(key=key).dimensions.first()
    assert first.question in html.unescape(manager.get(url, {"page": 18}).text)
    assert not Study.objects.exists()
