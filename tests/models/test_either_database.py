"""Where SQLite and PostgreSQL would differ by themselves."""

import os
import sys

import pytest

from frameworks.models import Framework
from frameworks.studies.setup import create_study
from tests import make


def test_metadata_keeps_the_order_of_its_columns_through_an_undo(frameworks, write):
    study = create_study("s", "epitome")
    for more in ("", ",b"):
        file = write(f"id,post,reply,zebra,été,a{more}\n1,Trouble,Sorry,z,e,a{more}\n")
        make.command("import_conversations", file, "--study", "s")
    make.command("undo_import", study.imports.first().pk, "--study", "s")
    header = make.command("export", "--layout", "conversations").out.splitlines()[0]
    assert header.endswith("metadata.zebra,metadata.été,metadata.a")


def test_any_letter_matches_in_either_case(study, manager):
    page = manager.get("/admin/studies/pilot/conversations/", {"q": "CAFÉ"})
    assert [row.key for row in page.context["rows"]] == ["café-2"]
    make.command("invite", "--study", "pilot", "--rater", "Élodie (1)")
    make.command("invite", "--study", "pilot", "--rater", "élodie")
    said = make.refusal("invite", "--study", "pilot", "--rater", "élodie (1)")
    assert "already has a rater Élodie (1)" in said


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("people/", "remove"),
        ("people/", "revoke"),
        ("studies/pilot/raters/", "reissue"),
        ("studies/pilot/raters/", "revoke"),
    ],
)
def test_a_name_with_a_nul_is_nobodys(study, manager, path, field):
    make.command("invite", "--study", "pilot", "--rater", "manager")
    assert manager.post(f"/admin/{path}", {field: "manager\0"}).status_code < 500
    assert study.raters.get().invitations.live().count() == 1
    assert not Framework.objects.filter(key="epitome\0").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems take only UTF-8 names")
def test_a_file_whose_name_is_not_utf_8_imports(study, write):
    file = write("id,post,reply\nnew,Trouble,Sorry\n", os.fsdecode(b"caf\xe9.csv"))
    make.command("import_conversations", file, "--study", "pilot")
    assert study.imports.first().file_name == "caf\ufffd.csv"
