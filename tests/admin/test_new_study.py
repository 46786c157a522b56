"""The guided form that makes a study."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from frameworks.models import Invitation, Study
from frameworks.studies.setup import create_study
from tests import make

NEW = "/admin/new-study/"


def at(step, slug="fresh"):
    return f"/admin/studies/{slug}/set-up/{step}/"


def upload():
    return SimpleUploadedFile("t.csv", (make.INPUTS / "conversations/transcripts.csv").read_bytes())


@pytest.fixture
def fresh(frameworks):
    return create_study("fresh", "epitome")


def test_the_steps_lead_from_a_name_to_a_study_that_can_be_rated(frameworks, manager):
    assert manager.post(NEW, {"name": "Fresh", "framework": "epitome"}).url == at("conversations")
    assert "Not ready for rating" in manager.get(at("ready")).text
    preview = manager.post(at("conversations"), {"file": upload()}).url
    form = manager.get(preview).context["form"]
    shown = {field.html_name: field.value() for field in form if field.value() not in (None, False)}
    done = manager.post(preview, shown | {"attempt": 1, "confirm": ""}, follow=True)
    assert done.redirect_chain[-1][0] == at("guidelines")
    assert manager.post(at("guidelines"), {"consent": "I agree."}).url == at("raters")

    page = manager.post(at("raters"), {"names": "one\r\n\r\n =two \r\none"}, follow=True).text
    links = re.findall(r'readonly value="(\S+)"', page)
    assert [Client().get(link).context["invitation"].rater.name for link in links] == [
        "one",
        "=two",
    ]
    assert f"&#x27;=two&#9;{links[1]}" in page
    assert "/join/" not in manager.get(at("raters")).text
    ready = manager.get(at("ready")).text
    assert all(s in ready for s in ("Ready for rating", "8 conversations", "2 raters are invited"))


@pytest.mark.parametrize(
    ("name", "slug"),
    [("Café pilot, 2026!", "cafe_pilot_2026"), ("FRESH", "fresh_2"), ("دراسة", "study")],
)
def test_an_empty_short_name_is_made_from_the_name(fresh, manager, name, slug):
    manager.post(NEW, {"name": name, "slug": "", "framework": "epitome"})
    assert Study.objects.get(name=name).slug == slug


def test_a_refused_first_step_keeps_what_was_typed(fresh, manager):
    page = manager.post(NEW, {"name": "Kept", "slug": "fresh", "framework": "lend_an_ear"}).text
    assert all(s in page for s in ("already a study", '"Kept"', '"lend_an_ear" required checked'))


def test_the_framework_can_change_until_rating_begins(study, manager):
    change = {"name": "Pilot", "framework": "epitome"}
    manager.post(at("framework", "pilot"), change)
    assert Study.objects.get().framework.key == "epitome"
    make.rater(study)
    page = manager.post(at("framework", "pilot"), {"name": "Other", "framework": "lend_an_ear"})
    assert "Rating has begun" in page.text
    assert Study.objects.values_list("name", "framework__key").get() == ("Pilot", "epitome")


def test_conversations_are_copied_once_or_left_for_later(study, fresh, manager):
    url = at("conversations")
    assert manager.post(url).url == at("guidelines")
    assert "not both" in manager.post(url, {"copy_from": "pilot", "file": upload()}).text
    assert manager.post(url, {"copy_from": "pilot"}).url == at("guidelines")
    assert "already has conversations" in manager.post(url, {"copy_from": "pilot"}).text
    assert make.texts(fresh) == make.texts(study)


def test_a_cancelled_import_returns_to_its_step(fresh, manager):
    preview = manager.post(at("conversations"), {"file": upload()}).url
    assert manager.post(preview, {"cancel": ""}).url == at("conversations")


def test_a_preview_saves_nothing_and_going_back_saves(fresh, manager):
    typed = {"guidelines": "Be **fair**"}
    assert "<strong>fair</strong>" in manager.post(at("guidelines"), typed | {"preview": ""}).text
    assert Study.objects.get().guidelines == ""
    assert manager.post(at("guidelines"), typed | {"go": "framework"}).url == at("framework")
    assert Study.objects.get().guidelines == "Be **fair**"


def test_names_wait_when_their_step_is_left(fresh, manager):
    manager.post(at("raters"), {"names": "waiting one", "go": "guidelines"})
    assert "waiting one" in manager.get(at("raters")).text
    assert "have no links yet" in manager.get(at("ready")).text
    assert not fresh.raters.exists()


@pytest.mark.parametrize(
    ("name", "reason"), [("gold", "kept for"), ("first", "already invited"), ("NEW", "spelling")]
)
def test_one_bad_name_invites_nobody_and_cancels_no_link(fresh, manager, name, reason):
    manager.post(at("raters"), {"names": "first"}, follow=True)
    page = manager.post(at("raters"), {"names": f"new\n{name}"}).text
    assert reason in page
    assert f"new\n{name}" in page
    assert [link.rater.name for link in Invitation.objects.live()] == ["first"]


def test_an_unknown_step_is_not_found(fresh, manager):
    assert manager.get(at("nowhere")).status_code == 404


def test_guidelines_that_a_closed_study_refuses_stay_on_the_page(study, manager):
    Study.objects.update(state="closed")
    page = manager.post("/admin/studies/pilot/set-up/guidelines/", {"guidelines": "A long text"})
    assert "is closed" in page.text
    assert "A long text" in page.text
