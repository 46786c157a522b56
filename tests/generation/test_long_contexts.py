"""Contexts of several turns that do not fit, at an endpoint that cuts them as Ollama does."""

import pytest

from tests import make
from tests.llm.endpoint import completion


def ollama(context, fingerprint="fp_ollama"):
    """Counts words, and drops the oldest messages until the rest fit, as in server/prompt.go."""

    def behave(request):
        system, *sizes = (len(one["content"].split()) + 4 for one in request.body["messages"])
        while len(sizes) > 1 and system + sum(sizes) > context:
            del sizes[0]
        usage = {"prompt_tokens": min(system + sum(sizes), context), "completion_tokens": 7}
        return 200, completion("So.")[1] | {"usage": usage, "system_fingerprint": fingerprint}, {}

    return behave


@pytest.fixture
def load(study, write):
    def load(sizes, word="sad"):
        speakers = ["Seeker", "Supporter"] * len(sizes)
        turns = (f"{who}: {f'{word} ' * size}" for who, size in zip(speakers, sizes, strict=False))
        file = write('id,context\na,"{}"'.format("\n".join(turns)))
        make.command("import_contexts", file, "--study", "s")

    return load


CUT = {
    "by_one_turn": ([200] * 21, "sad", ollama(4096)),
    "by_many_turns": ([200] * 31, "sad", ollama(4096)),
    "to_a_short_last_turn": ([2500, 20, 20], "sad", ollama(2048)),
    "with_short_tokens": ([700, 700, 700], "a", ollama(2048)),
    "within_the_last_turn": ([20, 20, 4200], "sad", ollama(4096)),
    "behind_a_proxy": ([200] * 31, "sad", ollama(4096, fingerprint=None)),
}


@pytest.mark.parametrize("case", CUT)
def test_a_context_that_lost_turns_is_a_failure(study, load, generate, endpoint, case):
    sizes, word, endpoint.behave = CUT[case]
    load(sizes, word)
    assert "1 prompt truncated" in generate("cedar", run=make.refusal)
    assert not study.conversations.exists()


@pytest.mark.parametrize(("turns", "requests"), [(3, 1), (19, 2)])
def test_a_context_that_fits_gets_its_reply(study, load, generate, endpoint, turns, requests):
    load([200] * turns)
    endpoint.behave = ollama(4096)
    generate("cedar")
    assert (study.conversations.count(), len(endpoint.requests)) == (1, requests)
