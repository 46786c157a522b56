"""Importing files in the browser: upload, preview and confirm."""

import ast
import io
import re

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from frameworks.exchange import jobs
from frameworks.exchange.options import FLAGS
from frameworks.jobs import lifecycle
from frameworks.models import Job, JobFile
from frameworks.studies.setup import create_study
from tests import make
from tests.exchange.test_samples import CLEAN, REFUSED, files
from tests.sites import ROOT


def upload(manager, what, *contents, slug="pilot", name="file.csv"):
    sent = [SimpleUploadedFile(name, c if isinstance(c, bytes) else c.encode()) for c in contents]
    return manager.post(f"/admin/studies/{slug}/data/", {"what": what, "file": sent}, follow=True)


def press(manager, page, button, follow=True, **choices):
    """Press a button on the preview, after changing the fields with these labels or names."""
    data = {button: "", "attempt": page.context["job"].attempt}
    for field in page.context["form"]:
        value = choices.get(field.label, choices.get(field.name, field.value()))
        data |= {field.name: value} if value is not None and value is not False else {}
    return manager.post(page.request["PATH_INFO"], data, follow=follow)


@pytest.mark.slow
@files("ratings")
def test_each_sample_is_previewed_and_then_stored(study, manager, file):
    page = upload(manager, "ratings", file.read_bytes(), name=file.name)
    if file.name == "european_excel.csv":
        page = press(manager, page, "update", encoding="cp1252")
    assert "144 new" in page.text
    assert ("1 rejected row" in page.text, make.stored(study)) == (file.name == "mturk.csv", {})
    press(manager, page, "confirm", follow=False)
    run = study.imports.first()
    assert (make.stored(study), run.user.username, run.file_name, JobFile.objects.count()) == (
        CLEAN,
        "manager",
        file.name,
        0,
    )


@files("conversations")
def test_each_conversations_sample_is_previewed_and_then_stored(study, manager, file):
    other = create_study("other", "epitome")
    page = upload(manager, "conversations", file.read_bytes(), slug="other")
    assert "That must sting" in page.text
    press(manager, page, "confirm", follow=False)
    assert make.texts(other) == make.texts(study)


@files("refused")
def test_each_refused_sample_shows_its_problem_and_cannot_be_confirmed(study, manager, file):
    page = upload(manager, "ratings", file.read_bytes())
    assert [words for words in REFUSED[file.name] if words.lower() not in page.text.lower()] == []
    assert "Confirm import" not in page.text
    press(manager, page, "confirm", follow=False)
    assert make.stored(study) == {}


def test_a_byte_order_mark_and_a_huge_cell(study, manager):
    press(
        manager,
        upload(manager, "conversations", f"\ufeffid,post,reply\nbig,{'x' * 200_000},Oh"),
        "confirm",
    )
    assert len(make.texts(study)["big"][0]["text"]) == 200_000


def test_columns_and_labels_are_mapped_on_the_preview(study, manager):
    page = upload(manager, "ratings", "id,Q7\n007,a bit\n7,4")
    page = press(manager, page, "update", Q7="advice_giving", rater="a", kind="expert")
    assert "“a bit” is not a rating." in page.text
    page = press(manager, page, "update", **{"“a bit” means": "2"})
    press(manager, page, "confirm", follow=False)
    assert make.stored(study) == {("007", "a", "advice_giving"): 2, ("7", "a", "advice_giving"): 4}
    assert study.raters.get().kind == "expert"


def test_speakers_are_mapped_on_the_preview(study, manager):
    page = upload(manager, "conversations", "id,speaker,text\nc,A,Hi\nc,B,Oh")
    page = press(manager, page, "update", **{"“A” means": "seeker", "“B” means": "supporter"})
    press(manager, page, "confirm", follow=False)
    assert [turn["role"] for turn in make.texts(study)["c"]] == ["seeker", "supporter"]


def test_only_what_was_previewed_is_stored(rated, manager, write):
    before = make.stored(rated)
    page = upload(manager, "ratings", "id,rater,advice_giving\n007,r1,1\n007,new,1")
    page = press(manager, page, "confirm", replace="on")
    assert "1 will be overwritten" in page.text
    assert make.stored(rated) == before

    make.command("import_ratings", write("id,advice_giving\n007,4", "new.csv"), "--study", "pilot")
    page = press(manager, page, "confirm")
    assert "The study changed after the last preview" in page.text
    assert make.stored(rated)["007", "new", "advice_giving"] == 4
    press(manager, page, "confirm", follow=False)
    assert make.stored(rated)["007", "new", "advice_giving"] == 1


def test_the_templates_import_once_filled_in(study, manager):
    book = openpyxl.load_workbook(
        io.BytesIO(manager.get("/admin/studies/pilot/data/templates/ratings.xlsx").getvalue())
    )
    book.active["B4"], book.active["F4"] = "a", 3
    book.save(filled := io.BytesIO())
    press(manager, upload(manager, "ratings", filled.getvalue()), "confirm")
    assert make.stored(study) == {("20250101120000123456", "a", "advice_giving"): 3}
    example = manager.get("/admin/studies/pilot/data/templates/conversations.csv").getvalue()
    assert "1 new" in upload(manager, "conversations", example).text


def test_an_attempt_that_was_superseded_or_cancelled_stores_nothing(study, manager):
    page = upload(manager, "ratings", "id,advice_giving\n007,1")
    Job.objects.update(in_background=True)
    press(manager, page, "confirm", follow=False)
    stale = Job.objects.get()
    jobs.start(Job.objects.get(), Job.Step.IMPORT)
    with pytest.raises(lifecycle.Superseded):
        jobs._import(stale)
    manager.post(page.request["PATH_INFO"], {"cancel": ""})
    jobs.work.call(stale.pk, stale.attempt + 1)
    assert make.stored(study) == {}


def test_confirming_after_a_change_says_that_nothing_is_stored_yet(study, manager):
    page = upload(manager, "ratings", "id,rater,advice_giving\n007,ana,2")
    page = press(manager, page, "confirm", kind="expert")
    assert ("Nothing is stored yet" in page.text, make.stored(study)) == (True, {})
    press(manager, page, "confirm", follow=False)
    assert study.raters.get().kind == "expert"


def test_a_preview_that_was_cancelled_in_another_tab_says_so(study, manager):
    page = upload(manager, "ratings", "id,rater,advice_giving\n007,ana,2")
    press(manager, page, "cancel")
    assert "That preview is gone" in press(manager, page, "confirm").text


def test_an_old_preview_cannot_cancel_its_import_and_says_that_it_is_done(study, manager):
    page = upload(manager, "ratings", "id,rater,advice_giving\n007,ana,2")
    Job.objects.update(in_background=True)
    press(manager, page, "confirm", follow=False)
    press(manager, page, "cancel")
    job = Job.objects.get()
    jobs.work.call(job.pk, job.attempt)
    assert "Imported 1 rating" in manager.get(page.request["PATH_INFO"], follow=True).text
    assert "already imported: 1 rating" in press(manager, page, "confirm").text


def test_the_preview_warns_of_an_invited_name(study, manager):
    make.rater(study, "ana")
    page = upload(manager, "ratings", "id,rater,advice_giving\n007,ana,2")
    assert 'warning">Invited to rate in the browser: ana.' in page.text


def test_a_problem_names_the_control_and_leaves_the_users_words_alone(study, manager):
    page = upload(manager, "conversations", "id,post,reply\nnew,Hello,Hi")
    page = press(manager, page, "update", sample=1, balance="--sample")
    assert "“Balanced by the column” names “--sample”" in page.text


def test_every_flag_in_an_imports_messages_has_a_control():
    source = "".join(path.read_text() for path in (ROOT / "frameworks/exchange").rglob("*.py"))
    sentences = (node.value for node in ast.walk(ast.parse(source)) if type(node) is ast.Constant)
    flags = set(re.findall(r"--[a-z][a-z-]+", " ".join(map(str, sentences))))
    assert "--speaker" in flags
    assert flags - set(FLAGS.values()) == {"--dimensions", "--scale", "--type"}  # Only in `score`.


def test_one_unknown_speaker_is_one_question(study, manager):
    rows = "".join(f"c{n},Bo,Hi\n" for n in range(120))
    page = upload(manager, "conversations", f"id,speaker,text\n{rows}")
    assert "Attune has 1 question" in page.text
    assert "120 new" in press(manager, page, "update", **{"“Bo” means": "seeker"}).text


def test_a_legacy_encoding_is_asked_for_and_its_line_is_shown(study, manager):
    content = "id,post,reply\nc,Bugün işimi kaybettim.,Oh".encode("cp1254")
    page = upload(manager, "conversations", content)
    assert "encoding" in [field.name for field in page.context["form"].top_fields]
    page = press(manager, page, "update", encoding="cp1252")
    assert "line 2 reads “c,Bugün iþimi kaybettim.,Oh”" in page.text
    assert "işimi" in press(manager, page, "update", encoding="cp1254").text


def test_a_preview_that_0_2_0_stored_can_still_be_answered(study, manager):
    page = upload(manager, "conversations", "id,speaker,text\nc,Bo,Hi")
    job = Job.objects.get()
    del job.result["problems"][0]["controls"], job.order["is_new"]
    job.save()
    page = manager.get(page.request["PATH_INFO"])
    assert "1 new" in press(manager, page, "update", **{"“Bo” means": "seeker"}).text
