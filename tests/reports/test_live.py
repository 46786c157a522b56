import weakref

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from frameworks.reports.data import snapshot
from tests import make

URL = "/admin/studies/pilot/"


def figures(client):
    context = client.get(URL).context
    cells = {
        (line.label, c.dimension.key): (c.n, c.value, c.low)
        for line in context["grids"][0].lines
        for c in line.cells
    }
    return cells, context["analysis"].checksum


@pytest.mark.parametrize("page", [URL, "/admin/overview/"])
def test_a_poll_reads_no_ratings_until_something_changes(rated, manager, page):
    seen = manager.get(page).context["revision"]
    with CaptureQueriesContext(connection) as queries:
        assert manager.get(page, {"seen": seen}).status_code == 204
    assert not [q for q in queries if "frameworks_rating" in q["sql"]]
    make.send(make.rater(rated), "/rate/pilot/1/", "123451")
    assert "newcomer" in manager.get(page, {"seen": seen}, headers={"HX-Request": "true"}).text


def test_catching_up_gives_what_a_fresh_read_gives(rated, manager, write):
    rater = make.rater(rated)
    changes = [
        lambda: [make.send(rater, f"/rate/pilot/{n}/", f"{n}2345{n}") for n in (1, 2, 3)],
        lambda: make.send(rater, "/rate/pilot/2/", "555555"),
        lambda: make.command("set_gold", "--study", "pilot", "--raters", "r1,r3,newcomer"),
        lambda: make.command(
            "import_ratings",
            write("id,advice_giving\n007,1.5", "r1.csv"),
            "--study",
            "pilot",
            "--replace",
        ),
    ]
    before = figures(manager)
    for change in changes:
        change()
        caught_up = figures(manager)
        snapshot._latest.clear()
        assert caught_up == figures(manager) != before
        before = caught_up


def test_a_large_studys_earlier_ratings_leave_memory(rated, manager, monkeypatch):
    monkeypatch.setattr(snapshot, "_LARGE_STUDY", 0)
    rater, kept = make.rater(rated), []
    for n in range(1, 7):
        make.send(rater, f"/rate/pilot/{n}/", "123451")
        manager.get(URL, headers={"HX-Request": "true"})
        kept.append(weakref.ref(snapshot._latest[rated.uid]))
    # The first requests load modules, which can move their objects to Python's oldest generation.
    assert [one() is not None for one in kept[2:]] == [False, False, False, True]


def test_drafts_and_skips_do_not_count(rated, manager):
    before = figures(manager)
    rater = make.rater(rated)
    make.send(rater, "/rate/pilot/1/", "123451", "skip", skip_reason="It is too upsetting")
    rater.get("/rate/pilot/")
    make.send(rater, "/rate/pilot/2/", "123451", "draft")
    assert figures(manager) == before


def test_the_heat_map_switches_to_f1(rated, manager):
    line = manager.get(URL, {"measure": "f1_macro"}).context["grids"][0].lines[2]
    rows = [row for row in make.report("gold") if row["rater_b"] == "r3"]
    assert [cell.value for cell in line.cells] == [row["f1_macro"] for row in rows]


def test_the_download_is_the_commands_table(rated, manager):
    content = manager.get(URL + "tables/pairs.csv?spacing=rank").getvalue().decode("utf-8-sig")
    assert content == make.command("report", "pairs", "--format", "csv", "--spacing", "rank").out
