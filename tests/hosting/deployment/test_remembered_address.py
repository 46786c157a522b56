"""`attune start --public-url`, across real starts and commands on one data folder."""

import socket
import subprocess
import sys

import httpx2
import pytest

from tests.hosting.deployment.nginx import free_ports
from tests.sites import ROOT, Site

pytestmark = pytest.mark.slow

PUBLIC, OTHER = "https://attune.example.org", "https://other.example.org"


def invited_at(site):
    link = site.run("invite", "--study", "demo_lend_an_ear", "--rater", "ana").stdout
    return link.partition("/join/")[0]


def test_the_address_is_remembered_changed_and_forgotten(tmp_path):
    site, (port,) = Site(tmp_path / "home"), free_ports(1)
    local = f"http://127.0.0.1:{port}"

    def status(host):
        return httpx2.get(f"{local}/sign-in/", headers={"Host": host}, trust_env=False).status_code

    with site.serving(port, "--public-url", "Attune.example.org/"):
        assert (site.url, status("attune.example.org")) == (PUBLIC, 200)
        assert f"the same link is {site.first_link.replace(PUBLIC, local)}" in site.said
    assert invited_at(site) == PUBLIC
    recovery = site.run("user", "boss", "--role", "manager")
    assert recovery.stdout.replace(PUBLIC, local) in recovery.stderr

    with socket.create_server(("127.0.0.1", port)):
        for options in (["--public-url", OTHER], ["--no-public-url"]):
            failed = site.run("start", "--port", port, *options, check=False)
            assert "cannot listen" in failed.stderr
    assert invited_at(Site(site.home, env={"ATTUNE_PUBLIC_URL": OTHER})) == OTHER
    script = (
        "import annotation_site.wsgi, django.conf as c;"
        "print(c.settings.ATTUNE_PUBLIC_URL, c.settings.SESSION_COOKIE_SECURE)"
    )
    wsgi = subprocess.check_output(
        [sys.executable, "-c", script], text=True, **site._process_options | {"cwd": ROOT}
    )
    assert wsgi.split() == [PUBLIC, "True"]

    site.run("backup", tmp_path / "backup.zip")
    copy = Site(tmp_path / "copy")
    copy.run("restore", tmp_path / "backup.zip")
    assert invited_at(copy) == "http://127.0.0.1:8000"

    with site.serving(port, "--public-url", OTHER):
        assert (status("attune.example.org"), status("other.example.org")) == (400, 200)
    assert "request for 'attune.example.org' was refused" in (tmp_path / "home.log").read_text(
        "utf-8"
    )
    site.run("restore", tmp_path / "backup.zip", "--replace")
    assert invited_at(site) == OTHER

    with site.serving(port, "--no-public-url"):
        assert (site.url, status("other.example.org")) == (local, 400)
    assert invited_at(site) == local
