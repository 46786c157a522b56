"""Replies that give no rating."""

import pytest

from frameworks.models import JudgeReply, Study
from tests import make
from tests.judges.steps import ONE, ratings
from tests.llm.endpoint import answer, azure_filter, completion, error


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (completion("", "length"), "cut_off"),
        (completion('{"rating": 3}', "length"), "cut_off"),
        (completion('<think>maybe {"rating": 2} but'), "cut_off"),
        (completion('<thought>maybe {"rating": 2} but'), "cut_off"),
        (completion('{"rating": 2}', "error"), "error"),
        (completion(None, refusal="I cannot."), "refusal"),
        (completion("", "content_filter"), "refusal"),
        *((answer(value), "off_scale") for value in (6, 3.5, True, None, "good", [3])),
        (completion("I would say 4."), "unreadable"),
        (completion('{"rating": 2} or {"rating": 4}'), "unreadable"),
        (completion('{"rating": 2, "rating": 4}'), "unreadable"),
        ((200, "<html>Sign in to this Wi-Fi</html>", {}), "error"),
        ((200, {"choices": []}, {}), "error"),
        (error(500), "error"),
    ],
)
def test_anything_but_one_answer_on_the_scale_is_a_failure(ask, endpoint, reply, failure):
    endpoint.behave = lambda _: reply
    outcome = ask()
    assert (outcome.value, outcome.failure) == (None, failure)


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (completion('{"rating": 3}', "length"), "cut_off"),
        (completion(None, refusal="I cannot."), "refusal"),
        (answer(6), "off_scale"),
        (completion("I would say 4."), "unreadable"),
        (error(500), "error"),
    ],
)
def test_each_kind_of_failure_is_stored_and_can_be_retried(judge, endpoint, reply, failure):
    endpoint.behave = lambda _: reply
    assert "Run this again" in judge(*ONE, run=make.refusal)
    assert (ratings(), JudgeReply.objects.get().failure) == ([], failure)
    endpoint.behave = lambda _: answer(3)
    judge(*ONE)
    assert (ratings(), JudgeReply.objects.count()) == ([3], 2)


def test_an_open_report_hears_of_a_failure_and_forgets_one_that_was_answered(judge, endpoint):
    endpoint.behave = lambda _: azure_filter()
    judge(*ONE, run=make.refusal)
    before = Study.objects.get(slug="s").revision
    judge(*ONE, run=make.refusal)
    assert Study.objects.get(slug="s").revision > before
    endpoint.behave = lambda _: answer(2)
    judge(*ONE)
    assert make.report("judges", "--study", "s")[0]["note"] == ""
