"""Files in which several systems reply to each context."""

import re

import pytest
from django.conf import settings

from frameworks.studies.setup import create_study
from tests import make

ROWS = "1,jais,I lost my job.,How hard for you.\n1,acegpt,I lost my job.,How hard for you.\n"
ROWS += "2,jais,I passed!,Well done to you.\n"
COLUMNS = "1,I lost my job.,How hard for you.,How hard for you.\n2,I passed!,Well done to you.,\n"
EXPECTED = {
    "1_jais": ("1", "jais", "I lost my job.", "How hard for you."),
    "1_acegpt": ("1", "acegpt", "I lost my job.", "How hard for you."),
    "2_jais": ("2", "jais", "I passed!", "Well done to you."),
}


@pytest.fixture
def empty(frameworks):
    return create_study("pilot", "aeconvs")


def bring(file, *options):
    return make.command("import_conversations", file, "--study", "pilot", *options).said


def replies(study):
    return {
        c.key: (c.metadata["context_id"], c.metadata["system"], *(t["text"] for t in c.turns))
        for c in study.conversations.order_by("position")
    }


@pytest.mark.parametrize(
    ("text", "mapped"),
    [
        (f"context_id,system,context,reply\n{ROWS}", ""),
        (f"id,Model,post,response\n{ROWS}", ""),
        (f"item,engine,post,reply\n{ROWS}", "item=context_id engine=system"),
        ("id,model,dialogue,reply\n" + ROWS.replace(",I ", ",Seeker: I "), ""),
        (f"id,context,reply_jais,acegpt response\n{COLUMNS}", ""),
        (f"prompt_id,prompt,Reply (jais),Reply (acegpt)\n{COLUMNS}", ""),
        (f"id,context,jais,acegpt\n{COLUMNS}", "jais=reply acegpt=reply"),
    ],
)
def test_each_reply_becomes_a_conversation(empty, write, text, mapped):
    options = [word for one in mapped.split() for word in ("--column", one)]
    assert "2 contexts, by jais and acegpt" in bring(write(text), *options)
    assert replies(empty) == EXPECTED
    assert "3 the same" in bring(write(text), *options)


def test_generated_ids_keep_equal_replies_apart(empty, write):
    bring(write(f"n,system,post,reply\n{ROWS}"), "--generate-ids")
    found = list(replies(empty).values())
    assert [one[1:] for one in found] == [one[1:] for one in EXPECTED.values()]
    assert found[0][0] == found[1][0] != found[2][0]


def test_ids_that_tell_the_replies_apart_are_kept(empty, write):
    bring(write("id,context_id,system,post,reply\na,1,jais,Hi,One\nb,1,acegpt,Hi,Two\n"))
    assert replies(empty) == {"a": ("1", "jais", "Hi", "One"), "b": ("1", "acegpt", "Hi", "Two")}


def test_naming_the_system_column_keeps_such_ids_too(empty, write):
    text = "id,prompt_id,engine,post,reply\na,1,jais,Hi,One\nb,1,acegpt,Hi,Two\n"
    bring(write(text), "--column", "engine=system")
    assert replies(empty) == {"a": ("1", "jais", "Hi", "One"), "b": ("1", "acegpt", "Hi", "Two")}


def test_a_file_for_each_system(empty, write):
    for system in ("jais", "acegpt"):
        bring(write(f"id,system,post,reply\n1,{system},Hi,Hello\n"), "--column", "id=context_id")
    assert list(replies(empty)) == ["1_jais", "1_acegpt"]


def test_an_empty_reply_cell_is_counted(empty, write):
    assert "1 empty reply cell" in bring(write(f"id,context,a_reply,b_reply\n{COLUMNS}"))


def test_a_model_that_changes_between_turns_splits_nothing(empty, write):
    bring(write("id,turn,speaker,text,model\n1,1,user,Hi,none\n1,2,assistant,Hello,jais\n"))
    assert list(make.texts(empty)) == ["1"]


def test_other_columns_about_the_reply_are_metadata(empty, write):
    text = "id,post,reply,response_length,jais_reply\n1,Hi,Hello,1,Good morning to you\n"
    assert "“jais_reply” as metadata" in bring(write(text))
    assert list(make.texts(empty)) == ["1"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"id,context,jais,acegpt\n{COLUMNS}", "map each of them to reply"),
        (f"id,context,reply_jais,jais_reply\n{COLUMNS}", "twice in the header"),
        (f"context_id,system,post,reply\n{ROWS}3,,Hi,Hello\n", "system's name is empty"),
        (f"context_id,system,post,reply\n{ROWS}2,jais,I passed!,Other\n", "another text"),
    ],
)
def test_a_doubtful_file_is_refused(empty, write, text, reason):
    assert reason in make.refusal("import_conversations", write(text), "--study", "pilot")
    assert not empty.conversations.exists()


def test_a_sample_takes_whole_contexts(empty, write):
    rows = "".join(f"{n},{s},Post {n},Reply\n" for n in range(20) for s in "abc")
    said = bring(write(f"context_id,system,post,reply\n{rows}"), "--sample", 4)
    assert "4 from 20 contexts" in said
    assert sorted(one[1] for one in replies(empty).values()) == sorted("abc" * 4)


def test_ratings_find_a_reply_by_context_and_system(empty, write):
    bring(write(f"context_id,system,context,reply\n{ROWS}"))
    file = write("context_id,system,rater,empathy\n1,acegpt,r1,4\n")
    mapped = ["--column", "context_id=conversation_id", "--column", "system=conversation_id"]
    make.command("import_ratings", file, "--study", "pilot", *mapped)
    assert make.stored(empty) == {("1_acegpt", "r1", "empathy"): 4}


def test_raters_never_see_the_system(empty, write):
    bring(write(f"context_id,system,context,reply\n{ROWS}"))
    rater, seen = make.rater(empty), ""
    for number in (1, 2, 3):
        seen += rater.get(f"/rate/pilot/{number}/", follow=True).text
        seen += rater.get("/rate/pilot/", follow=True).text
        answers = {f"q-{key}": 3 for key in ("empathy", "fluency", "context_adherence")}
        make.send(rater, f"/rate/pilot/{number}/", **answers)
    seen += rater.get("/rate/pilot/progress/").text
    assert len(make.stored(empty)) == 9
    assert "Well done to you." in seen
    assert "jais" not in seen
    assert "acegpt" not in seen


def test_the_documented_files(empty, write):
    docs = (settings.ASSETS_DIR / "docs/files.md").read_text("utf-8")
    by_row, by_column, *_ = re.findall(r"```csv\n(.*?)```", docs.split("## Several")[1], re.S)
    bring(write(by_row))
    assert list(replies(empty)) == ["007_cedar", "007_olive"]
    assert "2 the same" in bring(write(by_column))


@pytest.mark.parametrize("reply", ["OK.", ""])
def test_a_system_whose_first_replies_are_short_or_missing_is_asked_about(empty, write, reply):
    header = "id,post,reply_a,reply_b,reply_c,reply_length"
    file = write(f"{header}\n1,Hi,Good day to you,Good luck to you,{reply},4\n")
    assert '"reply_c=reply"' in make.refusal("import_conversations", file, "--study", "pilot")
    bring(file, *(f"--column=reply_{system}=reply" for system in "abc"))
    assert len(replies(empty)) == 2 + bool(reply)


@pytest.mark.parametrize(
    "text",
    [
        "id,التعاطف,هل لغة الرد سليمة وطبيعية وسهلة الفهم؟\n1,إطلاقاً,٥ - إلى حد كبير\n",
        "id,dimension,value\n1,التعاطف,Not at all\n1,الطلاقة,إلى حد كبير\n",
    ],
)
def test_ratings_are_read_by_the_frameworks_arabic(empty, write, text):
    bring(write("id,post,reply\n1,Hi,Hello\n"))
    make.command("import_ratings", write(text), "--study", "pilot")
    assert make.stored(empty) == {("1", "file", "empathy"): 1, ("1", "file", "fluency"): 5}


def test_words_that_fit_two_points_or_dimensions_are_not_guessed_at(empty, write):
    bring(write("id,post,reply\n1,Hi,Hello\n"))
    empty.framework.dimensions.update(point_labels={"4": "Good", "5": "Good+"}, question="Well?")
    for text, why in (("empathy\n1,Good", "is not a rating"), ("Well?\n1,4", "no column holds")):
        assert why in make.refusal("import_ratings", write(f"id,{text}"), "--study", "pilot")
