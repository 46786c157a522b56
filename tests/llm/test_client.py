"""How the client adapts to refused parameters, waits, and tries again."""

import time
from itertools import repeat

import pytest

from frameworks.models import Judge, JudgeReply
from tests import make
from tests.judges.steps import ONE, ratings
from tests.llm.endpoint import answer, completion, error


def test_refused_parameters_are_adapted_once_and_what_was_sent_is_recorded(judge, endpoint):
    def picky(request):
        if "max_tokens" in request.body:
            return error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
        if "temperature" in request.body:
            return error(400, "Only the default (1) value of 'temperature' is supported.")
        if request.body["response_format"]["type"] == "json_schema":
            return error(422, "This response_format type is unavailable now")
        return completion('Sure!\n```json\n{"reason": "Kind {very}.", "rating": 4}\n```')

    endpoint.behave = picky
    assert "refused json_schema, max_tokens and temperature" in judge("--limit", 3).said
    assert (ratings(), len(endpoint.requests)) == ([4] * 3, 3 + 3)
    sent = {"model": "m", "max_completion_tokens": 2000, "response_format": {"type": "json_object"}}
    assert [reply.sent for reply in JudgeReply.objects.all()] == [sent] * 3
    assert make.report("judges", "--study", "s")[0]["temperature"] is None


@pytest.mark.parametrize(
    "said",
    [
        "'max_tokens' is too large for the context length.",
        "max_tokens must be less than or equal to 4096",
        "temperature: range: 0..1",
        "Generated JSON does not match the expected schema.",
    ],
)
def test_an_error_about_a_value_is_a_failure_and_is_not_sent_again(ask, endpoint, said):
    endpoint.behave = lambda _: error(400, said)
    assert (ask().failure, len(endpoint.requests)) == ("error", 1)


def test_an_error_about_a_value_gives_up_no_parameter(judge, endpoint):
    endpoint.behave = lambda _: error(400, "temperature: range: 0..1")
    assert "1 request to go" in judge(*ONE, run=make.refusal)
    assert (len(endpoint.requests), Judge.objects.get().refused) == (1, [])


def test_an_empty_quota_stops_the_run_ready_to_resume(judge, endpoint):
    quota = error(429, "You exceeded your current quota.", code="insufficient_quota")
    endpoint.behave = lambda request: quota if request.count == 3 else answer(2)
    assert "quota at local is used up" in judge("--limit", 5, run=make.refusal)
    assert (len(ratings()), len(endpoint.requests)) == (2, 3)
    judge("--limit", 5)
    assert (len(ratings()), len(endpoint.requests)) == (5, 6)


@pytest.mark.slow
def test_an_ordinary_429_is_waited_out(judge, endpoint):
    times = []

    def busy_at_first(request):
        times.append(time.monotonic())
        return error(429, headers={"Retry-After": "1"}) if request.count == 1 else answer(2)

    endpoint.behave = busy_at_first
    judge(*ONE)
    assert (ratings(), JudgeReply.objects.count()) == ([2], 1)
    assert times[1] - times[0] >= 1


@pytest.mark.slow
def test_a_time_out_and_a_503_are_tried_again(judge, endpoint):
    def unsteady(request):
        time.sleep(1.5 * (request.count == 1))
        return error(503) if request.count <= 2 else answer(4)

    endpoint.configure(timeout=1)
    endpoint.behave = unsteady
    judge(*ONE)
    assert (ratings(), len(endpoint.requests)) == ([4], 3)


@pytest.mark.slow
def test_a_reply_of_endless_spaces_times_out(judge, endpoint):
    endpoint.configure(timeout=0.1)
    endpoint.behave = lambda _: (200, repeat(b" ", 10**7), {})
    assert "No answer within 0.1 seconds" in judge(*ONE, run=make.refusal)


def test_a_wrong_model_or_a_redirect_stops_at_once_and_leaves_the_name_free(judge, endpoint):
    endpoint.behave = lambda _: error(404, "No model m.")
    assert "No model m." in judge(run=make.refusal)
    endpoint.behave = lambda _: error(307, headers={"Location": f"{endpoint.url}/elsewhere"})
    assert "redirects" in judge(run=make.refusal)
    assert (len(endpoint.requests), Judge.objects.count()) == (2, 0)


@pytest.mark.parametrize("ending", ["", "/"])
def test_a_request_goes_to_the_route_under_the_address_and_returns_no_cookie(
    judge, endpoint, ending
):
    endpoint.configure(base_url=endpoint.url + ending, concurrency=1)
    endpoint.behave = lambda _: (*answer(2)[:2], {"Set-Cookie": "visitor=1"})
    judge("--limit", 2)
    sent = [(one.path, one.headers["Cookie"]) for one in endpoint.requests]
    assert sent == [("/v1/chat/completions", None)] * 2
