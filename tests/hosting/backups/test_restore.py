"""Restoring a backup, on SQLite and PostgreSQL."""

import json
import re
import time
import zipfile
from contextlib import closing

import pytest
from django.contrib.auth.models import User
from django.db import connection

from frameworks.accounts import api_tokens
from frameworks.hosting import locks
from frameworks.models import (
    Activity,
    Conversation,
    JudgeRun,
    MeasuringRun,
    Rater,
    Rating,
    Study,
    Submission,
)
from frameworks.studies import activity
from frameworks.studies.setup import create_study, update_study
from tests import make
from tests.hosting.backups import looking

pytestmark = pytest.mark.slow

LATEST = looking.VERSIONS[-1]
BACKUP = looking.KEPT / LATEST / "backup.zip"


def altered(path, **changes):
    with zipfile.ZipFile(BACKUP) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name.endswith(".json"):
                content = json.dumps(json.loads(content) | changes)
            new.writestr(name, content)
    return path


@pytest.mark.parametrize("version", looking.VERSIONS)
def test_each_kept_backup_opens_whole(site, version):
    site("a", ready=False)
    said = make.command("restore", looking.KEPT / version / "backup.zip").said
    assert f"Restored {looking.studies_in(version)} studies" in said
    looking.assert_whole(version)


def test_a_site_moves_to_postgresql_and_back(site, tmp_path):
    site("a", kept=LATEST)
    MeasuringRun.objects.update(state="done")  # A restore would stop it.
    before = looking.rows()
    make.command("backup", tmp_path / "there.zip")
    site("b", "postgresql", ready=False)
    make.command("restore", tmp_path / "there.zip")
    assert looking.rows() == before
    make.command("backup", tmp_path / "back.zip")
    looking.assert_whole(LATEST)
    site("c", kept=LATEST)
    make.command("restore", tmp_path / "back.zip", "--replace")
    assert looking.rows() == before
    looking.assert_whole(LATEST)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_activity_outlasts_a_restore_without_doubles(site, tmp_path, database):
    site("a", database)
    study = create_study("first", "epitome")
    update_study(study, margin=0.2)
    make.command("backup", tmp_path / "a.zip")
    update_study(study, margin=0.3)
    for _ in range(2):
        make.command("restore", tmp_path / "a.zip", "--replace")
    assert [line.detail[:31] for line in Activity.objects.all()] == [
        "Changed: margin from 0.1 to 0.2",
        "Took a backup of the whole site",
        "Changed: margin from 0.2 to 0.3",
        *["Restored the whole site from a "] * 2,
    ]


def test_reading_does_not_wait_for_an_imports_lock(site):
    site("a")
    study = create_study("first", "epitome")
    token = api_tokens.issue(user := User.objects.create_superuser("manager"), "script")
    with closing(connection.copy()) as other, other.cursor() as cursor:
        cursor.execute("BEGIN IMMEDIATE")
        started = time.monotonic()
        assert api_tokens.holder_of(token) == user
        for _ in range(2):
            activity.read(study, "a conversation")
        assert not activity.lines_of([study])
        assert time.monotonic() - started < 5
    assert activity.lines_of([study]).get().detail == "Opened a conversation."


def test_postgresql_takes_all_or_nothing_and_no_nul(site, tmp_path):
    site("a", kept=LATEST)
    Submission.objects.exclude(comment="").update(comment="a\0b")
    Conversation.objects.filter(key="000").update(metadata={"k\0": ["\0", "\\u0000"]})
    make.command("backup", tmp_path / "nul.zip")
    Rater.objects.filter(name="e1").update(name="e" * 151)
    make.command("backup", tmp_path / "long.zip")

    site("b", "postgresql")
    create_study("first", "epitome")
    assert "value too long" in make.refusal("restore", tmp_path / "long.zip", "--replace")
    assert create_study("second", "epitome").pk == 2
    assert Study.objects.count() == 2
    with closing(connection.copy()) as other:
        other.ensure_connection()
        assert "Something else is connected" in make.refusal("restore", BACKUP, "--replace")

    def constraints():
        return connection.cursor().execute("SELECT conname FROM pg_constraint").fetchall()

    before = sorted(constraints())
    said = make.command("restore", tmp_path / "nul.zip", "--replace").said
    assert "In frameworks_conversation.metadata, 2 characters that PostgreSQL cannot" in said
    assert Conversation.objects.get(key="000").metadata == {"k�": ["�", "\\u0000"]}
    assert Submission.objects.filter(comment="a�b").exists()
    assert sorted(constraints()) == before


def test_a_bad_file_is_refused_before_the_site_is_touched(site, write, tmp_path):
    home, whole = site("a", ready=False), BACKUP.read_bytes()
    method, offset = whole.rindex(b"PK\1\2") + 10, len(whole) - 3
    places = (90, len(whole) // 2, method, offset)
    flipped = [whole[:n] + bytes([whole[n] ^ 6]) + whole[n + 1 :] for n in places]
    for content in (whole[:100], whole[:-1], *flipped):
        assert "is damaged or cut short" in make.refusal("restore", write(content))
    for content in (b"", b"id,rater\n", looking.kept(LATEST, "attune.sqlite3")):
        assert "is not a file that `attune backup` wrote" in make.refusal("restore", write(content))
    for change, said in [
        ({"sha256": "0" * 64}, "is damaged"),
        ({"format": 2}, "newer format"),
        ({"version": "9.0", "migrations": [["frameworks", "9999_x"]]}, "9.0, is from a newer"),
    ]:
        assert said in make.refusal("restore", altered(tmp_path / "b.zip", **change))
    assert "cannot be read" in make.refusal("restore", tmp_path / "absent.zip")
    assert list(home.iterdir()) == []


def test_data_is_replaced_only_when_told_and_then_kept(site, monkeypatch):
    site("a", kept=LATEST)
    create_study("newer", "epitome")
    JudgeRun.objects.update(state="running")
    assert "--replace" in make.refusal("restore", BACKUP)
    with closing(locks.in_use()):
        assert "Attune is running" in make.refusal("restore", BACKUP, "--replace")
    said = make.command("restore", BACKUP, "--replace").said
    assert Study.objects.count() == looking.studies_in(LATEST)

    monkeypatch.setenv("ATTUNE_SECRET_KEY", "another")
    said = make.command("restore", re.search(r"kept in (.*)", said)[1], "--replace").said
    assert Study.objects.count() == looking.studies_in(LATEST) + 1
    assert set(JudgeRun.objects.values_list("state", flat=True)) == {"stopped"}
    assert "ATTUNE_SECRET_KEY is not the backup's key" in said


def test_a_process_that_outlives_a_restore_shows_no_stale_report(site):
    site("a", kept=LATEST)
    Rating.objects.update(value=1)
    Study.objects.get(slug="pilot").bump_revision(everything=True)
    changed = looking.checksums()
    make.command("restore", BACKUP, "--replace")
    expected = json.loads(looking.kept(LATEST, "expected.json"))
    assert looking.checksums() == expected["checksums"] != changed
