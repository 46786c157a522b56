import os

import pytest

from tests import postgres


@pytest.fixture(scope="package")
def server_url():
    if url := os.environ.get("ATTUNE_TEST_DATABASE_URL"):
        yield url
    elif postgres.programs() is None:
        pytest.skip("PostgreSQL's server is not installed")
    else:
        with postgres.serving() as server:
            yield server.url()


@pytest.fixture
def database_url(server_url):
    with postgres.empty_database(server_url) as url:
        yield url
