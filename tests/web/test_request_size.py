"""What a visitor who has not signed in can make the server read or keep."""

from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from frameworks.hosting.maintenance import clear_expired
from frameworks.hosting.request_size import GO_ON, ONLY_ASKING
from frameworks.models import ShortLived
from frameworks.web import short_lived
from tests import make
from tests.api.calling import Api


def test_only_one_copy_of_a_real_rating_form_waits_for_a_sign_in(study):
    filled = make.form(make.rater(study), "/rate/pilot/1/", "123451")
    sessions = Session.objects.count()
    for url, data in (
        ("/rate/nosuch/1/", filled),
        ("/rate/pilot/1/", filled | {"sheet": "guessed"}),
        ("/rate/pilot/1/", filled | {"more": "x" * 300_000}),
    ):
        assert Client().post(url, data).url.startswith("/sign-in/")
    assert not ShortLived.objects.exists()
    for _ in range(3):
        Client().post("/rate/pilot/1/", filled)
    assert (ShortLived.objects.count(), Session.objects.count()) == (1, sessions)


def test_what_has_expired_is_cleared(manager):
    past = timezone.now() - timedelta(seconds=1)
    Session.objects.create(session_key="old", expire_date=past)
    short_lived.put("old", 1)
    ShortLived.objects.update(expires_at=past)
    short_lived.put("new", 2)
    clear_expired()
    assert (Session.objects.count(), ShortLived.objects.count()) == (1, 1)
    assert manager.get("/admin/").status_code == 200


def test_only_an_import_takes_large_files(study, client, manager):
    def upload():
        return {"what": "ratings", "file": SimpleUploadedFile("a.csv", b"x" * 6_000_000)}

    assert client.post("/sign-in/", upload()).status_code == 413
    assert manager.post("/admin/studies/pilot/data/", upload()).status_code == 302


@pytest.mark.parametrize(
    ("path", "for_a_manager"),
    [
        ("/admin/studies/pilot/data/", GO_ON),
        ("/admin/studies/pilot/generate/", GO_ON),
        ("/admin/load-package/", GO_ON),
        ("/api/v1/studies/pilot/ratings", GO_ON),
        ("/api/v1/packages", GO_ON),
        ("/admin/studies/other/data/", 403),
        ("/admin/studies/nosuch/data/", 403),
        ("/api/v1/studies/other/ratings", 403),
        ("/api/v1/studies/nosuch/ratings", 403),
    ],
)
def test_a_studys_manager_may_send_large_files_to_it(study, path, for_a_manager):
    make.study("other")
    for role, status in (("manager", for_a_manager), ("analyst", 403)):
        user = make.colleague(role, role, study).user
        client = Api.of(user).client
        client.force_login(user)
        asking = {"CONTENT_LENGTH": "20000000", ONLY_ASKING: True}
        assert client.generic("POST", path, **asking).status_code == status
