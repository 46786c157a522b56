"""Roles through a restore and an upgrade."""

import pytest
from django.contrib.auth.models import User
from django.db import connection

from frameworks.accounts import erasure, invitations, roles
from frameworks.accounts.rights import Rights, rights_of
from frameworks.hosting import upgrade
from frameworks.models import Invitation, Rater, StudyRole
from frameworks.models.activity import acting_as
from frameworks.studies.next_round import start_next_round
from frameworks.studies.setup import create_study, delete_study
from tests import make

pytestmark = pytest.mark.slow


def held():
    return set(StudyRole.objects.values_list("user__username", "study__slug", "role"))


def test_a_restore_keeps_roles_taken_away_and_an_erasure_within_its_study(site, tmp_path):
    site("a")
    one, gone = (create_study(slug, "epitome") for slug in ("one", "gone"))
    make.rater(one, "rita")
    start_next_round(one, "later")
    ana, ben, cy = (make.colleague(n, "manager", one, gone).user for n in ("ana", "ben", "cy"))
    make.command("backup", tmp_path / "b.zip")
    roles.set_role(ben, "analyst", one)
    delete_study(gone)
    roles.remove_from_team(cy)
    with acting_as(ana):
        erasure.erase_identity(one.raters.get(), ana)
    make.command("restore", tmp_path / "b.zip", "--replace")
    assert held() == {("ana", "one", "manager"), ("ben", "one", "analyst")}
    assert [rater.study.slug for rater in Rater.objects.filter(name="rita")] == ["later"]


def test_a_restore_gives_no_role_to_an_account_or_study_with_the_same_key(site, tmp_path):
    keys = []
    for name in ("backup", "live"):
        site(name)
        study, user = create_study("one", "epitome"), User.objects.create_user("ana")
        keys.append((study.pk, user.pk))
        if name == "backup":
            make.command("backup", tmp_path / "b.zip")
    roles.set_role(user, "manager", study)
    make.command("restore", tmp_path / "b.zip", "--replace")
    assert keys[0] == keys[1]
    assert held() == set()
    assert rights_of(User.objects.get()) == Rights()


def test_version_0_2_0_upgrades_with_the_same_rights_and_open_links(site):
    site("a", kept="0.2.0", ready=False)
    User.objects.create_user("reader", is_staff=True)
    before = list(User.objects.values_list("username", "is_staff", "is_superuser"))
    with connection.cursor() as cursor:
        for name, role in (("new", "manager"), ("newer", "analyst"), ("reader", "analyst")):
            cursor.execute(
                "INSERT INTO frameworks_invitation (token_hash, role, username, expires_at) "
                "VALUES (%s, %s, %s, '2200-01-01 00:00:00')",
                [name, role, name],
            )
    upgrade.prepare()

    assert {(staff, top) for _, staff, top in before} == {(0, 0), (1, 0), (1, 1)}
    for name, is_staff, is_superuser in before:
        role = "manager" if is_superuser else "analyst" if is_staff else None
        assert rights_of(User.objects.get(username=name)) == Rights(role)
    links = Invitation.objects.live()
    assert [invitations.state_of(link) for link in links] == ["live"] * 4
    for link in links.filter(rater=None):
        user = invitations.account_of(link) or User(username=link.username)
        invitations.accept(link, user)
        assert rights_of(user) == Rights(link.role)
