"""What `attune backup` writes."""

import sqlite3
import zipfile
from contextlib import closing
from threading import Event, Thread

import pytest
from django.apps import apps
from django.db import connection, connections

from frameworks.hosting.backups import transfer
from frameworks.hosting.backups.backup import LEFT_OUT
from frameworks.models import Study
from tests import make
from tests.hosting.backups.looking import KEPT, VERSIONS, studies_in

pytestmark = pytest.mark.slow


def held(backup, query):
    path = zipfile.ZipFile(backup).extract("attune.sqlite3", backup.parent / "unpacked")
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def test_a_backup_is_private_and_holds_no_sign_in_or_upload(site, tmp_path):
    site("a", kept=VERSIONS[-1])
    session = connection.cursor().execute("SELECT session_key FROM django_session").fetchone()[0]
    file = tmp_path / "b.zip"
    assert f"with {studies_in(VERSIONS[-1])} studies and " in make.command("backup", file).said
    assert file.stat().st_mode & 0o777 == 0o600
    assert session.encode() not in zipfile.ZipFile(file).read("attune.sqlite3")
    assert {held(file, f"SELECT count(*) FROM {table}")[0] for table in LEFT_OUT} == {(0,)}


def test_every_table_can_be_copied_and_none_refers_to_an_omitted_one(db):
    tables = transfer.tables_of(apps)
    assert {table._meta.db_table for table in tables} == set(connection.introspection.table_names())
    kept = [table for table in tables if table._meta.db_table not in LEFT_OUT]
    needed = {f.related_model._meta.db_table for t in kept for f in t._meta.fields if f.is_relation}
    assert not needed & set(LEFT_OUT)


def test_a_backup_overwrites_only_another_backup_and_only_when_complete(
    site, tmp_path, monkeypatch
):
    home, file = site("a", kept=VERSIONS[-1]), tmp_path / "b.zip"
    assert "is not a backup" in make.refusal("backup", home / "attune.sqlite3")
    assert "is not a backup" in make.refusal("backup", home)
    assert "No such file or directory" in make.refusal("backup", tmp_path / "absent/b.zip")
    make.command("backup", file)
    make.command("backup", file)
    before = file.read_bytes()

    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "write", full)
    assert "cannot be written: No space left" in make.refusal("backup", file)
    assert (file.read_bytes(), sorted(tmp_path.iterdir())) == (before, [home, file])


def test_a_backup_is_consistent_while_raters_save(site, kind, tmp_path):
    site("a", kind, ready=False)
    make.command("restore", KEPT / VERSIONS[-1] / "backup.zip")
    client, own = make.rater(Study.objects.get(slug="turns"), "busy"), connection.copy()
    url, saved, begun, stop = client.get("/rate/turns/").url, [], Event(), Event()
    keys = [f"q-{asked.key}" for asked in client.get(url).context["questions"]]
    form = make.form(client, url)

    def rate():
        """Each correction changes all 23 answers, their history, and the submission's version."""
        own.inc_thread_sharing()
        with transfer.as_default(own):
            while not stop.is_set():
                answers = dict.fromkeys(keys, len(saved) % 5 + 1) | {"version": len(saved)}
                saved.append(client.post(url, form | answers).status_code)
                begun.set()
            own.close()
        connections.close_all()

    (thread := Thread(target=rate)).start()
    try:
        assert begun.wait(30)
        before = len(saved)
        for _ in range(30):
            make.command("backup", tmp_path / "b.zip")
            if len(saved) > before + 1:
                break
    finally:
        stop.set()
        thread.join()
    assert (set(saved), len(saved) > before + 1) == ({302}, True)
    [(version, lowest, highest, changes)] = held(
        tmp_path / "b.zip",
        "SELECT version, min(value), max(value), count(c.id) FROM frameworks_submission s "
        "JOIN frameworks_rater w ON w.id = rater_id AND name = 'busy' "
        "JOIN frameworks_rating r ON submission_id = s.id "
        "LEFT JOIN frameworks_ratingchange c ON rating_id = r.id",
    )
    assert version >= before
    assert lowest == highest == (version - 1) % 5 + 1
    assert changes == (version - 1) * len(keys)
