"""Fixtures that give a test a site of its own, on SQLite or PostgreSQL."""

import shutil
from contextlib import ExitStack

import pytest
from django.db.utils import ConnectionHandler
from django.utils.functional import lazy

from annotation_site import database, secret_key
from frameworks.hosting import upgrade
from frameworks.hosting.backups import transfer
from frameworks.reports.data import snapshot
from tests import postgres
from tests.hosting.backups import looking


@pytest.fixture
def site(settings, tmp_path, django_db_blocker, monkeypatch, request):
    """Give a function that moves this process to a new site, and returns its data folder."""
    monkeypatch.delenv("ATTUNE_SECRET_KEY", raising=False)

    def key():
        secret_key._in_database.cache_clear()
        secret_key._in_folder.cache_clear()
        return secret_key.read_or_create(settings.ATTUNE_HOME)

    def site(name, kind="sqlite", *, kept=None, ready=True):
        home = settings.ATTUNE_HOME = tmp_path / name
        home.mkdir()
        if kept:
            (home / "attune.sqlite3").write_bytes(looking.kept(kept, "attune.sqlite3"))
            shutil.copy(looking.KEPT / kept / "secret_key", home)
        url = ""
        if kind == "postgresql":
            server = request.getfixturevalue("server_url")
            url = stack.enter_context(postgres.empty_database(server))
        site.env = {"DATABASE_URL": url}
        own = ConnectionHandler({"default": database.configured(url, home)})["default"]
        stack.callback(own.close)
        stack.enter_context(transfer.as_default(own))
        snapshot._latest.clear()
        if ready:
            upgrade.prepare()
        return home

    settings.SECRET_KEY = lazy(key, str)()
    with django_db_blocker.unblock(), ExitStack() as stack:
        yield site
    snapshot._latest.clear()
    secret_key._in_database.cache_clear()


@pytest.fixture(params=["sqlite", "postgresql"])
def kind(request):
    return request.param
