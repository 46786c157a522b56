"""Replacements, previews, and Prolific's own list of submissions."""

import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.test import Client

from frameworks.models import Participant, Rater, Submission
from frameworks.rating import qualification
from frameworks.rating.crowd.links import save_link
from frameworks.studies.setup import update_study
from tests import make
from tests.rating.crowd.steps import RESUME, SECRET, address, agree, is_in, rater
from tests.tabs import Tab

CROWD = "/admin/studies/pilot/crowd/"
LIST = """Submission id,Participant id,Status,Age
s1,FINE,APPROVED,30
s2,left,RETURNED,CONSENT_REVOKED
s3,slow,TIMED-OUT,41
s4,again,RETURNED,22
s5,again,AWAITING REVIEW,22
s6,never,AWAITING REVIEW,25
s7,gone,RETURNED,CONSENT_REVOKED
"""


def wait(minutes):
    passed = timedelta(minutes=minutes)
    Participant.objects.update(joined_at=F("joined_at") - passed)
    Submission.objects.update(reserved_until=F("reserved_until") - passed)


def test_an_idle_participants_place_goes_to_a_replacement(link, manager):
    save_link(link.study, cap=1)
    Tab(manager, CROWD).press("Save", reservation_minutes=20)
    first = agree(link).client
    first.post(f"{RESUME}guidelines/")
    wait(15)
    make.send(first, f"{RESUME}1/", "12", "draft")
    wait(15)
    assert not is_in(agree(link, "p2"))
    wait(6)
    assert "idle, place freed" in manager.get(CROWD).text
    assert is_in(agree(link, "p2"))
    assert not is_in(agree(link, "p3"))
    assert make.send(first, f"{RESUME}1/", "123451").status_code == 302


def test_a_replaced_participant_finishes_what_they_began_and_gets_the_code(link):
    update_study(link.study, raters_each=1, reservation_minutes=20)
    first = agree(link).client
    guidelines = first.get(f"{RESUME}guidelines/").text
    assert ("20 minutes" in guidelines, "another day" in guidelines) == (True, False)
    first.post(f"{RESUME}guidelines/")
    make.send(first, f"{RESUME}1/", "12", "draft")
    wait(21)
    replacement = agree(link, "p2").client
    replacement.post(f"{RESUME}guidelines/")
    assert len(make.keep_rating(replacement, "pilot", lambda _: "123451")) == 8

    assert first.get(RESUME).url == f"{RESUME}1/"
    assert "DONE42" in first.get(make.send(first, f"{RESUME}1/", "123451").url).text


def test_a_shorter_time_also_frees_those_who_are_already_idle(link):
    save_link(link.study, cap=1)
    agree(link).client.post(f"{RESUME}guidelines/")
    wait(10)
    update_study(link.study, reservation_minutes=5)
    assert is_in(agree(link, "p2"))


def test_someone_who_finished_keeps_their_place(link):
    save_link(link.study, cap=1)
    update_study(link.study, rater_cap=1)
    client = agree(link).client
    client.post(f"{RESUME}guidelines/")
    client.get(make.send(client, f"{RESUME}1/", "123451").url)
    wait(1000)
    assert not is_in(agree(link, "p2"))


def test_prolifics_preview_shows_the_study_and_stores_nothing(link, client):
    url = address(link, "a" * 24, "0abc12xyz9k3")
    assert "This is a preview" in client.get(url).text
    client.post(url, {"agree": ""})
    page = Tab(client, f"{url}&page=consent").press("I agree")
    page = Tab(client, response=page).press("Start rating")
    form = make.form(client, here := page.context["here"], "123451")
    following = client.post(here, form, headers={"X-Requested-With": "fetch"}, follow=True)
    assert (following["X-Attune"], "Conversation 2" in following.text) == ("1", True)
    assert "Conversation 4" not in client.get(f"{url}&page=4").text
    assert (Rater.objects.count(), "DONE42" in following.text) == (0, False)
    assert is_in(agree(link, "a" * 24, SECRET))


def test_a_link_that_takes_nobody_shows_its_preview_only_to_staff(link, client, manager):
    update_study(link.study, state="paused")
    url = f"/crowd/{link.token}/?preview&page=1"
    assert ["Seeker" in one.get(url).text for one in (client, manager)] == [False, True]


def upload(manager, content):
    tab = Tab(manager, f"{CROWD}prolific/")
    return tab.press("Compare", file=SimpleUploadedFile("prolific.csv", content))


@pytest.mark.parametrize(
    "content",
    [LIST.encode(), LIST.replace(",", ";").encode("utf-16"), f"Équipe\n{LIST}".encode("cp1252")],
    ids=["as is", "resaved", "not Unicode"],
)
def test_the_list_excludes_those_who_returned_and_shows_unknown_ids(link, manager, content):
    save_link(link.study, cap=9)
    for id in ("fine", "left", "slow", "again", "stranger"):
        agree(link, id)
    tab = Tab(manager, response=upload(manager, content))
    assert re.findall(r"<code><bdi>(\w+)", tab.text) == ["left", "slow", "stranger", "never"]
    assert "Not in Prolific’s list" in tab.text
    assert Rater.objects.counted().count() == 5

    assert "Excluded 2 participants" in tab.press("Exclude those ticked").text
    assert [rater(id).exclusion_reason for id in ("left", "slow", "stranger", "again")] == [
        "Returned the study on Prolific",
        "Timed out on Prolific",
        "",
        "",
    ]


def test_the_list_knows_reserved_places_and_those_screened_out(link, manager):
    for id in ("failed", "counted", "retaking"):
        agree(link, id)
    qualification.record(rater("failed"), "failed")
    content = b"""Participant id,Status
failed,SCREENED OUT
counted,SCREENED OUT
retaking,RESERVED
retaking,RETURNED
waiting,RESERVED
elsewhere,SCREENED OUT
never,RESERVED
never,APPROVED
"""
    tab = Tab(manager, response=upload(manager, content))
    assert re.findall(r"<code><bdi>(\w+)", tab.text) == ["counted", "never"]
    assert "Screened out on Prolific" in tab.text
    assert "Excluded 0 participants" in tab.press("Exclude those ticked").text


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"id,rating\np1,3", "no column “Participant id” and “Status”"),
        (b"Participant id,Status\n", "lists nobody"),
        (b"Participant id,Status\np1,\n", "line 2: it lacks"),
    ],
)
def test_another_file_is_refused(link, manager, content, reason):
    assert reason in upload(manager, content).text


def test_a_participant_whose_session_has_ended_is_asked_for_no_password(link):
    client = agree(link).client
    del client.cookies["attune_session"]

    def asks_password(client, url=RESUME):
        return 'type="password"' in client.get(url, follow=True).text

    assert [asks_password(client), asks_password(Client())] == [False, False]
    make.rater(link.study)
    assert [asks_password(client), asks_password(Client())] == [False, True]
    assert asks_password(client, f"/sign-in/?next={RESUME}&password=1")
    assert asks_password(client, "/admin/")
