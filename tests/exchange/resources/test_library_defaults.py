"""Both tables share these rules, most of which replace a default of django-import-export."""

import tempfile
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from frameworks.accounts import invitations
from frameworks.accounts.rights import rights_of
from frameworks.admin.data import resources
from frameworks.admin.site import site
from frameworks.exchange.resources.base import StudyResource
from frameworks.exchange.resources.roster import RosterResource
from frameworks.models import Adjudication, Invitation, ShortLived, Study
from tests.exchange.resources.steps import (
    address,
    confirm,
    confirmation,
    export,
    import_file,
    preview,
    problems,
    workbook,
)

ROSTER = "name,kind\nAna,expert\n"
FILES = {
    "roster": ROSTER,
    "adjudications": "gold_set,id,dimension,value,reason\npanel,007,advice_giving,2,Agreed\n",
}
both_tables = pytest.mark.parametrize("table", FILES)


def stored():
    return Invitation.objects.count() + Adjudication.objects.count()


@both_tables
def test_an_analyst_exports_but_cannot_import(rated, manager, table, rf):
    analyst = Client()
    analyst.force_login(user := User.objects.create_user("analyst", is_staff=True))
    assert export(analyst, table) == export(manager, table)
    assert address(table) not in analyst.get("/admin/studies/pilot/data/").text
    assert preview(analyst, table, FILES[table]).status_code == 403
    assert confirm(analyst, preview(manager, table, FILES[table])).status_code == 403
    request = rf.get("/")
    request.user, request.rights = user, rights_of(user)
    with pytest.raises(PermissionDenied):  # even without the route's own check
        resources.ResourceAdmin(site, rated, table).import_page(request)
    assert stored() == 0


@both_tables
def test_a_closed_study_exports_but_refuses_an_import(rated, manager, table):
    page = preview(manager, table, FILES[table])
    Study.objects.update(state="closed")
    assert "is closed" in confirm(manager, page).text
    assert preview(manager, table, FILES[table]).status_code == 302
    assert export(manager, table).startswith(b"\xef\xbb\xbf")
    assert stored() == 0


@pytest.mark.parametrize("bad_row", ["Bo,novice", "Bo,llm"])
def test_a_good_row_beside_a_bad_one_is_not_stored(study, bad_row):
    resource = RosterResource(study)
    rows = resource.import_format()().create_dataset(f"{ROSTER}{bad_row}".encode())
    assert len(resource.import_data(rows, dry_run=False).outcome.problems) == 1
    assert stored() == 0


def test_an_unexpected_error_is_not_reported_as_success(study, manager, monkeypatch):
    page = preview(manager, "roster", ROSTER)
    monkeypatch.setattr(invitations, "invite_rater", lambda *arguments, **options: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        confirm(manager, page)


@both_tables
def test_a_double_click_on_confirm_counts_once(rated, manager, table):
    sent = confirmation(preview(manager, table, FILES[table]))
    first, second = (manager.post(address(table), sent) for _ in range(2))
    assert first.url == second.url
    page = manager.get(second.url).text
    assert "The rows are imported: 1 new." in page
    assert ("/join/" in page) == (table == "roster")
    later = manager.post(address(table), sent | {"form_id": "another"}, follow=True)
    assert "already confirmed" in later.text
    assert stored() == 1


def test_an_upload_waits_in_the_database_and_is_then_removed(study, manager, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for refused in ("name,kind\nAna,novice", "nothing"):
        preview(manager, "roster", refused)
    assert not ShortLived.objects.exists()
    page = preview(manager, "roster", ROSTER)
    upload = ShortLived.objects.get()
    assert list(tmp_path.iterdir()) == []
    confirm(manager, page)
    assert not ShortLived.objects.filter(pk=upload.pk).exists()


def test_an_expired_or_altered_confirmation_is_refused_plainly(study, manager):
    sent = confirmation(preview(manager, "roster", ROSTER))
    for change in ({"import_file_name": "other"}, {"format": "9"}, {"checksum": ""}, {}):
        if not change:
            ShortLived.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
        page = manager.post(address("roster"), sent | change, follow=True)
        assert "Upload the file again" in page.text
    assert stored() == 0


@both_tables
def test_an_import_leaves_postgresqls_id_sequences_alone(rated, manager, table):
    with CaptureQueriesContext(connection) as queries:
        import_file(manager, table, FILES[table])
        assert not [query for query in queries if "setval" in query["sql"]]
    assert stored() == 1


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("name,kind\n", "a header, but no rows"),
        ("Ana,expert\nBo,expert", "line 1: the header lacks name and kind"),
        ("name,type\nAna,crowd", "line 1: the header lacks kind"),
        ("name,Rater,kind\nAna,Bo,crowd", "“name” and “Rater” both stand for name"),
        ('name,kind\n"Ana,expert\n', "line 2: a quotation mark"),
        (f"{ROSTER}Bo,self\nCy,self\n", "more than 2 rows"),
        (b"%PDF-1.4", "not CSV, XLSX or JSON"),
        (workbook(*[[("name", "kind"), ("Ana", "self")]] * 2), "Keep only one of them."),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_says_why(study, manager, monkeypatch, file, cause):
    monkeypatch.setattr(StudyResource, "most_rows", 2)
    found = problems(preview(manager, "roster", file))
    assert cause in found
    assert "--" not in found


def test_too_large_a_file_is_refused(study, manager, monkeypatch):
    monkeypatch.setattr(resources, "MOST_MB", 0)
    assert "larger than 0 MB" in preview(manager, "roster", ROSTER).text


def test_the_preview_asks_for_an_encoding_and_warns_of_unused_columns(study, manager):
    content = "name,kind,email\nZoé,self,z".encode("cp1252")
    assert "This is not utf-8 text" in preview(manager, "roster", content).text
    page = preview(manager, "roster", content, encoding="cp1252").text
    assert "line 2 reads “Zoé,self,z”" in page
    assert "not imported: “email”" in page
    assert "notice warning" not in preview(manager, "roster", "name,kind\nZoé,self").text


def test_a_chosen_encoding_holds_through_the_preview_and_the_import(study, manager):
    content = "name,kind\nInés Peña,crowd".encode("cp1252")
    assert "Inés Peńa" in preview(manager, "roster", content, encoding="cp1250").text
    page = preview(manager, "roster", content, encoding="cp1252")
    confirm(manager, page)
    assert study.raters.filter(name="Inés Peña").exists()
    assert 'name="confirm"' not in preview(manager, "roster", content, encoding="rot13").text
