"""Exporting a study and importing it again gives the same data."""

import json

import pandas as pd
import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from frameworks.exchange.exports import Selection, export
from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import Quote, Submission, match_key
from frameworks.studies.setup import create_study
from tests import make

pytestmark = pytest.mark.usefixtures("frameworks")

AWKWARD = [
    "007",
    "7",
    "NA",
    "None",
    "=1+1",
    "==1",
    "@SUM(1)",
    "=)",
    "'=x",
    "-2",
    "12e3456",
    "20250101120000123456",
    "#x",
    "a,b",
    'a"b',
    "_x0041_",
]
CHARACTERS = st.sampled_from(",;\"'\t\r\n =-|\x07\x1b\u2028é😀م<&") | st.characters(
    codec="utf-8", min_codepoint=1
)
TEXTS = (st.sampled_from(AWKWARD) | st.text(CHARACTERS, min_size=1, max_size=12)).filter(str.strip)
NAMES = st.sampled_from(AWKWARD) | st.text("aé م😀'=-", min_size=1, max_size=5).map(
    str.strip
).filter(bool)
VALUES = st.integers(1, 5) | st.floats(1, 5)


@st.composite
def studies(draw):
    ids = draw(st.lists(NAMES, min_size=1, max_size=4, unique_by=match_key))
    turn = st.fixed_dictionaries({"role": st.sampled_from(["seeker", "supporter"]), "text": TEXTS})
    conversations = [
        {"id": key, "messages": draw(st.lists(turn, min_size=1, max_size=3)), "text": draw(TEXTS)}
        for key in ids
    ]
    raters = draw(
        st.dictionaries(
            NAMES, st.sampled_from(["expert", "crowd", "llm", "self"]), min_size=1, max_size=3
        )
    )
    places = st.tuples(*map(st.sampled_from, (ids, list(raters), make.KEYS)))
    ratings = [
        {"id": key, "rater": rater, "kind": raters[rater], "dimension": dimension, "value": value}
        for (key, rater, dimension), value in draw(
            st.dictionaries(places, VALUES, min_size=1, max_size=8)
        ).items()
    ]
    return conversations, ratings


def file_of(study, layout, format):
    return [File(f"out.{format}", b"".join(export(Selection([study], gold=True), layout, format)))]


def contents(study):
    metadata = list(study.conversations.order_by("position").values_list("metadata", flat=True))
    return (
        list(make.texts(study).items()),
        metadata,
        make.stored(study),
        dict(study.raters.values_list("name", "kind")),
    )


@pytest.mark.slow
@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
@settings(max_examples=25)
@given(studies(), st.sampled_from(["long", "wide"]))
def test_export_then_import_is_the_identity(format, drawn, layout):
    conversations, ratings = drawn
    with transaction.atomic():
        one, other = create_study("one", "lend_an_ear"), create_study("other", "lend_an_ear")
        ConversationsPlan(
            one, [File("c.json", json.dumps(conversations).encode())], Options()
        ).apply()
        RatingsPlan(one, [File("r.json", json.dumps(ratings).encode())], Options()).apply()
        assert make.texts(one) == {c["id"]: c["messages"] for c in conversations}
        assert make.stored(one) == {
            (r["id"], r["rater"], r["dimension"]): r["value"] for r in ratings
        }

        ConversationsPlan(other, file_of(one, "conversations", format), Options()).apply()
        RatingsPlan(other, file_of(one, layout, format), Options()).apply()
        assert contents(other) == contents(one)
        transaction.set_rollback(True)


@pytest.fixture
def lived_in(rated, write):
    content = "id,rater,advice_giving,advice_giving_quote\n12e3456,r1,1,pretend with"
    make.command("import_ratings", write(content), "--study", "pilot", "--replace")
    make.command(
        "import_ratings",
        write("id,advice_giving\n7,2.5", "pool.csv"),
        "--study",
        "pilot",
        "--pooled",
    )
    client = make.rater(rated)
    make.send(client, "/rate/pilot/1/", "123451")
    make.send(client, "/rate/pilot/1/", "523451", comment="=), I think")
    make.send(client, "/rate/pilot/2/", "", "skip", skip_reason="It is too upsetting")
    return rated


def test_quotes_comments_and_pooling_come_back_too(lived_in):
    copy = create_study("copy", "lend_an_ear", conversations_from=lived_in)
    for layout in ("long", "quotes", "comments"):
        RatingsPlan(copy, file_of(lived_in, layout, "csv"), Options()).apply()
    assert contents(copy) == contents(lived_in)
    assert list(Quote.objects.values_list("text", "turn", "start")) == [("pretend with", 2, 18)] * 2
    assert Submission.objects.filter(comment="=), I think").count() == 2
    assert copy.raters.get(pooled=True).name == "pool"


def test_history_comments_and_the_codebook(lived_in):
    def rows(layout, *columns):
        return [
            tuple(map(row.get, columns))
            for row in make.records(make.command("export", "--layout", layout).out)
        ]

    assert ("newcomer", "1", "5", "newcomer", "browser") in rows(
        "history", "rater", "old_value", "new_value", "changed_by", "cause"
    )
    assert rows("comments", "status", "skip_reason").count(("skipped", "It is too upsetting")) == 1
    codebook = rows("codebook", "entry", "name", "point_labels", "higher_is_worse")
    assert ("dimension", "advice_giving", "Not at all (1); Very much (5)", "True") in codebook
    assert [name for entry, name, *_ in codebook if entry in ("rater", "gold set")] == [
        "r1",
        "r2",
        "r3",
        "pool",
        "newcomer",
        "panel",
    ]


def test_pseudonyms_hide_peoples_names_in_every_layout_and_agree_across_them(lived_in):
    texts = {
        layout: make.command("export", "--layout", layout, "--pseudonyms").out
        for layout in ("long", "wide", "quotes", "comments", "history", "codebook")
    }
    assert [
        layout
        for layout, text in texts.items()
        if "newcomer" in text or ",r1" in text or " r1" in text
    ] == []
    names = {row["rater"] for row in make.records(texts["long"])}
    assert names == {
        row["name"] for row in make.records(texts["codebook"]) if row["entry"] == "rater"
    }
    assert len(names) == 5


def test_pandas_reads_the_files_as_they_are(rated, tmp_path):
    for name, read in (("out.csv", pd.read_csv), ("out.xlsx", pd.read_excel)):
        make.command("export", "--layout", "conversations", "--output", tmp_path / name)
        frame = read(tmp_path / name, dtype=str, keep_default_na=False)
        assert (frame.columns[0], set(frame["conversation_id"])) == (
            "study",
            set(make.texts(rated)),
        )
        assert "أتفهم خيبة أملك. ماذا حدث بعد ذلك؟" in set(frame["text"])
