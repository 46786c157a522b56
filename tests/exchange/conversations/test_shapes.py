"""The kinds of conversations file, beyond the samples."""

import io
import json
from collections import Counter

import pandas as pd
import pytest

from frameworks.studies.setup import create_study
from tests import make

TURNS = [
    {"role": "seeker", "text": "I'm tired."},
    {"role": "supporter", "text": "Oh.\nNote: rest."},
]
CHAT = [
    {"role": "system", "content": "Be kind."},
    *({"role": r, "content": t["text"]} for r, t in zip(["user", "assistant"], TURNS, strict=True)),
]
SHAPES = {
    "transcript": "id,text\nc,\"**Client:** I'm tired.\r\n\r\n[00:12] "
    'Therapist: Oh.\r\nNote: rest."',
    "post and reply": 'Post ID,Prompt,Response\nc,I\'m tired.,"Oh.\nNote: rest."',
    "turns out of order": 'dialogue_id;turn;role;utterance\nc;2;Counsellor;"Oh.\nNote: '
    "rest.\"\nc;1.0;patient;I'm tired.",
    "messages as pandas prints them": pd.DataFrame({"id": ["c"], "messages": [CHAT]}).to_csv(),
    "sharegpt": json.dumps(
        [
            {
                "id": "c",
                "conversations": [
                    {"from": "human", "value": "I'm tired."},
                    {"from": "gpt", "value": TURNS[1]["text"]},
                ],
            }
        ]
    ),
    "a turn's own id and index": "id,conversation,message_index,speaker,text\n"
    '9,c,1,bot,"Oh.\nNote: rest."\n8,c,0,user,I\'m tired.',
    "gemini parts": json.dumps(
        {
            "id": "c",
            "messages": [
                {"role": r, "parts": [{"text": t["text"]}]}
                for r, t in zip(["user", "model"], TURNS, strict=True)
            ],
        }
    ),
    "typed parts": json.dumps(
        {
            "id": "c",
            "messages": [m | {"content": [{"type": "text", "text": m["content"]}]} for m in CHAT],
        }
    ),
    "speaker and text": json.dumps(
        {"c": {"dialog": [{"speaker": t["role"], "text": t["text"]} for t in TURNS]}}
    ),
}


@pytest.fixture
def empty(frameworks):
    return create_study("empty", "epitome")


@pytest.fixture
def load(empty, write):
    def load(content, *options):
        make.command("import_conversations", write(content), "--study", "empty", *options)
        return make.texts(empty)

    return load


@pytest.fixture
def refused(empty, write):
    return lambda content, *options: make.refusal(
        "import_conversations", write(content), "--study", "empty", *options
    )


@pytest.mark.parametrize("name", SHAPES)
def test_shape(load, name):
    assert load(SHAPES[name]) == {"c": TURNS}


def test_in_xlsx_a_small_number_is_an_id_and_a_long_one_is_refused(load, refused):
    def book(key):
        pd.DataFrame({"id": [key], "post": "Hi", "reply": "Oh"}).to_excel(file := io.BytesIO())
        return file.getvalue()

    assert "a spreadsheet rounded" in refused(book(1234567890123456789))
    assert list(load(book(123))) == ["123"]


def test_unknown_speakers_are_asked_about(load, refused):
    content = 'id,transcript\nc,"A: I\'m tired.\nB: Oh.\nNote: rest."'
    assert "“A” and “B”. Say so with --speaker" in refused(content)
    assert load(content, "--speaker", "A=seeker", "--speaker", "b=supporter") == {"c": TURNS}


def test_other_columns_become_metadata_unless_they_vary(empty, load):
    load(",id,speaker,text,topic,at\n0,c,user,Hi,work,1\n1,c,bot,Oh,work,2")
    assert empty.conversations.get().metadata == {"topic": "work"}


def test_an_id_can_have_several_parts(load, refused):
    content = "sp_id,rp_id,post,reply\np,1,Hi,Oh\np,2,Hi,Hm"
    assert "line 3: “p” has another text on line 2" in refused(content)
    assert list(
        load(content, "--column", "sp_id=conversation_id", "--column", "rp_id=conversation_id")
    ) == ["p_1", "p_2"]


def test_generated_ids_find_the_same_conversations_again(load, refused):
    assert "--generate-ids" in refused("post,reply\nHi,Oh")
    first = load("post,reply\nHi,Oh\nHi,Hm", "--generate-ids")
    assert load("post,reply\nHi,Hm\nHi,Oh", "--generate-ids") == first
    assert len(first) == 2


def test_a_sample_is_seeded_balanced_and_ignores_row_order(empty, load):
    rows = [f"c{n},Hi,Oh,{'rare' if n < 3 else 'ab'[n % 2]}\n" for n in range(100)]
    options = "--sample", 13, "--balance", "Topic"
    first = load("id,post,reply,topic\n" + "".join(rows), *options)
    assert Counter(c.metadata["topic"] for c in empty.conversations.all()) == {
        "rare": 3,
        "a": 5,
        "b": 5,
    }
    assert load("id,post,reply,topic\n" + "".join(rows[::-1]), *options) == first
    assert len(load("id,post,reply,topic\n" + "".join(rows), *options, "--seed", 1)) > 13


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,user,message,response\nc,u1,Hi,Oh", "column message: it may be the post"),
        ("id,transcript\nc,Just words", "column transcript: “Just words” does not say who speaks"),
        ("id,turn,speaker,text\nc,1,user,Hi\nc,1,bot,Oh", "turn 1 of “c” is also on line 2"),
        ("id,turn,speaker,text\nc,1,user,Hi\nTotal,1,,", "does not look like an id"),
        ('{"id":"c","messages":[{"role":"user","content":"\\ud800"}]}', "half a character"),
        ('{"id":"c","messages":[]}\n{"id":', "line 2: this is not valid JSON"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(empty, refused, content, words):
    assert words in refused(content)
    assert make.texts(empty) == {}


@pytest.mark.parametrize(
    "content",
    [
        'id,text\nc,"Client: Hi\nTherapist: Oh\n10:03 Client (crying): Yes"',
        "id,text\nc,Client: Hi Therapist: Oh Client: (crying) Yes",
        "id,turn,user,assistant\nc,2,(crying) Yes,\nc,1,Hi,Oh",
    ],
)
def test_later_turns_go_to_their_own_speaker(load, content):
    turns = [(turn["role"], turn["text"]) for turn in load(content)["c"]]
    assert turns == [("seeker", "Hi"), ("supporter", "Oh"), ("seeker", "(crying) Yes")]


def test_columns_named_after_the_two_roles_are_recognised(frameworks, write):
    make.command("create_study", "s", "--framework", "epitome")
    file = write("ID;Client message;Counsellor response;Topic\n1;I am low.;Tell me more.;work\n")
    make.command("import_conversations", file, "--study", "s")
    stored = make.Study.objects.get().conversations.get()
    assert [turn["text"] for turn in stored.turns] == ["I am low.", "Tell me more."]
    assert stored.metadata == {"Topic": "work"}
