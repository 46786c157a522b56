from django.contrib.auth.models import User

from frameworks.accounts import erasure
from frameworks.models import Note, Rater, Rating
from frameworks.studies.setup import update_study
from tests import make
from tests.rating.steps import rate_assigned
from tests.studies.rounds.steps import next_round, page_of
from tests.tabs import Tab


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
    rate_assigned(outsider, "pilot", lambda _: "333333")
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


def test_erasing_a_rater_reaches_their_notes_and_their_other_rounds(disputed, members, manager):
    Tab(manager, page_of(disputed, "discussion")).press("Open it to the panel")
    Tab(members[0], address("ann", disputed)).press("Add the note", note="My own view")
    next_round(after="pilot")
    next_round(slug="third", after="second")
    ann = Rater.objects.get(name="ann", study__slug="pilot")
    erasure.erase_identity(ann, User.objects.get(username="manager"), comments=True)
    assert not Rater.objects.filter(name="ann").exists()
    assert not Note.objects.filter(text="My own view").exists()
