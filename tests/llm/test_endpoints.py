"""The file endpoints.toml: its keys, their headers, and its prices."""

import json

import pytest

from frameworks.llm import endpoints
from frameworks.models import JudgeReply
from frameworks.refusal import Refusal
from tests import make
from tests.judges.steps import ONE

KEY = "sk-secret/0123456789"


def test_without_api_key_env_nothing_of_openais_is_sent(ask, endpoint, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Own: {KEY}\nAuthorization: Bearer {KEY}")
    ask()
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
    ("options", "sent"),
    [
        ({}, {"api-key": KEY, "Authorization": f"Bearer {KEY}"}),
        ({"api_key_header": "Ocp-Apim-Subscription-Key"}, {"Ocp-Apim-Subscription-Key": KEY}),
        ({"api_key_header": "authorization"}, {"Authorization": f"Bearer {KEY}"}),
    ],
)
def test_the_key_goes_in_the_header_that_a_gateway_wants(ask, endpoint, monkeypatch, options, sent):
    monkeypatch.setenv("LAB_KEY", KEY)
    endpoint.configure(api_key_env="LAB_KEY", **options)
    ask()
    headers = endpoint.requests[0].headers
    assert {name: headers[name] for name in sent} == sent
    assert str(headers).count(KEY) == len(sent)


def test_a_header_that_is_no_name_is_refused(judge, endpoint):
    endpoint.configure(api_key_header=f"api-key: {KEY}")
    said = judge("--dry-run", run=make.refusal)
    assert "name of a header" in said
    assert KEY not in said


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
def test_a_faulty_endpoints_file_is_refused_without_repeating_it(endpoint, given):
    endpoint.configure(**given)
    with pytest.raises(Refusal, match=r"endpoints\.toml") as refused:
        endpoints.named("local")
    assert KEY not in str(refused.value)


def with_prices(settings, line):
    with (settings.ATTUNE_HOME / "endpoints.toml").open("a") as file:
        file.write(f'\ncurrency = "EUR"\n[local.prices]\n{line}')


def test_the_estimate_is_in_money_with_a_price(judge, settings):
    with_prices(settings, '"m" = { input = 0, output = 1000 }')
    planned = judge("--examples=0", "--dry-run")
    assert "That costs about 1.30 EUR" in planned.out + planned.said  # 22 replies of 60 tokens


@pytest.mark.parametrize(
    "line", ["m = 2", "m = { input = 1 }", "gpt-4.1 = { input = 1, output = 2 }"]
)
def test_a_bad_price_is_refused(endpoint, settings, line):
    with_prices(settings, line)
    with pytest.raises(Refusal, match="needs each price as"):
        endpoints.named("local")
