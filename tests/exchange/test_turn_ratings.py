"""Ratings of single turns, and "not applicable", in and out of files."""

import pytest

from frameworks.exchange.imports.blank_files import ratings_template
from frameworks.exchange.imports.preview import preview_of
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import Rating
from frameworks.studies.setup import create_study
from tests import make

FILES = make.INPUTS / "model_labelled/sense7"


@pytest.fixture
def chats(frameworks):
    study = create_study("chats", "sense7")
    make.command("import_conversations", FILES / "conversations.csv", "--study", "chats")
    return study


def stored(study):
    ratings = Rating.objects.filter(submission__rater__study=study)
    return set(ratings.values_list("submission__conversation__key", "turn", "dimension", "value"))


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
@pytest.mark.parametrize("layout", ["long", "wide"])
def test_turn_ratings_come_back_from_an_export(chats, tmp_path, layout, format):
    make.command("import_ratings", FILES / "model_a.csv", "--study", "chats")
    file = tmp_path / f"out.{format}"
    make.command("export", "--study", "chats", "--layout", layout, "--output", file)
    again = create_study("again", "sense7", conversations_from=chats)
    make.command("import_ratings", file, "--study", "again")
    assert stored(again) == stored(chats)
    assert len(stored(again)) == 37 * 8 + 12 * 7
    assert sum(row[3] is None for row in stored(again)) == (
        (FILES / "model_a.csv").read_text().count("N/A")
    )


@pytest.mark.parametrize(
    ("turn", "reason"), [("1", "the seeker's"), ("8", "no turn 8"), ("", "asked of each turn")]
)
def test_a_wrong_turn_is_refused(chats, write, turn, reason):
    file = write(f"id,turn,overall\nchat-01,{turn},4\n")
    assert reason in make.refusal("import_ratings", file, "--study", "chats")


def test_the_template_has_each_supporter_turn_and_then_the_whole(chats):
    header, rows = ratings_template(chats)
    assert list(header[:3]) == ["conversation_id", "turn", "rater"]
    assert [row[1] for row in rows if row[0] == "chat-01"] == [2, 4, 6, None]


def test_the_preview_shows_the_turns(chats):
    file = File("r1.csv", b"id,turn,affective_understanding\nchat-01,,5\nchat-01,2,N/A\n")
    sheets = preview_of(RatingsPlan(chats, [file], Options()))["sheets"]
    assert [row[2:4] for row in sheets] == [[2, "N/A"], ["whole", "5"]]


def test_not_applicable_is_read_in_arabic(chats, write):
    make.command("import_ratings", write("id,interest\nchat-01,لا ينطبق\n"), "--study", "chats")
    assert make.stored(chats) == {("chat-01", "file", "interest"): None}


def test_the_codebook_says_what_is_asked_of_turns_and_may_not_apply(chats):
    rows = make.records(make.command("export", "--study", "chats", "--layout", "codebook").out)
    asked = {row["name"]: (row["asked_of"], row["allows_not_applicable"]) for row in rows}
    assert (asked["interest"], asked["overall"]) == (("both", "True"), ("turn", "True"))
