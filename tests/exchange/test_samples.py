"""The sample files: one small study in the shapes that people bring."""

import re

import pytest

from frameworks.models import ImportRun, Rater
from frameworks.studies.setup import create_study
from tests import make
from tests.sites import ROOT

CLEAN = {
    (row["conversation_id"], row["rater"], key): float(row[key])
    for row in make.records((make.INPUTS / "ratings/clean.csv").read_text("utf-8"))
    for key in make.KEYS
}
REFUSED = {
    "out_of_scale.csv": ["line 20", "demonstrating_understanding", "“9”", "1 to 5"],
    "not_a_rating.csv": ["line 6", "validating_emotions", "“maybe”"],
    "id_rounded_by_spreadsheet.csv": ["line 4", "a spreadsheet rounded the id", "set to Text"],
    "unknown_conversation.csv": ["line 9", "“cafe-3”", "nearest known id is “café-2”"],
    "repeated_column.csv": ["validating_emotions appears twice in the header"],
    "two_answers.csv": ["lines 2 and 26", "disagree"],
}


def files(folder):
    return pytest.mark.parametrize(
        "file", sorted((make.INPUTS / folder).iterdir()), ids=lambda f: f.name
    )


@files("conversations")
def test_conversations(study, file):
    other = create_study("other", "lend_an_ear")
    make.command("import_conversations", file, "--study", "other")
    texts = make.texts(other)
    assert texts == make.texts(study)
    assert list(texts)[:3] == ["007", "7", "20250101120000123456"]
    assert texts["NA"][0] == {"role": "seeker", "text": "None"}
    assert texts["7"][1] == {
        "role": "supporter",
        "text": "Update your CV tonight.\nThen call a recruiter.",
    }


@files("ratings")
def test_ratings(study, file):
    given = ["--study", "pilot", *["--encoding", "cp1252"] * (file.name == "european_excel.csv")]
    said = make.command("import_ratings", file, *given).said
    assert make.stored(study) == CLEAN
    assert "144 new" in said
    assert ("left out 1 rejected row" in said) == (file.name == "mturk.csv")
    assert "Nothing changed" in make.command("import_ratings", file, *given).said


@files("refused")
def test_refused(study, file):
    message = make.refusal("import_ratings", file, "--study", "pilot")
    assert [words for words in REFUSED[file.name] if words not in message] == []
    assert (make.stored(study), Rater.objects.count(), ImportRun.objects.count()) == ({}, 0, 1)


def test_a_crowd_mean_stays_exact_and_an_empty_cell_is_a_gap(study, write):
    make.command(
        "import_ratings", write("id,advice_giving,self_oriented\n7,4.67,"), "--study", "pilot"
    )
    assert make.stored(study) == {("7", "file", "advice_giving"): 4.67}


def test_a_byte_order_mark_and_a_huge_cell_import(study, write):
    make.command(
        "import_conversations",
        write(f"\ufeffid,post,reply\nbig,{'x' * 200_000},Oh"),
        "--study",
        "pilot",
    )
    assert len(make.texts(study)["big"][0]["text"]) == 200_000


@pytest.mark.parametrize(
    ("what", "content"),
    re.findall(r"```\w+ (\w+)\n(.*?)```", (ROOT / "docs/files.md").read_text("utf-8"), re.S),
)
def test_the_documented_shapes(study, write, what, content):
    make.command(f"import_{what}", write(content), "--study", "pilot", "--replace")
    if what == "ratings":
        assert make.stored(study) == {
            ("007", "r1", "validating_emotions"): 5,
            ("007", "r1", "advice_giving"): 2.67,
        }
    else:
        assert [turn["text"] for turn in make.texts(study)["007"]] == [
            "I lost my job.",
            "What happened?",
        ]
