"""What a visitor who has not signed in can make the server read or keep."""

from datetime import timedelta

from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from frameworks.hosting.maintenance import clear_expired
from frameworks.models import ShortLived
from frameworks.web import short_lived
from tests import make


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
