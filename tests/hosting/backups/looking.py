"""What a site holds, as its users and as its database see it."""

import gzip
import json
from pathlib import Path

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client

from frameworks import __version__
from frameworks.exchange.exports import LAYOUTS
from frameworks.hosting.backups.backup import LEFT_OUT
from frameworks.models import Study, StudyRole
from frameworks.reports.data.analysis import Analysis
from tests import make
from tests.api.calling import Api

KEPT = Path(__file__).parent / "kept"
VERSIONS = sorted(folder.name for folder in KEPT.iterdir())
COMMANDS = [
    *(f"export --layout {layout}" for layout in LAYOUTS if layout not in ("paper", "chat")),
    "export --gold --pseudonyms --include-uncounted",
    *(f"report {table} --study pilot --format json" for table in ("gold", "groups", "verdicts")),
    "report gold --study turns --format json",
    *(f"report {table} --study bots --format json" for table in ("metrics", "metric_pairs")),
    *(f"report {table} --study codes --format json" for table in ("gold", "groups")),
    *(f"report {table} --study ab --format json" for table in ("gold", "preferences")),
]


def kept(version, name):
    return gzip.decompress((KEPT / version / f"{name}.gz").read_bytes())


def studies_in(version):
    return json.loads(kept(version, "expected.json")).get("studies", 2)  # 0.1.0 did not record it.


def output(command):
    out = make.command(*command.split()).out
    return json.loads(out) if command.startswith("report") else make.records(out)


def checksums():
    return {s.slug: Analysis.of(s, s.gold_sets.first()).checksum for s in Study.objects.all()}


def roles():
    return sorted(map(list, StudyRole.objects.values_list("user__username", "study__slug", "role")))


def rows():
    """Return the rows of every table in a backup, except revisions and activity, which grow."""
    return {
        table._meta.db_table: [
            {name: value for name, value in row.items() if name != "revision"}
            for row in table._base_manager.order_by("pk").values()
        ]
        for table in apps.get_models(include_auto_created=True)
        if table._meta.db_table not in (*LEFT_OUT, "frameworks_revision", "frameworks_activity")
    }


def _is_comparable(column):
    """Leave out intervals and the notes about them, which releases up to 0.2.0 made otherwise."""
    following = ("se", "note", "dimensions_below", "more_conversations")
    return not column.endswith(("_low", "_high")) and column not in following


def assert_whole(version):
    """Check that the site gives the figures that this version recorded, and still works.

    A later version may add columns and kinds of entry, and differ in a figure's last digits.
    """
    expected = json.loads(kept(version, "expected.json"))
    assert checksums() == expected["checksums"]
    assert roles() == expected.get("roles", [])
    for command, before in expected["outputs"].items():
        rows = output(command)
        if version == "0.1.0" and command.endswith("codebook"):
            rows = [row for row in rows if row["entry"] not in ("guidelines", "note")]
        if command.endswith("activity"):  # Restoring and exporting add to it.
            rows = rows[: len(before)]
        if command.startswith("report") and version in ("0.1.0", "0.2.0"):
            before = [{name: row[name] for name in row if _is_comparable(name)} for row in before]
        now = [{name: row[name] for name in before[0]} for row in rows]
        if "version" in before[0]:
            before = [row | {"version": __version__} for row in before]
        assert now == [pytest.approx(row) for row in before], command

    assert len(Api(expected["token"]).get("studies").json()) == studies_in(version)
    assert Client().get(f"/join/{expected['invitation']}/").status_code == 200
    assert Client().get(expected["return_link"]).status_code == 200
    client = Client()
    assert client.post("/sign-in/", {"username": "live", "password": make.PASSWORD}).url == "/"
    page = client.get(url := client.get("/rate/pilot/").url)
    assert [asked.answer for asked in page.context["questions"]][:2] == [4, 2]
    assert "half done" in page.text
    # New rows need keys beyond the restored ones.
    assert make.send(client, url, "421111").status_code == 302
    assert checksums()["pilot"] != expected["checksums"]["pilot"]
    User.objects.create_user("later")
