"""Choices in a framework's file, and what their stored numbers mean."""

import tomllib
from itertools import combinations

import numpy as np
import pytest
from django.utils import translation

from frameworks.models import Conversation, Kind, Origin, rating_writes
from frameworks.models.framework import asked_after
from frameworks.rating.questions import questions_on
from frameworks.refusal import Refusal
from frameworks.studies.frameworks.changes import save_framework
from frameworks.studies.frameworks.files import framework_file, parse
from tests import make

pytestmark = pytest.mark.django_db


@pytest.fixture
def document():
    return tomllib.loads((make.INPUTS / "coding.toml").read_text("utf-8"))


def saved(document):
    return save_framework(*parse(document))[0]


def by_key(framework):
    return {one.key: one for one in framework.dimensions.all()}


def test_a_framework_with_choices_is_written_as_it_was_read(document):
    framework = saved(document)
    assert parse(tomllib.loads(framework_file(framework))) == parse(document)
    with translation.override("ar"):
        options = by_key(framework)["behaviour"].translated.answers.options
    assert options[2] == ("reflection", "انعكاس", "Says back what was meant.")


def test_every_set_of_options_has_its_own_number(document):
    topics = by_key(saved(document))["topics"].answers
    sets = [list(own) for size in (1, 2, 3) for own in combinations(topics.numbers, size)]
    values = [topics.value_of(own) for own in sets]
    assert [topics.keys_of(value) for value in values] == sets
    assert list(topics.includes(np.array(values), "family")) == ["family" in own for own in sets]
    assert topics.in_files(topics.value_of([])) == "none"
    assert topics.in_files(topics.value_of(["health", "work"])) == "work|health"
    assert [topics.value_of(["none", "work"]), topics.value_of(["sport"])] == [None, None]
    assert [topics.holds(value) for value in (0, 7, 8, 1.5, -1)] == [True, True] + [False] * 3


def test_once_rated_options_can_be_added_moved_and_reworded_but_not_removed(document):
    behaviour = by_key(saved(document))["behaviour"]
    study = make.study("coded", "coding")
    key = study.raters.create(name="a", kind=Kind.EXPERT).pk, study.conversations.first().pk
    advice = behaviour.answers.value_of(["advice"])
    given = rating_writes.compare(study, {key: {(behaviour.pk, 2): advice}})
    rating_writes.write(study, given, origin=Origin.IMPORT)

    table = document["dimensions"][0]
    del table["translations"]
    table["options"] = ["silence", "praise", "reflection", {"key": "advice", "label": "Tip"}]
    copy, why = save_framework(*parse(document))
    assert (copy.key, why.endswith("This would remove question.")) == ("coding_2", True)
    table["options"].append("question")
    framework = saved(document)
    assert framework.key == "coding"
    assert by_key(framework)["behaviour"].answers.in_words(advice) == "Tip"


def test_a_question_is_asked_of_its_speaker_and_after_its_condition(document):
    dimensions = by_key(saved(document))
    turns = [{"role": role, "text": "Hm"} for role in ("seeker", "supporter")]
    asked = questions_on(Conversation(turns=turns), dimensions.values())
    assert [q.key for q in asked] == ["response-1", "behaviour-2", "depth-2", "topics", "warmth"]
    value_of = dimensions["behaviour"].answers.value_of
    for answer, is_asked in (("reflection", True), ("advice", False), ("", False)):
        after = asked_after(dimensions.values(), {"behaviour": value_of([answer])})
        assert (dimensions["depth"] in after) == is_asked


@pytest.mark.parametrize(
    ("at", "change", "message"),
    [
        (0, {"type": "rank"}, "must be one of scale, choice, choices and"),
        (0, {"scale": {"min": 1, "max": 3}}, "unknown entry “scale”"),
        (2, {"options": ["one"]}, "2 to 50 options"),
        (2, {"options": ["a", "A"]}, "twice"),
        (2, {"options": ["a|b", "c"]}, "may hold"),
        (2, {"options": ["a", 2]}, "must be text"),
        (2, {"options": ["a", "N/A"]}, "allows_not_applicable"),
        (2, {"options": [{"key": "a", "label": "x"}, {"key": "b", "label": "a"}]}, "called “a”"),
        (2, {"speaker": "client"}, "supporter, seeker or both"),
        (3, {"options": ["a", "None"]}, "always offered"),
        (3, {"options": list(map(str, range(41)))}, "at most 40"),
        (0, {"options": ["reflection", "b"]}, "as many options"),
        (1, {"only_if": {"response": ["change"]}}, "not an earlier"),
        (1, {"only_if": {"behaviour": ["echo"]}}, "question, advice, reflection and praise"),
        (1, {"speaker": "both"}, "not asked everywhere"),
        (4, {"only_if": {"behaviour": ["advice"]}}, "not asked everywhere"),
    ],
)
def test_a_faulty_question_is_refused_with_its_cause(document, at, change, message):
    document["dimensions"][at] |= change
    with pytest.raises(Refusal, match=message):
        parse(document)
