import json
import time
from itertools import repeat
from threading import Event

import pytest
from django.contrib.auth.models import User

from frameworks.judges import creation, planning, runs
from frameworks.llm import client
from frameworks.models import Judge, JudgeReply, JudgeRun, Rating
from tests import make
from tests.judges.endpoint import answer, completion, error, rated_number

KEY = "sk-secret/0123456789"
ONE = ("--examples", 0, "--limit", 1)


def ratings():
    return list(Rating.objects.filter(submission__origin="judge").values_list("value", flat=True))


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
def test_an_error_about_a_value_is_a_failure_and_gives_up_no_parameter(judge, endpoint, said):
    endpoint.behave = lambda _: error(400, said)
    assert "1 request to go" in judge(*ONE, run=make.refusal)
    assert (len(endpoint.requests), Judge.objects.get().refused) == (1, [])


def test_an_empty_quota_stops_the_run_ready_to_resume(judge, endpoint):
    quota = error(429, "You exceeded your current quota.", code="insufficient_quota")
    endpoint.behave = lambda request: quota if request.count == 3 else answer(2)
    assert "quota at local is used up" in judge("--limit", 5, run=make.refusal)
    assert (len(ratings()), len(endpoint.requests)) == (2, 3)
    judge("--limit", 5)
    assert (len(ratings()), len(endpoint.requests)) == (5, 6)


def test_an_ordinary_429_is_waited_out(judge, endpoint):
    times = []

    def busy_at_first(request):
        times.append(time.monotonic())
        return error(429, headers={"Retry-After": "1"}) if request.count == 1 else answer(2)

    endpoint.behave = busy_at_first
    judge(*ONE)
    assert (ratings(), JudgeReply.objects.count()) == ([2], 1)
    assert times[1] - times[0] >= 1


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
def test_anything_but_one_answer_on_the_scale_is_a_failure_that_can_be_retried(
    judge, endpoint, reply, failure
):
    endpoint.behave = lambda _: reply
    assert "Run this again" in judge(*ONE, run=make.refusal)
    assert (ratings(), JudgeReply.objects.get().failure) == ([], failure)
    endpoint.behave = lambda _: answer(3)
    judge(*ONE)
    assert (ratings(), JudgeReply.objects.count()) == ([3], 2)


@pytest.mark.parametrize("tag", ["think", "thought"])
def test_thinking_is_passed_over_and_odd_characters_are_stored(judge, endpoint, tag):
    reply = f'<{tag}>{{"rating": 1}}?</{tag}>' + '{"reason": "a\\u0000\\ud800", "rating": "5"}'
    endpoint.behave = lambda _: completion(reply)
    judge(*ONE)
    assert (ratings(), JudgeReply.objects.get().reason) == ([5], "a\ufffd\ufffd")


def test_a_time_out_and_a_503_are_tried_again(judge, endpoint):
    def unsteady(request):
        time.sleep(1.5 * (request.count == 1))
        return error(503) if request.count <= 2 else answer(4)

    endpoint.configure(timeout=1)
    endpoint.behave = unsteady
    judge(*ONE)
    assert (ratings(), len(endpoint.requests)) == ([4], 3)


def test_a_failing_endpoint_stops_the_run_and_bad_conversations_hold_up_no_others(judge, endpoint):
    endpoint.behave = lambda _: error(400, "Out of order.")
    assert "keeps failing" in judge(run=make.refusal)
    bad = set(map(rated_number, endpoint.requests))
    endpoint.behave = lambda request: error(400) if rated_number(request) in bad else answer(1)
    judge(run=make.refusal)
    assert (len(bad), len(ratings())) == (3, 22 - 3 - 3)


@pytest.mark.parametrize(("repeats", "requests"), [(1, 3), (20, 12)])
def test_a_hanging_endpoint_stops_a_run_in_the_browser(
    study, endpoint, monkeypatch, repeats, requests
):
    """The worker's time runs out during every request, so each has a task of its own."""
    over = Event()
    endpoint.configure(concurrency=1, timeout=0.1)
    endpoint.behave = lambda _: over.wait(30) and answer(2)
    monkeypatch.setattr(client, "BACKOFF", ())
    monkeypatch.setattr(runs, "ATTEMPT_SECONDS", 0.1)
    creation.store(
        judge := creation.draft(study, "j", creation.Recipe("local", "m", repeats=repeats))
    )
    runs.begin(planning.plan(judge), User.objects.create(username="manager"))
    while (run := JudgeRun.objects.get()).is_busy and run.failed <= requests:
        runs.work.call(run.pk, run.attempt)
    over.set()
    assert (run.state, run.failed) == ("stopped", requests)
    assert "keeps failing. No answer within 0.1 seconds" in run.message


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


def test_without_api_key_env_nothing_of_openais_is_sent(judge, endpoint, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Own: {KEY}\nAuthorization: Bearer {KEY}")
    judge(*ONE)
    headers = endpoint.requests[0].headers
    assert (headers["Authorization"], KEY in str(headers)) == ("Bearer none", False)


@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_key_is_sent_and_never_stored_or_shown(judge, endpoint, monkeypatch, caplog, status):
    endpoint.configure(api_key_env="LAB_KEY")
    assert "LAB_KEY, which is not set" in judge(*ONE, run=make.refusal)
    monkeypatch.setenv("LAB_KEY", KEY)
    escaped = KEY.replace("/", "\\/")
    endpoint.behave = lambda _: (status, f'["{KEY}", "{escaped}"]', {})
    said = judge(*ONE, run=make.refusal)
    assert endpoint.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert "0123456789" not in said + caplog.text + json.dumps(
        list(JudgeReply.objects.values()), default=str
    )


@pytest.mark.parametrize(
    "given",
    [
        {"api_key": KEY},
        {"api_key_env": KEY},
        {"base_url": f"http://me:{KEY}@127.0.0.1/v1"},
        {"base_url": f"http://127.0.0.1/v1?key={KEY}"},
        {"base_url": "127.0.0.1"},
        {"concurrency": 0},
        {"timeout": "long"},
        {"check_truncation": "no"},
    ],
)
def test_a_faulty_endpoints_file_is_refused_without_repeating_it(judge, endpoint, given):
    endpoint.configure(**given)
    said = judge("--dry-run", run=make.refusal)
    assert "endpoints.toml" in said
    assert KEY not in said
