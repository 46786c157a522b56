"""Questionnaires as files, in the editor, on a rater's page, and their answers in files."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import translation

from frameworks.models import Questionnaire, Response, Study
from frameworks.studies.chat_settings import switch_on
from frameworks.studies.questionnaires import changes
from tests import make
from tests.sites import ROOT
from tests.tabs import Tab

TRAIT = """key = "trait"
title = "About you"
scale = { min = 1, max = 5, labels = { 1 = "Never", 5 = "Always" } }
items = [
    { key = "q1", question = "One?" },
    { key = "q2", question = "Two?" },
    { key = "age", type = "number", question = "Age?", min = 0, optional = true },
    { key = "role", type = "choice", question = "Role?", options = ["Nurse", "<18", ">18"] },
    { key = "order", type = "ranking", question = "Order?", options = ["A", "B", "C"] },
    { key = "more", type = "text", question = "More?", optional = true },
]
scores = [{ key = "warmth", items = ["q1", "q2"], reversed = ["q2"] }]
"""
GIVEN = {"q-q1": 5, "q-q2": 2, "q-role": "Nurse", "q-more": "=1+1\r\nSo"}
GIVEN |= {"q-order-0": 2, "q-order-1": 3, "q-order-2": 1}
INTAKE = ("--study", "pilot", "--when", "intake")
IMPORT = "/admin/studies/pilot/data/answers/import/"


@pytest.fixture
def load(study, write):
    return lambda text, run=make.command: run("load_questionnaire", write(text, "q.toml"), *INTAKE)


@pytest.fixture
def answered(study, load):
    load(TRAIT)
    client = make.rater(study, "ana")
    Tab(client, "/rate/pilot/").press("Continue", **GIVEN)
    return client


def answers(*options):
    rows = make.records(make.command("export", "--layout", "answers", *options).out)
    return {(row["rater"], row["item"]): row["value"] for row in rows}


def imported(manager, content):
    file = SimpleUploadedFile("a.csv", content if isinstance(content, bytes) else content.encode())
    preview = Tab(manager, response=Tab(manager, IMPORT).press("Preview", import_file=file))
    return (
        preview.press("Confirm import").text if "Confirm import" in preview.text else preview.text
    )


def test_any_study_can_have_an_intake_with_a_reversed_score(answered):
    assert answered.get("/rate/pilot/").url == "/rate/pilot/1/"
    assert answers() == {
        ("ana", "q1"): "5",
        ("ana", "q2"): "2",
        ("ana", "role"): "Nurse",
        ("ana", "order"): "C | A | B",
        ("ana", "more"): "'=1+1\nSo",
        ("ana", "warmth"): "4.5",
    }
    [name] = {rater for rater, _ in answers("--pseudonyms")}
    assert re.fullmatch(r"rater-[0-9a-f]{12}", name)


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        ({"q-q1": ""}, "still needs an answer"),
        ({"q-q1": 6}, "6 is not one of the available choices"),
        ({"q-order-0": 1}, "a different place"),
        ({"q-age": -1}, "greater than or equal to 0"),
        ({"q-age": "nan"}, "Enter a number"),
    ],
)
def test_a_wrong_answer_is_marked_and_the_others_are_kept(study, load, wrong, told):
    load(TRAIT)
    page = Tab(make.rater(study), "/rate/pilot/").press("Continue", **GIVEN | wrong).text
    assert told in page
    assert "So</textarea>" in page
    assert not Response.objects.exists()


def test_an_old_tab_answers_nothing_twice_and_no_other_questions(study, load):
    load(TRAIT)
    load(
        TRAIT.replace('"trait"', '"second"')
        .replace("age", "a")
        .replace("role", "r")
        .replace("order", "o")
        .replace("warmth", "w")
    )
    client = make.rater(study)
    old, outdated = Tab(client, "/rate/pilot/"), Tab(client, "/rate/pilot/")
    load(TRAIT.replace("One?", "Not one?"))
    page = Tab(client, response=outdated.press("Continue", **GIVEN))
    assert "have just changed" in page.text
    page.press("Continue")
    assert "were not stored" in old.press("Continue", **GIVEN | {"q-q1": 1}).text
    assert Response.objects.get().answers["q1"] == 5


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('key = "q2", q', 'key = "q1", q', "names “q2”, which is not the key"),
        ('"warmth"', '"age"', "the key age is used twice"),
        ('"warmth"', '"system"', "every chat already has it"),
        ('reversed = ["q2"]', 'reversed = ["age"]', "reverses “age”"),
        ('reversed = ["q2"]', 'reverse = ["q2"]', "unknown entry “reverse”"),
        ('"choice"', '"radio"', "type of question 4 must be one of"),
        ('["A", "B", "C"]', '["A", "a"]', "option “a” twice"),
        ('["A", "B", "C"]', "[1, 2]", "must be text"),
        (
            'question = "One?"',
            'question = "One?", translations.ar.options = ["x", "y"]',
            "has options",
        ),
        (
            'question = "Role?"',
            'question = "Role?", translations.ar.options = ["x", "y"]',
            "as many options",
        ),
        ("max = 5,", "max = 1,", "must rise from min to max"),
        ('title = "About you"', "title = “About you”", "is not a TOML file"),
    ],
)
def test_a_fault_in_a_file_is_named(load, old, new, told):
    assert told in load(TRAIT.replace(old, new), make.refusal)
    assert not Questionnaire.objects.exists()


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("max = 5,", "max = 7,", "cannot get another scale"),
        ('"Nurse"', '"Doctor"', "cannot stop taking “Nurse”"),
        ('key = "more"', 'key = "else"', "cannot be removed"),
    ],
)
def test_no_change_may_void_an_answer(answered, load, old, new, told):
    assert told in load(TRAIT.replace(old, new), make.refusal)
    load(TRAIT.replace('reversed = ["q2"]', 'rule = "sum"'))
    assert answers()["ana", "warmth"] == "7"


def test_the_manuals_example_loads(load):
    example = re.search(r"```toml\n(.*?)```", (ROOT / "docs/chats.md").read_text("utf-8"), re.S)[1]
    assert "Loaded" in load(example).said


def test_the_editor_and_the_file_give_back_what_is_stored(study, load, manager):
    switch_on(study)
    Questionnaire.objects.filter(key="intake").delete()
    load(TRAIT)
    for stored in Questionnaire.objects.all():
        url = f"/admin/studies/pilot/questionnaires/{stored.pk}"
        assert "is saved" in Tab(manager, f"{url}/").press("Save").text
        file = SimpleUploadedFile("q.toml", b"".join(manager.get(f"{url}.toml").streaming_content))
        listed = Tab(manager, "/admin/studies/pilot/questionnaires/")
        assert "is saved" in listed.press("Load", file=file, when=stored.when).text
        assert Questionnaire.objects.get(pk=stored.pk).document == stored.document


def test_a_trait_scale_is_typed_into_the_editor(study, manager):
    def press(label, **typed):
        return Tab(manager, response=page.press(label, **typed))

    page = Tab(manager, "/admin/studies/pilot/questionnaires/new/?when=intake")
    first = {"item-0-question": "One?", "item-0-max": 7, "item-0-labels": "1 = No\r\n7: Yes"}
    page = press("Add a question", **first, **{"head-title": "Trait", "head-key": "trait"})
    page = press("Move up", **{"item-1-question": "Two?"})
    page = press("Add a score")
    page = press(
        "Save", **{"score-0-key": "s", "score-0-items": "q1, q3", "score-0-reversed": "q1"}
    )
    assert "names “q3”" in page.text
    page = press("Preview", **{"score-0-items": "q1, q2"})
    assert not Questionnaire.objects.exists()
    page.press("Save")
    document = Questionnaire.objects.get().document
    scale = {"min": 1, "max": 7, "labels": {"1": "No", "7": "Yes"}}
    assert [(one["key"], one["scale"]) for one in document["items"]] == [
        ("q2", scale),
        ("q1", scale),
    ]
    assert document["scores"] == [
        {"key": "s", "items": ["q1", "q2"], "reversed": ["q1"], "rule": "mean"}
    ]
    assert Study.objects.get().has_intake


def test_an_old_editor_does_not_undo_a_change_unasked(load, manager):
    load(TRAIT)
    old = Tab(manager, f"/admin/studies/pilot/questionnaires/{Questionnaire.objects.get().pk}/")
    load(TRAIT.replace("One?", "Newer?"))
    warned = Tab(manager, response=old.press("Save"))
    assert "changed after you opened it" in warned.text
    assert "Newer?" in str(Questionnaire.objects.get().document)
    assert "is saved" in warned.press("Save").text


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_exported_answers_import_as_they_were(answered, manager, format):
    before = Response.objects.get().answers
    file = manager.get(f"/admin/studies/pilot/data/answers.{format}").content
    assert "would change nothing" in imported(manager, file)
    Response.objects.all().delete()
    assert "5 new, 1 left out" in imported(manager, file)
    assert Response.objects.get().answers == before


def test_answers_as_people_write_them(answered, manager):
    rows = ["q1;never", "q2;3,0", "age;41,5", "role;>18", "order;b|c|a", "more;"]
    text = "Rater;Item;Value;Questionnaire\n" + "".join(f"ana;{row};Trait\n" for row in rows)
    assert "4 replaced, 1 new, 1 left out" in imported(manager, text)
    assert Response.objects.get().answers == {
        **{"q1": 1, "q2": 3, "age": 41.5, "role": ">18"},
        **{"order": ["B", "C", "A"], "more": "=1+1\nSo"},
    }


@pytest.mark.parametrize(
    ("row", "told"),
    [
        ("ana,trait,q1,3.5", "takes a whole number from 1 to 5"),
        ('ana,trait,age,"1,000"', "thousands or decimals"),
        ("ana,trait,role,18", "takes one of Nurse"),
        ("ana,trait,order,A|B", "in some order, all of"),
        ("anna,trait,q1,3", "Did you mean ana?"),
        ("ana,trait,q9,3", "has no item “q9”"),
        ("ana,trait,q2,4", "also on line 2"),
    ],
)
def test_a_faulty_row_stops_the_whole_import(answered, manager, row, told):
    assert told in imported(manager, f"rater,questionnaire,item,value\nana,trait,q2,1\n{row}")
    assert Response.objects.get().answers["q2"] == 2


def test_an_arabic_page_stores_the_same_options(study):
    changes.save(study, "intake", changes.shipped("intake"))
    client = make.rater(study)
    client.cookies["attune_language"] = "ar"
    page = Tab(client, "/rate/pilot/")
    translation.deactivate()
    assert re.search(r'value="Most days"[^>]*> <bdi>في معظم الأيام', page.text)
