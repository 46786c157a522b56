"""Opening a new, an older or a newer database."""

import os
import resource
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from frameworks.hosting import upgrade
from frameworks.models import Rater, RatingChange, Study
from tests import make
from tests.hosting.backups import looking
from tests.sites import Site

pytestmark = pytest.mark.slow

LATEST = looking.VERSIONS[-1]


def at_first_migration():
    executor, target = MigrationExecutor(connection), ("frameworks", "0001_initial")
    executor.migrate([target])
    first = executor.loader.project_state(target).apps

    def new(table, **fields):
        return first.get_model("frameworks", table).objects.create(**fields)

    framework = new("Framework", key="own", name="Own")
    warmth = new("Dimension", framework=framework, position=0, key="w", scale_min=1, scale_max=5)
    study = new("Study", slug="old", name="Old", framework=framework)
    talk = new("Conversation", study=study, key="007", match_key="007", position=0)
    rater = new("Rater", study=study, name="r", kind="expert")
    done = {"status": "submitted", "origin": "browser", "submitted_at": study.created_at}
    work = new("Submission", rater=rater, conversation=talk, **done)
    rating = new("Rating", submission=work, dimension=warmth, value=4.67)
    new("RatingChange", rating=rating, old_value=2, new_value=4.67, changed_at=study.created_at)
    new("GoldSet", study=study, name="g", is_default=True).members.add(rater)


def assert_upgraded():
    rows = looking.output("export --gold")
    assert [(row["conversation_id"], row["rater"], row["value"]) for row in rows] == [
        ("007", "r", "4.67"),
        ("007", "gold", "4.67"),
    ]
    [note] = [e for e in looking.output("export --layout codebook") if e["entry"] == "note"]
    assert "when Attune was upgraded" in note["description"]
    assert RatingChange.objects.get().old_value == 2
    assert upgrade.applied_migrations() == upgrade.shipped_migrations()


@pytest.mark.parametrize("version", looking.VERSIONS)
def test_each_kept_database_opens_whole(site, version):
    site("a", kept=version)
    looking.assert_whole(version)


@pytest.mark.parametrize("version", looking.VERSIONS)
def test_an_upgrade_signs_nobody_out(site, settings, version):
    site("a", kept=version)
    assert Session.objects.update(expire_date=timezone.now() + timedelta(days=1))
    for key in Session.objects.values_list("pk", flat=True):
        client = Client()
        client.cookies[settings.SESSION_COOKIE_NAME] = key
        assert client.get("/").wsgi_request.user.is_authenticated


def test_upgrading_moves_a_raters_refusal_to_a_field_and_restores_the_managers_reason(site, kind):
    site("a", kind, ready=False)
    executor = MigrationExecutor(connection)
    targets = [
        ("frameworks", "0007_count_conversations"),
        *executor.loader.graph.leaf_nodes("admin"),
    ]
    table = executor.migrate(targets).apps.get_model
    framework = table("frameworks", "Framework").objects.create(key="own")
    study = table("frameworks", "Study").objects.create(slug="old", framework=framework)
    user = table("auth", "User").objects.create(username="manager")
    of = table("contenttypes", "ContentType").objects.create(app_label="frameworks", model="rater")
    wish = "They withdrew, and asked that their ratings not be used."
    for name, reason, log in (
        ("both", wish, ["Excluded: Too quick"]),
        ("reversed", wish, ["Excluded: A slip", "Reversed the exclusion."]),
        ("excluded", "All 5s", ["Excluded: All 5s"]),
    ):
        rater = study.raters.create(name=name, exclusion_reason=reason, excluded_at=timezone.now())
        for text in log:
            table("admin", "LogEntry").objects.create(
                user=user, content_type=of, object_id=rater.pk, action_flag=2, change_message=text
            )
    upgrade.migrate()
    assert [(r.forbids_use, r.exclusion_reason, r.is_counted) for r in Rater.objects.all()] == [
        (True, "Too quick", False),
        (True, "", False),
        (False, "All 5s", False),
    ]


def test_upgrading_records_later_rounds_as_copies_and_limits_no_study(site, kind):
    site("a", kind, ready=False)
    table = MigrationExecutor(connection).migrate([("frameworks", "0025_pairs")]).apps.get_model
    framework = table("frameworks", "Framework").objects.create(key="own")
    studies, study = table("frameworks", "Study").objects, None
    studies.create(slug="apart", framework=framework)
    for slug in ("first", "second", "third"):
        study = studies.create(slug=slug, framework=framework, previous_round=study)
    upgrade.migrate()
    copies = {one.slug: {copy.slug for copy in one.copies} for one in Study.objects.all()}
    assert copies == {
        "apart": set(),
        "first": {"second", "third"},
        "second": {"third"},
        "third": set(),
    }
    assert {one.endpoints for one in Study.objects.all()} == {None}


def test_the_quick_check_knows_every_migration_and_reads_little(site):
    site("a", kept=LATEST)
    assert upgrade.shipped_migrations() == set(MigrationLoader(None).disk_migrations)
    with CaptureQueriesContext(connection) as queries:
        upgrade.prepare()
    assert len(queries) < 10  # Every command does this, and a real upgrade makes hundreds.


def test_the_first_version_is_backed_up_as_it_is_and_upgraded_once(site, kind, tmp_path):
    home = site("a", kind, ready=False)
    at_first_migration()
    first = upgrade.applied_migrations()
    make.command("backup", tmp_path / "old.zip")
    assert upgrade.applied_migrations() == first

    with ThreadPoolExecutor() as pool:
        both = list(pool.map(Site(home, env=site.env).run, ["export"] * 2))
    assert_upgraded()
    if kind == "sqlite":
        [copy] = (home / "backups").iterdir()
        assert sorted(str(copy) in result.stderr for result in both) == [False, True]
        assert copy.stat().st_mode & 0o777 == 0o600
        with closing(sqlite3.connect(copy)) as old:
            assert set(old.execute("SELECT app, name FROM django_migrations")) == first
            assert old.execute("SELECT value FROM frameworks_rating").fetchall() == [(4.67,)]

    make.command("create_study", "newer", "--framework", "epitome")
    make.command("restore", tmp_path / "old.zip", "--replace")
    assert Study.objects.get().slug == "old"
    assert_upgraded()


def test_commands_that_start_at_once_make_one_database(site, kind):
    run = Site(site("a", kind, ready=False), env=site.env).run
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda slug: run("create_study", slug, "--framework", "epitome"), "ab"))
    assert Study.objects.count() == 2


def test_without_room_for_a_copy_nothing_is_upgraded(site):
    home = site("a", ready=False)
    at_first_migration()
    first, usual = upgrade.applied_migrations(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, usual[1]))
    try:
        said = make.refusal("export")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert "cannot be copied first" in said
    assert (upgrade.applied_migrations(), list((home / "backups").iterdir())) == (first, [])


def test_data_from_a_newer_version_is_refused_and_left_alone(site, tmp_path):
    home = site("a", kept=LATEST)
    connection.cursor().execute(
        "UPDATE django_migrations SET name = '9999_later' WHERE name = '0003_api_tokens'"
    )
    connection.close()
    before = (home / "attune.sqlite3").read_bytes()
    environment = os.environ | site.env | {"ATTUNE_HOME": str(home)}
    environment["DJANGO_SETTINGS_MODULE"] = "annotation_site.settings"
    server = [sys.executable, "-c", "import annotation_site.wsgi"]
    for said in (
        make.refusal("export"),
        make.refusal("backup", tmp_path / "b.zip"),
        make.refusal("restore", looking.KEPT / LATEST / "backup.zip", "--replace"),
        Site(home).run("migrate", check=False).stderr,
        subprocess.run(server, env=environment, capture_output=True, text=True).stderr,
    ):
        assert "is from a newer version of Attune" in said
        assert "Traceback" not in said
    connection.close()
    assert (home / "attune.sqlite3").read_bytes() == before


def test_data_from_a_newer_library_names_that_library(site):
    site("a", kept=LATEST, ready=False)
    connection.cursor().execute(
        "INSERT INTO django_migrations (app, name, applied) VALUES ('axes', '9999_later', '2030')"
    )
    assert "axes.9999_later. Nothing was changed. Upgrade django-axes" in make.refusal("export")
