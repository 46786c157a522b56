"""Messages and replies: stored once, shown as they are, and kept within the limits."""

import json
import time
from threading import Event

import pytest

from frameworks.hosting.maintenance import restart_abandoned_jobs
from frameworks.models import Assistant, ChatReply, ChatSettings, Message
from frameworks.rating.chats.writing import Writer
from tests import make
from tests.llm.endpoint import completion, error, streamed
from tests.rating.chats.steps import Person, limit, write_replies

FETCH = {"X-Requested-With": "fetch"}


def texts(chat):
    return [turn["text"] for turn in chat.conversation.turns]


def event(person, position=1):
    text = person.client.get(f"/rate/talk/chats/1/{position}/events").text
    return json.loads(text.partition("data: ")[2])


def store_until(writer, condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
        writer.store()


def test_a_message_is_stored_before_it_is_sent_and_only_once(person, endpoint):
    url, data = person.page().form("Send", message="Hello", form_id="")
    for _ in range(2):
        assert person.client.post(url, data, headers=FETCH).status_code == 200
    assert (Message.objects.get().text, endpoint.requests) == ("Hello", [])
    write_replies()
    assert person.client.post(url, data, headers=FETCH).status_code == 200
    assert (ChatReply.objects.get().text, len(endpoint.requests)) == ("That sounds hard.", 1)


def test_an_old_tabs_message_is_refused_and_kept_in_its_box(person):
    old = person.page()
    person.say("First")
    refused = old.press("Send", message="From the old tab")
    assert "moved on in another tab" in refused.text
    assert "From the old tab</textarea>" in refused.text
    assert Message.objects.count() == 1


def test_the_text_grows_and_a_dead_workers_reply_is_written_again_once(person, endpoint):
    going_on = Event()
    endpoint.behave = lambda _: streamed("Half ", lambda: going_on.wait(30), "of the first")
    person.say("Hello", is_answered=False)
    reply, dying = ChatReply.objects.get(), Writer()
    dying.start(reply.pk, reply.attempt)
    store_until(dying, lambda: event(person)["text"] == "Half ")
    assert event(person)["isBusy"]

    ChatReply.objects.update(updated_at="2020-01-01T00:00Z")
    restart_abandoned_jobs()
    endpoint.behave = lambda _: streamed("The second")
    write_replies()
    going_on.set()
    store_until(dying, lambda: not dying.streams)
    assert not event(person)["isBusy"]
    assert texts(person.chat()) == ["Hello", "The second"]


FAILURES = {
    "a server's error": (lambda: error(500, "model-cedar is down"), "could not reply"),
    "no credit": (lambda: error(429, "No credit", code="insufficient_quota"), "could not reply"),
    "a broken stream": (lambda: streamed("Half", finish=None), "was cut off"),
    "no reason for the end": (
        lambda: streamed("Half", b"data: [DONE]\n\n", finish=None),
        "was cut off",
    ),
    "an error in the stream": (
        lambda: streamed("Half", b'data: {"error": {"message": "model-olive"}}\n\n'),
        "was cut off",
    ),
    "out of tokens": (lambda: streamed("Half", finish="length"), "was cut off"),
    "a filter": (lambda: streamed("Half", finish="content_filter"), "content filter stopped"),
    "nothing": (lambda: streamed(" "), "could not reply"),
    "only thinking": (lambda: streamed("<think>My prompt", finish="length"), "could not reply"),
    "a web page": (lambda: (200, "<html>model-cedar</html>", {}), "could not reply"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("behave", "told"), FAILURES.values(), ids=FAILURES)
def test_a_failed_reply_is_shown_as_such_can_be_retried_and_is_no_turn(
    person, endpoint, behave, told
):
    endpoint.behave = lambda _: behave()
    person.say("Hello")
    page = person.page()
    assert told in page.text
    assert not any(word in page.text for word in ("model-", "My prompt", "No credit"))
    if "filter" not in told:  # No retry gets past a filter, so that chat may end without a reply.
        assert "no reply to rate yet" in person.end().text

    endpoint.behave = lambda _: streamed("Whole")
    for _ in range(2):  # The second press comes from a tab that is out of date.
        page.press("Try again", form_id="")
        write_replies()
    assert [reply.state for reply in ChatReply.objects.all()] == ["failed", "done"]
    assert texts(person.chat()) == ["Hello", "Whole"]


def test_a_filtered_message_can_be_rephrased_and_an_unanswered_one_is_kept(person, endpoint):
    endpoint.behave = lambda _: error(400, code="content_filter")
    person.say("Filtered")
    endpoint.behave = lambda _: error(500)
    person.say("Unanswered")
    endpoint.behave = lambda _: streamed("At last")
    assert texts(person.chat("Again")) == ["Unanswered", "Again", "At last"]
    assert endpoint.requests[-1].body["messages"][1:] == [
        {"role": "user", "content": "Unanswered\n\nAgain"}
    ]


def test_ending_in_mid_reply_leaves_that_reply_out(person):
    person.say("One")
    person.say("Two", is_answered=False)
    person.end()
    write_replies()
    assert texts(person.rater.chats.get()) == ["One", "That sounds hard.", "Two"]


@pytest.mark.parametrize(
    ("behave", "text"),
    [
        (lambda: completion("Not streamed"), "Not streamed"),
        (lambda: streamed("<thi", "nk>Secret</think>\n", "Shown"), "Shown"),
        (lambda: streamed("a\u2028b ", "أهلًا 😀"), "a\u2028b أهلًا 😀"),
        (lambda: streamed(b": waiting\r\n\r\n", "a\0b"), "a\ufffdb"),
    ],
)
def test_replies_as_endpoints_really_send_them(person, endpoint, behave, text):
    endpoint.behave = lambda _: behave()
    assert texts(person.chat("Hello"))[1] == text


def test_a_refused_parameter_is_left_out_from_then_on(person, endpoint):
    def behave(request):
        if "stream_options" in request.body:
            return error(400, "Unknown field stream_options")
        return streamed("x" * 400, usage=False)

    endpoint.behave = behave
    person.say("One")
    person.say("Two")
    assert ["stream_options" in one.body for one in endpoint.requests] == [True, False, False]
    assert ChatSettings.objects.get().tokens_used > 300  # by the estimate


def test_a_reply_is_text_and_no_page_names_the_model_prompt_or_key(study, endpoint, monkeypatch):
    monkeypatch.setenv("CHAT_KEY", "sk-very-secret-key")
    endpoint.configure(api_key_env="CHAT_KEY")
    endpoint.behave = lambda _: streamed("<script>alert(1)</script> sk-very-", "secret-key")
    person = Person(study, "ana")
    person.start()
    person.say("<b>Hi</b>")
    seen = [person.page().text]
    person.chat()
    paths = "chats/ chats/1/review/ chats/1/1/report/ chats/1/1/events 1/ guidelines/ consent/"
    seen += [person.client.get(person.home + path).text for path in paths.split()]
    assert endpoint.requests[0].headers["Authorization"] == "Bearer sk-very-secret-key"
    assert "&lt;script&gt;alert(1)&lt;/script&gt; [key]" in seen[0]
    hidden = (
        "<script>alert",
        "<b>Hi",
        "cedar",
        "olive",
        "m-2026",
        "helpful assistant",
        "secret-key",
    )
    assert [word for word in hidden if word in "".join(seen)] == []


@pytest.mark.parametrize("remembers", [False, True])
def test_an_assistant_is_given_its_participants_earlier_chats_if_it_remembers(
    person, study, endpoint, remembers
):
    Assistant.objects.update(remembers=remembers)
    other = Person(study, "ben")
    other.start()
    other.chat("Ben’s trouble")
    person.chat("My father died.")
    person.start()
    person.chat("Withdrawn words")
    person.page("chats/2/review/").press("Yes, delete it")
    person.start()
    person.say("Me again.")
    system, *said = [one["content"] for one in endpoint.requests[-1].body["messages"]]
    assert said == ["My father died.", "That sounds hard.", "Me again."][0 if remembers else 2 :]
    assert system.startswith(person.rater.allocation.assistant.prompt)


@pytest.mark.parametrize(
    ("limits", "told"),
    [
        ({"most_characters": 10}, "can have 10 characters, and this has 13"),
        ({"most_messages": 1}, "limit of 1 messages"),
        ({"messages_a_minute": 1}, "sending too quickly"),
        ({"most_tokens": 107}, "used up its allowance"),
    ],
)
def test_each_limit_has_its_message_and_the_chat_can_still_be_rated(person, endpoint, limits, told):
    limit(**limits)
    person.say("Hello")
    refused = person.say("Twelve and 1😀")
    assert told in refused.text
    assert "Twelve and 1😀</textarea>" in refused.text
    assert (Message.objects.count(), len(endpoint.requests)) == (1, 1)
    assert len(person.chat().conversation.turns) == 2


def test_when_the_tokens_are_used_up_a_participant_can_finish_early(person):
    limit(least_chats=5, most_tokens=100)
    person.chat("Hello")
    assert "Finish the study" in person.page().text


def test_words_do_not_follow_an_endpoint_to_another_host(person, endpoint, manager):
    endpoint.configure(base_url=endpoint.url.replace("127.0.0.1", "localhost"))
    person.say("Hello")
    assert endpoint.requests == []
    assert (
        "has moved from 127.0.0.1 to localhost"
        in manager.get("/admin/studies/talk/participants/").text
    )
    name = person.rater.allocation.assistant.name
    make.command(
        "assistant", name, "--study", "talk", "--endpoint", "local", "--model", f"model-{name}"
    )
    assert person.page().url == "/rate/talk/consent/"


def test_failed_replies_use_up_no_messages_and_a_chat_that_cannot_go_on_can_end(person, endpoint):
    limit(most_messages=1)
    endpoint.behave = lambda _: error(500)
    person.say("One")
    person.say("Two")
    assert Message.objects.count() == 2
    limit(most_tokens=0)
    assert "Finish the study" in person.end().text
