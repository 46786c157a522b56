"""Quotes that a rater gives as evidence."""

import json

import pytest

from frameworks.models import Quote, Rating
from frameworks.rating.quotes import found
from frameworks.studies.setup import update_study
from tests.rating.steps import answer_all

FIRST = "/rate/s/1/"
HI = {"question": "empathy", "turn": 2, "start": 2, "end": 4, "text": "hi"}


def quotes():
    return list(Quote.objects.values_list("rating__dimension__key", "turn", "start", "end", "text"))


def test_a_quote_is_counted_in_code_points_and_follows_corrections(begin):
    client = begin("aeconvs", "hi", "😀 hi hi", quotes="optional")
    answer_all(client, action="draft", quotes=json.dumps([HI]))
    assert (quotes(), json.loads(client.get(FIRST).context["quotes_json"])) == ([], [HI])
    answer_all(client, quotes=json.dumps([HI, HI]))
    assert quotes() == [("empathy", 2, 2, 4, "hi")]
    answer_all(client, quotes=json.dumps([HI | {"start": 5, "end": 7}]))
    assert quotes() == [("empathy", 2, 5, 7, "hi")]
    update_study(Rating.objects.first().submission.rater.study, quotes="off")
    answer_all(client, "4")
    assert len(quotes()) == 1


def test_without_javascript_words_are_typed_and_ticked_away(begin):
    client = begin("aeconvs", "hi", "😀 hi", quotes="optional")
    refused = answer_all(client, **{"words-fluency": "bye"}).text
    assert "is not in the text" in refused
    assert 'name="words-fluency" value="bye"' in refused
    answer_all(client, quotes=json.dumps([HI]), **{"words-fluency": "hi", "unquote-0": "on"})
    assert quotes() == [("fluency", 2, 2, 4, "hi")]


def test_a_study_can_require_a_quote_above_the_lowest_point(begin):
    client = begin("aeconvs", "a", "😀 hi", quotes="required")
    assert "Empathy needs a quote" in answer_all(client, "1", **{"q-empathy": "2"}).text
    assert answer_all(client, "1", quotes=json.dumps([HI]), **{"q-empathy": "2"}).status_code == 302


@pytest.mark.parametrize(
    "sent",
    [
        "{",
        "7",
        "[7]",
        '{"a": 1}',
        json.dumps([HI | {"text": "no"}]),
        json.dumps([HI | {"turn": "2"}]),
    ],
)
def test_a_quote_that_is_not_in_the_text_is_refused_and_the_answers_kept(begin, sent):
    client = begin("aeconvs", "a", "😀 hi", quotes="optional")
    assert answer_all(client, quotes=sent).status_code == 422
    assert [asked.answer for asked in client.get(FIRST).context["questions"]] == [3] * 3


def test_typed_words_match_in_any_case_and_are_stored_as_written():
    turns = [
        {"role": "seeker", "text": "x"},
        {"role": "supporter", "text": "Oh. I’m so\nSORRY (É)"},
    ]
    quote = found("q", "i'm so sorry (é)", turns)
    assert (quote["turn"], quote["start"], quote["text"]) == (2, 4, "I’m so\nSORRY (É)")
    assert found("q", "so glad", turns) is None
