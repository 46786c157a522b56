"""An open report follows new ratings, and its downloads match the command."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests import make

URL = "/admin/studies/pilot/"


@pytest.mark.parametrize("page", [URL, "/admin/overview/"])
def test_a_poll_reads_no_ratings_until_something_changes(rated, manager, page):
    seen = manager.get(page).context["revision"]
    with CaptureQueriesContext(connection) as queries:
        assert manager.get(page, {"seen": seen}).status_code == 204
    assert not [q for q in queries if "frameworks_rating" in q["sql"]]
    make.send(make.rater(rated), "/rate/pilot/1/", "123451")
    poll = manager.get(page, {"seen": seen}, headers={"HX-Request": "true"})
    assert poll.context["revision"] != seen
    assert page != URL or "newcomer" in poll.text


def test_the_heat_map_switches_to_f1(rated, manager):
    line = manager.get(URL, {"measure": "f1_macro"}).context["later_grids"][0].lines[0]
    rows = [row for row in make.report("gold") if row["rater_b"] == "r3"]
    assert [cell.value for cell in line.cells] == [row["f1_macro"] for row in rows]


def test_the_download_is_the_commands_table(rated, manager):
    content = manager.get(URL + "tables/pairs.csv?spacing=rank").getvalue().decode("utf-8-sig")
    assert content == make.command("report", "pairs", "--format", "csv", "--spacing", "rank").out
