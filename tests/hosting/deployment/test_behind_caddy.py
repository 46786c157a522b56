"""The first recipe of docs/deploying.md: one `attune start` on SQLite, behind Caddy."""

import re
import ssl
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import browser, new_page  # noqa: F401
from tests.browser.steps import (
    at_conversation,
    create_account,
    key_in,
    press,
    sign_in,
    start_rating,
)
from tests.hosting.deployment import caddy
from tests.hosting.deployment.nginx import free_ports
from tests.sites import Site

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not caddy.PROGRAM, reason="Caddy is not installed"),
]
STUDY = "demo_lend_an_ear"


@pytest.fixture
def server(tmp_path):
    """Caddy is running, and the test starts Attune."""
    https, http, port = free_ports(3)
    site = Site(tmp_path / "home")
    with caddy.serving(tmp_path / "caddy", https, http, port) as root:
        yield SimpleNamespace(
            site=site,
            serving=lambda: site.serving(port, *caddy.start_options(https)),
            public=f"https://{caddy.NAME}:{https}",
            https=https,
            port=port,
            root=root,
            log=tmp_path / "caddy/log",
        )


@contextmanager
def visitor(server, address):
    """A client at this loopback address, which checks Caddy's certificate."""

    def name_the_site(request):
        request.extensions["sni_hostname"] = caddy.NAME

    trust = ssl.create_default_context(cafile=server.root)
    with httpx2.Client(
        base_url=f"https://127.0.0.1:{server.https}",
        headers={"Host": f"{caddy.NAME}:{server.https}", "Origin": server.public},
        transport=httpx2.HTTPTransport(verify=trust, local_address=address),
        event_hooks={"request": [name_the_site]},
        timeout=60,
    ) as client:
        yield client


def wrong_password(client, headers=None):
    client.get("/sign-in/")
    form = {"username": "ana", "password": "a slip"}
    token = {"csrfmiddlewaretoken": client.cookies["attune_csrf"]}
    return client.post("/sign-in/", data=form | token, headers=headers).status_code


def test_a_rater_is_invited_over_https_and_the_admin_can_do_without_it(server, new_page):  # noqa: F811
    site = server.site
    admin, rater = (new_page(ignore_https_errors=True) for _ in range(2))
    with server.serving():
        assert site.first_link.startswith(f"{server.public}/join/")
        create_account(admin, site.first_link, "admin")
        expect(admin.get_by_role("link", name="Demo: ")).to_have_count(2)

        link = site.run("invite", "--study", STUDY, "--rater", "ana").stdout.strip()
        assert link.startswith(f"{server.public}/join/")
        create_account(rater, link, "ana")
        start_rating(rater)
        key_in(rater, "123451")
        at_conversation(rater, 2)
        assert {cookie["secure"] for cookie in rater.context.cookies()} == {True}

    with site.serving(server.port):  # The address is remembered, and not given again.
        key_in(rater, "543215")
        at_conversation(rater, 3)

        admin.goto(f"http://127.0.0.1:{server.port}/")
        sign_in(admin, "admin")
        admin.goto(f"http://127.0.0.1:{server.port}/admin/studies/{STUDY}/raters/")
        admin.get_by_label("Name", exact=True).fill("ben")
        press(admin, "Make invitation link")
        expect(admin.locator("#new-link")).to_have_value(re.compile(f"^{server.public}/join/"))
    assert site.run("export", "--study", STUDY).stdout.count(",ana,") == 12


def test_coming_from_loopback_earns_a_visitor_nothing(server):
    with visitor(server, "127.0.0.2") as one, visitor(server, "127.0.0.3") as other:
        with server.serving():
            first = server.site.first_link.removeprefix(server.public)
            for path in ("/", "/admin/", "/sign-in/"):
                page = one.get(path, follow_redirects=True)
                assert (page.status_code, "/join/" in page.text) == (200, False)
                assert 'name="password"' in page.text
                assert page.headers["Strict-Transport-Security"].startswith("max-age=2592000;")
            assert one.get(f"/join/{'a' * 43}/").status_code == 404
            assert "Create the first admin" in one.get(first).text

            # WSGI spells both of these headers alike, so the server must drop the second.
            claims = [
                {"X-Forwarded-For": f"192.0.2.{n}", "X_Forwarded_For": f"192.0.2.{n}"}
                for n in range(5)
            ]
            assert [wrong_password(one, claim) for claim in claims] == [200, 200, 200, 200, 429]
            assert wrong_password(other) == 200

        # With Attune stopped, Caddy writes errors to its log.
        assert one.get(f"{first}?PROLIFIC_PID=tulip").status_code == 502
    log = server.log.read_text()
    assert '"status":502' in log
    assert [secret for secret in ("tulip", first.split("/")[2]) if secret in log] == []
