import pytest
from django.contrib.auth.models import User

from frameworks.accounts import erasure
from frameworks.models import Note, Rater, Rating
from frameworks.studies import pools
from frameworks.studies.setup import update_study
from tests import make
from tests.studies.rounds.steps import KEY, make_example, next_round, page_of, rows_of
from tests.tabs import Tab


@pytest.fixture
def disputed(study, members):
    return study.raters.get(name="ann").submissions.get(number=1).conversation


def address(name, conversation):
    own = conversation.submissions.get(rater__name=name)
    return f"/rate/pilot/discussions/{own.pk}/"


def test_members_see_each_other_only_once_it_is_open_and_then_cannot_correct(
    disputed, members, manager
):
    ann, bo = members
    assert ann.get(address("ann", disputed)).status_code == 404
    correction = make.form(ann, "/rate/pilot/1/", "555555")
    page = Tab(manager, page_of(disputed, "discussion"))
    page.press("Open it to the panel", note="Why so far apart?")

    seen = Tab(ann, address("ann", disputed))
    assert "Why so far apart?" in seen.text
    assert [r.value for r in ann.get(seen.url).context["rows"][0][1]] == [1, 5]
    sent = seen.form("Add the note", note="<b>No</b> feeling is named")
    ann.post(*sent)
    ann.post(*sent)
    assert bo.get(address("bo", disputed)).text.count("&lt;b&gt;No&lt;/b&gt; feeling") == 1
    assert bo.get(address("ann", disputed)).status_code == 404

    ann.post("/rate/pilot/1/", correction)
    own = Rating.objects.filter(submission__conversation=disputed, submission__rater__name="ann")
    assert set(own.values_list("value", flat=True)) == {1}


def test_nobody_else_and_no_member_who_has_yet_to_rate_it_sees_it(study, members, manager):
    outsider, late = make.rater(study, "outsider"), make.rater(study, "late")
    make.command("set_gold", "--study", "pilot", "--raters", "ann,bo,late")
    make.keep_rating(outsider, "pilot", lambda _: "333333")
    late.get("/rate/pilot/1/")
    disputed = study.raters.get(name="late").submissions.get(number=1).conversation
    Tab(manager, page_of(disputed, "discussion")).press("Open it to the panel")
    assert outsider.get(address("outsider", disputed)).status_code == 404
    assert late.get(address("late", disputed)).status_code == 404
    make.send(late, "/rate/pilot/1/", "333333")
    panel = late.get(address("late", disputed)).context["panel"]
    assert [one.rater.name for one in panel] == ["ann", "bo", "late"]


def test_a_note_sent_after_the_study_closed_is_given_back(study, disputed, members, manager):
    Tab(manager, page_of(disputed, "discussion")).press("Open it to the panel")
    old_tab = Tab(members[0], address("ann", disputed))
    update_study(study, state="closed")
    assert "A long thought" in old_tab.press("Add the note", note="A long thought").text
    assert not Note.objects.exists()


def test_a_refused_note_opens_no_discussion(disputed, manager, settings):
    note = "x" * (settings.ATTUNE_MAX_COMMENT_LENGTH + 1)
    page = Tab(manager, page_of(disputed, "discussion")).press("Open it to the panel", note=note)
    assert "Write a note of up to" in page.text
    assert note in page.text
    disputed.refresh_from_db()
    assert disputed.discussed_at is None


def test_an_example_is_shown_with_its_gold_and_is_given_to_nobody(study, disputed, manager):
    assert "It is now an example" in make_example(manager, disputed).text
    assert study.gold_sets.get().adjudications.get().value == 2
    newcomer = make.rater(study)
    assert "It names &lt;b&gt;no&lt;/b&gt; feeling" in newcomer.get("/rate/pilot/1/").text
    given = [one.conversation for one in make.keep_rating(newcomer, "pilot", lambda _: "111111")]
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


def test_erasing_a_rater_reaches_their_notes_and_their_other_rounds(disputed, members, manager):
    Tab(manager, page_of(disputed, "discussion")).press("Open it to the panel")
    Tab(members[0], address("ann", disputed)).press("Add the note", note="My own view")
    next_round(after="pilot")
    next_round(slug="third", after="second")
    ann = Rater.objects.get(name="ann", study__slug="pilot")
    erasure.erase_identity(ann, User.objects.get(username="manager"), comments=True)
    assert not Rater.objects.filter(name="ann").exists()
    assert not Note.objects.filter(text="My own view").exists()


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
