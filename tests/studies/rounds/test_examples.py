"""Examples in the codebook: who is given them, and what happens when their gold changes."""

import pytest
from django.contrib.auth.models import User

from frameworks.accounts import erasure
from frameworks.models import Rater
from frameworks.studies import pools
from tests import make
from tests.rating.steps import rate_assigned
from tests.reports.adjudicating import address, adjudicate, filled
from tests.studies.rounds.steps import KEY, make_example, next_round, page_of, rows_of
from tests.tabs import Tab


@pytest.fixture
def example(first, manager):
    """The conversation c0, made an example of the value 2 after a rater has begun."""
    make.rater(first)
    make_example(manager, conversation := first.conversations.get(key="c0"), 2, "Cold")
    return conversation


def versions(study):
    return [
        [(one["value"], one["reason"]) for one in version.examples]
        for version in study.codebooks.all()
    ]


def test_an_example_follows_its_gold_as_a_new_version(first, example, manager):
    assert "is an example in the codebook" in manager.get(address(first, "c0")).text
    adjudicate(manager, first, "c0", 4, reason="Warm after all")
    assert versions(first) == [[], [(2, "Cold")], [(4, "Warm after all")]]
    assert "Warm after all" in Tab(make.rater(first, "later"), "/rate/made/guidelines/").text


def test_an_example_follows_imported_gold(first, example, manager, write):
    name = first.gold_sets.get().name
    file = write(f"gold_set,conversation_id,dimension,value,reason\n{name},c0,{KEY},4,Warm")
    page = Tab(manager, "/admin/studies/made/data/adjudications/import/")
    with file.open("rb") as opened:
        preview = Tab(manager, response=page.press("Preview", import_file=opened))
    assert versions(first)[-1] == [(2, "Cold")]
    preview.press("Confirm import")
    assert versions(first)[-1] == [(4, "Warm")]


@pytest.mark.slow
def test_an_example_stays_if_its_own_gold_does(first, example, manager):
    adjudicate(manager, first, "c0", 2, reason="Confirmed")
    adjudicate(manager, first, "c0", 5, item=-5)
    adjudicate(manager, first, "c1", 5)
    make.command("set_gold", "--study", "made", "--raters", "p1,p2", "--name", "other")
    adjudicate(manager, first, "c0", 5, "?gold=other")
    assert first.gold_sets.get(name="other").adjudications.get().value == 5
    assert versions(first) == [[], [(2, "Cold")]]


def test_an_example_is_made_with_the_default_gold(first, manager):
    make.command("set_gold", "--study", "made", "--raters", "p1,p2", "--name", "other")
    conversation = first.conversations.get(key="c0")
    page = Tab(manager, page_of(conversation, "example") + "?gold=other")
    page.press("Add the example", value=1, reason="Cold")
    assert conversation.adjudications.get().gold_set.is_default


def test_an_examples_gold_is_not_taken_back_from_under_it(first, example, manager):
    adjudicate(manager, first, "c0", 5)
    url = address(first, "c0")
    assert "remove the example" in manager.post(url, filled(manager, url, "|back")).text
    assert example.adjudications.current().get().value == 5


def test_nobody_rates_a_removed_example_whose_gold_raters_have_read(study, manager):
    rater = make.rater(study)
    make_example(manager, shown := study.conversations.first())
    Tab(manager, "/admin/studies/pilot/settings/codebook/").press("Remove")
    rater.post("/rate/pilot/changes/")
    given = [one.conversation for one in rate_assigned(rater, "pilot", lambda _: "111111")]
    assert (len(given), shown in given) == (7, False)


def test_an_example_that_nobody_can_have_read_leaves_no_trace(study, manager):
    make_example(manager, study.conversations.first())
    Tab(manager, "/admin/studies/pilot/settings/codebook/").press("Remove")
    assert len(rate_assigned(make.rater(study), "pilot", lambda _: "111111")) == 8


def test_an_export_leaves_out_a_late_rating_of_an_example_as_reports_do(example, write):
    make.command(
        "import_ratings", write(f"id,rater,{KEY}\nc0,late,2\nc1,late,3"), "--study", "made"
    )
    exported = make.command("export", "--rater", "late")
    assert [row["conversation_id"] for row in make.records(exported.out)] == ["c1"]
    assert "1 rating on conversations that were already examples" in exported.said


def test_an_example_is_shown_with_its_gold_and_is_given_to_nobody(study, disputed, manager):
    assert "It is now an example" in make_example(manager, disputed).text
    assert study.gold_sets.get().adjudications.get().value == 2
    newcomer = make.rater(study)
    assert "It names &lt;b&gt;no&lt;/b&gt; feeling" in newcomer.get("/rate/pilot/1/").text
    given = [one.conversation for one in rate_assigned(newcomer, "pilot", lambda _: "111111")]
    assert (len(given), disputed in given) == (7, False)

    Tab(manager, "/admin/studies/pilot/settings/codebook/").press("Remove")
    assert "No longer an example" in Tab(newcomer, "/rate/pilot/").text
    assert [len(one.examples) for one in study.codebooks.all()] == [0, 1, 0]


def test_only_ratings_from_before_it_was_an_example_count(first, manager, write):
    make_example(manager, first.conversations.get(key="c0"))
    rows = "".join(f"c{n},late,{n % 5 + 1}\n" for n in range(40))
    make.command("import_ratings", write(f"id,rater,{KEY}\n{rows}"), "--study", "made")
    counts = {row["rater_b"]: row["n"] for row in rows_of("gold", "made")}
    assert (counts["p1"], counts["late"]) == (40, 39)


@pytest.mark.parametrize(("value", "reason"), [(9, "Too high"), (2, " ")])
def test_an_example_needs_a_point_of_the_scale_and_a_reason(disputed, manager, value, reason):
    assert "It is now an example" not in make_example(manager, disputed, value, reason).text
    assert not disputed.study.codebooks.last().examples


def test_an_examples_reason_is_erased_in_a_round_that_the_rater_left(study, disputed, manager):
    make_example(manager, disputed, reason="As bo said")
    study.raters.filter(name="bo").update(withdrawn_at=study.created_at)
    second = next_round(after="pilot")
    erasure.erase_identity(Rater.objects.get(name="bo"), User.objects.get(username="manager"))
    assert second.codebook.examples[0]["reason"].startswith("As erased-")


def test_a_rater_who_had_the_example_open_gets_another(study, manager):
    rater = make.rater(study)
    rater.get("/rate/pilot/1/")
    make_example(manager, study.raters.get().submissions.get().conversation)
    assert Tab(rater, "/rate/pilot/1/").press("Continue").request["PATH_INFO"] == "/rate/pilot/2/"


def test_a_late_rating_of_an_example_moves_neither_gold_nor_a_pool(frameworks, manager, write):
    made = make.study_of({"p1": [1, 1], "p2": [5, 1], "p3": [None, 1]}, gold=("p1", "p2", "p3"))
    example = made.conversations.get(key="c0")
    make_example(manager, example, 3)
    make.command("import_ratings", write(f"id,rater,{KEY}\nc0,p3,5"), "--study", "made")
    shown = manager.get(page_of(example, "discussion")).context["review"]
    assert shown.whole.columns[0].gold == 3
    made.refresh_from_db()
    pools.save_pool(made, None, name="all", kind="expert", members=[])
    assert make.stored(made)["c0", "all", KEY] == 3
