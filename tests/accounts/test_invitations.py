import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from frameworks.models import Invitation, Rater, Study
from tests import make
from tests.tabs import Tab

RATERS = "/admin/studies/pilot/raters/"
ACCOUNT = {"username": "newcomer", "password1": make.PASSWORD, "password2": make.PASSWORD}
NEW_PASSWORD = dict.fromkeys(["new_password1", "new_password2"], "another-tulip-7")


def invite(slug="pilot", name="New Comer"):
    return urlsplit(make.command("invite", "--study", slug, "--rater", name).out.strip()).path


def staff_link(name, role):
    return urlsplit(make.command("user", name, "--role", role).out.strip()).path


def test_opening_a_link_does_not_spend_it_but_the_button_does(study, client):
    link = invite()
    assert [client.get(link).status_code, client.head(link).status_code] == [200, 200]
    assert client.post(link, ACCOUNT, follow=True).request["PATH_INFO"] == "/rate/pilot/guidelines/"
    rater = Rater.objects.get()
    assert (rater.user.username, rater.kind, rater.user.is_staff) == ("newcomer", "expert", False)
    assert Client().post(link, ACCOUNT | {"username": "thief"}).status_code == 410
    assert Client().login(username="newcomer", password=make.PASSWORD)


def test_a_weak_password_leaves_the_link_usable(study, client):
    link = invite()
    assert (
        "too common"
        in client.post(link, ACCOUNT | {"password1": "password", "password2": "password"}).text
    )
    assert client.post(link, ACCOUNT).status_code == 302


def test_only_a_hash_is_stored(study):
    assert invite().split("/")[2] not in str(list(Invitation.objects.values()))


def test_links_expire_and_are_replaced_and_revoked(study, client, manager):
    replaced, expired = invite(), invite()
    Invitation.objects.live().update(expires_at=timezone.now() - timedelta(seconds=1))
    page = manager.post("/admin/studies/pilot/raters/", {"reissue": "New Comer"}, follow=True)
    revoked = page.context["new_link"]["url"]
    assert "only on this computer" in page.text
    assert client.get(revoked).status_code == 200
    manager.post("/admin/studies/pilot/raters/", {"revoke": "New Comer"})
    assert [client.post(link, ACCOUNT).status_code for link in (replaced, expired, revoked)] == [
        410
    ] * 3
    assert "expired" in client.get(expired).text


def test_one_account_joins_several_studies(study, client):
    make.study("second", "epitome")
    client.post(invite(), ACCOUNT)
    client.post(invite("second"), {"as_current": ""})
    assert [rater.study.slug for rater, *_ in client.get("/").context["work"]] == [
        "pilot",
        "second",
    ]


def test_one_account_cannot_be_two_raters_of_a_study(study, client):
    client.post(invite(), ACCOUNT)
    link = invite(name="Double")
    assert "already rate in this study" in client.post(link, {"as_current": ""}).text
    assert Client().get(link).status_code == 200


def test_a_new_link_recovers_a_raters_account(study, client):
    client.post(invite(), ACCOUNT)
    Client().post(invite(), NEW_PASSWORD)
    assert User.objects.get().check_password("another-tulip-7")


def test_a_link_cannot_move_a_raters_work_to_another_account(study, client):
    client.post(invite(), ACCOUNT)
    make.rater(study, "other").post(invite(), {"as_current": ""})
    assert Rater.objects.get(name="New Comer").user.username == "newcomer"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("r1", "imported ratings"),
        ("R1", "already has a rater r1"),
        ("Gold", "kept for the gold"),
        (" ", "cannot name"),
    ],
)
def test_some_names_are_refused(rated, name, reason):
    assert reason in make.refusal("invite", "--study", "pilot", "--rater", name)


def test_links_use_the_public_url(study, settings):
    settings.ATTUNE_PUBLIC_URL = "https://attune.example.org"
    result = make.command("invite", "--study", "pilot", "--rater", "a")
    assert result.out.startswith("https://attune.example.org/join/")
    assert "only on this computer" not in result.said


def test_the_user_command_creates_and_recovers_staff(db, client):
    client.post(staff_link("reader", "analyst"), ACCOUNT)
    user = User.objects.get()
    assert (user.username, user.is_staff, user.is_superuser) == ("reader", True, False)
    assert make.command("user", "reader", "--role", "manager").out == ""
    assert User.objects.get().is_superuser
    Client().post(urlsplit(make.command("user", "reader").out.strip()).path, NEW_PASSWORD)
    user.refresh_from_db()
    assert user.is_superuser
    assert user.check_password("another-tulip-7")
    assert "give --role" in make.refusal("user", "stranger")


def test_a_role_changes_at_once_and_a_new_password_changes_none(manager):
    ben = Client()
    ben.force_login(User.objects.create_superuser("ben"))
    page = Tab(manager, "/admin/people/").press("Recover password")
    assert page.text.count("<bdi>ben</bdi></th>") == 1
    ben.post(re.search(r"/join/[\w-]+/", page.text)[0], NEW_PASSWORD)
    assert ben.get("/admin/people/").status_code == 200

    old_tab = Tab(manager, "/admin/people/")
    assert "ben now has the role of analyst" in old_tab.press("Make analyst").text
    assert [ben.get(url).status_code for url in ("/admin/people/", "/admin/")] == [403, 200]
    again = old_tab.press("Add", username="Ben", is_site_wide="on", form_id="")
    assert "already on the team" in again.text
    Tab(manager, "/admin/people/?remove=ben").press("Remove the role")
    assert "no longer on the team" in old_tab.press("Recover password", form_id="").text


def test_the_last_manager_stays(manager):
    assert "only manager" in make.refusal("user", "manager", "--role", "analyst")
    assert "only manager" in manager.post("/admin/people/", {"remove": "manager"}, follow=True).text


def test_a_raters_link_never_sets_an_admins_password(study, manager):
    manager.post(invite(), {"as_current": ""})
    assert "an admin" in make.refusal("invite", "--study", "pilot", "--rater", "New Comer")
    manager.post(f"/admin/studies/pilot/raters/{Rater.objects.get().pk}/edit/", {"withdraw": ""})
    assert manager.get("/rate/pilot/").status_code == 404
    Client().post(invite(), ACCOUNT)
    assert Rater.objects.get().user.username == "newcomer"


def test_promoting_a_rater_must_be_asked_for_and_ends_their_rater_links(study, client):
    client.post(invite(), ACCOUNT)
    earlier = invite()
    assert "--promote" in make.refusal("user", "Newcomer", "--role", "manager")
    client.post(
        make.command("user", "newcomer", "--role", "manager", "--promote").out.strip(), NEW_PASSWORD
    )
    assert User.objects.get().is_superuser
    assert Client().get(earlier).status_code == 410


def test_a_staff_link_says_whether_it_recovers_or_creates(manager):
    assert (
        "recovers the account manager" in make.command("user", "Manager", "--role", "manager").said
    )
    assert "makes a new manager, manger" in make.command("user", "manger", "--role", "manager").said


@pytest.mark.parametrize("has_joined", [True, False])
def test_the_page_does_not_invite_a_name_twice(study, client, manager, has_joined):
    link = invite()
    if has_joined:
        client.post(link, ACCOUNT)
    page = manager.post(RATERS, {"name": "New Comer", "kind": "expert"}, follow=True).text
    assert ("use New link" in page, "/join/" in page) == (True, False)
    assert [one.state for one in Invitation.objects.all()] == ["used" if has_joined else "live"]


def test_a_link_that_sets_a_password_says_so(study, client, manager):
    arguments = "invite", "--study", "pilot", "--rater", "New Comer"
    first = make.command(*arguments)
    assert "password" not in first.said
    client.post(first.out.strip(), ACCOUNT)
    assert "sets a new password for their account, newcomer" in make.command(*arguments).said
    page = manager.post(RATERS, {"reissue": "New Comer"}, follow=True).text
    assert "sets a new password for the existing account <bdi>newcomer" in page


def test_importing_under_an_invited_name_warns_and_leaves_new_link(study, client, manager, write):
    invite(name="ana")
    file = write("id,rater,advice_giving\n007,ana,2\n007,ben,2")
    said = [make.command("import_ratings", file, "--study", "pilot").said for _ in range(2)]
    assert ["Invited to rate in the browser: ana." in one for one in said] == [True, False]
    page = manager.post(RATERS, {"reissue": "ana"}, follow=True)
    assert client.get(page.context["new_link"]["url"]).status_code == 200


@pytest.mark.parametrize("texts", [True, False])
def test_an_invitation_warns_if_there_is_nothing_to_rate(study, manager, texts):
    Study.objects.update(with_text=8 if texts else 0)
    for url, data in (
        (RATERS, {"name": "a", "kind": "expert"}),
        ("/admin/studies/pilot/set-up/raters/", {"names": "b"}),
    ):
        page = manager.post(url, data, follow=True).text
        assert ("nothing to rate" in page, "--host" in page) == (not texts, False)


def test_a_username_matches_in_any_case(db):
    for name in ("Élodie", "ana", "Ana"):
        User.objects.create_user(name, password=make.PASSWORD)

    def signed_in_as(typed):
        client = Client()
        client.post("/sign-in/", {"username": typed, "password": make.PASSWORD})
        return str(client.get("/", follow=True).context["user"])

    assert list(map(signed_in_as, ["éLODIE", "Ana", "ANA"])) == ["Élodie", "Ana", "AnonymousUser"]


def test_changing_the_case_gives_no_more_guesses(db, client):
    User.objects.create_user("anna", password=make.PASSWORD)
    for name in ("Anna", "aNna", "anNa", "annA", "ANNA"):
        client.post("/sign-in/", {"username": name, "password": "wrong"})
    right = {"username": "anna", "password": make.PASSWORD}
    assert client.post("/sign-in/", right).status_code == 429
