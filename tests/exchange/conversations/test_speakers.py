"""Who speaks each turn, in columns and in transcripts."""

import json

import pytest

from frameworks.studies.setup import create_study
from tests import make
from tests.exchange.conversations.steps import (
    FOUR,
)

pytestmark = pytest.mark.usefixtures("frameworks")


TURNS = [("seeker", "I am low."), ("supporter", 'Say "why".'), ("seeker", "Work, mostly.")]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (
            'id,Wer,Gesagt\nc,client,I am low.\nc,bot,"Say ""why""."\nc,client,"Work, mostly."',
            ["--column=Wer=speaker", "--column=Gesagt=text"],
        ),
        (
            'id,speaker,text\nc,client,I am low.\n,bot,"Say ""why""."\n,client,"Work, mostly."',
            [],
        ),
        ('id,text\nc,I am low.\nc,"Say ""why""."\nc,"Work, mostly."', ["--first-speaker=seeker"]),
        (
            'id,turn,speaker,text\nc,2,7,"Say ""why""."\nc,1,9,I am low.\nc,3,9,"Work, mostly."',
            ["--first-speaker=seeker"],
        ),
        (
            json.dumps([{"id": "c", "dialog": [text for _, text in TURNS]}]),
            ["--first-speaker=seeker"],
        ),
    ],
)
def test_speakers_are_found_by_their_column_or_their_order(write, content, options):
    study = create_study("t", "epitome")
    make.command("import_conversations", write(content), "--study=t", *options)
    assert [tuple(turn.values()) for turn in make.texts(study)["c"]] == TURNS


def test_three_numbered_speakers_are_asked_about(write):
    create_study("t", "epitome")
    file = write("id,speaker,text\nc,1,Hi\nc,2,Oh\nc,3,Hm")
    assert "who speaks as “1”, “2” and “3”" in make.refusal(
        "import_conversations", file, "--study=t", "--first-speaker=seeker"
    )


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("id,dialog\nc,\"['Low.' 'Why?'\n 'At 7:30.']\"", ["--first-speaker=seeker"]),
        ("id,text\nc,Low. __eou__ Why? __eou__ At 7:30. __eou__", ["--first-speaker=seeker"]),
        (
            'id,text\nc,"रोगी: Low.\n[10:02 AM] डॉक्टर: Why?\nरोगी: At 7:30."',
            ["--first-speaker=seeker"],
        ),
        ("id,utterance_id,role,text\nc,9,user,Low.\nc,2,bot,Why?\nc,5,user,At 7:30.", []),
        (
            "id,utterance_id,role,text\nc,1,user,Low.\nc,1,bot,Why?\nc,2,user,At 7:30.",
            ["--column=utterance_id=order"],
        ),
    ],
)
def test_turns_keep_their_words_and_their_order(write, content, options):
    study = create_study("t", "epitome")
    make.command("import_conversations", write(content), "--study=t", *options)
    turns = [tuple(turn.values()) for turn in make.texts(study)["c"]]
    assert turns == [("seeker", "Low."), ("supporter", "Why?"), ("seeker", "At 7:30.")]


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("id,name,text\nc,Al,Hi\nc,Al,Hm\nc,Bo,Oh", ["--first-speaker=seeker"], '"name=speaker"'),
        (
            'id,text\nc,"Part 2\nAl: Hi\nBo: Oh"',
            ["--first-speaker=seeker"],
            "does not say who speaks",
        ),
        ("id,Wer,text\nc,client,Hi\nc,bot,Oh", [], "or speaker and text"),
        ("id,Wer,text,answer\na,client,Hi,no\nb,bot,Oh,yes", [], '"Wer=speaker"'),
        ("id,Wer,text\nc,bot,Hi\nc,client,Oh", ["--first-speaker=seeker"], '"Wer=speaker"'),
        ("id,utterance_id,role,text\nc,1,user,Hi\nc,1,bot,Oh", [], '"HEADER=order"'),
        ("id,speaker_idx,text\nc,1,Hi\nc,0,Oh", [], "who speaks as “1”"),
        ('{"id": "c", "context": ["Hi", "Oh", "Hm"], "reply": "So"}', [], "--first-speaker"),
    ],
)
def test_roles_are_asked_for_and_not_guessed(write, content, options, words):
    create_study("t", "epitome")
    assert words in make.refusal("import_conversations", write(content), "--study=t", *options)


def test_a_post_on_one_line_can_name_its_speakers(load):
    content = "id,context,reply\nc,Client: Low. Coach: Why? Client: Work.,Ah."
    assert load(content) == {"c": FOUR}


@pytest.mark.parametrize(
    ("line", "asks", "answer", "expected"),
    [
        ("Note: rest.\n1. **Sleep**: more.", "", "", "S:Oh.\nNote: rest.\n1. **Sleep**: more."),
        ("Mum: No.", "“Mum:” may be turns", "--speaker Mum=seeker", "S:Oh.|s:No."),
        ("Mum: No.", "“Mum:”", "--speaker Mum=text", "S:Oh.\nMum: No."),
        ("Mum: No.", "all others=text", "--speaker 'all others=text'", "S:Oh.\nMum: No."),
    ],
)
def test_a_further_name_in_a_transcript(load, line, asks, answer, expected):
    found = load([{"id": "c", "transcript": f"Client: Hi\nCoach: Oh.\n{line}"}], asks, answer)
    assert found == {"c": f"s:Hi|{expected}"}


@pytest.mark.parametrize(
    ("post", "asks", "answer"),
    [
        ("Klient: Hallo\nBerater: Ja?", '"context=post"', "--column context=post"),
        ("At the desk\nClient: Hi\nCoach: Oh", '"context=post"', "--column context=post"),
        ("Update: it is worse.\nEdit: a typo.", "", ""),
        ("Either ||| or", "--turn-separator none", "--turn-separator none"),
    ],
)
def test_a_post_can_stay_one_persons_words(load, post, asks, answer):
    found = load([{"id": "c", "context": post, "reply": "Oh"}], asks, answer)
    assert found == {"c": f"s:{post}|S:Oh"}


def test_system_is_asked_about_only_where_it_answers(load):
    prompted = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hi"}]
    assert load([{"id": "a", "messages": prompted}]) == {"a": "s:Hi"}
    content = "id,speaker,text\nb,user,Hi\nb,System,Oh"
    assert load(content, "“System”", "--speaker System=ignore")["b"] == "s:Hi"
