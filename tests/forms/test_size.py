"""What a visitor who has not signed in can make the server read or keep."""

import socket
from datetime import timedelta

from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from frameworks.forms import short_lived
from frameworks.management.maintenance import clear_expired
from frameworks.models import ShortLived
from tests import make
from tests.sites import Site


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


def test_the_server_refuses_by_the_header_alone(tmp_path):
    with Site(tmp_path / "home").serving() as site:
        address = "127.0.0.1", int(site.url.rpartition(":")[2])
        for path, size in (("/sign-in/", 10**7), ("/admin/", 10**7), ("/admin/published/", 10**9)):
            with socket.create_connection(address, timeout=30) as connection:
                head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n"
                connection.sendall(head.encode())
                assert connection.recv(100).startswith(b"HTTP/1.1 413")
