"""Problems with one cause are shown as one."""

import pytest

from tests import make


def problems(what, *files):
    return make.refusal(f"import_{what}", *files, "--study", "pilot").splitlines()[:-1]


def rows(header, row, count=120):
    return "\n".join([header, *(row.format(n=n) for n in range(count))])


@pytest.mark.parametrize(
    ("what", "header", "row", "words"),
    [
        ("conversations", "id,speaker,text", "c{n},Bo,Hi", "who speaks as “Bo”"),
        ("conversations", "id,transcript", "c{n},Bo: Hi {n}", "who speaks as “Bo”"),
        ("conversations", "id,transcript", "c{n},Hi {n}", "does not say who speaks"),
        ("ratings", "id,rater,advice_giving,self_oriented", "7,r{n},eh,eh", "“eh” is not a"),
        ("ratings", "id,rater,advice_giving", "cafe-3,r{n},1", "nearest known id is “café-2”"),
        ("ratings", "id,rater,advice_giving", "zzzzzzzz{n},r,1", "--skip-unknown"),
        ("ratings", "id,rater,kind,advice_giving", "7,r{n},pupil,1", "the kind “pupil”"),
        ("ratings", "id,rater,dimension,value", "7,r{n},warmth,1", "the dimension “warmth”"),
    ],
)
def test_one_cause_is_one_problem(study, write, what, header, row, words):
    (problem,) = problems(what, write(rows(header, row)))
    assert words in problem
    assert "line 2, line 3, line 4, line 5 and 116 more" in problem


def test_a_second_speaker_is_named_however_often_the_first_speaks(study, write):
    content = rows("id,speaker,text", "c{n},Bo,Hi", 1100) + "\nlast,Cy,Hi"
    first, second = problems("conversations", write(content))
    assert "1,096 more" in first
    assert "line 1102" in second
    assert "“Cy”" in second


def test_one_label_is_one_problem_across_files(study, write):
    files = [write("id,advice_giving\n7,eh", name) for name in ("a.csv", "b.csv")]
    (problem,) = problems("ratings", *files)
    assert "a.csv, line 2 and line 2 of b.csv" in problem


def test_an_unknown_speaker_does_not_make_stored_conversations_seem_changed(study, write):
    (problem,) = problems("conversations", write("id,speaker,text\n7,seeker,Hi\n7,Bo,Oh"))
    assert "who speaks as “Bo”" in problem
