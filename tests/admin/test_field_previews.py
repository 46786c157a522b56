"""Files shaped like other tools' exports are imported correctly through the preview."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from frameworks.studies.setup import create_study
from tests import make
from tests.admin.test_importing import press
from tests.exchange.test_field_files import FIELD, in_short, study_for

pytestmark = pytest.mark.usefixtures("frameworks")


def answered(manager, what, name, *answers):
    """Upload a file or a folder's files, and answer questions by the labels of their controls."""
    paths = sorted((FIELD / name).glob("*")) or [FIELD / name]
    files = [SimpleUploadedFile(path.name, path.read_bytes()) for path in paths]
    page = manager.post("/admin/studies/s/data/", {"what": what, "file": files}, follow=True)
    for choices in answers:
        form = page.context["form"]
        asked = {field.label for question in form.questions for field in question.fields}
        asked |= {field.label for field, _ in form.columns if form.asks_about_all_columns}
        assert asked >= choices.keys()
        assert (form.faults, "Confirm import" in page.text) == ([], False)
        assert re.findall(r" --[a-z]+", page.text) == []
        page = press(manager, page, "update", **choices)
    return page


def store(manager, *arguments):
    page = answered(manager, *arguments)
    assert page.context["found"]["problems"] == []
    press(manager, page, "confirm", follow=False)


def roles(study):
    return {
        key: "".join("A" if turn["role"] == "seeker" else "B" for turn in turns)
        for key, turns in make.texts(study).items()
    }


@pytest.mark.parametrize(
    ("name", "answers", "expected"),
    [
        (
            "jspsych_response.csv",
            [
                {"Read “subject_id” as": "rater"},
                {"Add to every number": 1},
            ],
            {
                "mira": "aem5 afl4 bem1 bfl4 cem4 cfl4 dem2 dfl4",
                "tobias": "aem4 afl5 bem2 bfl5 cem5 cfl5 dem1 dfl5",
            },
        ),
        (
            "argilla_flat.jsonl",
            [],
            {
                "mira": "aem5 bem1 cem4 dem2",
                "tobias": "aem4 bem2 cem5 dem1",
                "wen": "aem1 bem5 cem2",
            },
        ),
        ("judge_json.csv", [], {"j": "aem4 bem1"}),
    ],
)
def test_ratings(manager, name, answers, expected):
    study = study_for("")
    store(manager, "ratings", name, *answers)
    assert in_short(study) == expected


@pytest.mark.parametrize(
    ("name", "answers", "expected", "words"),
    [
        (
            "chat_unordered.csv",
            [{"Read “timestamp” as": "order"}],
            ["ABAB"],
            "I had an awful day.",
        ),
        (
            "pipes_context.json",
            [
                {
                    "Between the turns in a cell stands": "|||",
                    "Where no name gives the role, the first speaker is": "seeker",
                },
            ],
            ["ABAB"],
            "I burnt the dinner.",
        ),
        ("cp1256_one_word.csv", [{"Encoding": "cp1256"}], ["AB"] * 4, "شكرا"),
        ("exchange_pairs.json", [], ["ABAB"] * 4, ""),
        ("turn_per_column.csv", [], ["ABAB", "AB"], "I keep putting things off."),
    ],
)
def test_conversations(manager, name, answers, expected, words):
    study = create_study("s", "empatheticdialogues")
    store(manager, "conversations", name, *answers)
    assert list(roles(study).values()) == expected
    assert any(words in turns[0]["text"] for turns in make.texts(study).values())


@pytest.mark.parametrize(
    ("name", "expected"),
    [("one_chat_per_file", ["chat1", "chat2"]), ("ls_paragraphs.json", ["1", "2", "3", "4"])],
)
def test_ids_that_no_usual_column_holds(manager, name, expected):
    study = create_study("s", "empatheticdialogues")
    store(manager, "conversations", name)
    assert list(make.texts(study)) == expected


def test_several_systems_and_their_ratings_in_one_file(manager):
    study = create_study("s", "empatheticdialogues")
    for what in ("conversations", "ratings"):
        store(manager, what, "systems_wide_with_ratings.csv")
    assert in_short(study) == {
        "mira": "w1_cedarem4 w2_cedarem5",
        "tobias": "w1_oliveem2",
        "wen": "w2_oliveem1",
    }


def test_ids_that_lost_their_zeros(manager):
    study = create_study("s", "empatheticdialogues")
    store(manager, "conversations", "zeros_conversations.csv")
    answer = {"Match ids that differ only in leading zeros": True}
    store(manager, "ratings", "zeros_ratings.csv", answer)
    assert in_short(study) == {"r1": "001em4 002em3"}


def test_another_text_for_a_rated_conversation(manager, write):
    study = create_study("s", "empatheticdialogues")
    store(manager, "conversations", "same_id_text_1.csv")
    make.command("import_ratings", write("id,rater,empathy\nt1,r,4"), "--study=s")
    keep = {"Keep what the study has where they differ": True}
    page = answered(manager, "conversations", "same_id_text_2.csv", keep)
    assert ("your forum post" in page.text, "would change nothing" in page.text) == (True, True)
    overwrite = {"Overwrite what differs from the study": True}
    still_hold = {"The ratings hold for the new text too": True}
    store(manager, "conversations", "same_id_text_2.csv", overwrite, still_hold)
    assert "forum" not in make.texts(study)["t1"][1]["text"]
    assert in_short(study) == {"r": "t1em4"}


@pytest.mark.parametrize(
    ("what", "name", "answers", "words"),
    [
        (
            "ratings",
            "judge_error_cell.csv",
            [{"Take the number that ends each text": True}],
            "line 3",
        ),
        ("conversations", "damaged_utf8.csv", [], "line 6"),
        ("conversations", "chatgpt_export.json", [], "tree"),
        ("conversations", "headerless_blocks.txt", [], "no header"),
    ],
)
def test_what_is_refused_names_its_cause(manager, what, name, answers, words):
    study_for("")
    page = answered(manager, what, name, *answers)
    assert (words in page.text.lower(), "Confirm import" in page.text) == (True, False)
