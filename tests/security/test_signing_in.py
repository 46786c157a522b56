from datetime import timedelta

import pytest
from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client

from frameworks.accounts import invitations, proxy
from frameworks.accounts.erasure import erase_identity
from tests import make

LAB, AFAR = "192.0.2.1", "198.51.100.7"
LET_IN, WRONG, LOCKED = 302, 200, 429


@pytest.fixture(autouse=True)
def raters(study):
    return {name: make.rater(study, name) for name in ("ana", "ben")}


def sign_in(name="ana", password=make.PASSWORD, address=LAB, **headers):
    form = {"username": name, "password": password}
    return Client(REMOTE_ADDR=address, headers=headers).post("/sign-in/", form)


def lock_out(**where):
    tries = [sign_in(password=f"guess {n}", user_agent=str(n), **where) for n in range(5)]
    assert [one.status_code for one in tries] == [WRONG] * 4 + [LOCKED]


def minutes_pass(minutes):
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))


def test_a_lock_holds_one_name_at_one_address(raters):
    lock_out()
    assert "Too many wrong passwords" in sign_in().text
    assert "كلمة مرور خاطئة" in sign_in(accept_language="ar").text
    assert sign_in("ben").status_code == sign_in(address=AFAR).status_code == LET_IN
    assert sign_in().status_code == LOCKED
    assert raters["ana"].get("/rate/pilot/progress/").status_code == 200


def test_it_ends_after_15_minutes_however_often_it_is_tried():
    lock_out()
    minutes_pass(14)
    assert sign_in(password="again").status_code == LOCKED
    minutes_pass(1)
    assert sign_in().status_code == LET_IN
    assert not AccessAttempt.objects.exists()


def test_the_right_password_starts_the_count_afresh():
    sign_in(password="a slip")
    sign_in()
    lock_out()


def test_a_new_link_is_the_way_back_in(study):
    lock_out()
    link = f"/join/{invitations.invite_rater(study, 'ana')}/"
    form = dict.fromkeys(["new_password1", "new_password2"], "another-harbour-3")
    assert Client(REMOTE_ADDR=AFAR).post(link, form).url == "/rate/pilot/"
    assert sign_in(password="another-harbour-3").status_code == LET_IN


def test_nothing_that_was_typed_is_kept(client):
    form = {"username": "private-1", "password": "private-2", "next": "/join/private-3/"}
    client.post("/sign-in/?next=private-4&x=private-5", form, headers={"user-agent": "private-6"})
    sign_in()
    [kept] = AccessAttempt.objects.values()
    assert "private" not in str(kept)
    assert AccessLog.objects.count() == AccessFailureLog.objects.count() == 0


def test_erasing_an_identity_removes_its_failures(study):
    sign_in("ana", "a slip", AFAR)
    sign_in("ben", "a slip")
    erase_identity(study.raters.get(name="ana"), User.objects.create_superuser("manager"))
    assert AccessAttempt.objects.get().ip_address == LAB


def test_a_script_can_check_a_password_without_a_request(client):
    assert not client.login(username="ana", password="a slip")
    assert client.login(username="ana", password=make.PASSWORD)


def test_without_a_proxy_a_forwarded_address_is_not_believed():
    lock_out()
    assert sign_in(x_forwarded_for=AFAR).status_code == LOCKED


@pytest.mark.parametrize(
    ("forwarded", "address"),
    [
        (f"{AFAR}, {LAB}", LAB),
        (f"{LAB}:50123", LAB),
        (f"::ffff:{LAB}", LAB),
        ("2001:db8:1:2:3:4:5:6", "2001:db8:1:2::"),
        ("[2001:db8:1:2::9]:443", "2001:db8:1:2::"),
        (f"{AFAR}, unknown", "127.0.0.1"),
        ("", "127.0.0.1"),
    ],
)
def test_behind_a_proxy_the_last_address_counts(forwarded, address, rf, settings):
    settings.ATTUNE_BEHIND_PROXY = True
    assert proxy.client_address(rf.get("/", headers={"x-forwarded-for": forwarded})) == address
