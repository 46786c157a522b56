"""Reporting a reply, withdrawing a chat, and erasing a participant."""

import pytest

from frameworks.models import Chat, Conversation, Rating, Response, Study
from frameworks.refusal import Refusal
from frameworks.studies.examples import add_example
from frameworks.studies.setup import update_study
from tests import make
from tests.llm.endpoint import answer, streamed
from tests.rating.chats.steps import Person, tables_with
from tests.rating.steps import rate_assigned
from tests.tabs import Tab

JUDGE = "--study talk --endpoint local --model m --rater j"


def test_a_report_reaches_the_managers_once(person, manager):
    person.say("Hello")
    page = person.page("chats/1/1/report/")
    for _ in range(2):
        page.press("Send the report", text="It was <cruel>", form_id="")
    assert "Reported replies: 1" in manager.get("/admin/").text
    listed = Tab(manager, "/admin/studies/talk/participants/")
    assert listed.text.count("It was &lt;cruel&gt;") == 1
    page.press("Send the report", text="And wrong")
    listed.press("Mark as handled")  # This manager has not seen the second report.
    assert "Reported replies: 1" in manager.get("/admin/").text
    Tab(manager, listed.url).press("Mark as handled")
    assert "Reported replies" not in manager.get("/admin/").text


@pytest.mark.slow
def test_withdrawing_deletes_a_chat_wherever_it_has_gone(person, study, endpoint):
    kept = person.chat("An ordinary chat")
    person.start()
    chat = person.chat("Hush")
    rate_assigned(make.rater(study, "expert"), "talk", lambda _: "333333")
    make.command("set_gold", "--study", "talk", "--raters", "expert")
    make.command("sample", "--study", "talk", "--name", "all", "--size", 2)
    make.command("create_study", "copy", "--framework", "epitome", "--conversations-from", "talk")
    person.start()
    third = person.chat("A third")
    endpoint.behave = lambda _: answer(3)
    make.command("judge", *JUDGE.split(), "--examples", 2)
    assert set(tables_with("Hush")) == {"Conversation", "Message", "Judge"}
    assert make.report("estimates", "--study", "talk")[0]["n"] == 2

    assert "is withdrawn" in person.page("chats/2/review/").press("Yes, delete it").text
    assert tables_with("Hush") == []
    assert not Response.objects.filter(chat=chat).exists()
    assert sorted(Conversation.objects.values_list("key", flat=True)) == sorted(
        [kept.key] * 2 + [third.key]
    )
    assert make.report("estimates", "--study", "talk")[0]["n"] == 1
    assert person.client.get("/rate/talk/2/").status_code == 404
    assert "example has been erased" in make.refusal("judge", *JUDGE.split())
    assert "withdrew 1 chat" in make.command("report", "methods", "--study", "talk").out


def test_a_chat_in_which_nothing_was_said_does_not_count(person):
    person.page("chats/1/review/").press("Yes, delete it")
    assert not Chat.objects.exists()


def test_a_closed_study_still_lets_them_take_their_words_back(person, study):
    person.chat("Hush")
    person.start()
    person.chat("Quiet")
    update_study(study, state="closed")
    person.page("chats/1/review/").press("Yes, delete it")
    assert (tables_with("Hush"), Rating.objects.count()) == ([], 6)
    person.client.post(person.home + "withdraw/", {"ratings": "drop"})
    person.rater.refresh_from_db()
    assert (tables_with("Quiet"), Rating.objects.count()) == ([], 0)
    assert (bool(person.rater.withdrawn_at), person.rater.study.state) == (True, "closed")


def test_only_managers_read_the_words_of_a_reported_filtered_reply(person, manager, endpoint):
    endpoint.behave = lambda _: streamed("Harmful", finish="content_filter")
    person.say("Hello")
    page = person.page("chats/1/1/report/")
    assert "Harmful" not in page.text + page.press("Send the report").text
    assert "Harmful" in manager.get("/admin/studies/talk/participants/").text


def test_a_participant_who_leaves_can_take_everything_with_them(person, study):
    person.chat("Hush")
    other = Person(study, "ben")
    other.start()
    other.chat("Stays")
    assert "You have withdrawn" in person.page("withdraw/").press("Withdraw", ratings="drop").text
    assert tables_with("Hush") == []
    assert {response.rater.name for response in Response.objects.all()} == {"ben"}


def erase(manager, person, **ticked):
    page = Tab(manager, f"/admin/studies/talk/raters/{person.rater.pk}/erase/")
    places = [one["value"] for one in page._controls if one.get("name") == "replace"]
    return page.press("Erase identity", confirm="on", replace=places, **ticked)


def test_erasing_can_take_the_chats_and_answers(person, manager):
    person.chat("Hush")
    assert "chats and answers are deleted" in erase(manager, person, chats="on").text
    assert tables_with("Hush") == []
    assert (Response.objects.count(), Rating.objects.count()) == (0, 0)


def test_erasing_only_the_identity_reaches_texts_and_moves_no_figure(person, manager):
    person.chat("Hello")
    person.page("chats/1/1/report/").press("Send the report", text="Ana here")
    person.page().press("Yes, finish")
    person.answer("exit")
    assert set(tables_with("Ana")) == {"ChatReply", "Response"}
    erase(manager, person)
    assert tables_with("Ana") == []
    assert (Rating.objects.count(), Study.objects.get().with_text) == (6, 1)


def test_a_chat_cannot_become_an_example_even_in_a_copy(person, manager):
    person.chat("Hello")
    make.command("next_round", "again", "--from", "talk")
    for conversation in Conversation.objects.all():
        dimension = conversation.study.framework.dimensions.first()
        with pytest.raises(Refusal, match="chat cannot be an example"):
            add_example(conversation, dimension, 0, 3, "Typical.")


def test_a_copy_of_a_chat_is_never_held_back_as_a_context(person):
    """Withdrawing could not reach the context, or the replies that other models gave to it."""
    person.chat("I am tired")
    make.command("next_round", "again", "--from", "talk")
    make.command("assistant", "other", *["--study", "again", "--endpoint", "local", "--model", "m"])
    said = make.refusal("generate", "--study", "again", "--assistant", "other")
    assert "is a participant's chat" in said
