import logging
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from frameworks.accounts import api_tokens, invitations, roles
from frameworks.models import CrowdLink, Participant
from frameworks.rating.crowd import joining, links
from tests import make
from tests.api.calling import Api
from tests.rating.crowd.steps import SECRET, agree, is_in


@pytest.fixture
def link(study):
    links.save_link(study, cap=3)
    return CrowdLink.objects.get()


@pytest.fixture
def analyst(db):
    return User.objects.create_user("analyst", is_staff=True)


def test_a_restored_role_does_not_restore_tokens(analyst):
    api = Api.of(analyst)
    roles.set_role(analyst, None)
    roles.set_role(analyst, "analyst")
    assert api.get("studies").status_code == 401


def test_recovering_an_account_revokes_its_tokens_and_joining_a_study_does_not(analyst, study):
    api, client = Api.of(analyst), Client()
    client.force_login(analyst)
    client.post(f"/join/{invitations.invite_rater(study, 'a')}/", {"as_current": ""})
    recovery = f"/join/{invitations.recover_staff(analyst)}/"
    assert analyst.raters.exists()
    assert api.get("studies").status_code == 200
    client.post(recovery, dict.fromkeys(["new_password1", "new_password2"], make.PASSWORD))
    assert api.get("studies").status_code == 401


def test_a_participants_ways_back_lapse_until_a_manager_makes_a_new_one(link):
    def days_since_signing_in(days):
        User.objects.update(last_login=timezone.now() - timedelta(days=days))

    agree(link, secret=SECRET)
    old = f"/crowd/{links.return_token(Participant.objects.get())}/"
    days_since_signing_in(59)
    assert is_in(Client().post(old))
    days_since_signing_in(61)
    assert Client().post(old).status_code == 404
    assert not is_in(agree(link, secret=SECRET))
    assert is_in(Client().post(f"/crowd/{joining.give_return_token(Participant.objects.get())}/"))
    assert Client().post(old).status_code == 404
    assert not is_in(agree(link, secret=SECRET))


def test_an_error_is_logged_without_its_token(link, analyst, monkeypatch, tmp_path):
    agree(link)
    secrets = {
        invitations.invite_rater(link.study, "a"): "join",
        link.token: "crowd",
        links.return_token(Participant.objects.get()): "crowd",
    }
    key = api_tokens.issue(analyst, "script")

    def fail(request, *arguments, **more):
        raise OSError(f"No room for {request.path} or {key}")

    monkeypatch.setattr("frameworks.accounts.views.render", fail)
    monkeypatch.setattr("frameworks.rating.crowd.views.render", fail)
    handler = logging.getLogger("django").handlers[0]
    client = Client(raise_request_exception=False, enforce_csrf_checks=True)
    with (tmp_path / "log").open("w") as log:
        monkeypatch.setattr(handler, "stream", log)
        for token, route in secrets.items():
            assert client.get(f"/{route}/{token}/").status_code == 500
            assert client.post(f"/{route}/{token}/").status_code == 403
            logging.getLogger("uvicorn.error").error(
                "Exception while serving /%s/%s/", route, token
            )
    said = (tmp_path / "log").read_text()
    assert said.count("Internal Server Error: /") == said.count("while serving") == 3
    assert [token for token in [*secrets, key] if token in said] == []
