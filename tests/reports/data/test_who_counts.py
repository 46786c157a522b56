"""Excluded and unqualified raters change no figure, and reports say so."""

import pytest
from django.utils import timezone

from frameworks.models import Phase, Rating, Status, Submission
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.comparison import compare
from frameworks.reports.data.snapshot import read_gold
from frameworks.reports.output.methods import methods_text
from frameworks.studies import withdrawal
from tests import make
from tests.reports.studies import DETAILS, every_table, shared_study

pytestmark = pytest.mark.usefixtures("frameworks")

URL = "/admin/studies/made/"
GOOD = {
    "a": [1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 2, 4],
    "b": [1, 2, 3, 5, 5, 2, 2, 3, 4, 4, 2, 4],
    "c": [2, 2, 4, 4, 5, 3, 1, 5, 5, 5, 3, 4],
}
BAD = {"lazy": [5] * 11 + [1], "failed": [5, 1] * 6}


@pytest.fixture
def made():
    study = shared_study(GOOD | BAD, gold=["a", "b", "lazy"])
    study.raters.filter(name="lazy").update(excluded_at=timezone.now(), exclusion_reason="All 5s")
    study.raters.filter(name="failed").update(qualification="failed")
    return study


def test_uncounted_raters_move_no_figure_gold_or_checksum(made):
    make.study_of(GOOD, slug="clean", gold="ab")
    blank = {"study": "", "left_out": ""}
    clean = every_table("clean")
    for name, with_them in every_table("made").items():
        assert [row | blank for row in with_them] == [row | blank for row in clean[name]], name
    dimensions = made.framework.dimensions.all()
    gold = next(read_gold(made.gold_sets.get(), Rating.objects.all(), dimensions))
    assert gold.values.tolist() == [(a + b) / 2 for a, b in zip(GOOD["a"], GOOD["b"], strict=True)]


def test_reports_say_who_was_left_out_and_why(made, manager):
    said = "2 raters (1 excluded, 1 failed qualification)"
    assert make.report("gold")[0]["left_out"] == said
    assert said in manager.get(URL).text
    assert said in make.command("report", "gold", "--format", "latex").out


def test_the_methods_give_managers_reasons_and_count_raters_own_wishes(made):
    withdrawal.withdraw(made.raters.get(name="lazy"), keep_ratings=False)
    paragraph = methods_text([Analysis.of(made, made.gold_sets.get())])
    assert "1 excluded for “All 5s” who also asked that their ratings not be used" in paragraph


def test_an_uncounted_rater_is_still_scored_on_their_own_page(made, manager):
    lazy = made.raters.get(name="lazy")
    analysis = Analysis.of(made, made.gold_sets.get())
    assert compare(analysis, None, lazy, analysis.dimensions[0]).paired.n == 12
    page = manager.get(f"{URL}raters/{lazy.pk}/")
    assert "Not counted (excluded)" in page.text
    assert page.context["verdicts"][0].verdict.n == 12
    file = manager.get(URL + "tables/gold.csv?rater=lazy").getvalue().decode()
    assert make.records(file)[0]["note"].endswith("Not counted (excluded)")


def test_a_conversation_rated_for_practice_does_not_count(made):
    own = Submission.objects.filter(rater__name="c", conversation__key="c0")
    own.update(phase=Phase.PRACTICE)
    assert [row["n"] for row in make.report("gold")[:3]] == [12, 12, 11]


def test_the_review_marks_the_uncounted_and_lists_only_finished_work(made, manager):
    conversation = made.conversations.get(key="c0")
    for status in (Status.DRAFT, Status.LAPSED, Status.PRACTISED, Status.SKIPPED):
        rater = made.raters.create(name=f"only {status}", kind="expert")
        rater.submissions.create(conversation=conversation, status=status, comment="Hm")
    page = manager.get(f"{URL}conversations/{conversation.pk}/")
    assert {s.submission.rater.name: s.uncounted for s in page.context["review"].submissions} == {
        **dict.fromkeys([*GOOD, "only skipped"], ""),
        "lazy": "excluded",
        "failed": "failed qualification",
    }
    assert page.text.count("not counted") == 2


@pytest.mark.parametrize("names", [("a", "b"), ("a", "b", "c")])
def test_pages_open_when_no_member_counts(made, manager, names):
    made.raters.filter(name__in=names).update(excluded_at=timezone.now())
    pk = made.conversations.first().pk
    for path in ("", DETAILS, "disagreements/", "disagreements/?show=open", f"adjudication/{pk}/"):
        assert manager.get(URL + path).status_code == 200
    assert make.report("gold") == []


def test_a_report_says_why_an_exclusion_left_no_gold(made, manager):
    made.gold_sets.update(min_members=3)
    row = make.report("gold")[2]
    assert (row["rater_b"], row["n"]) == ("c", 0)
    assert row["gold"].endswith("at least 3 rated (fewer now count, so they give no gold)")
    page = manager.get(f"{URL}raters/{made.raters.get(name='a').pk}/status/").text
    assert "needs 3 of them" in page
