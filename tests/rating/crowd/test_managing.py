import pytest
from django.contrib.auth.models import User
from django.test import Client

from frameworks.accounts import invitations
from frameworks.models import CrowdLink, Participant, Study
from frameworks.studies.setup import update_study
from tests import make
from tests.rating.crowd.steps import SECRET, agree, is_in, rater

PAGE = "/admin/studies/pilot/crowd/"
LIMITS = {"cap": 5, "joins_a_minute": 30}
WARNINGS = ("cannot reach this site", "no consent text", "no cap for each", "no completion code")


def test_the_link_is_ready_to_paste_and_what_it_lacks_is_named(study, manager, settings):
    page = manager.post(PAGE, LIMITS, follow=True).text
    assert all(warning in page for warning in WARNINGS)
    token = CrowdLink.objects.get().token
    settings.ATTUNE_PUBLIC_URL = "https://attune.example.org"
    update_study(study, consent="Yes.", rater_cap=5)
    page = manager.post(PAGE, LIMITS | {"completion_code": "C"}, follow=True).text
    assert not any(warning in page for warning in WARNINGS)
    assert f"https://attune.example.org/crowd/{token}/?PROLIFIC_PID={{{{%PROLIFIC_PID%}}}}&" in page


@pytest.mark.parametrize("name", ["completion_url", "screened_out_url"])
def test_only_web_addresses_are_taken(study, manager, name):
    for url in ("javascript:alert(1)", "ftp://example.org/", "//example.org"):
        assert "starts with https" in manager.post(PAGE, LIMITS | {name: url}).text
    assert not CrowdLink.objects.exists()


def test_the_link_is_stopped_started_and_replaced(link, manager):
    manager.post(PAGE, {"takes_new": "no"})
    assert not is_in(agree(link))
    manager.post(PAGE, {"takes_new": "yes"})
    assert is_in(agree(link))
    manager.post(PAGE, {"replace": ""})
    assert agree(link, "p2").status_code == 404
    assert is_in(agree(CrowdLink.objects.get(), "p2"))


def test_participants_are_listed_found_and_exported_inertly(link, manager):
    client = agree(link, "=1+1").client
    make.send(client, client.post("/rate/pilot/guidelines/").url, "123451")
    agree(link, "p2")
    file = b"".join(manager.get(f"{PAGE}participants.csv").streaming_content).decode()
    assert [tuple(row.values())[:4] for row in make.records(file)] == [
        ("'=1+1", rater("=1+1").name, "1", "rating"),
        ("p2", rater("p2").name, "0", "rating"),
    ]
    assert [one.platform_id for one in manager.get(PAGE, {"q": "P2"}).context["page"]] == ["p2"]


def test_a_manager_lets_a_participant_back_and_can_cancel_every_earlier_way_in(link, manager):
    def ask():
        return manager.post(PAGE, {"return_link": name}, follow=True)

    agree(link, secret=SECRET)
    name = rater().name
    first = ask().context["return_link"]["url"]
    assert is_in(Client().post(first))
    invitations.withdraw_access(rater())
    assert is_in(Client().post(ask().context["return_link"]["url"]))
    assert not is_in(Client().post(first))
    assert not is_in(agree(link, secret=SECRET))
    Participant.objects.update(platform_id=None)
    assert "is erased" in ask().text


@pytest.mark.parametrize("url", ["/admin/studies/pilot/delete/", "/admin/remove-demo/"])
def test_deleting_a_study_removes_the_accounts_that_only_it_used(link, manager, url):
    Study.objects.update(source=Study.Source.DEMO)
    agree(link)
    agree(link, "p2")
    agree(link, "p3")
    invitations.withdraw_access(rater("p3"))
    make.rater(link.study, "expert")
    kept = rater("p2").user
    make.study("other").raters.create(name="same person", kind="crowd", user=kept)
    manager.post(url, {"slug": "pilot", "confirmed": ""})
    assert {user.username for user in User.objects.all()} == {"manager", "expert", kept.username}
