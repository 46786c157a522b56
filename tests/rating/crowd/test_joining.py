import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from frameworks.accounts import invitations, throttle
from frameworks.models import Attempt, Consent, CrowdLink, Participant, Rater
from frameworks.rating.crowd.joining import WRONG_RETURNS
from frameworks.rating.crowd.links import replace_token, save_link
from frameworks.studies.setup import create_study, update_study
from tests import make
from tests.rating.crowd.steps import RESUME, SECRET, address, agree, agreement, is_in, rater
from tests.rating.steps import at_once


def return_link(response):
    page = response.client.get(RESUME, follow=True).text
    return re.search(r"/crowd/return-[\w-]+/", page)[0]


def test_looking_and_declining_store_nothing(link, client):
    page = client.get(address(link, secret=SECRET)).text
    assert all(s in page for s in ("pilot", "personal troubles", "<strong>18</strong>"))
    assert "return the study" in client.post(address(link), {"decline": ""}).text
    assert not any(m.objects.exists() for m in (Rater, User, Consent, Attempt, Session))


def test_agreeing_makes_a_pseudonymous_rater_with_consent_and_no_password(link):
    response = agree(link, "worker77", SECRET)
    joined, client = rater("worker77"), response.client
    assert is_in(response)
    assert (joined.kind, joined.consents.get().text) == ("crowd", link.study.consent)
    assert SECRET not in str(Participant.objects.values())

    client.post(f"{RESUME}guidelines/")
    make.send(client, f"{RESUME}1/", "123451")
    exported = make.command("export").out
    assert joined.name in exported
    assert "worker77" not in exported + joined.user.username

    new = {"old_password": "", "new_password1": make.PASSWORD, "new_password2": make.PASSWORD}
    client.post("/password/", new)
    assert not User.objects.get().has_usable_password()
    make.study("other")
    assert [client.get(url).status_code for url in ("/rate/other/", "/admin/")] == [404, 403]


def test_consent_is_recorded_only_for_the_text_that_was_shown(link, client):
    form = agreement(client, address(link))
    update_study(link.study, consent="Other terms.")
    page = client.post(address(link), form).text
    assert "has just changed" in page
    assert "Other terms." in page
    assert not Consent.objects.exists()


@pytest.mark.parametrize("id", [None, "{{%PROLIFIC_PID%}}", "x" * 101, "a\0b"])
def test_a_missing_id_is_asked_for(link, client, id):
    assert 'name="PROLIFIC_PID"' in client.get(address(link, id)).text
    assert "enter your participant id" in agree(link, id).text
    assert is_in(agree(link, id, PROLIFIC_PID=" typed "))
    assert Participant.objects.get().platform_id == "typed"


def test_the_same_browser_resumes_even_after_another_study(link):
    client = agree(link).client
    assert is_in(client.get(address(link)))
    assert is_in(client.get(address(link, None)))
    save_link(create_study("other", "epitome", conversations_from=link.study), cap=1)
    assert agree(CrowdLink.objects.last(), client=client).url == "/rate/other/"
    assert is_in(client.post(address(link)))
    assert client.get(RESUME, follow=True).context["user"] == link.participants.get().rater.user


def test_a_shared_browser_does_not_mix_two_ids(link):
    client = agree(link).client
    assert is_in(agree(link, "p2", client=client))
    assert not is_in(agree(link, "p1", client=client))
    assert client.get(RESUME, follow=True).context["user"] == rater("p2").user


def test_another_browser_needs_the_same_session_id(link):
    agree(link, secret=SECRET)
    agree(link, "p2", SECRET[::-1])
    for wrong in (None, "", SECRET[:-1], SECRET[::-1]):
        response = agree(link, "P1", wrong)
        assert response.status_code == 422
        assert rater().name not in response.text
        assert response.client.get(RESUME).url.startswith("/sign-in/")
    assert is_in(agree(link, "P1", SECRET))
    assert (Participant.objects.count(), Consent.objects.count()) == (2, 2)


@pytest.mark.parametrize("secret", ["", "short", "{{%SESSION_ID%}}", "A" * 24, "5" * 24])
def test_a_session_id_that_others_could_know_proves_nothing(link, secret):
    assert is_in(agree(link, "a" * 24, secret, visit=""))
    assert not is_in(agree(link, "a" * 24, secret, visit=""))


def test_a_session_id_that_two_came_with_proves_nothing(link):
    assert [is_in(agree(link, id, SECRET)) for id in ("p1", "p2", "p1")] == [True, True, False]


def test_a_return_link_outlives_the_study_link_but_not_withdrawn_access(link, client):
    url, old = return_link(agree(link, secret=SECRET)), address(link)
    replace_token(link)
    assert client.get(old).status_code == 404
    assert client.post(url[:-2] + ("1/" if url[-2] == "0" else "0/")).status_code == 404
    assert client.get(url).status_code == 200
    assert client.get(RESUME).url.startswith("/sign-in/")
    assert is_in(client.post(url))
    invitations.withdraw_access(rater())
    assert Client().post(url).status_code == 404
    assert not is_in(agree(link, secret=SECRET))


def test_an_account_that_gained_another_study_is_not_signed_in_by_this_one(link):
    url = return_link(agree(link, secret=SECRET))
    token = invitations.invite_rater(make.study("other"), "same person")
    invitations.accept(invitations.find(token), rater().user)
    assert Client().post(url).status_code == 404
    assert not is_in(agree(link, secret=SECRET))


def test_an_admin_is_signed_out_only_by_choice(link, manager):
    assert "Tick the box" in agree(link, client=manager).text
    assert "Tick the box" in manager.post(return_link(agree(link, "p2"))).text
    assert (manager.get("/admin/").status_code, Participant.objects.count()) == (200, 1)
    assert is_in(agree(link, client=manager, switch="on"))
    assert manager.get("/admin/").status_code == 403


@pytest.mark.parametrize(
    "stop",
    [
        lambda study: save_link(study, cap=1),
        lambda study: save_link(study, takes_new=False),
        lambda study: update_study(study, state="paused"),
        lambda study: update_study(study, state="closed"),
        lambda study: study.conversations.all().delete(),
    ],
)
def test_without_room_only_participants_get_in_and_no_id_is_given_away(link, stop):
    agree(link, secret=SECRET)
    stop(link.study)
    assert "not taking new" in agree(link, "p2").context["error"]
    assert agree(link, "p1").context["error"] == agree(link, "p2").context["error"]
    assert is_in(agree(link, secret=SECRET))
    assert Participant.objects.count() == 1


@pytest.mark.parametrize(
    ("change", "is_freed"),
    [
        ({"excluded_at": timezone.now()}, True),
        ({"withdrawn_at": timezone.now()}, True),
        ({"qualification": "failed"}, True),
        ({"qualification": "pending"}, False),
    ],
)
def test_who_holds_a_place(link, change, is_freed):
    save_link(link.study, cap=1)
    agree(link)
    Rater.objects.update(**change)
    assert is_in(agree(link, "p2")) == is_freed


def test_the_limits_pass_and_leave_the_return_link_alone(link):
    save_link(link.study, joins_a_minute=1)
    url = return_link(agree(link, secret=SECRET))
    for _ in range(WRONG_RETURNS):
        agree(link)
    assert [agree(link, "p2").status_code, agree(link, secret=SECRET).status_code] == [429, 429]
    assert is_in(Client().post(url))
    Attempt.objects.update(expires_at=timezone.now())
    assert is_in(agree(link, "p2"))
    assert is_in(agree(link, secret=SECRET))


def race(link, ids, form=None):
    def call(id):
        client, url = Client(), address(link, id)
        filled = form or agreement(client, url)
        return lambda: client.post(url, filled).status_code

    return sorted(at_once(*map(call, ids)))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("limits", "refused"), [({}, 422), ({"cap": 9, "joins_a_minute": 3}, 429)])
def test_the_cap_and_the_rate_hold_when_eight_join_at_once(link, limits, refused):
    save_link(link.study, **limits)
    assert race(link, [f"p{n}" for n in range(8)]) == [302] * 3 + [refused] * 5
    assert [model.objects.count() for model in (Participant, Rater, User, Consent)] == [3] * 4


@pytest.mark.django_db(transaction=True)
def test_one_id_joins_once_and_wrong_returns_are_limited_at_once(link):
    assert race(link, ["p1"] * 8) == [302] + [422] * WRONG_RETURNS + [429] * 2
    double_click = agreement(Client(), address(link, "p2"))
    assert race(link, ["p2", "p2"], double_click) == [302, 302]
    assert [model.objects.count() for model in (Participant, Rater, User, Consent)] == [2] * 4


def test_the_throttle_counts_each_thing_apart_and_can_forget(db):
    def allow(what):
        return throttle.allow(what, 2, timedelta(minutes=1))

    assert list(map(allow, "aaab")) == [True, True, False, True]
    throttle.forget("a")
    assert list(map(allow, "abb")) == [True, True, False]
