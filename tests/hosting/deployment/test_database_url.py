import socket

import pytest

from tests import postgres
from tests.sites import Site

pytestmark = pytest.mark.slow


def refusal(tmp_path, url):
    site = Site(tmp_path / "home", env={"DATABASE_URL": url})
    result = site.run("create_study", "s", "--framework", "epitome", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    assert "tulip" not in result.stderr
    assert not (site.home / "attune.sqlite3").exists()
    return result.stderr


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:tulip@127.0.0.1:{port}/attune",
        "postgresql://me:tulip@127.0.0.1:{port}",
        "postgresql://me:tulip@127.0.0.1:port/attune",
        "postgresql://127.0.0.1:{port}/tulip@127.0.0.1/attune",
    ],
)
def test_a_malformed_url_is_refused_without_its_password(tmp_path, url, closed_port):
    assert "DATABASE_URL must look like" in refusal(tmp_path, url.format(port=closed_port))


def test_an_unreachable_server_is_named_without_the_password(tmp_path, closed_port):
    said = refusal(tmp_path, f"postgresql://me:tulip@127.0.0.1:{closed_port}/attune")
    assert "DATABASE_URL cannot be used" in said
    assert str(closed_port) in said


def test_a_database_that_cannot_hold_all_text_is_refused(tmp_path, server_url):
    latin = "ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0"
    with postgres.empty_database(server_url, latin) as url:
        assert "ENCODING 'UTF8'" in refusal(tmp_path, url)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
