"""Hostile and damaged files: each gives a result or a plain refusal."""

import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.preview import preview_of
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from tests import make

SAMPLES = [file.read_bytes() for file in sorted(make.INPUTS.glob("*/*.*"))]
WORKBOOK = (make.INPUTS / "ratings/second_sheet.xlsx").read_bytes()
WORDS = st.sampled_from(
    [
        "id",
        "rater",
        "advice_giving",
        "messages",
        "role",
        "content",
        "user",
        "data",
        "annotations",
        "result",
        "columns",
        "007",
        "0",
        "3",
        "",
        "\ud800",
        "\0",
    ]
)
JSON = st.recursive(
    st.none() | WORDS | st.floats() | st.booleans(),
    lambda v: st.lists(v, max_size=3) | st.dictionaries(WORDS, v, max_size=4),
    max_leaves=15,
)


@st.composite
def damaged(draw, originals):
    content = draw(originals)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        filler = draw(
            st.binary(max_size=4) | st.sampled_from([b'"', b",", b"\n", b"\0", b"9", b"[", b"\xff"])
        )
        content = content[:at] + filler + content[at + draw(st.sampled_from([0, 1, 9, 10**6])) :]
    return content


def rezipped(changes):
    with (
        zipfile.ZipFile(io.BytesIO(WORKBOOK)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, changes.get(name, old.read(name)))
    return file.getvalue()


@st.composite
def damaged_inside(draw):
    archive = zipfile.ZipFile(io.BytesIO(WORKBOOK))
    name = draw(st.sampled_from([n for n in archive.namelist() if "theme" not in n]))
    return rezipped({name: draw(damaged(st.just(archive.read(name))))})


@pytest.mark.slow
@settings(max_examples=250)
@given(
    st.binary(max_size=200)
    | damaged(st.sampled_from(SAMPLES))
    | damaged_inside()
    | JSON.map(lambda v: json.dumps(v).encode())
)
def test_arbitrary_bytes_give_a_result_or_a_plain_refusal(study, content):
    for kind in (RatingsPlan, ConversationsPlan):
        plan = kind(study, [File("file", content)], Options())
        assert plan.problems or plan.new + plan.same + plan.different or plan.changes_something
        stored = json.dumps(preview_of(plan), ensure_ascii=False).encode()
        assert b"\\u0000" not in stored.replace(b"\\\\", b"")


@pytest.mark.parametrize(
    ("setting", "value", "content"),
    [
        ("ATTUNE_MAX_FILE_MB", 1, "id,post,reply\n" + "c,Hi,Oh\n" * 130_000),
        ("ATTUNE_MAX_UNPACKED_MB", 1, rezipped({"docProps/app.xml": b" " * 10**6})),
        ("ATTUNE_MAX_COLUMNS", 2000, "id,post,reply" + ",x" * 1998),
        ("ATTUNE_MAX_JSON_DEPTH", 50, "[" * 51 + "]" * 51),
        ("ATTUNE_MAX_JSON_DEPTH", 50, "[" * 100_000),
        ("ATTUNE_MAX_CONVERSATION_BYTES", 10**6, f"id,post,reply\nc,{'é' * 500_000},Oh"),
        ("ATTUNE_MAX_TURNS", 2000, "id,speaker,text\n" + "c,user,Hi\n" * 2001),
    ],
    ids=lambda value: value if str(value).startswith("ATTUNE") else "",
)
def test_each_limit_is_refused_with_its_setting(study, settings, write, setting, value, content):
    setattr(settings, setting, value)
    assert setting in make.refusal("import_conversations", write(content), "--study", "pilot")
