import gc
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Field, JSONField
from django.test import Client
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from frameworks.models import Study
from frameworks.studies import samples
from frameworks.studies.frameworks.files import load_built_in
from tests import make, postgres
from tests.shared_rows import CHANCE, build_once, new_uid

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws the constants of whichever of our modules are loaded, and has no setting
# against that. Its examples would then depend on which tests ran before, whatever the seed.
pytest.MonkeyPatch().setattr(providers, "is_local_module_file", lambda path: False)
# A study's uid seeds its raters' orders, and a sample has a random seed. Both come from a seeded
# generator here, so that a test does not pass by luck in one run and fail in the next.
Study._meta.get_field("uid")._get_default = new_uid
samples.secrets = SimpleNamespace(randbelow=CHANCE.randrange)
# With pandas and SciPy loaded, each full collection walks millions of objects.
gc.set_threshold(100_000, 20, 100)


def _plain_lookup(field, name):
    """Refuse on SQLite too what fails on PostgreSQL, where Attune's JSON is stored as text."""
    is_ours = hasattr(field, "model") and field.model._meta.app_label == "frameworks"
    assert not is_ours or name in ("exact", "in", "isnull"), f"No query may look inside {field}"
    return Field.get_lookup(field, name)


JSONField.get_lookup = _plain_lookup

# Every test under these paths is slow. Elsewhere, a test or a file takes the mark itself.
SLOW = [
    Path(__file__).parent / name
    for name in (
        "admin/test_every_link.py",
        "api/test_served.py",
        "browser",
        "hosting/backups",
        "hosting/deployment",
        "hosting/report_processes/test_served.py",
        "security",
    )
]


def pytest_ignore_collect(collection_path, config):
    """The quick tests need not wait for the slow ones' libraries to be imported."""
    return (config.option.markexpr == "not slow" and collection_path in SLOW) or None


def pytest_itemcollected(item):
    if any(item.path.is_relative_to(path) for path in SLOW):
        item.add_marker("slow")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    CHANCE.seed(item.nodeid)


def pytest_collection_finish():
    gc.freeze()  # What is loaded by now stays, so the garbage collector can skip it.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI must not pass by skipping the browser or reference tests."""
    report = yield
    if report.skipped and os.environ.get("ATTUNE_TESTS_MUST_RUN"):
        report.outcome, report.longrepr = "failed", f"This may not be skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def reference():
    if not (folder := os.environ.get("ATTUNE_REFERENCE_DIR")):
        pytest.skip("ATTUNE_REFERENCE_DIR is not set, and the published data is not in the project")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def server_url():
    """A PostgreSQL server: the one that the tests are running on, or else a throw-away one."""
    if url := os.environ.get("ATTUNE_TEST_DATABASE_URL"):
        yield url
    elif postgres.programs():
        with postgres.serving() as server:
            yield server.url()
    else:
        pytest.skip("PostgreSQL's server is not installed")


@pytest.fixture(scope="module")
def site_database():
    """The environment that puts a `Site` on the kind of database that the tests are using."""
    if server := os.environ.get("ATTUNE_TEST_DATABASE_URL"):
        with postgres.empty_database(server) as url:
            yield {"DATABASE_URL": url}
    else:
        yield {}


@pytest.fixture(scope="module")
def published_once(reference, django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        build_once("published", lambda: make.command("load_published", reference / "published"))
        yield
        transaction.set_rollback(True)


@pytest.fixture
def published(published_once, db):
    """The published study, loaded once for a file's tests."""


@pytest.fixture
def frameworks(db):
    build_once("frameworks", load_built_in)


@pytest.fixture
def study(frameworks):
    """The eight sample conversations under Lend an Ear."""
    build_once("study", make.study)
    return Study.objects.get(slug="pilot")


@pytest.fixture
def rated(study):
    """The `study`, with 144 ratings by r1, r2 and r3. The first two are its gold set."""

    def rate():
        make.command("import_ratings", make.INPUTS / "ratings/clean.csv", "--study", study.slug)
        make.command("set_gold", "--study", study.slug, "--raters", "r1,r2")

    build_once("rated", rate)
    study.refresh_from_db()
    return study


@pytest.fixture
def manager(db):
    client = Client()
    client.force_login(User.objects.create_superuser("manager"))
    return client


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
