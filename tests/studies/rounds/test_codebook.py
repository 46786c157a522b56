import pytest

from frameworks.models import Submission
from frameworks.refusal import Refusal
from frameworks.studies.setup import update_study
from tests import make
from tests.studies.rounds.steps import KEY, make_example, reword
from tests.tabs import Tab

NEW = "Does it name the <i>feeling</i>?"
HISTORY = "/admin/studies/pilot/settings/codebook/"


def exported(layout, slug="pilot"):
    return make.records(make.command("export", "--study", slug, "--layout", layout).out)


def test_edits_before_anyone_has_read_the_codebook_make_no_version(study, manager):
    reword(manager, NEW)
    update_study(study, guidelines="Take your time.")
    [only] = study.codebooks.all()
    assert (only.dimensions[KEY]["question"], only.guidelines) == (NEW, "Take your time.")


def test_a_rater_sees_the_change_once_and_each_rating_keeps_its_version(study, manager):
    rater = make.rater(study)
    make.send(rater, "/rate/pilot/1/", "111111")
    assert "codebook_version" not in exported("long")[0]
    old_tab = make.form(rater, "/rate/pilot/2/", "222222")
    assert study.name in Tab(manager, "/admin/frameworks/lend_an_ear/edit/").text
    reword(manager, NEW)

    notice = Tab(rater, response=rater.post("/rate/pilot/2/", old_tab, follow=True))
    assert "The guidelines have changed" in notice.text
    assert "&lt;i&gt;feeling" in notice.text
    assert "Does it name the &lt;i&gt;feeling" in notice.press("Continue").text
    make.send(rater, "/rate/pilot/3/", "333333")

    assert {(r["value"], r["codebook_version"]) for r in exported("long")} == {
        ("1", "1"),
        ("2", "1"),
        ("3", "2"),
    }
    assert "have changed" not in Tab(rater, "/rate/pilot/").text
    assert "<ins>" in manager.get(HISTORY).text


def test_a_change_made_while_the_notice_is_open_is_shown_too(study, manager):
    rater = make.rater(study)
    reword(manager, "First new wording?")
    notice = Tab(rater, "/rate/pilot/")
    update_study(study, guidelines="Mind the tone.")
    assert "Mind the tone." in notice.press("Continue").text


@pytest.mark.slow
def test_a_closed_study_keeps_its_wording_in_pages_and_export(rated, manager):
    other = make.study("other")
    example = rated.conversations.first()
    make_example(manager, example, 5)
    update_study(rated, state="closed")
    before = exported("codebook")
    assert any(row["guidance"] for row in before)
    editor = Tab(manager, "/admin/frameworks/lend_an_ear/edit/")
    editor.press("Save", **{"d1-question": NEW, "d1-label": "Naming"})

    assert exported("codebook") == before
    assert other.codebooks.last().dimensions[KEY]["label"] == "Naming"
    for page in ("settings/codebook/", "", "disagreements/", f"adjudication/{example.pk}/"):
        shown = manager.get(f"/admin/studies/pilot/{page}").text
        assert ("Validating emotions" in shown, "Naming" in shown) == (True, False)
    with pytest.raises(Refusal, match="closed"):
        update_study(rated, guidelines="Other")

    update_study(rated, state="open")
    assert [one.dimensions[KEY]["label"] == "Naming" for one in rated.codebooks.all()] == [0, 1]


def test_only_a_report_over_several_versions_mentions_them(study, members, manager):
    page = "/admin/studies/pilot/"
    plain = manager.get(page).text
    assert "codebook" not in plain.lower()
    assert "Rounds" not in plain
    reword(manager, NEW)
    make.keep_rating(make.rater(study), "pilot", lambda _: "222222", 1)
    assert Submission.objects.filter(codebook=2, status="submitted").count() == 1
    assert "versions of the codebook" in manager.get(page).text
