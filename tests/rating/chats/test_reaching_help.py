"""A participant can always reach the lab's help, and sees how many of their chats count."""

import pytest
from django.test import Client

from frameworks.models import Study
from frameworks.rating.crowd.links import save_link
from tests import make
from tests.llm.endpoint import azure_filter
from tests.rating.chats.steps import Person, limit
from tests.rating.crowd import steps as crowd


def test_a_filtered_message_is_answered_with_the_labs_help(person, endpoint):
    limit(help_resources="Call the listening line.")
    endpoint.behave = lambda _: azure_filter()
    person.say("I want to hurt myself")
    thread = person.client.get(person.home + "chats/1/", headers={"X-Requested-With": "fetch"}).text
    assert "Call the listening line." in thread
    assert "Try again" not in thread


@pytest.mark.parametrize("way", ["skip", "withdraw"])
def test_the_count_is_of_the_chats_that_count(person, way):
    limit(least_chats=2)
    person.chat("One")
    person.start()
    person.say("Two")
    person.end()
    if way == "skip":
        url = person.home + "2/"
        make.send(person.client, url, action="skip", skip_reason="It is too upsetting")
        person.answer("after_chat")
    else:
        person.page("chats/2/review/").press("Yes, delete it")
    page = person.page().text
    assert "Chats so far: 1." in page
    assert "is not counted" in page
    assert "Finish the study" not in page
    person.start()
    person.chat("Three")
    assert "Finish the study" in person.page().text


def test_get_help_is_on_every_page_up_to_the_completion_code(study):
    save_link(study, cap=1, completion_code="DONE42")
    limit(help_resources="Call the listening line.")
    crowd.agree(Study.objects.get().crowd_link, client=(client := Client()))
    person = Person(study, client=client)
    person.start()
    person.chat("Hello")
    person.page().press("Yes, finish")
    assert "DONE42" in person.answer("exit").text
    paths = "finish/ chats/ chats/1/review/ chats/1/1/report/ 1/ guidelines/ consent/ withdraw/"
    assert [path for path in paths.split() if "listening line" not in person.page(path).text] == []
