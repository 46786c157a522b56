"""Noticing that an endpoint read only a part of a prompt."""

import pytest

from frameworks.models import Conversation, JudgeReply
from tests import make
from tests.judges.steps import ratings
from tests.llm.endpoint import answer, error
from tests.shared_rows import build_once

OLLAMA = {"system_fingerprint": "fp_ollama"}
ENGLISH, ARABIC, THAI = "sad", "حزين", "เสียใจ"


def counted(count, cached=None, written=40, **more):
    usage = {"prompt_tokens": count, "completion_tokens": written}
    usage["prompt_tokens_details"] = {"cached_tokens": cached}
    return 200, answer(2)[1] | {"usage": usage} | more, {}


@pytest.fixture
def ask_about(ask, endpoint):
    """A function that sends one prompt of `tokens` words to an endpoint that counts words."""

    def ask_about(tokens, reply, word=ENGLISH):
        endpoint.behave = lambda request: reply(len(request.prompt.split()))
        return ask(" ".join([word] * tokens))

    return ask_about


@pytest.fixture
def rate(judge, endpoint, write):
    """Like `ask_about`, but the function does a whole run of a judge."""

    def load(conversations):
        file = write("id,post,reply\n" + "".join(f"c{n},Hi,Oh\n" for n in range(conversations)))
        make.command("create_study", "t", "--framework", "one")
        make.command("import_conversations", file, "--study", "t")

    def rate(tokens, reply, word=ENGLISH, conversations=1, run=make.command):
        build_once(f"{conversations} short conversations", lambda: load(conversations))
        other_words = len(judge("--examples", 0, "--dry-run", slug="t").out.split()) - 1
        long = " ".join([word] * (tokens - other_words))
        turns = [{"role": "seeker", "text": "Hi"}, {"role": "supporter", "text": long}]
        Conversation.objects.filter(study__slug="t").update(turns=turns)
        endpoint.behave = lambda request: reply(len(request.prompt.split()))
        return judge("--examples", 0, slug="t", run=run)

    return rate


def cutting(context, to, **more):
    return lambda tokens: counted(tokens if tokens <= context else to, **more)


CUT = {
    "under_half_of_the_estimate": (6000, cutting(4096, 2050), ENGLISH),
    "under_half_whatever_the_count": (6000, lambda tokens: counted(tokens // 3), ENGLISH),
    "to_half_the_context": (4100, cutting(4096, 2050), ARABIC),
    "with_an_estimate_under_4000": (4100, cutting(4096, 2050), "a"),
    "by_a_few_tokens": (4100, cutting(4096, 4096), ENGLISH),
    "to_a_context_of_10000": (10_100, cutting(10_000, 9999), ENGLISH),
    "to_an_odd_context": (5000, cutting(3333, 3333), ENGLISH),
    "a_little_to_an_odd_context": (3400, cutting(3333, 3333, **OLLAMA), ENGLISH),
    "with_cached_tokens": (9000, cutting(4096, 2050, cached=2049), ENGLISH),
    "while_it_replies": (3900, cutting(4096, 2050, written=500, **OLLAMA), ENGLISH),
}


@pytest.mark.parametrize("case", CUT)
def test_a_truncated_prompt_is_noticed(ask_about, case):
    outcome = ask_about(*CUT[case])
    assert (outcome.failure, outcome.value) == ("truncated", None)
    assert "OLLAMA_CONTEXT_LENGTH" in outcome.reason


def test_a_truncated_prompt_is_stored_as_a_failure_and_no_rating(rate):
    assert "OLLAMA_CONTEXT_LENGTH" in rate(*CUT["by_a_few_tokens"], run=make.refusal)
    reply = JudgeReply.objects.get()
    assert (ratings(), reply.failure, reply.value) == ([], "truncated", None)


def refusing_more(tokens):
    return counted(tokens) if tokens <= 4096 else error(400, "Over the context length.")


WHOLE = {  # Each case ends with the number of requests that the endpoint should get.
    "long": (6100, counted, ENGLISH, 1),
    "no_count": (6100, lambda _: counted(None), ENGLISH, 1),
    "a_count_of_0": (6100, lambda _: counted(0), ENGLISH, 1),
    "cached_tokens_counted_apart": (6100, lambda n: counted(90, cached=n - 90), ENGLISH, 1),
    "arabic": (4200, counted, ARABIC, 2),
    "thai": (4200, counted, THAI, 2),
    "exactly_half_a_context": (2050, cutting(4096, 2050), ENGLISH, 2),
    "exactly_a_context_size": (4096, counted, ENGLISH, 2),
    "an_endpoint_that_refuses_more": (4096, refusing_more, ENGLISH, 2),
    "ollama_with_room": (3900, cutting(4096, 2050, **OLLAMA), ENGLISH, 2),
    "ollama_and_a_short_prompt": (1200, cutting(4096, 2050, **OLLAMA), ENGLISH, 1),
    "thinking_counted_as_prompt": (
        3000,
        lambda n: counted(n + 300 if n == 3000 else n, **OLLAMA),
        ENGLISH,
        3,
    ),
}


@pytest.mark.parametrize("case", WHOLE)
def test_a_whole_prompt_is_rated(ask_about, endpoint, case):
    *given, requests = WHOLE[case]
    outcome = ask_about(*given)
    assert (outcome.value, outcome.failure, len(endpoint.requests)) == (2, "", requests)


def test_a_language_with_long_tokens_is_tested_only_once(rate, endpoint):
    rate(4200, counted, THAI, conversations=4)
    assert (len(ratings()), len(endpoint.requests)) == (4, 5)
    assert JudgeReply.objects.count() == 4


def test_a_doubtful_reply_is_no_rating_while_its_test_fails(rate):
    rate(4096, lambda tokens: counted(tokens) if tokens == 4096 else error(503), run=make.refusal)
    assert (ratings(), JudgeReply.objects.get().failure) == ([], "error")


def test_the_run_goes_on_and_a_larger_context_gets_the_rest(rate, judge, endpoint):
    said = rate(6000, cutting(4096, 2050), conversations=4, run=make.refusal)
    assert "4 failed (prompt truncated)" in said
    assert "prompt truncated: 4)" in make.report("judges", "--study", "t")[0]["note"]
    endpoint.behave = lambda request: counted(len(request.prompt.split()))
    judge(slug="t")
    assert len(ratings()) == 4


def test_an_endpoint_can_switch_the_check_off(rate, endpoint):
    endpoint.configure(check_truncation=False)
    rate(6000, cutting(4096, 2050))
    assert (ratings(), len(endpoint.requests)) == ([2], 1)
