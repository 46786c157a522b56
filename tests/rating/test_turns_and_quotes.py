import json

import pytest

from frameworks.models import Quote, Rating
from frameworks.rating.quotes import found
from frameworks.studies.setup import create_study, update_study
from tests import make

FIRST = "/rate/s/1/"
HI = {"question": "empathy", "turn": 2, "start": 2, "end": 4, "text": "hi"}


@pytest.fixture
def begin(frameworks, write):
    def begin(framework, *texts, **settings):
        study = create_study("s", framework, **settings)
        roles = ["user", "assistant"] * len(texts)
        messages = [{"role": r, "content": text} for r, text in zip(roles, texts, strict=False)]
        file = write(json.dumps({"id": "c", "messages": messages}), "c.jsonl")
        make.command("import_conversations", file, "--study", "s")
        return make.rater(study)

    return begin


def send(client, value="3", action="submit", **more):
    answers = {f"q-{asked.key}": value for asked in client.get(FIRST).context["questions"]}
    return client.post(FIRST, make.form(client, FIRST, "", action) | answers | more)


def quotes():
    return list(Quote.objects.values_list("rating__dimension__key", "turn", "start", "end", "text"))


def test_each_supporter_turn_is_rated_and_then_the_whole(begin):
    client = begin("sense7", "a", "b", "c", "d")
    steps = client.get(FIRST).context["steps"]
    assert [(step.turn, len(step.questions)) for step in steps] == [(2, 8), (4, 8), (0, 7)]
    send(client, **{"q-interest-4": "na", "q-interest": "5", "q-interest-1": "1"})
    interest = Rating.objects.filter(dimension__key="interest")
    assert dict(interest.values_list("turn", "value")) == {2: 3, 4: None, 0: 5}
    assert 'name="q-interest-4" value="na" checked' in client.get(FIRST).text


def test_forty_turns_can_be_left_and_resumed(begin):
    client = begin("sense7", *map(str, range(40)))
    send(client, "", "draft", **{"q-overall-22": "2", "q-interest-40": "na"})
    asked = client.get(client.get("/rate/s/").url).context["questions"]
    assert {a.key: a.answer for a in asked if a.answer} == {"overall-22": 2, "interest-40": "na"}
    refused = send(client, **{"q-overall-22": ""})
    assert "in turn 22 needs an answer" in refused.text
    send(client)
    assert Rating.objects.count() == 20 * 8 + 7


def test_not_applicable_needs_a_framework_that_allows_it(begin):
    assert send(begin("aeconvs", "a", "b"), "na").status_code == 422


def test_a_quote_is_counted_in_code_points_and_follows_corrections(begin):
    client = begin("aeconvs", "hi", "😀 hi hi", quotes="optional")
    send(client, action="draft", quotes=json.dumps([HI]))
    assert (quotes(), json.loads(client.get(FIRST).context["quotes_json"])) == ([], [HI])
    send(client, quotes=json.dumps([HI, HI]))
    assert quotes() == [("empathy", 2, 2, 4, "hi")]
    send(client, quotes=json.dumps([HI | {"start": 5, "end": 7}]))
    assert quotes() == [("empathy", 2, 5, 7, "hi")]
    update_study(Rating.objects.first().submission.rater.study, quotes="off")
    send(client, "4")
    assert len(quotes()) == 1


def test_without_javascript_words_are_typed_and_ticked_away(begin):
    client = begin("aeconvs", "hi", "😀 hi", quotes="optional")
    refused = send(client, **{"words-fluency": "bye"}).text
    assert "is not in the text" in refused
    assert 'name="words-fluency" value="bye"' in refused
    send(client, quotes=json.dumps([HI]), **{"words-fluency": "hi", "unquote-0": "on"})
    assert quotes() == [("fluency", 2, 2, 4, "hi")]


def test_a_study_can_require_a_quote_above_the_lowest_point(begin):
    client = begin("aeconvs", "a", "😀 hi", quotes="required")
    assert "Empathy needs a quote" in send(client, "1", **{"q-empathy": "2"}).text
    assert send(client, "1", quotes=json.dumps([HI]), **{"q-empathy": "2"}).status_code == 302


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
    assert send(client, quotes=sent).status_code == 422
    assert [asked.answer for asked in client.get(FIRST).context["questions"]] == [3] * 3


def test_typed_words_match_in_any_case_and_are_stored_as_written():
    turns = [
        {"role": "seeker", "text": "x"},
        {"role": "supporter", "text": "Oh. I’m so\nSORRY (É)"},
    ]
    quote = found("q", "i'm so sorry (é)", turns)
    assert (quote["turn"], quote["start"], quote["text"]) == (2, 4, "I’m so\nSORRY (É)")
    assert found("q", "so glad", turns) is None
