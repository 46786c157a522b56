"""How `attune score` tells ids, raters and dimensions apart, with no study to say."""

import json

import pytest

from frameworks.models import Dimension
from tests import make

pytestmark = pytest.mark.usefixtures("frameworks")


def pairs(*arguments):
    done = make.command("score", *arguments, "--scale=1-5", "--format=json")
    return [
        (row["dimension"], row["n"], round(row["kappa"], 2)) for row in json.loads(done.out)
    ], done.said


def test_a_rater_who_starts_late_in_a_long_file_is_kept(write):
    rows = "".join(f"k{n},{n % 5 + 1},{n % 5 + 1 if n > 2500 else 'NA'}\n" for n in range(2600))
    assert pairs(write(f"id,ana,ben\n{rows}"))[0] == [("rating", 99, 1)]


def test_files_can_be_paired_by_their_texts(write):
    one = write("text,warmth\nI lost my job.,1\nI won a prize.,5", "a.csv")
    other = write("text,warmth\nI won a prize.,5\nI lost my job.,1", "b.csv")
    assert '"text=conversation_id"' in make.refusal("score", one, other, "--scale=1-5")
    assert pairs(one, other, "--column=text=conversation_id")[0] == [("warmth", 2, 1)]


def test_pairing_by_position_is_asked_for_and_survives_a_title(write):
    files = (
        write("warmth,tact\n1,1\n5,4", "a.csv"),
        write("Round 2\nwarmth,tact\n1,1\n5,4", "b.csv"),
    )
    assert "--by-position" in make.refusal("score", *files, "--scale=1-5")
    assert pairs(*files, "--by-position")[0] == [("warmth", 2, 1), ("tact", 2, 1)]


def test_row_numbers_that_contradict_an_id_are_asked_about(write):
    one = write("id,code,warmth\n1,x,1\n2,y,5", "a.csv")
    other = write("id,code,warmth\n1,y,5\n2,x,1", "b.csv")
    assert "pair the rows differently" in make.refusal("score", one, other, "--scale=1-5")


@pytest.mark.parametrize("numbers", ["1.0 2.0 3.0 4.0", "3 1 4 2", "1 2 NA 4 5"])
def test_numbered_conversations_never_pass_for_a_rater(write, numbers):
    file = write(
        "Nr,r1,r2\n" + "".join(f"{n},{at % 3 + 1},2\n" for at, n in enumerate(numbers.split()))
    )
    if "NA" in numbers:
        assert "=conversation_id" in make.refusal("score", file, "--scale=1-5")
    else:
        assert "“Nr” as conversation_id" in make.command("score", file, "--scale=1-5").said


def test_a_rater_may_be_called_judge(write):
    assert pairs(write("id,human,judge\na,1,1\nb,5,5"))[0] == [("rating", 2, 1)]


def test_a_last_row_of_means_is_recognised_in_any_language(write):
    file = write("id,r1,r2\na,1,2\nb,2,2\nc,5,4\nMittel,2.67,2.67")
    assert "this row is a total or a mean" in make.refusal("score", file, "--scale=1-5")
    assert pairs(file, "--leave-out=id=Mittel")[0][0][1] == 3


QUALTRICS = """StartDate,ResponseId,{}
Start Date,Response ID,{}
2026-01-05 10:00,R_1,{}
2026-01-05 11:00,R_2,{}"""
MATRIX = ",".join(f"How {what} is it? - Reply {n}" for what in ("warm", "apt") for n in "ABC")
WARM = ",".join(f"How warm is reply {n}?" for n in ("one", "two", "three"))
FORMS = "ID,Start time,Completion time,Email,Warmth,Warmth2,Warmth3\n" + "".join(
    f"{n},1/5/26 10:00,1/5/26 10:05,anonymous,1,3,5\n" for n in (1, 2)
)


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (["response_id,ana,ben\nx,1,1\ny,3,3\nz,5,5"], [("rating", 3, 1)]),
        (["response_id,warmth\nx,1\ny,5", "response_id,warmth\ny,5\nx,1"], [("warmth", 2, 1)]),
        (
            ["rater,c1 - Warmth,c2 - Warmth\nana,1,5", "rater,c2 - Warmth,c1 - Warmth\nben,5,1"],
            [("rating", 2, 1)],
        ),
        (["Item No,Ana,Ben\n11,1,1\n12,5,5"], [("rating", 2, 1)]),
        (["id,Max,Ana\nx,1,1\ny,5,5"], [("rating", 2, 1)]),
    ],
)
def test_score_reads_other_files_of_the_same_kinds(write, contents, expected):
    assert pairs(*(write(one, f"{at}.csv") for at, one in enumerate(contents)))[0] == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,a,b,Mittel\nx,1,2,1.5\ny,4,5,4.5", "column Mittel: it may be one more rater"),
        ("id,r1,r2,r3,difficulty\nx,1,2,1,4\ny,4,5,4,2", '"difficulty=value"'),
        (FORMS, "--rows-are-raters"),
        ("Fall,ana,ben,cai\n1,1,2,2\n2,4,4,5", "are each a rater, give --dimension NAME"),
        ("id,Rating,Rating\nx,1,2\ny,3,3", "twice in the header"),
        ("ID,Item 1,Item 2\n1,1,2\n2,3,3\n3,3,3", "--rows-are-raters"),
        ("id,r1,r2\na,1,2\nb,5,4\nMean,3,3\nSD,2,1", "line 4: this row is a total"),
        ("id,Wer,Wert\na,1,2\na,2,2\nb,1,5\nb,2,4", '--column "Wer=rater"'),
        ("id,r1,r2\na,1,2\nb,3,4\nc,5,6", "If a rater or a question was coded otherwise"),
    ],
)
def test_score_asks_about_other_files_of_the_same_kinds(write, content, words):
    assert words in make.refusal("score", write(content), "--scale=1-5")


def test_score_asks_which_part_of_a_surveys_headers_is_the_dimension(write):
    file = write(QUALTRICS.format("a,b,c,d,e,f", MATRIX, *["1,3,5,2,2,4"] * 2))
    assert "--dimensions A,B" in make.refusal("score", file, "--scale=1-5")
    found, _ = pairs(file, "--dimensions=How warm is it?,How apt is it?")
    assert found == [("how_warm_is_it", 3, 1), ("how_apt_is_it", 3, 1)]


def test_a_question_about_the_respondent_is_no_conversation(write):
    file = write(QUALTRICS.format("a,b,c,d", f"{WARM},Your gender?", "1,3,5,1", "1,3,5,2"))
    said = make.refusal("score", file, "--scale=1-5", "--dimension=warmth")
    assert "column d: it is worded unlike" in said
    assert pairs(file, "--column=d=ignore")[0] == [("rating", 3, 1)]


def test_the_answer_to_who_the_raters_are_settles_it(write):
    assert pairs(write(FORMS), "--rows-are-raters")[0] == [("rating", 3, 1)]
    file = write("id,gpt4,gpt5\nx,1,1\ny,5,5")
    assert pairs(file, "--dimension=warmth")[0] == [("warmth", 2, 1)]


@pytest.mark.parametrize(
    "header", ["empathy,fluency", "Helpfulness,Coherence", "ana,overall", "التعاطف,الطلاقة"]
)
def test_one_raters_dimensions_are_not_taken_for_raters(write, header):
    file = write(f"id,{header}\nx,1,1\ny,5,5")
    assert "If they are one rater's dimensions" in make.refusal("score", file, "--scale=1-5")
    assert pairs(file, "--dimension=warmth")[0] == [("warmth", 2, 1)]


@pytest.mark.parametrize("header", ["ana,ben", "Florence,Nancy", "human,claude", "Rater1 ,Rater2 "])
def test_plain_names_are_raters(write, header):
    assert pairs(write(f"id,{header}\nx,1,1\ny,5,5"))[0] == [("rating", 2, 1)]


def test_no_built_in_dimension_is_taken_for_a_rater(write):
    for name in {name for own in Dimension.objects.values_list("key", "label") for name in own}:
        file = write(f"id,ana,{name}\nx,1,1\ny,5,5")
        assert "no column is known to name the rater" in make.refusal("score", file, "--scale=1-5")
