"""How the columns of a conversations file get their meanings, by name or by a question."""

import pytest

from frameworks.studies.setup import create_study
from tests import make
from tests.exchange.conversations.steps import (
    FIELD,
    FIRST,
    arguments,
    in_short,
    records,
)

pytestmark = pytest.mark.usefixtures("frameworks")


CAKE = "s:I dropped my cake.|S:Oh dear. What kind?|s:Lemon.|S:Lemon is a sad one to lose."


def test_raw_empatheticdialogues_has_quotation_marks_that_quote_nothing(write):
    study = create_study("t", "epitome")
    rows = 'c,1,4,"Oh_comma_ no\nc,2,9,Why?\nc,3,4,It is "gone"\nc,4,9,Ah."'
    make.command(
        "import_conversations",
        write(f"conv_id,utterance_idx,speaker_idx,utterance\n{rows}"),
        "--study=t",
    )
    assert [turn["text"] for turn in make.texts(study)["c"]] == [
        '"Oh, no',
        "Why?",
        'It is "gone"',
        'Ah."',
    ]


@pytest.mark.parametrize(
    ("line", "asks", "answer", "count", "first"),
    [
        (
            "context_user_system.json --generate-ids",
            "“System”",
            "--speaker System=supporter",
            2,
            CAKE,
        ),
        ("reply_keeps_speaker.json", "“System”", "--speaker System=supporter", 1, CAKE),
        (
            "reply_keeps_speaker.json --column context=transcript --column response=reply",
            "“System”",
            "--speaker System=supporter",
            1,
            CAKE,
        ),
        (
            "third_speaker.csv",
            "",
            "--speaker 'Duty doctor=supporter'",
            1,
            "S:Hello.|s:Hi.|S:What is wrong?|s:Everything.",
        ),
        (
            "comma_placeholder.csv",
            "",
            "",
            1,
            "s:My fern died, and I feel silly.|S:Oh no, how long had you had it?",
        ),
        (
            "empatheticdialogues_raw.csv --leave-out conv_id=hit:901_conv:1",
            "",
            "",
            1,
            "s:I baked my first loaf.|S:Well done, was it good?",
        ),
        (
            "empatheticdialogues_candidates.csv",
            "",
            "",
            2,
            "s:My fern died.|S:How long had you had it?",
        ),
        (
            "turns_without_speakers.jsonl --generate-ids",
            "--first-speaker",
            "--first-speaker seeker",
            2,
            "s:The boiler broke again.|S:In this weather? Poor you.",
        ),
        (
            "utterance_response.csv",
            "--generate-ids",
            "--generate-ids",
            2,
            "s:ضاعت قطتي أمس|S:أنا آسف لسماع ذلك",
        ),
        ("merged_ids.xlsx", "", "", 2, "s:The roof leaks again.|S:What a thing to come home to."),
        (
            "header_skipped.csv",
            "",
            "",
            2,
            "S:What brings you in?|s:I wake at four every night.|S:That sounds draining.",
        ),
    ],
)
def test_conversations(line, asks, answer, count, first):
    study = create_study("s", "empatheticdialogues")
    if asks:
        assert asks in make.refusal("import_conversations", *arguments(line), "--study=s")
    make.command("import_conversations", *arguments(f"{line} {answer}"), "--study=s")
    turns, *others = make.texts(study).values()
    assert "|".join(f"{'s' if t['role'] == 'seeker' else 'S'}:{t['text']}" for t in turns) == first
    assert len(others) + 1 == count


def test_a_record_beside_the_text_stays_one_field_of_metadata(load):
    load([{"id": "c", "post": "Hi", "reply": "Oh", "about": '{"a": 1}'}])
    assert load.study.conversations.get().metadata == {"about": '{"a": 1}'}


def test_each_systems_own_columns_go_with_its_reply(load):
    assert len(load((FIELD / "systems_wide_with_ratings.csv").read_text())) == 4
    assert load.study.conversations.get(key="w2_olive").metadata == {
        "context_id": "w2",
        "system": "olive",
        "annotator": "wen",
        "empathy": "1",
    }


@pytest.mark.parametrize(
    ("line", "asks", "answer", "keys", "first"),
    [
        ("chat_unordered.csv", '"timestamp=order"', "--column timestamp=order", "u1", "sSsS"),
        ("pipes_context.json", "“|||”", f"--turn-separator '|||' {FIRST}", "p1", "sSsS"),
        ("exchange_pairs.json", "", "", "a b c d", "sSsS"),
        ("turn_per_column.csv", "", "", "k1 k2", "sSsS"),
        ("one_chat_per_file/chat1.json one_chat_per_file/chat2.json", "", "", "chat1 chat2", "sS"),
        ("ls_paragraphs.json", "", "--column id=conversation_id", "1 2 3 4", "sS"),
    ],
)
def test_files_of_other_tools(load, line, asks, answer, keys, first):
    if asks:
        assert asks in make.refusal("import_conversations", *arguments(line), "--study=t")
    make.command("import_conversations", *arguments(f"{line} {answer}"), "--study=t")
    texts = make.texts(load.study)
    assert list(texts) == keys.split()
    assert "".join(one[0] for one in in_short(texts[keys.split()[0]]).split("|")) == first


@pytest.mark.parametrize(
    ("name", "cause"),
    [("chatgpt_export.json", "a tree of messages"), ("headerless_blocks.txt", "no header")],
)
def test_a_shape_that_is_not_read_is_refused_by_its_cause(load, name, cause):
    said = make.refusal("import_conversations", FIELD / name, "--study=t")
    assert cause in said
    assert "for each turn" in said


def test_a_file_name_is_the_id_unasked_only_if_nothing_else_could_be(load):
    content = [one | {"case": n // 2} for n, one in enumerate(records())]
    found = load(content, '"file name=conversation_id"', "--column case=conversation_id")
    assert list(found) == ["0", "1"]


@pytest.mark.parametrize(
    "option",
    ["--speaker=Al=seeker", "--first-speaker=seeker", "--turn-separator=@", "--from-study=x"],
)
def test_an_option_that_changes_nothing_is_pointed_out(load, option):
    assert load('id,transcript\nc,"Client: Hi\nCoach: Oh"', "", option) == {"c": "s:Hi|S:Oh"}
    assert option.split("=")[0] in load.said


def test_a_mapped_column_is_never_passed_over(load, write):
    file = write("id,a,b\nc,Client: Hi,Oh")
    options = "--study=t", "--column=a=transcript", "--column=b=text"
    said = make.refusal("import_conversations", file, *options)
    assert "cannot read “a” as transcript and “b” as text together" in said


def test_a_key_may_change_its_case_from_record_to_record(load):
    found = load(
        [{"id": "a", "post": "Hi", "reply": "Oh"}, {"ID": "b", "Post": "Hm", "reply": "Ah"}]
    )
    assert found == {"a": "s:Hi|S:Oh", "b": "s:Hm|S:Ah"}


def test_keys_that_differ_in_case_stay_apart_if_a_record_has_both(load):
    extras = {"a": {"n": "1"}, "b": {"N": "2"}, "c": {"n": "3", "N": "4"}}
    load([{"id": key, "post": "Hi", "reply": "Oh"} | own for key, own in extras.items()])
    assert dict(load.study.conversations.values_list("key", "metadata")) == extras


def test_a_table_in_a_block_of_markdown_is_read(load):
    assert load("```csv\nid,post,reply\nc,Hi,Oh\n```\n") == {"c": "s:Hi|S:Oh"}


@pytest.mark.parametrize("above", ["```jsonl", "Here is the file:\n\n```", "// made on Monday"])
def test_json_under_other_text_is_refused_for_that(load, write, above):
    file = write(above + '\n{"id": "c", "post": "Hi", "reply": "Oh"}\n')
    assert "stands above its JSON" in make.refusal("import_conversations", file, "--study=t")
