"""Pairs and preferences through the API."""

from tests import pairs


def test_pairs_are_made_listed_and_rated(api):
    pairs.unpaired(contexts=3)
    assert api.post("studies/ab/pairs").json()["pairs"] == 3
    listed = api.every("studies/ab/pairs", limit=2)
    assert [one["versus"] for one in listed] == ["c0-birch", "c1-birch", "c2-birch"]
    assert len(api.every("studies/ab/conversations")) == 6

    given = {"conversation_id": "c1-birch", "versus": "c1-alder", "left": "c1-birch"}
    given |= {"rater": "ana", "dimension": "empathy", "value": "better"}
    assert api.post("studies/ab/ratings", [given]).json()["new"] == 1
    [rating] = api.every("studies/ab/ratings", conversation_id="c1-birch")
    assert rating == rating | listed[1] | {"value": "worse", "score": 0, "left": "c1-birch"}
    assert api.post("studies/ab/ratings", [rating]).json()["same"] == 1


def test_a_framework_says_whether_it_allows_ties(api):
    pairs.unpaired(contexts=1)
    questions = api.get("frameworks/preference").json()["dimensions"]
    assert [(q["type"], q["allows_ties"]) for q in questions] == [
        ("preference", True),
        ("preference", False),
    ]
