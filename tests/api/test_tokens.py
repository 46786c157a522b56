"""Making, listing and revoking API tokens."""

import hashlib
import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from frameworks.accounts import api_tokens
from frameworks.models import ApiToken, ShortLived
from tests import make
from tests.api.calling import Api

PAGE = "/admin/tokens/"


@pytest.fixture
def analyst(db):
    client = Client()
    client.force_login(User.objects.create_user("analyst", is_staff=True))
    return client


def made(client, name="notebook", days=30):
    page = client.post(PAGE, {"name": name, "days": days}, follow=True)
    assert "no-store" in page["Cache-Control"]
    return re.search(r'value="(attune_[^"]+)"', page.text)[1]


def test_a_token_is_shown_once_and_kept_only_as_a_hash(analyst):
    token = made(analyst, "<b>notebook</b>")
    stored = ApiToken.objects.get()
    assert stored.token_hash == hashlib.sha256(token.encode()).hexdigest()
    assert abs(stored.expires_at - stored.created_at - timedelta(days=30)) < timedelta(minutes=1)
    assert token not in str([*ApiToken.objects.values(), *ShortLived.objects.values()])
    assert token not in str(Session.objects.get().get_decoded())
    page = analyst.get(PAGE).text
    assert token not in page
    assert "&lt;b&gt;notebook" in page
    assert Api(token).get("studies").status_code == 200


def test_analysts_manage_their_own_tokens_and_managers_manage_all(analyst, manager):
    own, other = made(analyst, "mine"), made(manager, "pipeline")
    mine, pipeline = ApiToken.objects.order_by("pk")
    assert "pipeline" not in analyst.get(PAGE).text
    for number in (pipeline.pk, "x", "9" * 5000):
        assert analyst.post(PAGE, {"revoke": number}).status_code == 404
    assert "mine" in manager.get(PAGE).text
    manager.post(PAGE, {"revoke": mine.pk})
    second = made(analyst)
    analyst.post(PAGE, {"revoke": ApiToken.objects.first().pk})
    assert [Api(t).get("studies").status_code for t in (own, second, other)] == [401, 401, 200]


@pytest.mark.parametrize(("name", "days"), [(" ", 1), ("a\nb", 1), ("a", 0), ("a", 10**30)])
def test_a_bad_name_or_number_of_days_makes_no_token(analyst, name, days):
    assert "error" in analyst.post(PAGE, {"name": name, "days": days}).text
    assert "A token" in make.refusal("token", "create", "analyst", "--name", name, "--days", days)
    assert not ApiToken.objects.exists()


def test_the_command_makes_lists_and_revokes(analyst):
    api = Api(make.command("token", "create", "analyst", "--name", "nightly").out.strip())
    number = ApiToken.objects.get().pk
    assert re.match(
        rf"{number}  analyst  active.*unused: nightly", make.command("token", "list").out
    )
    assert api.get("studies").status_code == 200
    make.command("token", "revoke", number)
    assert api.get("studies").status_code == 401
    assert re.search("revoked.*last used", make.command("token", "list").out)
    assert "no token" in make.refusal("token", "revoke", 10**30)
    User.objects.create_user("rater")
    assert "They are analyst" in make.refusal("token", "create", "rater")


def test_a_token_that_was_just_used_is_checked_without_a_write(analyst):
    token = made(analyst)
    api_tokens.holder_of(token)
    with CaptureQueriesContext(connection) as queries:
        assert api_tokens.holder_of(token).username == "analyst"
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
