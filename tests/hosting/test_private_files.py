"""The secret key and backups reach the disk before anything relies on them."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from annotation_site import secret_key
from frameworks.hosting import private_files


@pytest.fixture
def home(settings, tmp_path):
    settings.ATTUNE_HOME = tmp_path
    return tmp_path


def test_a_new_key_is_synced_before_it_gets_its_name(home, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda file: synced.append((os.fstat(file).st_ino, key.exists()))
    )
    key = home / "secret_key"
    assert secret_key._in_folder(home) == key.read_text()
    assert synced == [(key.stat().st_ino, False), (home.stat().st_ino, True)]


def test_those_who_ask_for_a_new_key_at_once_get_the_same_one(home):
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(secret_key._in_folder.__wrapped__, [home] * 8))
    assert keys == {(home / "secret_key").read_text()}


def test_on_macos_the_drives_cache_is_flushed_too_where_that_is_possible(tmp_path, monkeypatch):
    asked = []

    def refuse(descriptor, command):
        asked.append((os.fstat(descriptor).st_ino, command))
        raise OSError("Operation not supported")

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", refuse)
    path = tmp_path / "backup.zip"
    with private_files.written_whole(path) as partial:
        partial.write_text("whole")
    assert asked == [(path.stat().st_ino, 51), (tmp_path.stat().st_ino, 51)]
    assert path.read_text() == "whole"
