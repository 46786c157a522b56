"""A real server with an HTTPS address, which is sent what a proxy would send."""

import re
import socket
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from tests.sites import Site

HOST = "attune.example.org:8443"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = {"ATTUNE_PUBLIC_URL": f"https://{HOST}"}
    with Site(tmp_path_factory.mktemp("proxied") / "home", env=env).serving(port) as site:
        site.port = port
        yield site


def ask(site, path, form=None, **headers):
    connection = HTTPConnection("127.0.0.1", site.port)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def test_djangos_deployment_check_is_clean(site):
    assert "no issues (0 silenced)" in site.run("check", "--deploy").stdout


def test_only_what_is_known_to_be_http_is_redirected(site):
    plain = ask(site, "/sign-in/", Host="attune.example.org", X_Forwarded_Proto="http")
    assert (plain.status, plain.headers["Location"]) == (301, f"https://{HOST}/sign-in/")
    for said in ({"X_Forwarded_Proto": "https"}, {}):
        page = ask(site, "/sign-in/", Host=HOST, **said)
        assert page.status == 200
        assert page.headers["Strict-Transport-Security"].startswith("max-age=2592000;")
        assert "Secure" in page.headers["Set-Cookie"]


def test_health_answers_over_plain_http(site):
    assert (
        ask(site, "/healthz").text == ask(site, "/healthz", X_Forwarded_Proto="http").text == "ok"
    )


def test_sign_in_is_throttled_by_the_address_that_the_proxy_saw(site):
    secret = re.match(r"attune_csrf=(\w+)", ask(site, "/sign-in/").headers["Set-Cookie"])
    form = {"username": "ana", "password": "a guess", "csrfmiddlewaretoken": secret[1]}
    sent = {"Host": HOST, "Origin": f"https://{HOST}", "Cookie": secret[0]}
    chains = [*(f"198.51.100.{n}, 192.0.2.1" for n in range(5)), "192.0.2.1, 192.0.2.2"]
    tries = [ask(site, "/sign-in/", form, **sent, X_Forwarded_For=chain) for chain in chains]
    assert [one.status for one in tries] == [200, 200, 200, 200, 429, 200]
