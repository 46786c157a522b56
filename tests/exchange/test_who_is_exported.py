"""Which raters' work each export layout includes."""

import pytest
from django.contrib.auth.models import User

from frameworks.exchange import jobs
from frameworks.exchange.exports import Selection
from frameworks.models import Job, Phase, Quote, Rating, Status, Submission
from frameworks.rating import qualification
from frameworks.studies import rater_status, withdrawal
from tests import make

BY_RATER = ["long", "wide", "quotes", "comments", "history"]


def exported(*arguments):
    return make.records(make.command("export", *arguments).out)


@pytest.fixture
def mixed(frameworks, manager, write):
    """Everyone has a quote, a comment and a change on c0, and `learner` had it as practice."""
    names = ["kept", "left", "learner", "excluded", "failed", "pending", "refused"]
    study = make.study_of(dict.fromkeys(names, (1, 2, 3)), gold=["kept", "excluded", "left"])
    raters = {rater.name: rater for rater in study.raters.all()}
    raters["learner"].submissions.filter(conversation__key="c0").update(
        phase=Phase.PRACTICE, status=Status.PRACTISED
    )
    Submission.objects.filter(conversation__key="c1").update(phase=Phase.QUALIFICATION)
    Submission.objects.filter(conversation__key="c2").update(phase=Phase.CHECK)
    rows = "".join(f"c0,{name},{make.KEYS[0]},4,word,Hard\n" for name in names)
    file = write(f"id,rater,dimension,value,quote,comment\n{rows}")
    make.command("import_ratings", file, "--study", "made", "--replace")
    rater_status.exclude(raters["excluded"], "Too quick", User.objects.get())
    qualification.record(raters["failed"], "failed")
    qualification.record(raters["pending"], "pending")
    withdrawal.withdraw(raters["left"], keep_ratings=True)
    withdrawal.withdraw(raters["refused"], keep_ratings=False)
    return study


def test_each_layout_holds_what_the_reports_count(mixed):
    for layout in BY_RATER:
        rows = exported("--layout", layout)
        first = {row["rater"] for row in rows if row["conversation_id"] == "c0"}
        assert first == {"kept", "left"} | ({"learner"} if layout == "comments" else set())
        assert "counted" not in rows[0]
    assert len(exported()) == 8


def test_uncounted_raters_are_marked_and_those_who_refused_stay_out(mixed):
    for layout in BY_RATER:
        rows = exported("--layout", layout, "--include-uncounted")
        marks = {row["rater"]: row["counted"].lower() for row in rows}
        assert marks.pop("learner", "true") == marks.pop("kept") == marks.pop("left") == "true"
        assert marks == dict.fromkeys(["excluded", "failed", "pending"], "false")
    assert exported("--include-uncounted", "--rater", "refused") == []
    assert "refused" not in str(exported("--layout", "codebook", "--include-uncounted"))
    assert "no column" in make.refusal("export", "--layout", "paper", "--include-uncounted")


def test_the_command_the_page_and_the_codebook_say_how_many(mixed, manager):
    parts = [
        "9 ratings by 3 raters excluded or not qualified",
        "3 ratings by 1 rater who asked for that",
        "1 rating on conversations that the rater had as practice",
    ]
    assert "; ".join(parts) in make.command("export").said
    assert "; ".join(parts) in manager.get("/admin/export/").text
    assert f": {parts[1]}; {parts[2]}." in make.command("export", "--include-uncounted").said
    book = exported("--layout", "codebook")
    assert [row["description"] for row in book if row["entry"] == "left out"] == parts
    assert "The median of kept, left, where" in str(book)
    form = {"study": "made", "layout": "long", "include_uncounted": "on"}
    sent = manager.post("/admin/export/", form).getvalue().decode()
    assert make.records(sent) == exported("--include-uncounted")


def test_gold_rows_follow_rater_status_and_adjudication(frameworks):
    study = make.study_of({"a": [1, 1, None], "b": [2, 2, None], "c": [5, 5, None]}, gold="abc")
    qualification.record(study.raters.get(name="c"), "failed")
    for key in ("c1", "c2"):
        study.gold_sets.get().adjudications.create(
            conversation=study.conversations.get(key=key),
            dimension=study.framework.dimensions.first(),
            value=4,
        )
    rows = exported("--gold", "--include-uncounted")
    assert [row["value"] for row in rows if row["rater"] == "gold"] == ["1.5", "4", "4"]
    assert "2 values set by adjudication" in str(exported("--layout", "codebook"))


def test_uncounted_rows_do_not_come_to_count_in_a_copy(mixed, write):
    file = write(make.command("export", "--include-uncounted").out)
    make.command(
        "create_study", "copy", "--framework", "lend_an_ear", "--conversations-from", "made"
    )
    make.command("import_ratings", file, "--study", "copy")
    assert {row["rater"] for row in exported("--study", "copy")} == {"kept", "left", "learner"}


def test_a_lapsed_draft_is_in_no_layout(rated):
    rater = rated.raters.create(name="gone", kind="crowd")
    rater.submissions.create(
        conversation=rated.conversations.first(), status=Status.LAPSED, comment="Half", seconds=9
    )
    assert not any("gone" in str(exported("--layout", layout)) for layout in BY_RATER)


def test_a_kept_file_goes_when_a_rater_forbids_use(rated, manager):
    user = User.objects.get()
    jobs.begin_export(Selection([rated]), "long", "csv", "a.csv", user)
    other = jobs.begin_export(Selection([make.study("other")]), "long", "csv", "b.csv", user)
    withdrawal.withdraw(rated.raters.first(), keep_ratings=False)
    assert list(Job.objects.all()) == [other]


def test_a_quote_from_the_browser_keeps_its_place(frameworks, write):
    make.study_of({"ana": [None, None, 4]})
    Quote.objects.create(rating=Rating.objects.get(), text=" word", turn=2, start=9, end=14)
    file = write(make.command("export", "--layout", "quotes").out)
    make.command("import_ratings", file, "--study", "made")
    assert Quote.objects.count() == 1
    make.command(
        "create_study", "copy", "--framework", "lend_an_ear", "--conversations-from", "made"
    )
    make.command("import_ratings", file, "--study", "copy")
    assert Quote.objects.values_list("text", "turn", "start", "end").last() == ("word", 2, 10, 14)
