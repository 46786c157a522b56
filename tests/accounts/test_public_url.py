"""Reading the site's address, and telling admins who can open links to it."""

import pytest

from annotation_site import public_url
from frameworks.accounts import links
from tests import make

PUBLIC = "https://attune.example.org"


@pytest.fixture
def use(settings, tmp_path):
    """Set the site up as `start` would, with this public address and listening there."""
    settings.ATTUNE_HOME = tmp_path

    def use(url, listening="http://127.0.0.1:8000"):
        for name, value in public_url.django_settings(url, 30).items():
            setattr(settings, name, value)
        settings.ALLOWED_HOSTS.append("testserver")
        if listening:
            links.note_address(listening)

    return use


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("attune.example.org", PUBLIC),
        (" HTTPS://Attune.Example.org.:443/ ", PUBLIC),
        ("https://attune.example.org:80", f"{PUBLIC}:80"),
        ("http://Lab-PC:8000/", "http://lab-pc:8000"),
        ("http://192.168.1.5:80", "http://192.168.1.5"),
        ("http://[FD00:0::1]:8000", "http://[fd00::1]:8000"),
        ("xn--mgbh0fb.example", "https://xn--mgbh0fb.example"),
    ],
)
def test_an_address_is_written_as_a_browser_would(typed, url):
    assert public_url.clean(typed) == url


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("", "Write it like"),
        ("ftp://example.org", "Write it like"),
        ("https://ana:secret@example.org", "Write it like"),
        ("https://example.org:0", "Write it like"),
        ("lab-pc", "Begin it with"),
        ("lab-pc.local", "Begin it with"),
        ("example.org:8000", "Begin it with"),
        ("192.168.1.5", "Begin it with"),
        ("https://example.org/admin/", "no path, such as https://example.org."),
        ("example.org?a=1", "no path"),
        ("https://example.org:port", "name or port"),
        ("https://example.org:70000", "name or port"),
        ("http://[::1", "name or port"),
        ("http://0.0.0.0:8000", "Nobody can open 0.0.0.0"),
        ("http://lab_pc:8000", "digits, hyphens and dots"),
        ("https://*.example.org", "digits, hyphens and dots"),
        ("https://my site.org", "digits, hyphens and dots"),
        ("http://192.168.1.500", "must be an IP address"),
        ("https://bücher.example", "xn--"),
    ],
)
def test_an_unclear_address_is_refused(db, typed, reason):
    assert reason in make.refusal("start", "--port", -1, "--public-url", typed)


@pytest.mark.parametrize("options", [["--public-url", "other.example.org"], ["--no-public-url"]])
def test_an_option_may_not_contradict_the_environment(db, monkeypatch, options):
    monkeypatch.setenv("ATTUNE_PUBLIC_URL", PUBLIC)
    assert f"ATTUNE_PUBLIC_URL is set to {PUBLIC}" in make.refusal("start", "--port", -1, *options)


def test_a_bad_address_in_the_folder_or_the_environment_is_named(tmp_path, monkeypatch):
    (tmp_path / "public_url").write_bytes(b"\xff")
    with pytest.raises(SystemExit, match=r"public_url\. Delete that file"):
        public_url.configured(tmp_path)
    monkeypatch.setenv("ATTUNE_PUBLIC_URL", f"{PUBLIC}/attune")
    with pytest.raises(SystemExit, match=r"ATTUNE_PUBLIC_URL cannot be .* no path"):
        public_url.configured(tmp_path)


@pytest.mark.parametrize(
    ("url", "listening", "said"),
    [
        ("", "", "only on this computer"),
        ("", "http://0.0.0.0:8000", "only on this computer"),
        ("", "http://[::]:8000", "only on this computer"),
        ("https://localhost:8443", "", "only on this computer"),
        ("", "http://192.168.1.5:8000", "only on this network, unencrypted"),
        ("http://lab-pc:8000", "http://0.0.0.0:8000", "only on this network, unencrypted"),
        ("http://lab-pc:8000", "", "only on this network, unencrypted"),
        ("https://lab-pc.local", "http://127.0.0.1:8000", "only on this network."),
        ("http://lab-pc:8000", "http://127.0.0.1:8000", "start it with `--host 0.0.0.0`"),
        ("http://lab-pc", "http://0.0.0.0:8000", "that ends in `:8000`"),
        ("http://lab.example.org:8000", "http://0.0.0.0:8000", "8000, which is unencrypted"),
        (PUBLIC, "http://127.0.0.1:8000", f"public address {PUBLIC}. Attune has not checked"),
    ],
)
def test_the_reach_of_links_follows_from_the_address_and_the_start(use, url, listening, said):
    use(url, listening)
    assert said in str(links.of_links())


@pytest.mark.parametrize(("url", "said"), [("", "only on this computer"), (PUBLIC, "public addr")])
def test_it_is_said_wherever_a_link_is_made(study, manager, use, url, said):
    use(url)

    def page(path, **form):
        return manager.post(path, form, follow=True).text

    places = [
        make.command("invite", "--study", "pilot", "--rater", "ana").said,
        make.command("user", "ben", "--role", "analyst").said,
        page("/admin/studies/pilot/raters/", name="cy", kind="expert"),
        page("/admin/studies/pilot/set-up/raters/", names="eve\nfay"),
        page("/admin/people/", username="dee", role="analyst", is_site_wide="on"),
        page("/admin/studies/pilot/crowd/", cap=5, joins_a_minute=30),
    ]
    assert [said in text for text in places] == [True] * 6


def test_a_crowd_is_not_called_shut_out_when_a_proxy_may_let_it_in(study, manager, use):
    use("http://lab.example.org")
    page = manager.get("/admin/studies/pilot/crowd/").text
    assert ("may not be able" in page, "cannot reach" in page) == (True, False)


def test_an_admin_is_told_when_they_came_by_the_public_address(use, rf):
    use(PUBLIC)
    proxied = rf.get("/", headers={"host": "attune.example.org", "x-forwarded-proto": "https"})
    assert "You are using that address" in links.of_links(proxied).advice
    assert "You are using" not in links.of_links(rf.get("/", headers={"host": "localhost"})).advice


@pytest.mark.parametrize(
    ("headers", "is_https"),
    [
        ({"host": "127.0.0.1:8000"}, False),
        ({"host": "localhost:8000"}, False),
        ({"host": "[::1]:8000"}, False),
        ({"host": "attune.example.org"}, True),
        ({"host": "localhost:8000", "x-forwarded-for": "192.0.2.1"}, True),
        ({"host": "localhost:8000", "x-forwarded-proto": "https"}, True),
        ({"host": "localhost:8000", "origin": PUBLIC}, True),
    ],
)
def test_only_this_computers_own_address_does_without_https(db, client, use, headers, is_https):
    use(PUBLIC)
    page = client.get("/sign-in/", headers=headers)
    assert page.status_code == 200
    assert bool(page.cookies["attune_csrf"]["secure"]) == is_https
    assert page.has_header("Strict-Transport-Security") == is_https
