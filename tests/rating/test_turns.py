"""Rating each of the supporter's turns."""

from frameworks.models import Rating
from tests.rating.steps import answer_all

FIRST = "/rate/s/1/"


def test_each_supporter_turn_is_rated_and_then_the_whole(begin):
    client = begin("sense7", "a", "b", "c", "d")
    steps = client.get(FIRST).context["steps"]
    assert [(step.turn, len(step.questions)) for step in steps] == [(2, 8), (4, 8), (0, 7)]
    answer_all(client, **{"q-interest-4": "na", "q-interest": "5", "q-interest-1": "1"})
    interest = Rating.objects.filter(dimension__key="interest")
    assert dict(interest.values_list("turn", "value")) == {2: 3, 4: None, 0: 5}
    assert 'name="q-interest-4" value="na" checked' in client.get(FIRST).text


def test_forty_turns_can_be_left_and_resumed(begin):
    client = begin("sense7", *map(str, range(40)))
    answer_all(client, "", "draft", **{"q-overall-22": "2", "q-interest-40": "na"})
    asked = client.get(client.get("/rate/s/").url).context["questions"]
    assert {a.key: a.answer for a in asked if a.answer} == {"overall-22": 2, "interest-40": "na"}
    refused = answer_all(client, **{"q-overall-22": ""})
    assert "in turn 22 needs an answer" in refused.text
    answer_all(client)
    assert Rating.objects.count() == 20 * 8 + 7


def test_not_applicable_needs_a_framework_that_allows_it(begin):
    assert answer_all(begin("aeconvs", "a", "b"), "na").status_code == 422
