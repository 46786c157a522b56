"""The pages under a study's Settings."""

from frameworks.models import GoldSet, Rating, Study
from frameworks.studies.setup import update_study
from tests import make
from tests.tabs import Tab

URL = "/admin/studies/pilot/settings/"
NEEDED = {"name": "Pilot", "slug": "pilot", "margin": 0.1}


def test_consent_and_quotes_are_saved_but_not_by_a_preview(study, manager):
    typed = NEEDED | {"consent": "I *agree*", "quotes": "required"}
    assert "<em>agree</em>" in manager.post(URL, typed | {"preview": ""}).text
    assert Study.objects.values_list("consent", "quotes").get() == ("", "off")
    manager.post(URL, typed)
    assert Study.objects.values_list("consent", "quotes").get() == ("I *agree*", "required")


def test_a_browsers_line_ends_do_not_change_the_consent_text(study, manager):
    update_study(study, consent="One\nTwo", quotes="optional")
    manager.post(URL, NEEDED | {"consent": "One\r\nTwo"})
    assert Study.objects.values_list("consent", "quotes").get() == ("One\nTwo", "optional")


def test_a_pause_shows_in_the_heading_and_on_the_card(study, manager):
    for state, is_shown in (("paused", True), ("open", False)):
        manager.post(URL, {"state": state})
        for url in (URL, "/admin/"):
            assert ('"tag warm">paused<' in manager.get(url).text) == is_shown


def test_a_study_is_made_renamed_and_deleted_in_the_browser(rated, manager):
    fields = {
        "name": "Second",
        "slug": "second",
        "framework": "epitome",
        "conversations_from": "pilot",
    }
    assert "already a study" in manager.post("/admin/new-study/", fields | {"slug": "pilot"}).text
    manager.post("/admin/new-study/", fields)
    manager.post(
        "/admin/studies/second/settings/", {"name": "Third", "slug": "third", "margin": 0.1}
    )
    assert Study.objects.get(slug="third").conversations.count() == 8

    assert "144 ratings" in manager.post("/admin/studies/pilot/delete/", {"slug": "wrong"}).text
    manager.post("/admin/studies/pilot/delete/", {"slug": "pilot"})
    assert (Study.objects.get().name, Rating.objects.count()) == ("Third", 0)


def test_gold_sets_are_edited_and_one_is_always_the_default(rated, manager):
    members = list(rated.raters.values_list("pk", flat=True))
    manager.post(
        "/admin/studies/pilot/gold/",
        {"name": "all", "members": members, "rule": "mean", "make_default": "on"},
    )
    assert make.report("gold")[0]["gold"] == "all, the mean of r1, r2 and r3"
    url = f"/admin/studies/pilot/gold/{GoldSet.objects.get(name='all').pk}/"
    assert "another set becomes the default" in manager.post(url, {"delete": ""}).text
    assert GoldSet.objects.count() == 2
    Tab(manager, f"{url}?delete").press("Delete the set")
    assert make.report("gold")[0]["gold"] == "panel, the median of r1 and r2"


def test_the_questionnaire_editor_refuses_two_labels_for_one_point(study, manager):
    page = Tab(manager, "/admin/studies/pilot/questionnaires/new/?when=intake")
    typed = {"head-title": "T", "head-key": "t", "item-0-question": "Well?"}
    page = page.press("Save", **typed, **{"item-0-labels": "1 = No\r\n1 = Yes"})
    assert "Question 1 has two labels for 1" in page.text
    assert not study.questionnaires.exists()
