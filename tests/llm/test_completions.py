"""A model's thinking: it is left out of the reply, and its tokens are counted."""

import pytest

from frameworks.models import JudgeReply
from tests.judges.steps import ONE, ratings
from tests.llm.endpoint import answer, completion


@pytest.mark.parametrize("tag", ["think", "thought"])
def test_thinking_is_passed_over_and_odd_characters_are_stored(judge, endpoint, tag):
    reply = f'<{tag}>{{"rating": 1}}?</{tag}>' + '{"reason": "a\\u0000\\ud800", "rating": "5"}'
    endpoint.behave = lambda _: completion(reply)
    judge(*ONE)
    assert (ratings(), JudgeReply.objects.get().reason) == ([5], "a\ufffd\ufffd")


def test_a_judge_may_quote_a_closing_tag(ask, endpoint):
    endpoint.behave = lambda _: completion('{"rating": 2, "reason": "It has </think> in it."}')
    assert ask().value == 2


@pytest.mark.parametrize(
    ("usage", "written"),
    [
        ({"total_tokens": 1623}, 1423),
        ({"total_tokens": 218}, 18),
        ({"total_tokens": 0}, 18),
        ({"total_tokens": 1218, "cache_read_input_tokens": 1000}, 18),
    ],
)
def test_thinking_that_only_the_total_includes_is_counted(ask, endpoint, usage, written):
    status, body, headers = answer(2)
    body["usage"] = {"prompt_tokens": 200, "completion_tokens": 18} | usage
    endpoint.configure(check_truncation=False)
    endpoint.behave = lambda _: (status, body, headers)
    assert ask().completion_tokens == written
