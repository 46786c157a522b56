"""The preview asks about each unclear file, and then stores what the command would."""

import pytest

from frameworks.studies.setup import create_study
from tests import make
from tests.admin.test_importing import press, upload
from tests.exchange.test_field_files import FIELD, RATINGS, in_short, study_for

# For the start of a command's options, the same answer as it is given on the preview.
ANSWERS = {
    "--column 'Coded": {"Read “Q2” as": "ignore", "Read “Q3” as": "ignore"},
    "--decimal-mark": {"Decimal mark": "comma"},
    "--shift": {"Add to every number": -1},
    "--rater-name": {"“Coder1” is": "coder1", "“CODER1” is": "coder1"},
    "--rater ana": {"Rater": "ana"},
    "--leave-out": {"Leave out the rows where": ["answer=ignore"]},
    "--column ResponseID": {"Read “ResponseID” as": "rater"},
    "--dimension empathy": {"dimension": "empathy"},
    "--conversations": {"Conversations, in the order of the columns": "c\r\na\r\nb"},
    "--dimension-name": {
        "“Warmth” means": "empathy",
        "“On topic” means": "relevance",
        "“Overall” means": "ignore",
    },
    "--closing-number": {"Take the number that ends each text": True},
    "--repeats mean": {"Where rows disagree": "mean"},
}
# For a file, the choices that the command's test also makes before any question is asked.
FIRST = {
    "unused_columns.csv": {"Read “Coded by” as": "rater"},
    "langfuse_end_user.csv": {"Read “traceId” as": "conversation_id", "name": "dimension"},
    "prodigy_ignored.jsonl": {"Read “accept” as": "empathy", "accept": "empathy"},
    "forms_repeated_questions.csv": {"rater": "f"},
    "rating_lists.json": {"rater": "w"},
    "llm_reasoning_cell.csv": {"rater": "m"},
    "repeated_rows_disagree.csv": {"rater": "e", "dimension": "level_explorations"},
}
CASES = [
    pytest.param(line.split()[0], choices, expected, id=f"{line[:20]} {start}")
    for line, _, answer, expected in RATINGS
    for start, choices in (ANSWERS | {"": {}}).items()
    if (answer.startswith(start) if start else not answer)
]


def preview(manager, name, what="ratings"):
    return upload(manager, what, (FIELD / name).read_bytes(), slug="s", name=name)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "choices", "expected"), CASES)
def test_the_page_asks_and_then_stores_what_the_command_does(
    frameworks, manager, name, choices, expected
):
    study = study_for(name)
    page = preview(manager, name)
    if name in FIRST:
        page = press(manager, page, "update", **FIRST[name])
    if choices:
        on_top = {key for f in page.context["form"].top_fields for key in (f.label, f.name)}
        assert on_top >= choices.keys()
        page = press(manager, page, "confirm")
        assert make.stored(study) == {}
        page = press(manager, page, "update", **choices)
    press(manager, page, "confirm", follow=False)
    assert in_short(study) == expected


def test_columns_that_look_like_ratings_are_asked_about_and_remembered(frameworks, manager):
    study = study_for("")
    page = press(
        manager, preview(manager, "unused_columns.csv"), "update", **{"Read “Coded by” as": "rater"}
    )
    page = press(manager, page, "confirm")
    assert ("question" in page.text, make.stored(study)) == (True, {})
    page = press(
        manager, page, "update", **{"Read “Q2” as": "relevance", "Read “Q3” as": "fluency"}
    )
    press(manager, page, "confirm", follow=False)
    assert len(make.stored(study)) == 12

    page = upload(manager, "ratings", "Conversation,Coded by,Empathy,Q2,Q3\na,r3,1,2,3", slug="s")
    assert "so its mapping was filled in" in page.text
    press(manager, page, "confirm", follow=False)
    assert in_short(study)["r3"] == "aem1 afl3 are2"


def test_a_third_speaker_is_asked_about(frameworks, manager):
    study = create_study("s", "epitome")
    page = press(manager, preview(manager, "third_speaker.csv", "conversations"), "confirm")
    assert make.texts(study) == {}
    page = press(manager, page, "update", **{"“Duty doctor” means": "supporter"})
    press(manager, page, "confirm", follow=False)
    assert make.texts(study)["t1"][2] == {"role": "supporter", "text": "What is wrong?"}


def test_any_rows_can_be_left_out(frameworks, manager):
    study = study_for("")
    page = upload(manager, "ratings", "id,rater,empathy\na,ana,1\na,test,5", slug="s")
    press(manager, press(manager, page, "update", leave_out_more="rater=Test"), "confirm")
    assert in_short(study) == {"ana": "aem1"}
