"""Giving and taking roles by study, and that a study's manager gains no account beyond theirs."""

import re
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from frameworks.accounts import api_tokens, invitations, roles
from frameworks.accounts.rights import Rights, is_shared_site, rights_of
from frameworks.models import Activity, CrowdLink, Framework, Rater
from frameworks.rating.crowd import joining, links
from frameworks.studies.next_round import start_next_round
from frameworks.studies.setup import create_study, delete_study, update_study
from tests import make
from tests.tabs import Tab

TEAM = "/admin/studies/ours/settings/team/"
RATERS = "/admin/studies/ours/raters/"
PASSWORDS = dict.fromkeys(
    ["password1", "password2", "new_password1", "new_password2"], "another-tulip-7"
)


@pytest.fixture
def ours(frameworks):
    return create_study("ours", "lend_an_ear")


@pytest.fixture
def theirs(frameworks):
    return create_study("zebra", "lend_an_ear")


@pytest.fixture
def mia(ours, theirs):
    return make.colleague("mia", "manager", ours)


def link_from(client, url, **sent):
    found = re.search(r"/join/[\w-]+/", client.post(url, sent, follow=True).text)
    return found and found[0]


def use(link, **sent):
    return Client().post(link, PASSWORDS | sent).status_code


def account(name):
    return User.objects.get(username=name)


def rights(name):
    return rights_of(account(name))


def reading(*studies):
    return Rights(read=frozenset(study.pk for study in studies))


def test_the_team_page_gives_chosen_studies_and_never_all_by_omission(manager, ours, theirs):
    assert TEAM not in manager.get("/admin/studies/ours/settings/").text
    sent = {"username": "ben", "role": "analyst"}
    assert not link_from(manager, "/admin/people/", **sent)
    assert not link_from(manager, "/admin/people/", **sent, studies=ours.pk, is_site_wide="on")
    link = link_from(manager, "/admin/people/", **sent, studies=[ours.pk, theirs.pk])
    assert "adds you to the team of" in Client().get(link).text
    assert not is_shared_site()
    assert use(link) == 302
    assert rights("ben") == reading(ours, theirs)
    assert TEAM in manager.get("/admin/studies/ours/settings/").text

    assert use(link_from(manager, "/admin/people/", recover="ben")) == 302
    assert rights("ben") == reading(ours, theirs)
    Tab(manager, "/admin/people/?remove=ben").press("Remove the role")
    assert rights("ben") == Rights()


def test_a_studys_manager_adds_changes_and_removes_a_colleague(mia, ours):
    assert use(link_from(mia, TEAM, username="ben", role="analyst")) == 302
    assert rights("ben") == reading(ours)
    token = api_tokens.issue(account("ben"), "script")
    Tab(mia, TEAM).press("Make manager")
    assert rights("ben").may_manage(ours)
    assert api_tokens.holder_of(token)
    Tab(mia, f"{TEAM}?remove=ben").press("Remove the role")
    assert rights("ben") == Rights()
    lines = Activity.objects.filter(study_uid=ours.uid, user="mia", action="role")
    assert [line.detail for line in lines] == [
        "Made ben analyst.",
        "Made ben manager.",
        "Removed the role of ben.",
    ]
    roles.set_role(account("ben"), "analyst", ours)
    assert api_tokens.holder_of(token) is None


def test_only_a_site_wide_manager_removes_a_studys_last_manager(mia, manager, ours):
    for offer in ("Make analyst", "Remove role"):
        assert (offer in mia.get(TEAM).text, offer in manager.get(TEAM).text) == (False, True)
    for sent in ({"make_analyst": "mia"}, {"remove": "mia", "confirmed": ""}):
        assert "only manager" in mia.post(TEAM, sent, follow=True).text
    Tab(manager, f"{TEAM}?remove=mia").press("Remove the role")
    assert mia.get(TEAM).status_code == 403


def test_adding_another_studys_colleague_gives_no_link_and_names_no_study(mia, ours, theirs):
    make.colleague("ben", "analyst", theirs)
    assert "exists" in mia.post(TEAM, {"username": "Ben", "role": "analyst"}).text
    assert rights("ben") == reading(theirs)
    assert not link_from(mia, TEAM, username="Ben", role="analyst", promote="on")
    assert rights("ben") == reading(ours, theirs)
    assert not link_from(mia, TEAM, recover="ben")
    assert "zebra" not in mia.get(TEAM).text.lower()
    Tab(mia, f"{TEAM}?remove=ben").press("Remove the role")
    assert rights("ben") == reading(theirs)


def test_a_site_wide_manager_or_another_studys_rater_cannot_be_added(mia, manager, ours, theirs):
    make.rater(theirs, "rita")
    for name in ("manager", "rita"):
        assert not link_from(mia, TEAM, username=name, role="analyst", promote="on")
        assert not link_from(mia, TEAM, recover=name)
    assert [held.user.username for held in ours.roles.all()] == ["mia"]


GAINS = {
    "a role": lambda user, study: roles.set_role(user, "analyst", study),
    "a site-wide role": lambda user, study: roles.set_role(user, "analyst"),
    "a place as a rater": lambda user, study: make.rater(study, user.username),
    "a framework": lambda user, study: Framework.objects.create(key="own", made_by=user),
}


@pytest.mark.parametrize("gain", GAINS)
@pytest.mark.parametrize(("url", "button"), [(TEAM, "recover"), (RATERS, "reissue")])
def test_no_link_old_or_new_opens_an_account_that_has_more(mia, ours, theirs, url, button, gain):
    make.colleague("ben", "analyst", ours) if url == TEAM else make.rater(ours, "ben")
    link = link_from(mia, url, **{button: "ben"})
    assert Client().get(link).status_code == 200
    GAINS[gain](account("ben"), theirs)
    assert use(link) == 410
    assert not link_from(mia, url, **{button: "ben"})
    assert account("ben").check_password(make.PASSWORD)


def opened_by(manager, url=TEAM, name="ben"):
    """A browser signed in to a new account, through a link that its maker opened themselves."""
    sent = (
        {"username": name, "role": "manager"} if url == TEAM else {"name": name, "kind": "expert"}
    )
    browser = Client()
    browser.post(link_from(manager, url, **sent), PASSWORDS | {"username": name})
    assert browser.get("/password/").status_code == 200
    return browser


def add_to_theirs(client, name="ben"):
    url = TEAM.replace("ours", "zebra")
    return link_from(client, url, username=name, role="analyst", promote="on")


@pytest.mark.parametrize("url", [TEAM, RATERS])
def test_a_role_that_a_links_maker_lacks_ends_the_password(mia, manager, theirs, url):
    browser = opened_by(mia, url)
    changed = dict.fromkeys(["new_password1", "new_password2"], "a-third-tulip-8")
    browser.post("/password/", changed | {"old_password": PASSWORDS["password1"]})
    assert account("ben").check_password("a-third-tulip-8")
    link = add_to_theirs(manager)
    assert not account("ben").has_usable_password()
    assert browser.get("/admin/studies/zebra/settings/").url.startswith("/sign-in")
    assert use(link) == 302
    assert rights("ben").may_read(theirs)
    assert make.command("user", "ben", "--role", "manager").out == ""


@pytest.mark.parametrize("where", [(), ("--study", "zebra")])
def test_the_command_also_ends_a_password_that_a_links_maker_may_know(mia, where):
    opened_by(mia)
    token = api_tokens.issue(account("ben"), "script")
    link = make.command("user", "ben", "--role", "analyst", *where).out.strip()
    assert (account("ben").has_usable_password(), api_tokens.holder_of(token)) == (False, None)
    assert use(link) == 302


def test_a_studys_manager_cannot_add_an_account_that_another_may_hold(mia, theirs):
    opened_by(mia)
    assert not add_to_theirs(make.colleague("zed", "manager", theirs))
    assert not rights("ben").may_read(theirs)
    assert account("ben").has_usable_password()


def test_an_account_made_through_another_such_account_is_not_trusted_either(mia, manager):
    opened_by(opened_by(mia), name="cy")
    assert use(add_to_theirs(manager)) == 302
    assert add_to_theirs(manager, "cy")


def test_making_a_manager_ends_a_password_from_a_link_by_one_who_left(mia, manager, ours):
    assert use(link_from(mia, TEAM, username="ben", role="analyst")) == 302
    roles.set_role(mia.user, None, ours)
    assert link_from(manager, TEAM, make_manager="ben")
    assert not account("ben").has_usable_password()


def test_a_link_for_a_new_username_never_opens_an_account_made_since(mia, theirs):
    earlier = invitations.invite_staff("ben", "manager", studies=[theirs])
    links = [link_from(mia, TEAM, username=name, role="analyst") for name in ("ben", "rita")]
    assert use(f"/join/{earlier}/") == 302
    make.rater(theirs, "rita")
    assert [use(link) for link in links] == [410, 410]


def test_links_end_with_their_makers_role_and_stay_ended(mia, manager, ours):
    made = [
        link_from(mia, TEAM, username="ben", role="manager"),
        link_from(mia, RATERS, name="rita", kind="expert"),
    ]
    roles.set_role(mia.user, "manager")
    made.append(link_from(mia, "/admin/people/", username="cy", role="manager", is_site_wide="on"))
    roles.set_role(mia.user, None)
    assert [Client().get(link).status_code for link in made] == [200, 200, 410]
    roles.set_role(mia.user, "analyst", ours)
    roles.set_role(mia.user, "manager", ours)
    assert [Client().get(link).status_code for link in made] == [410, 410, 410]


def test_a_return_link_does_not_sign_in_a_worker_who_was_given_a_role(study, theirs):
    update_study(study, consent="I agree.")
    links.save_link(study, cap=5, completion_code="DONE")
    worker = joining.enter(CrowdLink.objects.get(), "p1", "", "I agree.")
    token = links.return_token(worker)
    assert links.returning(token) == worker
    roles.set_role(Rater.objects.get().user, "analyst", theirs)
    assert links.returning(token) is None


def test_deleting_a_study_ends_its_roles_links_and_tokens(mia, ours, theirs):
    link = link_from(mia, TEAM, username="ben", role="manager")
    token = api_tokens.issue(mia.user, "script")
    delete_study(ours)
    assert (rights("mia"), use(link), api_tokens.holder_of(token)) == (Rights(), 410, None)
    roles.set_role(mia.user, "analyst", theirs)
    assert api_tokens.holder_of(token) is None


def test_a_next_round_has_the_same_team(mia, ours):
    make.colleague("ben", "analyst", ours)
    later = start_next_round(ours, "later")
    assert rights("mia").managed == {ours.pk, later.pk}
    assert rights("ben") == reading(ours, later)


def test_an_upgrade_takes_an_earlier_rounds_slug_out_of_qualifications(ours):
    make.rater(ours, "rita")
    results = ours.raters.get().results
    for is_typed in (False, True):
        results.create(outcome="passed", note="As in zebra.", is_override=is_typed)
    migration = import_module("frameworks.migrations.0026_roles_and_activity")
    migration.unname_earlier_rounds(apps, connection.schema_editor())
    assert [one.note for one in results.all()] == ["As in the round before.", "As in zebra."]


def test_erasing_a_rater_stops_at_the_managers_own_studies(mia, manager, ours):
    make.rater(ours, "rita")
    later = start_next_round(ours, "secret", name="Secret")
    roles.set_role(mia.user, None, later)
    url = f"{RATERS}{ours.raters.get().pk}/erase/"
    assert "secret" not in mia.get(url).text.lower()
    mia.post(url, {"confirm": "on"})
    assert ours.raters.get().erased_at
    assert (later.raters.get().name, later.raters.get().user) == ("rita", account("rita"))
    manager.post(url, {"confirm": "on"})
    assert later.raters.get().erased_at
    assert not User.objects.filter(username="rita").exists()


def test_erasing_a_rater_keeps_an_account_that_rated_in_another_study(mia, ours, theirs):
    make.rater(ours, "rita")
    make.rater(theirs, "rita")
    invitations.withdraw_access(theirs.raters.get())
    mia.post(f"{RATERS}{ours.raters.get().pk}/erase/", {"confirm": "on"})
    assert ours.raters.get().erased_at
    assert account("rita").is_active


def test_the_command_gives_and_takes_roles_by_study(ours, theirs):
    link = make.command("user", "ben", "--role", "analyst", "--study", "ours").out.strip()
    assert use(link) == 302
    assert make.command("user", "ben", "--role", "analyst", "--study", "zebra").out == ""
    assert rights("ben") == reading(ours, theirs)
    assert make.command("token", "create", "ben").out.startswith("attune_")
    assert "--role or --remove" in make.refusal("user", "ben", "--study", "ours")
    make.command("user", "ben", "--remove", "--study", "ours")
    assert "no role in ours" in make.refusal(
        "user", "ben", "--remove", "--study", "zebra", "--study", "ours"
    )
    assert rights("ben") == reading(theirs)
    make.command("user", "ben", "--remove")
    assert rights("ben") == Rights()
