"""What becomes of an example when its gold changes, and when it is removed."""

import pytest

from tests import make
from tests.reports.test_adjudication import address, adjudicate, filled
from tests.studies.rounds.steps import KEY, make_example, page_of
from tests.tabs import Tab


@pytest.fixture
def example(first, manager):
    """c0 is an example of 2, which a rater has read."""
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
    assert "remove the example" in manager.post(url, filled(manager, url, "back")).text
    assert example.adjudications.current().get().value == 5


def test_nobody_rates_a_removed_example_whose_gold_raters_have_read(study, manager):
    rater = make.rater(study)
    make_example(manager, shown := study.conversations.first())
    Tab(manager, "/admin/studies/pilot/settings/codebook/").press("Remove")
    rater.post("/rate/pilot/changes/")
    given = [one.conversation for one in make.keep_rating(rater, "pilot", lambda _: "111111")]
    assert (len(given), shown in given) == (7, False)


def test_an_example_that_nobody_can_have_read_leaves_no_trace(study, manager):
    make_example(manager, study.conversations.first())
    Tab(manager, "/admin/studies/pilot/settings/codebook/").press("Remove")
    assert len(make.keep_rating(make.rater(study), "pilot", lambda _: "111111")) == 8


def test_an_export_leaves_out_a_late_rating_of_an_example_as_reports_do(example, write):
    make.command(
        "import_ratings", write(f"id,rater,{KEY}\nc0,late,2\nc1,late,3"), "--study", "made"
    )
    exported = make.command("export", "--rater", "late")
    assert [row["conversation_id"] for row in make.records(exported.out)] == ["c1"]
    assert "1 rating on conversations that were already examples" in exported.said
