"""Searching a study's conversations, and the page of one conversation."""

import json

import pytest

from frameworks.studies.setup import create_study
from tests import make

TEXTS = {
    "plain": ["I lost my job", "That must sting"],
    "marks": ['She said "never" in C:\\temp', "100% of a_b"],
    "lines": ["first line\nsecond\tline", "ok"],
    "Été-1": ["Die STRASSE, ΟΔΌΣ", "cafe\u0301 أنا حزين"],
}


@pytest.fixture
def found(frameworks, manager, write):
    create_study("s", "epitome")
    rows = [{"id": key, "post": post, "reply": reply} for key, (post, reply) in TEXTS.items()]
    make.command("import_conversations", write(json.dumps(rows), "c.json"), "--study", "s")

    def found(words):
        page = manager.get("/admin/studies/s/conversations/", {"q": words})
        return [row.key for row in page.context["rows"]]

    return found


def test_a_search_does_not_match_how_turns_are_stored(found):
    for words in ("role", "seeker", "supporter", "text", "\\n", '\\"', "{", '":', "job that"):
        assert found(words) == [], words


def test_a_search_matches_ids_and_texts_as_they_are_read(found):
    for words, key in {
        "MUST sting": "plain",
        'said "never"': "marks",
        "c:\\temp": "marks",
        "%": "marks",
        "_": "marks",
        "line second line": "lines",
        "line\r\nsecond": "lines",
        "éTÉ-": "Été-1",
        "straße": "Été-1",
        "οδός": "Été-1",
        "CAFÉ": "Été-1",
        "حزين": "Été-1",
    }.items():
        assert found(words) == [key], words
    assert found(" \0") == list(TEXTS)


def test_a_conversation_shows_ratings_comments_and_changes(rated, manager):
    rater = make.rater(rated)
    make.send(rater, "/rate/pilot/1/", "123451")
    make.send(rater, "/rate/pilot/1/", "523451", comment="<i>Second thoughts</i>")
    conversation = rated.raters.get(name="newcomer").submissions.get(number=1).conversation
    page = manager.get(f"/admin/studies/pilot/conversations/{conversation.pk}/")
    assert [s.submission.rater.name for s in page.context["review"].submissions] == [
        "r1",
        "r2",
        "r3",
        "newcomer",
    ]
    assert "&lt;i&gt;Second thoughts" in page.text
    assert [(c.old_value, c.new_value) for c in page.context["changes"]] == [(1, 5)]


def test_conversations_are_searched_in_any_script(study, manager):
    for words, found in (("RESTRUCTURE", "7"), ("الترقية", "ar-1"), ("café", "café-2")):
        rows = manager.get("/admin/studies/pilot/conversations/", {"q": words}).context["rows"]
        assert [row.key for row in rows] == [found]
