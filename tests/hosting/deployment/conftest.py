import pytest

from tests import postgres


@pytest.fixture
def database_url(server_url):
    with postgres.empty_database(server_url) as url:
        yield url
