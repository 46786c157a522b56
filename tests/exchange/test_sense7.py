"""Loading the workbook of SENSE-7's authors, from a made-up one of its shape."""

import random
from itertools import product

import openpyxl
import pandas as pd
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from frameworks.models import Conversation, Questionnaire, Rater, Rating, Study
from frameworks.studies.withdrawal import withdraw_everything
from tests import make
from tests.tabs import Tab

SHAPED = make.INPUTS / "sense7_shaped.xlsx"
WORDS = {"Very poor": 1, "Poor": 2, "Neutral": 3, "Good": 4, "Very good": 5}


@pytest.fixture
def changed(frameworks, tmp_path):
    def changed(change):
        book = openpyxl.load_workbook(SHAPED)
        change(book)
        book.save(tmp_path / "changed.xlsx")
        return tmp_path / "changed.xlsx"

    return changed


def exported(slug):
    layouts = (
        make.command("export", "--study", slug, "--layout", one).out
        for one in ("wide", "answers", "conversations")
    )
    return [[row | {"study": ""} for row in make.records(text)] for text in layouts]


def test_it_loads_chats_assistants_participants_ratings_and_answers(frameworks):
    said = make.command("load_sense7", SHAPED).said
    assert "12 chats, 6 participants, 2 assistants, 356 ratings, 84 answers" in said
    assert "Columns of Messages not used: TimeOffsetSeconds and Retry." in said
    assert "Columns of Tasks" not in said

    study = Study.objects.get(slug="sense7")
    messages = pd.read_excel(SHAPED, "Messages").query("Role != 'error'")
    for key, own in messages.groupby("TaskId"):
        conversation = study.conversations.get(key=key)
        assert [turn["text"] for turn in conversation.turns] == list(own.Content)
        ratings = Rating.objects.filter(
            submission__conversation=conversation,
            dimension__key="relational_continuity",
            turn__gt=0,
        )
        given = own.reset_index().query("Role == 'assistant'").Relational
        assert dict(ratings.values_list("turn", "value")) == {
            at + 1: WORDS.get(w) for at, w in given.items()
        }
    tasks = pd.read_excel(SHAPED, "Tasks")
    rows = make.report("estimates", "--study", "sense7", "--dimension", "interest")
    expected = tasks.groupby("Model").PostTaskEmpathy_Interest.mean().to_dict()
    assert {row["group"]: row["mean"] for row in rows} == pytest.approx(expected)
    assert {row["unit"] for row in rows} == {"participant"}
    rows = make.report(
        "estimates", "--study", "sense7", "--field", "topic", "--dimension", "interest"
    )
    expected = tasks.groupby("PreTaskChoice").PostTaskEmpathy_Interest.mean().to_dict()
    assert {row["group"].lower(): row["mean"] for row in rows} == pytest.approx(expected)


def test_numbers_another_order_and_more_sheets_give_the_same_study(changed):
    def change(book):
        sheet = book["Messages"]
        rows = [[WORDS.get(cell, cell) for cell in row] for row in list(sheet.values)[1:]]
        random.Random(0).shuffle(rows)
        sheet.delete_rows(2, len(rows))
        for row in rows:
            sheet.append(row)
        book["Tasks"]["K1"] = "PostTaskEmpathy_AffectiveUnderstanding"
        book["Tasks"]["R1"] = "PreTaskMood"
        book.create_sheet("Participants").append(["PID", "Age"])

    said = make.command("load_sense7", changed(change), "--study", "other").said
    assert "Sheets not used: Participants." in said
    assert "Columns of Tasks not used: PreTaskMood." in said
    make.command("load_sense7", SHAPED)
    assert exported("other") == exported("sense7")


def test_a_new_topic_a_comment_and_a_missing_column_are_not_lost_in_silence(changed):
    def change(book):
        book["Tasks"]["D2"], book["Tasks"]["O1"] = "Health", "PostTaskEmpathy_Curiosity"
        book["Messages"]["O3"] = "Too blunt"

    said = make.command("load_sense7", changed(change)).said
    assert "no column of Tasks was found for interest" in said
    assert "Health" in make.command("export", "--layout", "answers").out
    assert "Turn 2: Too blunt" in make.command("export", "--layout", "comments").out


@pytest.mark.parametrize(
    ("sheet", "cell", "value", "told"),
    [
        (
            "Messages",
            "H3",
            "Fine",
            "sheet Messages, row 3, column Affective: “Fine” is not a rating",
        ),
        ("Messages", "H2", "Good", "row 2, column Role: this row has ratings"),
        ("Messages", "D2", "system", "“system” is not user, assistant or error"),
        ("Messages", "B3", 0, "this message of its task is also on row 2"),
        ("Messages", "E1", "Text", "the sheet Messages has no column Content"),
        ("Tasks", "K2", 7, "“7” is outside the scale 1 to 5"),
        ("Tasks", "F2", 4, "column PreTaskDesiredEmpathy: “4” is no answer to empathy_wanted"),
        ("Tasks", "C3", "T0_0", "“T0_0” is also on row 2"),
        ("Tasks", "A2", None, "row 2, column PID: it is empty"),
    ],
)
def test_a_fault_is_named_and_nothing_is_stored(changed, sheet, cell, value, told):
    file = changed(lambda book: book[sheet].__setitem__(cell, value))
    assert told in make.refusal("load_sense7", file)
    assert not Study.objects.exists()


def test_the_admin_loads_it_once(frameworks, manager):
    for told in ("TimeOffsetSeconds and Retry", "already a study called sense7"):
        with SHAPED.open("rb") as file:
            assert told in Tab(manager, "/admin/sense7/").press("Load", file=file).text
    for path in ("participants/", "assistants/", "raters/", "report/self/", "report/turns/"):
        assert manager.get(f"/admin/studies/sense7/{path}", follow=True).status_code == 200
    assert "not an XLSX workbook" in make.refusal("load_sense7", make.INPUTS / "ratings/clean.csv")


def test_inconsistent_rows_and_answers_in_other_words_are_named(changed):
    def change(book):
        tasks = book["Tasks"]
        tasks["A3"], tasks["B3"], tasks["D3"] = tasks["A2"].value.lower(), "Another", "N/A"
        tasks["E4"], tasks["C5"] = "Hugely", "Empty"

    said = make.command("load_sense7", changed(change)).said
    assert "6 participants" in said
    assert "more than one Model is given" in said
    assert "no message for 1 task (Empty)" in said
    assert "the column PreTaskImportance is left out. In row 4, “Hugely”" in said
    answers = make.command("export", "--layout", "answers").out
    assert "N/A" not in answers
    assert "importance" not in answers


def test_words_of_agreement_give_the_same_study_as_numbers(changed):
    agreement = "Strongly disagree/Disagree/Neither agree nor disagree/Agree/Strongly Agree"
    somewhat = "Strongly disagree/Somewhat disagree/Neutral/Somewhat agree/Strongly agree"
    importance = "Not at all important/Slightly important/Moderately important/Very important"

    def change(book):
        for header, *cells in book["Tasks"].iter_cols(min_col=5):
            words = {
                "PreTaskImportance": f"{importance}/Extremely important",
                "PreTaskDesiredEmpathy": "Minimal empathy/Moderate empathy/High empathy",
                "PostTaskEmpathy_Interest": somewhat,
            }.get(header.value, agreement)
            for cell in cells:
                cell.value = words.split("/")[cell.value - 1]

    make.command("load_sense7", changed(change), "--study", "other")
    make.command("load_sense7", SHAPED)
    assert exported("other") == exported("sense7")


def test_seven_degrees_of_agreement_are_not_pressed_into_five(changed):
    def change(book):
        book["Tasks"]["K2"], book["Tasks"]["K3"] = "Agree", "Somewhat agree"

    assert "“Somewhat agree” is not a rating" in make.refusal("load_sense7", changed(change))


def test_an_empty_reply_is_no_turn_and_has_no_ratings(changed):
    def change(book):
        book["Messages"]["E3"], book["Messages"]["O3"] = None, "It never answered"

    said = make.command("load_sense7", changed(change)).said
    assert "1 row whose Content is empty, with 8 ratings" in said
    chat = Conversation.objects.get(key="T0_0")
    assert [turn["role"] for turn in chat.turns] == ["seeker", "seeker", "supporter"]
    assert {r.turn for r in Rating.objects.filter(submission__conversation=chat)} == {0, 3}
    assert "It never answered" in make.command("export", "--layout", "comments").out


@pytest.mark.parametrize(
    ("setting", "value"),
    [("MAX_TURNS", 3), ("MAX_CONVERSATION_BYTES", 100), ("MAX_COMMENT_LENGTH", 5)],
)
def test_the_limits_of_any_import_hold(changed, settings, setting, value):
    file = changed(lambda book: book["Messages"].__setitem__("O3", "Too blunt"))
    setattr(settings, f"ATTUNE_{setting}", value)
    assert setting in make.refusal("load_sense7", file)
    assert not Study.objects.exists()


@pytest.mark.slow
def test_more_chats_take_no_more_queries_under_the_lock(changed):
    def queries(file, slug):
        with CaptureQueriesContext(connection) as made:
            make.command("load_sense7", file, "--study", slug)
        return len(made)

    def tenfold(book):
        for sheet, ids in (("Tasks", (0, 2)), ("Messages", (0,))):
            for row, n in product(list(book[sheet].values)[1:], range(9)):
                book[sheet].append([f"{c}-{n}" if at in ids else c for at, c in enumerate(row)])

    assert queries(changed(tenfold), "large") < queries(SHAPED, "small") + 10


def test_a_withdrawn_chat_does_not_come_back(changed):
    def change(book):
        book["Messages"]["E2"], book["Tasks"]["D2"] = "Hush, I said", "Hush as a topic"
        book["Messages"]["O3"], book["Tasks"]["C3"] = "Hush as a comment", "Without_messages"

    file = changed(change)
    make.command("load_sense7", file)
    withdraw_everything(Rater.objects.get(name="P0"))
    said = make.command("load_sense7", file, "--study", "again").said
    assert "withdrawn" in said
    assert "10 chats, 5 participants" in said
    assert exported("again") == exported("sense7")
    assert "Hush" not in str(Questionnaire.objects.filter(study__slug="again").values("document"))
    assert "Hush" not in make.command("export", "--study", "again", "--layout", "comments").out


def test_the_load_is_on_record_but_is_no_import_to_undo(changed):
    def unrated(book):
        book["Tasks"].delete_cols(11, 7)
        book["Messages"].delete_cols(7, 9)

    make.command("load_sense7", changed(unrated))
    run = Study.objects.get().imports.get()
    assert "delete the study" in make.refusal("undo_import", run.pk, "--study", "sense7")
