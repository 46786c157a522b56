"""The Export page, and loading a package in the browser."""

import re

from django.core.files.uploadedfile import SimpleUploadedFile

from frameworks.accounts.erasure import erase_identity
from frameworks.exchange import jobs
from frameworks.models import Adjudication, Job, Judge, Rater, Study
from tests import make
from tests.exchange.package import steps
from tests.tabs import Tab

PACKAGE = make.INPUTS / "packages/format_1.zip"


def offered(page):
    layouts = re.findall(r'name="layout" id="layout-(\w+)"', page.text)
    return layouts, set(page.form("Download")[1]) | set(
        re.findall(r'<\w+ [^>]*name="(\w+)"', page.text)
    )


def upload(manager, content=None):
    file = SimpleUploadedFile("p.zip", content or PACKAGE.read_bytes())
    return Tab(manager, response=Tab(manager, "/admin/load-package/").press("Preview", file=file))


def test_the_export_page_offers_only_what_applies(rated, manager):
    layouts, options = offered(Tab(manager, "/admin/export/"))
    assert layouts == [
        "long",
        "wide",
        "study",
        "analysis",
        "conversations",
        "codebook",
        "comments",
        "chat",
    ]
    assert {"gold", "format", "pseudonyms"} <= options
    assert options.isdisjoint({"gold_set", "without_texts", "include_uncounted"})
    make.command("set_gold", "--study=pilot", "--raters=r1", "--name=alone")
    _, options = offered(Tab(manager, "/admin/export/?study=pilot&layout=study"))
    assert {"gold_set", "without_texts", "pseudonyms"} <= options
    assert options.isdisjoint({"gold", "format", "names"})


def test_the_page_lists_what_the_package_holds_and_sends_it(frameworks, manager, tmp_path):
    make.command("load_study", PACKAGE)
    page = Tab(manager, "/admin/export/?study=pilot&layout=study&without_fields=age")
    assert "left out, with their figures: age" in page.text
    assert re.search("go out unchanged.*<bdi>topic</bdi></b>: “", page.text, re.DOTALL)
    assert 'href="/admin/export/?study=pilot"' in manager.get("/admin/studies/pilot/raters/").text
    listed = re.findall(r"<li title=[^>]*>([\w ]+) <span>(\d+)", page.text)
    (path := tmp_path / "got.zip").write_bytes(page.press("Download").getvalue())
    files = steps.files_in(path)
    assert {f"data/{name.lower().replace(' ', '_')}.csv": int(n) for name, n in listed} == {
        name: len(make.records(text)) for name, text in files.items() if name.startswith("data/")
    }
    assert '"age"' not in files["data/conversations.csv"]
    assert "Trouble 1" in files["conversations.csv"]


def test_a_large_study_is_packed_by_the_worker(rated, manager, monkeypatch, tmp_path):
    monkeypatch.setattr(jobs, "QUICK_RATINGS", 1)
    Tab(manager, "/admin/export/?study=pilot&layout=study&pseudonyms=on").press("Download")
    job = Job.objects.get()
    jobs.work.call(job.pk, job.attempt)
    (path := tmp_path / "got.zip").write_bytes(
        manager.get(f"/admin/export/{job.pk}/?download").getvalue()
    )
    assert steps.figures(steps.tables_in(path)) == steps.figures(steps.tables("pilot"))
    assert ",r1," not in steps.files_in(path)["data/raters.csv"]


def test_an_option_that_the_layout_cannot_honour_is_not_ignored(rated, manager):
    page = Tab(manager, "/admin/export/?study=pilot&layout=study")
    sent = page.press("Download", layout="conversations", without_texts="on")
    assert "Only the layout study" in sent.text


def test_a_package_is_previewed_and_loaded_once(study, manager):
    preview = upload(manager)
    assert "has 12 conversations" in preview.text
    assert "already a study called pilot" in preview.press("Load this study", slug="pilot").text
    for _ in range(2):
        assert "Loaded 12 conversations" in preview.press("Load this study").text
    assert list(Study.objects.values_list("slug", flat=True)) == ["pilot", "pilot_2"]
    refused = upload(manager, b"no zip").text
    assert ("is damaged" in refused, "Try again" in refused) == (True, False)


def test_a_long_package_is_left_to_the_worker(frameworks, manager, monkeypatch):
    monkeypatch.setattr(jobs, "QUICK_BYTES", 10)
    url = upload(manager).url
    for is_loaded in (False, True):
        job = Job.objects.get()
        assert job.is_busy
        jobs.work.call(job.pk, job.attempt)
        assert Study.objects.exists() == is_loaded
        if not is_loaded:
            Tab(manager, url).press("Load this study")
    assert "Loaded 12 conversations" in Tab(manager, url).text


def test_an_erasure_discards_a_waiting_upload_and_holds_for_the_next(frameworks, manager):
    make.command("load_study", PACKAGE)
    waiting = upload(manager)
    erase_identity(Rater.objects.get(name="live"), None)
    assert "That preview is gone" in waiting.press("Load this study").text
    assert "stay erased" in upload(manager).press("Load this study").text
    assert (Study.objects.count(), Rater.objects.filter(name="live").count()) == (2, 0)


def test_the_data_tab_offers_only_what_the_study_uses(study, manager):
    page = manager.get("/admin/studies/pilot/data/").text
    assert not any(word in page for word in ("Contexts", "Measurements", "Adjudicated"))
    asked = Tab(manager, "/admin/studies/pilot/data/?what=measurements")
    assert asked.form("Preview")[1]["what"] == ["measurements"]


def test_a_loaded_study_has_working_pages_although_it_has_no_accounts(frameworks, manager):
    for name in ("format_1", "format_1_chats"):
        make.command("load_study", make.INPUTS / f"packages/{name}.zip")
    judge, person = Judge.objects.get(), Rater.objects.get(study__slug="talk")
    live, decided = Rater.objects.get(name="live"), Adjudication.objects.get().conversation
    for path in (
        *(f"pilot/{tab}/" for tab in ("raters", "samples", "data", "settings/codebook")),
        *(f"pilot/judges/{judge.pk}/", f"pilot/judges/{judge.pk}/replies/"),
        *(f"pilot/raters/{live.pk}/", f"pilot/conversations/{decided.pk}/"),
        *("talk/assistants/", "talk/participants/", f"talk/participants/?rater={person.pk}"),
    ):
        assert manager.get(f"/admin/studies/{path}").status_code == 200, path
    assert make.keep_rating(make.rater(live.study, "live"), "pilot", lambda _: "123451", most=1)
