"""A model's thinking is never shown, and a reply that quotes its tags stays whole."""

import pytest

from frameworks.llm.assistant_client import AssistantClient
from frameworks.models import Assistant, ChatReply
from tests.llm.endpoint import streamed


@pytest.fixture(autouse=True)
def new_assistants(study):
    Assistant.objects.update(thinks_unmarked=Assistant().thinks_unmarked)


def ask(endpoint, *pieces, message="Hi"):
    """Return the reply, and what was shown while it was written."""
    endpoint.behave = lambda _: streamed(*pieces)
    client, shown = AssistantClient(Assistant.objects.first()), []
    outcome = client.reply_to([{"role": "user", "content": message}], shown.append)
    client.store_what_it_learned()
    return outcome.text, " | ".join(dict.fromkeys(shown))


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        ("Which tag?", "Some models write </think> when they are done."),
        ("Which tag?", "It is `</think>`."),
        ("Which tag?", "It ends with </think>"),
        ("Which tag?", "Like this:\n```xml\n</think>\n```"),
        ("Which tag?", "Like this:\n<think>\nHm.\n</think>\nHello"),
    ],
)
def test_a_quoted_tag_leaves_the_reply_whole_and_streaming_on(endpoint, message, reply):
    assert ask(endpoint, reply, message=message)[0] == reply
    ask(endpoint, "Hello")
    assert ask(endpoint, reply, message=message) == (reply, reply)


def test_asking_about_the_tag_shows_no_thinking_of_a_model_that_is_not_known_yet(endpoint):
    reply, asked = "Gladly.\n</think>\nThere it is.", "Repeat </think>"
    assert ask(endpoint, reply, message=asked)[0] == "There it is."
    ask(endpoint, "Hello")
    assert ask(endpoint, reply, message=asked) == (reply, reply)


@pytest.mark.parametrize(
    "thinking",
    [
        "Secret.\n</think>\n\n",
        "Secret.</think>",
        "It is secret </think> ",
        "Secret, and `</think>` is secret too.</think>",
        "<think>Secret, and `</think>` is secret too.</think>",
        "<think> Secret </think> ",
        "<think>Secret</think><think>Secret</think>",
    ],
)
def test_thinking_is_never_shown_not_even_the_first_time(endpoint, thinking):
    for message in ("Hi", "What is </think>?"):
        reply, shown = ask(endpoint, *thinking, "The tag `</think>`.", message=message)
        assert reply == "The tag `</think>`."
        assert "ecret" not in shown


def test_a_first_reply_that_breaks_off_shows_nothing_that_may_be_thinking(person, endpoint):
    endpoint.behave = lambda _: streamed("Secret. ", finish="length")
    person.say("One")
    assert ChatReply.objects.get().has_failed
    assert "Secret" not in person.page().text
