"""Faults, brought on real processes. They take minutes, so `-m "not faults"` leaves them out."""

from itertools import count
from pathlib import Path

import pytest

from benchmarks.served import Served
from tests import postgres
from tests.browser.conftest import browser, new_page  # noqa: F401

_numbers = count()


def pytest_configure(config):
    config.addinivalue_line("markers", "faults: kills, restarts and starves real processes")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker("faults")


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
