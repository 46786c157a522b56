"""Reports say when a rater influenced the gold that they are scored against."""

import pytest
from django.contrib.auth.models import User

from frameworks.accounts import erasure, invitations
from frameworks.studies import pools
from tests import make
from tests.reports.adjudicating import ANSWERS, URL, adjudicate
from tests.reports.studies import shared_study

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def made():
    return shared_study(ANSWERS, gold="ab", kinds={"model": "llm"})


def notes(table="gold"):
    rows = [row for row in make.report(table) if row.get("dimension") in (None, make.KEYS[0])]
    return {row.get("rater") or row["rater_b"]: row["note"] for row in rows}


def test_notes_say_whose_ratings_the_adjudicator_saw(made, manager, write):
    adjudicate(manager, made, "c3", 4)
    make.command("import_ratings", write(f"id,{make.KEYS[0]}\nc3,4", "late.csv"), "--study", "made")
    found = notes()
    assert (
        found["model"]
        == "Not independent: the adjudicator saw this rater's answers for some gold values (1)"
    )
    assert not any("independent" in found[name] for name in ("a", "b", "late"))
    assert "independent" in notes("profiles")["model"]
    assert "independent" not in notes("verdicts")["model"]
    page = manager.get(URL).text
    assert "The adjudicator saw the ratings of model," in page
    assert page.count("may not be independent of gold") == 1


@pytest.mark.parametrize("name", ["Manager", "linked"])
def test_notes_say_who_set_their_own_gold(made, manager, write, name):
    adjudicate(manager, made, "c3", 4)
    file = write(f"id,{make.KEYS[0]}\nc3,4", f"{name}.csv")
    make.command("import_ratings", file, "--study", "made")
    made.raters.filter(name="linked").update(user=User.objects.get(username="manager"))
    assert "this rater adjudicated some gold values (1)" in notes()[name]
    page = manager.get(f"{URL}raters/{made.raters.last().pk}/").text
    assert "this rater adjudicated some gold values (1)" in page


@pytest.mark.parametrize(
    ("gold", "dependent"),
    [("a,b", {"mean"}), ("b,mean", {"a", "model"}), ("a,mean", {"a", "model", "mean"})],
)
def test_notes_say_who_fed_gold_through_a_pool(made, gold, dependent):
    pools.save_pool(made, name="mean", members=list(made.raters.exclude(name="b")))
    make.command("set_gold", "--study", "made", "--raters", gold)
    for table in ("gold", "verdicts"):
        assert {name for name, note in notes(table).items() if "pooled rater" in note} == dependent


def test_an_imported_mean_may_hold_any_rater_of_its_kind(made):
    made.raters.filter(name="model").update(pooled=True)
    assert "imported mean" not in notes()["model"]
    made.raters.filter(name="model").update(kind="expert")
    assert "imported mean" in notes()["model"]


def test_who_set_their_own_gold_is_still_noted_after_losing_their_account(made, manager, write):
    adjudicate(manager, made, "c3", 4)
    make.command("import_ratings", write(f"id,{make.KEYS[0]}\nc3,4", "late.csv"), "--study", "made")
    boss = User.objects.get(username="manager")
    made.raters.filter(name="late").update(user=boss)
    late = made.raters.get(name="late")
    invitations.withdraw_access(late)
    assert "this rater adjudicated some gold values (1)" in notes()["late"]
    erasure.erase_identity(late, boss)
    assert "since erased may have set some gold values (1)" in notes()[late.name]
    assert f"may have been set by {late.name}" in manager.get(URL).text
    assert "erased" not in notes()["model"]


def test_a_pool_beside_its_own_member_is_noted_and_kept_out_of_summaries(made):
    def marked(table, *columns):
        rows = make.report(table)
        return {tuple(r[c] for c in columns) for r in rows if "pooled rater" in (r["note"] or "")}

    made.gold_sets.all().delete()
    pools.save_pool(made, name="mean", members=list(made.raters.exclude(name="model")))
    for table in ("pairs", "f1"):
        assert marked(table, "rater_a", "rater_b") == {("a", "mean"), ("b", "mean")}
    kinds = {row["pair_kind"] for row in make.report("spread")}
    assert kinds == {"expert – expert", "expert – llm", "llm – pooled expert"}
    make.command("set_gold", "--study", "made", "--raters", "a,mean")
    assert marked("groups", "group") == {("panel",)}
