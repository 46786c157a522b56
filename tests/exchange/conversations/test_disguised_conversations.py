"""Conversations that are nested, reshaped, reordered or renamed give their turns, or a question."""

import csv
import io
import json
from datetime import datetime, timedelta
from random import Random

import pytest

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.studies.setup import create_study

SENTENCES = ["I am low, you see.", 'Say "why" to me.', "It was 7:30 by then.", "هذا صعب جدا عليك."]
NAMES = {
    "conversation_id": ["id", "dialog_id", "Fall"],
    "speaker": ["speaker", "role", "who"],
    "text": ["text", "content", "said"],
    "order": ["timestamp", "created_at", "wann"],
    "post": ["user", "Client", "Frage"],
    "reply": ["assistant", "Therapist", "Antwort"],
    "transcript": ["messages", "dialog", "log"],
}
TIMES = [
    datetime.isoformat,
    datetime.timestamp,
    lambda time: f"{time:%d/%m/%Y %H:%M:%S}",
    lambda time: f"{time:%I:%M:%S %p}",
]


def shapes(chance, conversations):
    """Yield each shape's records, the meanings of its columns, and any other options."""
    name = {meaning: chance.choice(own) for meaning, own in NAMES.items()}
    key, speaker, text, order, post, reply, whole = name.values()
    roles, written = chance.choice([["user", "bot"], ["Client", "Coach"]]), chance.choice(TIMES)
    start = datetime(2026, 1, 13, 12, 59, 30)

    def messages(texts):
        own = [
            {speaker: roles[at % 2], text: one, order: written(start + timedelta(seconds=20 * at))}
            for at, one in enumerate(texts)
        ]
        return chance.choice([own, own[::-1], chance.sample(own, len(own))])

    def pairs(texts):
        return [{post: a, reply: b} for a, b in zip(texts[::2], texts[1::2], strict=True)]

    def as_lists(records):
        return {field: [one[field] for one in records] for field in records[0]}

    def each(fields):
        return [{key: one, **fields(texts)} for one, texts in conversations.items()]

    def meant(*meanings, form="{}"):
        return {key: "conversation_id"} | {form.format(name[one]): one for one in meanings}

    said = "speaker", "text", "order"
    rows = [{key: one, **m} for one, texts in conversations.items() for m in messages(texts)]
    yield rows, meant(*said), {}
    yield [{key: row.pop(key), "m": row} for row in map(dict, rows)], meant(*said, form="m.{}"), {}
    yield each(lambda texts: {whole: messages(texts)}), meant(*said, form=f"{whole}.{{}}"), {}
    yield each(lambda texts: as_lists(messages(texts))), meant(*said), {}
    yield (
        each(lambda texts: {whole: pairs(texts)}),
        meant("post", "reply", form=f"{whole}.{{}}"),
        {},
    )
    yield each(lambda texts: as_lists(pairs(texts))), meant("post", "reply"), {}
    wide = each(
        lambda texts: {
            f"{f} {n}": v for n, one in enumerate(pairs(texts), 1) for f, v in one.items()
        }
    )
    numbered = {f: "post" if post in f else "reply" for row in wide for f in row if f != key}
    yield wide, numbered | meant(), {}
    mark = chance.choice(["|||", " </s> ", " [SEP] "])
    joined = each(lambda texts: {post: mark.join(texts[:-1]), reply: texts[-1]})
    options = {"turn_separator": mark.strip(), "first_speaker": "seeker"}
    yield joined, meant("reply") | {post: "transcript"}, options


def as_file(chance, records):
    if (form := chance.choice(["json", "jsonl", "csv", "pandas"])) == "json":
        return json.dumps(records)
    if form == "jsonl":
        return "\n".join(map(json.dumps, records))
    header = list({name: None for record in records for name in record})
    writer = csv.DictWriter(content := io.StringIO(), header, delimiter=chance.choice(",;\t"))
    writer.writeheader()
    write = json.dumps if form == "csv" else repr
    for record in records:
        writer.writerow(
            {k: write(v) if isinstance(v, list | dict) else v for k, v in record.items()}
        )
    return content.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_the_turns_are_the_same_or_there_is_a_question_that_can_be_answered(frameworks, seed):
    chance, study = Random(seed), create_study("s", "epitome")
    conversations = {
        f"k{n}": [f"{at}{n} {chance.choice(SENTENCES)}" for at in range(length)]
        for n, length in enumerate([4, 2, chance.choice([2, 6, 22])])
    }
    expected = {
        key: [{"role": ("seeker", "supporter")[at % 2], "text": t} for at, t in enumerate(texts)]
        for key, texts in conversations.items()
    }
    for _ in range(3):
        for records, meanings, options in shapes(chance, conversations):
            files = [File("file", (content := as_file(chance, records)).encode())]
            some = dict(chance.sample(list(meanings.items()), chance.randrange(len(meanings))))
            for given in (Options(), Options(columns=some), Options(columns=meanings, **options)):
                plan = ConversationsPlan(study, files, given)
                if plan.problems and given.columns != meanings:
                    assert any(one.asks for one in plan.problems.kept), content
                else:
                    assert not plan.problems, (content, str(plan.problems))
                    assert {c.key: c.turns for c in plan.conversations} == expected, given.columns
