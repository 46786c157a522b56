"""The ratings in memory follow every change, and so does their checksum."""

import weakref

import pytest

from frameworks.models import Rating
from frameworks.reports.data import snapshot
from tests import make

URL = "/admin/studies/pilot/"


def figures(client):
    context = client.get(URL).context
    cells = {
        (line.label, c.dimension.key): (c.n, c.value, c.low)
        for line in context["heat_map"].lines
        for c in line.cells
    }
    return cells, context["analysis"].checksum


pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.mark.slow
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
    # Skip the first two snapshots. Loading modules during their requests can move them to Python's
    # oldest generation, which is seldom collected.
    assert [one() is not None for one in kept[2:]] == [False, False, False, True]


def test_drafts_and_skips_do_not_count(rated, manager):
    before = figures(manager)
    rater = make.rater(rated)
    make.send(rater, "/rate/pilot/1/", "123451", "skip", skip_reason="It is too upsetting")
    rater.get("/rate/pilot/")
    make.send(rater, "/rate/pilot/2/", "123451", "draft")
    assert figures(manager) == before


def test_the_checksum_follows_the_ratings_and_not_their_order():
    make.study_of({"a": [1, 2], "b": [2, 1]}, "one")
    make.study_of({"b": [2, 1], "a": [1, 2]}, "reordered")
    make.study_of({"a": [2, 1], "b": [1, 2]}, "swapped")
    sums = {r["study"]: r["checksum"] for r in make.report("pairs")}
    assert sums["one"] == sums["reordered"] != sums["swapped"]


def test_values_are_read_to_the_last_bit():
    values = [1 / 3, -2 / 3, 0.001, 2.5, -3.0, 0.0, 99.99999999999999, 2.0**52 + 1]
    values += [0.0001, -1e-7, 3e-25, 5e-324, 2.0**40 - 1]  # A classifier's scores can be tiny.
    make.study_of({"a": [1] * len(values)})
    for rating, value in zip(Rating.objects.order_by("pk"), values, strict=True):
        Rating.objects.filter(pk=rating.pk).update(value=value)
    [answers] = snapshot.read_answers(Rating.objects.all()).values()
    assert answers.values.tolist() == values
    assert snapshot.read_answers(Rating.objects.filter(turn=1)) == {}
