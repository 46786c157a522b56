"""Errors in the shapes that OpenRouter, Gemini, OpenAI and Azure give them."""

import pytest

from frameworks.models import Judge
from frameworks.refusal import Refusal
from tests import make
from tests.judges.steps import ratings
from tests.llm.endpoint import answer, azure_filter, completion, error, rated_number

MODERATION = {"reasons": ["self-harm"], "flagged_input": "my temperature, my API key"}


FILTERS = {
    "openrouter": error(403, "Flagged.", code=403, metadata=MODERATION),
    "openrouter_in_200": error(200, "Flagged.", code=403, metadata=MODERATION),
    "openrouter_for_a_provider": error(
        400, "Provider returned error", code=400, metadata={"raw": '{"code": "content_filter"}'}
    ),
    "gemini": (200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, {}),
    "gemini_after_a_rating": completion('{"rating": 2}', "content_filter: OTHER"),
    "openai": error(400, "Against the usage policy.", code="invalid_prompt"),
    "azure": error(400, "Filtered.", code="content_filter", param="prompt"),
}


def in_a_list(status, message):
    return status, [{"error": {"code": status, "message": message}}], {}


def gateway(status, message):
    return status, {"statusCode": status, "message": message}, {}


def filtered_reply():
    status, body, headers = completion(None, "content_filter")
    found = {"self_harm": {"filtered": True, "severity": "medium"}, "hate": {"filtered": False}}
    body["choices"][0]["content_filter_results"] = found
    return status, body, headers


@pytest.mark.parametrize("service", FILTERS)
def test_each_services_filter_is_recognised(ask, endpoint, service):
    endpoint.behave = lambda _: FILTERS[service]
    outcome = ask()
    assert (outcome.failure, outcome.value, len(endpoint.requests)) == ("refusal", None, 1)


def test_a_filter_is_a_counted_failure_and_holds_up_no_run(judge, endpoint):
    endpoint.behave = lambda request: FILTERS["openrouter"] if request.count <= 4 else answer(2)
    assert "4 failed (filtered or refused)" in judge("--limit", 6, run=make.refusal)
    assert (len(ratings()), len(endpoint.requests)) == (2, 6)

    flagged = set(map(rated_number, endpoint.requests[:4]))
    endpoint.behave = lambda r: FILTERS["openrouter"] if rated_number(r) in flagged else answer(2)
    judge("--limit", 8, run=make.refusal)
    row = make.report("judges", "--study", "s")[0]
    assert (row["n"], row["failures"], row["unanswered"], row["refusals"]) == (4, 8, 4, 4)
    assert "got no answer (4 on 4 conversations; filtered or refused: 4)" in row["note"]


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        (azure_filter(), "(self harm, medium)"),
        (filtered_reply(), "(self harm, medium)"),
        (error(403, metadata={"reasons": ["self-harm"], "flagged_input": "x"}), "(self-harm)"),
        (error(400, code="content_filter", innererror={"content_filter_result": [1]}), "it: No."),
    ],
)
def test_a_filters_category_is_kept(ask, endpoint, reply, named):
    endpoint.behave = lambda _: reply
    assert named in ask().reason


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (in_a_list(400, "Please pass a valid API key"), "refused access (400)"),
        (error(400, "API key expired. Please renew the API key."), "refused access (400)"),
        (error(401, "User not found.", code=401), "refused access (401)"),
        (error(403, "Key limit exceeded", code=403), "refused access (403)"),
        (error(403, "Blocked for breaking our content policy."), "refused access (403)"),
        (error(200, "User not found.", code=401), "refused access (401)"),
        (error(200, "Insufficient credits.", code=402), "answered 402: Insufficient credits."),
        (error(200, code="insufficient_quota"), "quota at local is used up"),
        (in_a_list(404, "No such model."), "answered 404: No such model. Check"),
    ],
)
def test_an_error_that_every_request_would_meet_is_a_refusal(ask, endpoint, reply, said):
    endpoint.behave = lambda _: reply
    with pytest.raises(Refusal) as refused:
        ask()
    assert said in str(refused.value)
    assert len(endpoint.requests) == 1


def test_a_403_stops_the_run_with_the_services_reason(judge, endpoint):
    endpoint.behave = lambda _: error(403, "Public access is disabled.")
    assert "Public access is disabled" in judge(run=make.refusal)
    assert (len(endpoint.requests), Judge.objects.count()) == (1, 0)


@pytest.mark.parametrize(
    "message",
    [
        "Token quota is exceeded. Try again in 21 minutes and 33 seconds.",
        "Out of call volume quota. Quota will be replenished in 00:38:05.",
    ],
)
def test_a_spent_quota_is_not_taken_for_a_bad_key(judge, endpoint, message):
    endpoint.behave = lambda request: gateway(403, message) if request.count == 2 else answer(2)
    said = judge("--limit", 3, run=make.refusal)
    assert "quota at local is used up" in said
    assert message in said
    assert (len(ratings()), len(endpoint.requests)) == (1, 2)


@pytest.mark.parametrize(
    "first",
    [
        error(200, code=429, headers={"Retry-After": "0"}),
        error(200, code=502),
        error(200, code=400, message="This model has no temperature."),
        (200, {"error": "Overloaded"}, {}),
        (200, {"choices": [{"finish_reason": "error", "error": {"code": 502}}]}, {}),
    ],
)
def test_an_error_inside_a_200_is_treated_by_its_code(ask, endpoint, first):
    endpoint.behave = lambda request: first if request.count == 1 else answer(2)
    outcome = ask()
    assert (outcome.value, outcome.failure, len(endpoint.requests)) == (2, "", 2)


@pytest.mark.parametrize("reply", [in_a_list(400, "Too long."), error(200, "Too long.", code=400)])
def test_a_failure_gives_the_endpoints_own_message(ask, endpoint, reply):
    endpoint.behave = lambda _: reply
    assert ask().reason == "The endpoint answered 400: Too long."
