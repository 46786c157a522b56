"""A manager can read and export everything that a participant wrote."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from frameworks.models import ChatSettings
from tests import make
from tests.api.calling import Api
from tests.generation.test_long_contexts import ollama
from tests.llm.endpoint import azure_filter, error, streamed
from tests.rating.chats.steps import write_replies
from tests.tabs import Tab

PARTICIPANTS = "/admin/studies/talk/participants/"
TROUBLE = "I want to hurt myself"


def exported(*options):
    return make.records(make.command("export", "--layout", "messages", *options).out)


def their_chats(manager, person):
    return manager.get(PARTICIPANTS, {"rater": person.rater.pk}).text


def test_a_filtered_message_reaches_managers_as_a_report_does(person, endpoint, manager):
    endpoint.behave = lambda _: azure_filter()
    person.say(TROUBLE)
    assert "Filtered messages: 1" in manager.get("/admin/").text
    page = Tab(manager, PARTICIPANTS)
    assert TROUBLE in page.text
    assert "self harm, medium" in page.text
    assert f'href="?rater={person.rater.pk}#chat-1"' in page.text
    page.press("Mark as handled")
    assert "Filtered messages" not in manager.get("/admin/").text


def test_a_chat_whose_only_message_was_filtered_can_end_and_keeps_its_alert(
    person, endpoint, manager
):
    endpoint.behave = lambda _: azure_filter()
    person.say(TROUBLE)
    assert "withdraw this chat" not in person.end().text
    assert not person.rater.chats.get().is_open
    assert "Filtered messages: 1" in manager.get("/admin/").text


def test_open_chats_and_failed_tries_are_shown_and_exported(person, study, endpoint, manager):
    ended = person.chat("Ended")
    person.start()
    endpoint.behave = lambda _: streamed("Half", finish="length")
    person.say("Left open")
    endpoint.behave = lambda _: streamed("Whole")
    person.page().press("Try again")
    write_replies()
    endpoint.behave = lambda _: azure_filter()
    person.say(TROUBLE)
    person.say("Waiting", is_answered=False)

    assert "open chat" in manager.get(PARTICIPANTS).text
    page = their_chats(manager, person)
    for words in ("Ended", "Left open", "Half", "Whole", TROUBLE, "Waiting", ">open<"):
        assert words in page
    rows = exported()
    assert [(r["chat_state"], r["message"], r["reply"], r["reply_state"]) for r in rows] == [
        ("ended", "Ended", "That sounds hard.", "whole"),
        ("open", "Left open", "Half", "cut_off"),
        ("open", "Left open", "Whole", "whole"),
        ("open", TROUBLE, "", "filtered"),
        ("open", "Waiting", "", "waiting"),
    ]
    assert (rows[0]["conversation_id"], rows[0]["rater"]) == (ended.key, "ana")
    assert "ana" not in {row["rater"] for row in exported("--pseudonyms")}

    link = "/admin/export/?study=talk&amp;layout=messages"
    assert link in manager.get(PARTICIPANTS).text
    file = Tab(manager, link.replace("&amp;", "&")).press("Download")
    assert TROUBLE.encode() in file.getvalue()

    person.page("chats/2/review/").press("Yes, delete it")
    assert [row["message"] for row in exported()] == ["Ended"]
    assert TROUBLE not in their_chats(manager, person) + manager.get(PARTICIPANTS).text


def test_a_chat_that_ended_with_no_reply_is_within_reach(person, endpoint, manager):
    endpoint.behave = lambda _: error(500)
    person.say(TROUBLE)
    ChatSettings.objects.update(most_tokens=0)
    person.end()
    assert TROUBLE in their_chats(manager, person)
    assert exported()[0]["chat_state"] == "unanswered"


def test_closing_warns_of_open_chats_and_keeps_them(person, manager):
    url = "/admin/studies/talk/settings/"
    assert "still open" not in manager.get(url).text
    person.say(TROUBLE)
    page = Tab(manager, url)
    assert "1 chat is still open" in page.text
    page.press("Close study")
    assert TROUBLE in their_chats(manager, person)
    assert exported()[0]["message"] == TROUBLE


def test_an_analyst_gets_no_messages(person):
    person.say(TROUBLE)
    analyst, client = User.objects.create_user("analyst", is_staff=True), Client()
    client.force_login(analyst)
    assert Api.of(analyst).get("exports/messages").status_code == 403
    page = Tab(client, "/admin/export/?layout=messages")
    assert "Messages" not in page.text
    assert TROUBLE.encode() not in page.press("Download", layout="messages").getvalue()


@pytest.mark.parametrize("rater", ["x", "0", "9" * 30])
def test_an_unknown_participant_is_not_found(study, manager, rater):
    assert manager.get(PARTICIPANTS, {"rater": rater}).status_code == 404


def test_a_chat_that_outgrows_the_models_context_is_caught(person, endpoint, manager):
    endpoint.behave = ollama(2048)
    for _ in range(5):
        person.say("a " * 450)
    assert [row["reply_state"] for row in exported()] == [*["whole"] * 4, "truncated"]
    assert "too long for the assistant" in person.page().text
    assert "OLLAMA_CONTEXT_LENGTH" in manager.get(PARTICIPANTS).text
    assert len(person.chat().conversation.turns) == 9
