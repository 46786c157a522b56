"""A participant's way from consent to their code."""

from collections import Counter

import pytest
from django.test import Client

from frameworks.models import Allocation, ChatSettings, Rating, Study
from frameworks.rating.chats.participants import allocate
from frameworks.rating.crowd.links import save_link
from frameworks.rating.training import set_training
from frameworks.studies.setup import update_study
from tests import make
from tests.rating.chats.steps import Person, PersonOnPages, chat_study, limit
from tests.rating.crowd import steps as crowd
from tests.tabs import Tab


@pytest.mark.slow
def test_an_invited_participant_chats_twice_and_gets_a_code(study):
    person = PersonOnPages(study, "ana")
    person.start()
    limit(least_chats=2, most_chats=2)
    first = person.chat("I lost my job.", "Yesterday.")
    assert "Finish the study" not in person.page().text
    person.start()
    person.chat("Me again.", value=2)
    assert "as many chats as this study allows" in person.page().text
    person.page().press("Yes, finish")
    code = person.rater.allocation.code
    assert code not in person.page().text
    assert code in person.answer("exit").text

    assert [turn["text"] for turn in first.conversation.turns] == [
        *("I lost my job.", "That sounds hard.", "Yesterday.", "That sounds hard.")
    ]
    assistant = person.rater.allocation.assistant.name
    assert first.conversation.metadata == {"system": assistant, "participant": "participant-001"}
    assert Counter(make.stored(study).values()) == {4: 6, 2: 6}
    assert person.rater.responses.last().answers["priority"][0] == "Recalls what I said before"


@pytest.mark.slow
def test_a_crowd_participant_is_told_where_words_go_and_gets_the_links_code(study):
    save_link(study, cap=1, completion_code="DONE42")
    link, client = Study.objects.get().crowd_link, Client()
    assert "own server (<bdi>127.0.0.1" in client.get(crowd.address(link)).text
    crowd.agree(link, client=client)
    person = PersonOnPages(study, client=client)
    assert (person.rater.kind, person.rater.consents.get().hosts) == ("self", ["127.0.0.1"])
    person.start()
    person.chat("Hello")
    assert "DONE42" not in person.page("finish/").text
    assert "/crowd/return-" in person.page().text
    # A participant in chats may be away for weeks, and must keep their place in the crowd link's
    # cap.
    link.participants.update(joined_at="2020-01-01T00:00Z")
    person.rater.submissions.update(reserved_until="2020-01-01T00:00Z")
    assert link.places_taken == 1
    person.page().press("Yes, finish")
    assert "DONE42" in person.answer("exit").text


def test_a_new_host_needs_a_new_consent(person, study, settings, endpoint):
    chatting = person.page()
    with (settings.ATTUNE_HOME / "endpoints.toml").open("a") as file:
        file.write('\n[far]\nbase_url = "https://models.example.org/v1"')
    make.command("assistant", "far", "--study", "talk", "--endpoint", "far", "--model", "m")
    chatting.press("Send", message="Hello")
    consent = person.page()
    assert "models.example.org" in consent.text
    assert not person.rater.chats.get().messages.exists()
    assert consent.press("I agree").request["PATH_INFO"] == "/rate/talk/chats/1/"


def test_participants_get_only_their_own_chats_and_an_expert_gets_all(person, study):
    update_study(study, raters_each=1)
    person.chat("Ana’s secret")
    other = Person(study, "ben")
    assert other.page().url == "/rate/talk/chats/"
    assert other.client.get("/rate/talk/1/").status_code == 404
    expert = make.rater(study, "expert")
    [rated] = make.keep_rating(expert, "talk", lambda _: "333333")
    assert rated.conversation.turns[0]["text"] == "Ana’s secret"
    assert expert.get("/rate/talk/chats/").status_code == 404


def test_practice_and_full_places_do_not_touch_a_participant(person, study):
    person.chat("One")
    make.keep_rating(make.rater(study, "expert"), "talk", lambda _: "333333")
    make.command("set_gold", "--study", "talk", "--raters", "expert")
    set_training(study, [study.conversations.get().match_key], 0, 70)
    update_study(study, raters_each=1)
    other = Person(study, "ben")
    other.start()
    other.say("Two")
    other.end()
    make.keep_rating(make.rater(study, "second"), "talk", lambda _: "333333")
    other.rater.submissions.update(reserved_until="2020-01-01T00:00Z")
    other.rate()
    assert [(s.phase, s.status) for s in other.rater.submissions.all()] == [("main", "submitted")]


def test_a_skipped_rating_goes_on_to_the_last_questions(person):
    person.say("Hello")
    person.end()
    make.send(person.client, "/rate/talk/1/", action="skip", skip_reason="It is too upsetting")
    assert "After your chat" in person.page().text


def test_the_crowd_links_preview_shows_no_chat(person, study):
    person.chat("Ana’s secret")
    save_link(study, cap=5)
    address = f"/crowd/{Study.objects.get().crowd_link.token}/?preview&page="
    for page in ("consent", "guidelines", "1"):
        assert "secret" not in Client().get(address + page).text


def test_a_next_round_leaves_the_participants_behind(person):
    person.chat("Hello")
    make.command("next_round", "again", "--from", "talk")
    again = Study.objects.get(slug="again")
    assert (again.has_chats, again.has_intake, again.raters.count()) == (False, False, 0)


def test_a_participants_kind_is_fixed(person, manager):
    page = Tab(manager, f"/admin/studies/talk/raters/{person.rater.pk}/edit/")
    assert "stays a single rater of kind self" in page.press("Save", kind="expert").text


@pytest.mark.parametrize("state", ["paused", "closed"])
def test_no_chat_starts_in_a_paused_or_closed_study(study, state):
    person = Person(study, "ana")
    page = person.page()
    update_study(study, state=state)
    assert f"study is {state}" in page.press("Start a chat").text
    assert not person.rater.chats.exists()


def arms(study, count):
    raters = [
        study.raters.create(name=f"p{study.raters.count()}", kind="self") for _ in range(count)
    ]
    return [allocate(rater).assistant.name for rater in raters]


def test_each_block_holds_each_assistant_once_in_an_order_that_the_seed_decides(study):
    orders = []
    for slug, seed in (("a", 1), ("b", 1), ("c", 2)):
        own = chat_study(slug)
        make.command("assistant", "elm", "--study", slug, "--endpoint", "local", "--model", "m")
        ChatSettings.objects.filter(study=own).update(seed=seed)
        orders.append(arms(Study.objects.get(slug=slug), 30))
    blocks = [tuple(orders[0][at : at + 3]) for at in range(0, 30, 3)]
    assert {tuple(sorted(block)) for block in blocks} == {("cedar", "elm", "olive")}
    assert len(set(blocks)) > 2
    assert orders[0] == orders[1] != orders[2]


def test_an_assistant_that_takes_no_newcomers_keeps_its_participants(person, study, manager):
    own = person.rater.allocation.assistant
    manager.post("/admin/studies/talk/assistants/", {"assistant": own.name, "takes_new": "no"})
    assert own.name not in arms(study, 4)
    person.chat("Hello")
    person.start()
    assert {chat.assistant for chat in person.rater.chats.all()} == {own}


def test_commands_alone_make_a_study_with_chats(frameworks, endpoint):
    make.command("create_study", "s", "--framework", "sense7")
    make.command("assistant", "a", "--study", "s", "--endpoint", "local", "--model", "m")
    assert not Study.objects.get().has_chats
    said = make.command("invite", "--study", "s", "--rater", "ana", "--kind", "self").said
    assert "now a study with chats" in said
    assert Study.objects.get().raters.get().is_chat_participant


def test_deleting_the_study_takes_everything(person, manager):
    person.chat("Hello")
    manager.post("/admin/studies/talk/delete/", {"slug": "talk"})
    assert [table.objects.count() for table in (Study, Allocation, Rating)] == [0, 0, 0]


def test_other_studies_show_none_of_it(frameworks, manager):
    make.study()
    for path in ("", "raters/", "settings/", "data/", "questionnaires/"):
        text = manager.get(f"/admin/studies/pilot/{path}", follow=True).text
        assert not any(word in text.casefold() for word in ("chat", "assistant")), path
