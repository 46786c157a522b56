"""Importing and exporting a study's roster of raters."""

import re

import pytest
from django.contrib.admin.models import LogEntry

from frameworks.accounts import invitations
from frameworks.exchange.resources import roster
from frameworks.models import Invitation, Judge, Pool
from tests import make
from tests.exchange.resources.steps import (
    address,
    confirm,
    export,
    import_file,
    preview,
    problems,
    workbook,
)

PEOPLE = [("José Müller", "expert"), ("007", "crowd"), ("Lopez, Ana", "self")]
CLEAN = 'name,kind\nJosé Müller,expert\n007,crowd\n"Lopez, Ana",self\n'
AS_SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "european excel": (
        "Name;KIND\r\nJosé Müller;Expert\r\n;\r\n007;crowd\r\nLopez, Ana;self\r\n;\r\n"
    ).encode("cp1252"),
    "unicode text": "Kind\tRater\nexpert\tJosé Müller\ncrowd\t007\nself\tLopez, Ana".encode(
        "utf-16"
    ),
    "title and blank rows": f"Our team\n\n{CLEAN} , \n\n".encode(),
    "xlsx": workbook([(), (" Name ", "Kind"), PEOPLE[0], (), *PEOPLE[1:]]),
}


def people(study):
    return list(study.raters.values_list("name", "kind"))


def invited_by(page):
    tokens = dict.fromkeys(re.findall(r"/join/([\w-]+)/", page.text))
    return [invitations.find(token).rater.name for token in tokens]


@pytest.mark.parametrize("saved", AS_SAVED)
def test_a_roster_invites_the_same_people_however_it_was_saved(study, manager, saved):
    page = import_file(manager, "roster", AS_SAVED[saved], encoding="cp1252")
    assert people(study) == PEOPLE
    assert invited_by(page) == [name for name, _ in PEOPLE]
    assert invited_by(manager.get(address("roster"))) == []


def test_a_preview_leaves_no_rater_invitation_or_message(study, manager):
    revision = study.revision
    page = preview(manager, "roster", CLEAN)
    study.refresh_from_db()
    assert "Rows: 3 new." in page.text
    assert "/join/" not in page.text
    assert (people(study), Invitation.objects.count(), study.revision) == ([], 0, revision)
    assert not [*page.context["messages"], *manager.get(address("roster")).context["messages"]]


def test_an_import_copies_no_name_into_djangos_log(study, manager):
    import_file(manager, "roster", CLEAN)
    assert not LogEntry.objects.exists()


def test_nobody_who_was_invited_or_has_joined_gets_a_link(study, manager):
    make.rater(study, "joined")
    waiting = invitations.invite_rater(study, "waiting")
    invitations.invite_rater(study, "revoked")
    invitations.revoke(rater__name="revoked")
    rows = "".join(f"{name},expert\n" for name in ("joined", "waiting", "revoked", "new"))
    page = import_file(manager, "roster", f"name,kind\n{rows}")
    assert invited_by(page) == ["new"]
    assert (Invitation.objects.count(), invitations.find(waiting).state) == (4, "live")
    assert 'name="confirm"' not in preview(manager, "roster", f"name,kind\n{rows}").text


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",expert", "line 4, column name: The name is empty"),
        ("gold,expert", "line 4, column name: The name gold is kept"),
        ("Bo,", "line 4, column kind: The kind is empty"),
        ("Bo,novice", "line 4, column kind: “novice” is not a kind"),
        ("Bo,llm", "line 4: An LLM cannot be invited"),
        ("GOOD,expert", "line 4: GOOD is also on line 2"),
        ("r1,crowd", "line 4: r1 has imported ratings"),
        ("007,crowd", "line 4: 007 is already a rater of kind expert"),
        ("7,expert", "line 4: This study already has a rater 007"),
        ("éva  b,expert", "line 4: This study already has a rater Éva B"),
        ("Lopez, Ana,expert", "line 4: it has 3 cells"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_cause(rated, manager, row, cause):
    for name in ("007", "Éva B"):
        invitations.invite_rater(rated, name)
    page = preview(manager, "roster", f"name,kind\ngood,expert\n\n{row}\n")
    assert cause in problems(page)
    assert 'name="confirm"' not in page.text


def test_one_file_invites_a_limited_number_of_people(study, manager, monkeypatch):
    monkeypatch.setattr(roster, "MOST_INVITATIONS", 2)
    assert "line 4: One file can invite at most 2" in problems(preview(manager, "roster", CLEAN))


def test_a_person_who_was_invited_after_the_preview_keeps_their_link(study, manager):
    page = preview(manager, "roster", CLEAN)
    token = invitations.invite_rater(study, "007", "crowd")
    assert "The study changed after this preview" in confirm(manager, page).text
    assert (people(study), invitations.find(token).state) == ([("007", "crowd")], "live")


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_export_invites_only_the_invited_people_into_a_copy(rated, manager, format):
    names = ["=1+1", "'=quoted", "@ana", "-", "O'Neil", "007", "<b>سارة</b>"]
    for name in names:
        invitations.invite_rater(rated, name)
    Judge.objects.create(rater=rated.raters.create(name="model", kind="llm"), parts={})
    Pool.objects.create(rater=rated.raters.create(name="all", kind="crowd", pooled=True))
    copy = make.study("copy")
    page = preview(manager, "roster", export(manager, "roster", format), "copy")
    assert "Rows: 7 new, 5 left out." in page.text
    assert "<b>سارة" not in page.text + confirm(manager, page).text
    assert people(copy) == [(name, "expert") for name in names]


def test_the_export_says_how_each_rater_has_access_and_guards_formulas(rated, manager):
    make.rater(rated, "ana")
    invitations.invite_rater(rated, "=bo")
    assert export(manager, "roster").decode().splitlines() == [
        "\ufeffname,kind,access",
        *(f"r{n},crowd,imported" for n in (1, 2, 3)),
        "ana,expert,joined",
        "'=bo,expert,invited",
    ]
