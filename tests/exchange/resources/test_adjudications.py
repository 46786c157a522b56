"""Importing and exporting adjudicated gold."""

import re

import pytest
from django.contrib.auth.models import User

from frameworks.models import Adjudication, Study
from frameworks.studies import adjudication
from tests import make
from tests.exchange.resources.steps import confirm, export, import_file, preview, problems, workbook
from tests.reports.by_turn import rate, sense7_study

TABLE = "adjudications"
HEADER = "gold_set,conversation_id,dimension,turn,value,reason\n"
GOOD = "panel,007,advice_giving,,2,Agreed\n"
AS_SAVED = {
    "clean": f"{HEADER}{GOOD}panel,café-2,self_oriented,,5,Très sûr\n".encode(),
    "european excel": (
        'Gold set;Conversation ID;Dimension;Value;Reason\r\npanel;="007";Advice giving;2,0;Agreed'
        "\r\n;;;;\r\npanel;café-2;SELF_ORIENTED;5;Très sûr\r\n"
    ).encode("cp1252"),
    "xlsx": workbook(
        [
            HEADER.strip().upper().split(","),
            ("panel", "007", "advice_giving", None, 2.0, "Agreed"),
            (),
            ("panel", "cafe\u0301-2", "self_oriented", None, 5, "Très sûr"),
        ]
    ),
}


def current(study):
    columns = ("gold_set__name", "conversation__key", "dimension__key", "turn", "value", "reason")
    return list(Adjudication.objects.current().filter(gold_set__study=study).values_list(*columns))


def adjudicate(study, key, value, reason):
    gold_set, conversation = study.gold_sets.first(), study.conversations.get(key=key)
    adjudication.adjudicate(
        gold_set,
        conversation,
        {(study.framework.dimensions.get(key="advice_giving").pk, 0): value},
        reason=reason,
        user=User.objects.get_or_create(username="chair")[0],
        version=adjudication.version_of(gold_set, conversation),
    )


@pytest.mark.parametrize("saved", AS_SAVED)
def test_a_file_sets_the_same_gold_however_it_was_saved(rated, manager, saved):
    import_file(manager, TABLE, AS_SAVED[saved], encoding="cp1252")
    assert current(rated) == [
        ("panel", "007", "advice_giving", 0, 2, "Agreed"),
        ("panel", "café-2", "self_oriented", 0, 5, "Très sûr"),
    ]
    assert {one.user.username for one in Adjudication.objects.all()} == {"manager"}


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_export_gives_a_copy_the_same_gold_and_figures(rated, manager, format):
    reasons = ["=A1", "'=A1", "- a\n- b", '"Yes"; no,', "@r1\tسبب", "'tis", "007", "_x000D_"]
    for conversation, reason in zip(rated.conversations.order_by("position"), reasons, strict=True):
        adjudicate(rated, conversation.key, 1 + conversation.position % 5, reason)
    copy = make.study("copy")
    make.command("import_ratings", make.INPUTS / "ratings/clean.csv", "--study", "copy")
    make.command("set_gold", "--study", "copy", "--raters", "r1,r2")

    def kappas(slug):
        return [row["kappa"] for row in make.report("gold", "--study", slug)]

    assert kappas("copy") != kappas("pilot")
    file = export(manager, TABLE, format)
    import_file(manager, TABLE, file, "copy")
    assert current(copy) == current(rated)
    assert kappas("copy") == kappas("pilot")
    assert "Rows: 8 unchanged." in preview(manager, TABLE, file).text


def test_the_export_has_current_values_with_who_and_when(rated, manager):
    adjudicate(rated, "007", 1, "First")
    adjudicate(rated, "007", 4, "=Second")
    header, row = export(manager, TABLE).decode("utf-8-sig").splitlines()
    assert header == f"{HEADER.strip()},adjudicator,adjudicated_at"
    assert re.fullmatch(r"panel,007,advice_giving,,4,'=Second,chair,[\d-]{10}T[\d:]{8}Z", row)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("panel,7,advice_giving,,3.7,Why", ", column value: “3.7” is not a whole number"),
        ("panel,7,advice_giving,,,Why", ", column value: The value is empty"),
        ("panel,7,advice_giving,,6,Why", "runs from 1 to 5"),
        ("panel,7,advice_giving,,3,", ": Give a reason"),
        ("panel,7,advice_giving,2,3,Why", "Leave the turn empty"),
        ("panel,7,advice_giving,2.5,3,Why", ", column turn: “2.5” is not a whole number"),
        ("panel,7,kindness,,3,Why", ", column dimension: There is no dimension “kindness”"),
        ("other,7,advice_giving,,3,Why", ", column gold_set: The study has no gold set “other”"),
        (
            "panel,zzzz,advice_giving,,3,Why",
            "“zzzz”. Import the conversations first. Otherwise, remove",
        ),
        ("panel,2.02501E+19,advice_giving,,3,Why", "a spreadsheet rounded the id"),
        ("panel,007,advice_giving,,3,Why", "is also on line 2"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_cause(rated, manager, row, cause):
    page = preview(manager, TABLE, f"{HEADER}{GOOD}\n{row}\n")
    assert re.fullmatch(f"line 4.*{re.escape(cause)}.*", problems(page))
    assert 'name="confirm"' not in page.text


def test_an_id_that_may_have_lost_its_zeros_is_pointed_out(rated, manager):
    page = preview(manager, TABLE, f"{HEADER}panel,7,advice_giving,,3,Why")
    assert "The study has both “7” and “007”" in page.text


def test_replacing_gold_is_shown_first_and_keeps_the_history(rated, manager):
    adjudicate(rated, "007", 5, "First")
    adjudicate(rated, "7", 1, "Not in the file")
    page = preview(manager, TABLE, HEADER + GOOD)
    assert "The value was 5." in page.text
    confirm(manager, page)
    assert list(Adjudication.objects.values_list("value", "ended_by__username")) == [
        (5, "manager"),
        (1, None),
        (2, None),
    ]


def test_gold_that_was_set_after_the_preview_is_not_replaced_unseen(rated, manager):
    page = preview(manager, TABLE, AS_SAVED["clean"])
    adjudicate(rated, "007", 5, "Meanwhile")
    assert "The study changed after this preview" in confirm(manager, page).text
    assert current(rated) == [("panel", "007", "advice_giving", 0, 5, "Meanwhile")]


def test_gold_for_a_turn(frameworks, manager):
    study = sense7_study(1)
    key = next(one.key for one in study.framework.dimensions.all() if one.is_of_turns)
    rate(study, [(0, "a", 2, key, 1), (0, "b", 2, key, 3)])
    make.command("set_gold", "--study", "sense", "--raters", "a,b")
    import_file(manager, TABLE, f"{HEADER}panel,c0,{key},2,4,Why", "sense")
    assert current(Study.objects.get()) == [("panel", "c0", key, 2, 4, "Why")]
    assert f"panel,c0,{key},2,4,Why" in export(manager, TABLE, study="sense").decode()
    for file, cause in (
        (f"{HEADER}panel,c0,{key},1,4,Why", "turn 1 is the seeker's"),
        (f"{HEADER}panel,c0,{key},0,4,Why", "Turns count from 1"),
        (f"{HEADER.replace('turn', 'reply')}panel,c0,{key},2,4,Why", "the header lacks turn"),
    ):
        assert cause in problems(preview(manager, TABLE, file, "sense"))
