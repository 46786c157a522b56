"""A large request's sender is checked before its body is read, under any WSGI server.

A test sends only the start of a large body, so a server that waited for the rest would not answer.
"""

import json
import ssl
import subprocess
import sys
from contextlib import closing
from functools import partial
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlsplit

import pytest

from tests.hosting.deployment import nginx
from tests.sites import ROOT, Site

pytestmark = pytest.mark.slow

PAGES = [
    "/admin/studies/pilot/data/",
    "/admin/studies/nosuch/set-up/conversations/",
    "/admin/published/",
    "/admin/sense7/",
]
ROUTES = ["/api/v1/studies/pilot/conversations", "/api/v1/studies/nosuch/ratings"]
FORM = {"Content-Type": "multipart/form-data; boundary=b"}
ANNOUNCED, CHUNKED = {"Content-Length": "400000000"}, {"Transfer-Encoding": "chunked"}
PEOPLE = """
import json
from django.contrib.auth.models import User
from django.test import Client
from frameworks.accounts import api_tokens
found = {}
for name in ("manager", "analyst", "rater"):
    user = User.objects.create(
        username=name, is_staff=name != "rater", is_superuser=name == "manager"
    )
    (client := Client()).force_login(user)
    found[name] = {"Cookie": "attune_session=" + client.session.session_key}
    if user.is_staff:
        found[name + "'s token"] = {"Authorization": "Bearer " + api_tokens.issue(user, "test")}
print(json.dumps(found))
"""
WSGIREF = f"""
import sys; sys.path.insert(0, {str(ROOT)!r})
from wsgiref.simple_server import make_server
from annotation_site.wsgi import application
server = make_server("127.0.0.1", 0, application)
print(server.server_port, flush=True)
server.serve_forever()
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("large") / "home")
    site.run("create_study", "pilot", "--framework", "epitome")
    site.people = json.loads(site.run("shell", "--no-imports", "-c", PEOPLE).stdout) | {
        "nobody": {},
        "an unknown token": {"Authorization": "Bearer attune_guessed"},
    }
    with site.serving():
        site.ports = {"start": urlsplit(site.url).port}
        command = [sys.executable, "-c", WSGIREF]
        with subprocess.Popen(command, stdout=subprocess.PIPE, **site._process_options) as other:
            try:
                site.ports["wsgiref"] = int(other.stdout.readline())
                yield site
            finally:
                other.terminate()


def post(port, path, headers, *chunks, connect=HTTPConnection):
    with closing(connect("127.0.0.1", port, timeout=20)) as connection:
        connection.request("POST", path, headers=headers)
        for chunk in chunks:
            framed = b"%x\r\n%s\r\n" % (len(chunk), chunk)
            connection.send(framed if "Transfer-Encoding" in headers else chunk)
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.mark.parametrize(
    ("server", "length", "start"),
    [
        ("start", ANNOUNCED, []),
        ("start", CHUNKED, [b"x" * 6_000_000]),
        ("wsgiref", ANNOUNCED, []),
        ("wsgiref", {"Content-Length": "+400000000"}, []),
        ("wsgiref", CHUNKED, []),
    ],
    ids=["start", "start-chunked", "wsgiref", "wsgiref-signed", "wsgiref-chunked"],
)
def test_anyone_but_a_manager_is_refused_before_the_body(site, server, length, start):
    def answer(path, who):
        return post(site.ports[server], path, FORM | length | site.people[who], *start)

    for path in PAGES:
        for who in ("nobody", "rater", "analyst", "manager's token"):
            status, page = answer(path, who)
            assert (status, "Sign in as a manager" in page) == (403, True), (path, who)
    expected = {"nobody": 401, "an unknown token": 401, "manager": 401, "analyst's token": 403}
    for path in ROUTES:
        for who, wanted in expected.items():
            status, text = answer(path, who)
            assert (status, "token" in json.loads(text)["detail"]) == (wanted, True), (path, who)


@pytest.mark.parametrize("server", ["start", "wsgiref"])
def test_a_manager_has_a_limit_too(site, server):
    def answer(path, who, length):
        return post(site.ports[server], path, site.people[who] | {"Content-Length": str(length)})

    for path, length in (("/sign-in/", 10**7), ("/admin/", 10**7), ("/admin/published/", 10**9)):
        assert answer(path, "manager", length)[0] == 413
    for path, length in (("/api/v1/studies", 10**7), (ROUTES[0], 10**9)):
        status, text = answer(path, "manager's token", length)
        assert (status, "too large" in json.loads(text)["detail"]) == (413, True)


def test_a_managers_large_file_arrives_whole(site):
    file = json.dumps([{"id": n, "post": "x" * 900_000, "reply": "Oh."} for n in range(7)]).encode()
    path, token = f"{ROUTES[0]}?dry_run=true", site.people["manager's token"]
    for server, length, chunks in (
        ("start", {"Content-Length": len(file)}, [file]),
        ("wsgiref", {"Content-Length": len(file)}, [file]),
        ("start", CHUNKED, [file, b""]),
    ):
        assert json.loads(post(site.ports[server], path, token | length, *chunks)[1])["new"] == 7


def test_a_body_that_the_server_gives_no_length_is_not_taken_for_an_empty_one(site):
    headers = site.people["manager's token"] | CHUNKED
    status, text = post(site.ports["wsgiref"], ROUTES[0], headers)
    assert (status, "Content-Length" in text) == (411, True)


@pytest.mark.skipif(not nginx.PROGRAM, reason="nginx is not installed")
def test_the_manuals_nginx_does_not_wait_for_the_body_either(site, tmp_path):
    https, http, down = nginx.free_ports(3)
    with nginx.serving(tmp_path / "nginx", https, http, site.ports["start"], down):
        context = ssl.create_default_context(cafile=tmp_path / "nginx/fullchain.pem")
        context.check_hostname = False
        connect = partial(HTTPSConnection, context=context)
        announced = {"Content-Length": "200000000"}
        assert post(https, ROUTES[0], announced, b"x", connect=connect)[0] == 401
        assert post(https, ROUTES[0], CHUNKED, b"x" * 6_000_000, connect=connect)[0] == 401
