"""Turns in lists, in numbered columns, and between separators."""

import json

import pytest

from tests import make
from tests.exchange.conversations.steps import (
    FIRST,
    FOUR,
    ROLES,
    WORDS,
    in_short,
    records,
)

pytestmark = pytest.mark.usefixtures("frameworks")


NUMBERED = [f"{role}: {words}" for role, words in zip(ROLES, WORDS, strict=True)]


@pytest.mark.parametrize(
    ("record", "asks", "answer"),
    [
        ({"dialog": records("who", "text")}, "", ""),
        ({"dialog": records("role", "said")}, "no column holds", "--column dialog.said=text"),
        (
            {"log": records("who", "said")},
            "no column holds",
            "--column log.who=speaker --column log.said=text",
        ),
        (
            {"messages": records(sent=["9:00", "9:01", "9:02", "9:03"])[::-1]},
            '"messages.sent=order"',
            "--column messages.sent=order",
        ),
        ({"messages": records(sent=[1, 2, 3, 4])}, "", ""),
        ({"prompt": records()[:3], "completion": records()[3:]}, "", ""),
        (
            {"turns": [{"user": "Low.", "system": "Why?"}, {"user": "Work.", "system": "Ah."}]},
            "“turns.system”",
            "--column turns.system=reply",
        ),
        ({"speakers": ROLES, "utterances": WORDS}, "", ""),
        ({"turns": {"speaker": ROLES, "utterance": WORDS}}, "", ""),
        (
            {"roles": ROLES[::-1], "texts": WORDS[::-1], "times": [4, 3, 2, 1]},
            '"times=order"',
            "--column times=order",
        ),
        ({"user": WORDS[::2], "assistant": WORDS[1::2]}, "", ""),
        ({"data": json.dumps({"messages": records()})}, "", ""),
        ({"conversation": json.dumps({"turns": records()})}, "", ""),
        (
            {"turns": [{"coach": "Why?", "client": "Low."}, {"coach": "Ah.", "client": "Work."}]},
            "either may begin",
            FIRST,
        ),
        (
            {"turns": [{"bot": "Why?", "human": "Low."}, {"bot": "Ah.", "human": "Work."}]},
            "either may begin",
            FIRST,
        ),
        (
            {"turns": [{"answer": "Why?", "user": "Low."}, {"answer": "Ah.", "user": "Work."}]},
            "",
            "",
        ),
        ({"turns": [{"user": "Low.", "bot": "Why?"}, {"User": "Work.", "Bot": "Ah."}]}, "", ""),
        ({"dialog": "<br>".join(NUMBERED).title().replace("Br", "br")}, "", ""),
        ({"dialog": "<br>".join(NUMBERED)}, '--turn-separator "<br>"', "--turn-separator <br>"),
        (
            {"text": "<s>[INST] Low. [/INST] Why? </s>\n<s>[INST] Work. [/INST] Ah. </s>"},
            '--turn-separator "<s> [INST] [/INST] </s>" --first-speaker',
            f"--turn-separator '<s> [INST] [/INST] </s>' {FIRST}",
        ),
        ({"user_2": "Work.", "bot_2": "Ah.", "user_1": "Low.", "bot_1": "Why?"}, "", ""),
        (dict(zip(["post", "reply", "post2", "reply2"], WORDS, strict=True)), "", ""),
        (dict(zip(["client1", "coach2", "client3", "coach4"], WORDS, strict=True)), "", ""),
        ({f"turn_{n + 8}": one for n, one in enumerate(NUMBERED)}, "", ""),
        ({f"Utterance {n}": one for n, one in enumerate(WORDS)}, "--first-speaker", FIRST),
        (
            {f"{k}_{n}": v for n, one in enumerate(records()) for k, v in one.items()},
            "",
            "",
        ),
        (
            dict(zip("qarb", WORDS, strict=True)),
            "no column holds",
            "--column q=post --column a=reply --column r=post --column b=reply",
        ),
        ({"dialog": " ||| ".join(NUMBERED)}, '--turn-separator "|||"', "--turn-separator '|||'"),
        (
            {"context": " [SEP] ".join(WORDS[:3]), "reply": "Ah."},
            '--turn-separator "[SEP]" --first-speaker',
            f"--turn-separator [SEP] {FIRST}",
        ),
    ],
)
def test_nested_and_repeated_turns(load, record, asks, answer):
    assert load([{"id": "c"} | record], asks, answer) == {"c": FOUR}


def test_the_supporters_column_may_come_first(load):
    content = "id,Coach 1,Client 1,Coach 2,Client 2\nc,Hello.,Low.,Why?,"
    found = load(content, "either may begin", "--first-speaker supporter")
    assert found == {"c": "S:Hello.|s:Low.|S:Why?"}


def test_pairs_of_sentences_are_posts_with_their_replies(load):
    chat = [["Why am I so low?", "Tell me."], ["It is my work.", None]]
    assert load([{"id": "c", "chat": chat}]) == {
        "c": "s:Why am I so low?|S:Tell me.|s:It is my work."
    }


def test_earlier_turns_come_before_the_post_and_its_reply(load):
    record = {"id": "c", "prompt": "Work.", "response": "Ah.", "history": records()[:2]}
    answer = "--column history=transcript --column prompt=post --column response=reply"
    assert load([record], '"history=transcript"', answer) == {"c": FOUR}


def test_the_turn_before_a_reply_is_the_seekers(load):
    content = "id,context,reply\na,Low.|||Why?|||Work.,Ah.\nb,Why?|||Work.,Ah."
    found = load(content, "“|||”", f"--turn-separator '|||' {FIRST}")
    assert found == {"a": FOUR, "b": "S:Why?|s:Work.|S:Ah."}


def test_a_logged_response_is_the_last_turn(load):
    choices = [{"index": 0, "message": records()[3]}]
    record = {"id": "c", "request": {"messages": records()[:3]}, "response": {"choices": choices}}
    found = load([record], '"response.choices=reply"', "--column response.choices=reply")
    assert found == {"c": FOUR}


def test_a_reference_can_be_a_list_of_messages(load):
    record = {"id": "c", "prompt": records()[:3], "completion": records()[3:]}
    load([record], command="import_contexts")
    assert load.study.contexts.get().reference == "Ah."


def test_a_text_that_happens_to_be_json_stays_text(load):
    texts = ['["a", "b"]', '[{"type": "text", "text": "x"}]', '{"post": "a", "reply": "b"}']
    for key, text in enumerate(texts):
        by_row = [{"conversation_id": f"r{key}", "role": "user", "text": text}]
        in_list = [{"id": f"m{key}", "messages": [{"role": "user", "content": text, "at": 1}]}]
        assert load(by_row)[f"r{key}"] == load(in_list)[f"m{key}"] == f"s:{text}"


def test_a_post_and_a_reply_that_list_numbers_stay_text(load):
    assert load('id,post,reply\nc,"[1, 2]","[3, 4]"') == {"c": "s:[1, 2]|S:[3, 4]"}


def test_a_reply_in_a_list_of_texts(load, write):
    assert load([{"id": "c", "prompt": "Low.", "response": ["Why?"]}]) == {"c": "s:Low.|S:Why?"}
    file = write(json.dumps([{"id": "d", "prompt": "Low.", "response": ["Why?", "Oh."]}]))
    said = make.refusal("import_conversations", file, "--study=t")
    assert "column response: it lists 2 replies" in said


@pytest.mark.parametrize("mark", ["<br>", "<br />", "\\n"])
def test_a_typed_line_break_in_a_context_is_asked_about(load, mark):
    record = {"id": "c", "context": mark.join(WORDS[:3]), "reference": "Ah."}
    answer = f"--turn-separator '{mark}' {FIRST}"
    load([record], f'--turn-separator "{mark}"', answer, command="import_contexts")
    assert in_short(load.study.contexts.get().turns) == "s:Low.|S:Why?|s:Work."


def test_a_typed_line_break_in_a_post_is_text(load):
    assert load("id,post,reply\nc,Low.<br>Work.,Ah.") == {"c": "s:Low.<br>Work.|S:Ah."}


@pytest.mark.parametrize(
    ("header", "odd", "roles"),
    [
        ("Client 1,Therapist 1,Client 2,Response", "Response=reply", "sSsS"),
        ("user_1,bot_1,user_2,bot_reply_2", "bot_reply_2=reply", "sSsS"),
        ("opening,Client 1,Therapist 1,Client 2", "opening=reply", "SsSs"),
        ("Prompt 1,Response 1,Prompt 2,Response", "", "sSsS"),
    ],
)
def test_a_text_beside_numbered_turns_may_be_one_more(load, header, odd, roles):
    texts = [f"This is turn {n}." for n in range(4)]
    found = load(f"id,{header}\nc,{','.join(texts)}", odd, odd and f"--column {odd}")
    assert found == {"c": "|".join(map(":".join, zip(roles, texts, strict=True)))}


REPLIES = [{"model": "cedar", "text": "Why?"}, {"model": "olive", "text": "Ah."}]


@pytest.mark.parametrize(
    "more", ["", "--column responses.text=reply --column responses.model=system"]
)
def test_a_list_beside_a_post_may_hold_several_systems_replies(load, write, more):
    content = [{"id": "c", "post": "I am low.", "responses": REPLIES}]
    file = write(json.dumps(content))
    assert '"post=post"' in make.refusal("import_conversations", file, "--study=t", *FIRST.split())
    assert load(content, "", f"--column post=post {more}") == {
        "c_cedar": "s:I am low.|S:Why?",
        "c_olive": "s:I am low.|S:Ah.",
    }


def test_the_texts_of_a_record_with_several_replies_give_its_rating_no_id(load, write):
    content = [{"post": "I am low.", "responses": REPLIES, "level_explorations": 1}]
    assert len(load(content, "", "--column post=post --generate-ids")) == 2
    said = make.refusal("import_ratings", write(json.dumps(content)), "--study=t", "--generate-ids")
    assert "id is empty" in said
