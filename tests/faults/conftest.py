"""Faults, brought on real processes. They take minutes, so `make faults` runs them apart."""

from itertools import count

import pytest

from benchmarks.served import Served
from tests import postgres
from tests.browser.conftest import browser, new_page  # noqa: F401

_numbers = count()


@pytest.fixture(scope="session")
def postgresql():
    if postgres.programs() is None:
        pytest.skip("PostgreSQL's server is not installed")
    with postgres.serving(durable=True) as server:
        yield server


@pytest.fixture
def on_sqlite(tmp_path):
    return Served(tmp_path / "home", raters=6, conversations=500)


@pytest.fixture
def on_postgresql(tmp_path, postgresql):
    url = postgresql.new_database(f"faults{next(_numbers)}")
    return Served(tmp_path / "home", raters=6, conversations=500, database_url=url)
