from frameworks.models import Study
from frameworks.studies.setup import update_study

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
