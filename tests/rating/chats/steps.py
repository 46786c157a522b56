"""What a participant does, through the pages, and what the worker does for them."""

import re
import time

from django.contrib.auth.models import User
from django.test import Client

from frameworks.accounts import invitations
from frameworks.models import Assistant, ChatReply, ChatSettings, Study
from frameworks.rating.chats.writing import Writer
from tests import make
from tests.tabs import Tab

ANSWERS = {
    "intake": {"q-chatbot_use": "Most days", "q-age": "34"},
    "before_chat": {"q-topic": "Career", "q-importance": 4, "q-empathy_wanted": 2, "q-mood": 3},
    "after_chat": {
        "q-success": 4,
        "q-engagement": 5,
        "q-positive_interaction": 4,
        "q-use_again": 3,
    },
    "exit": {f"q-priority-{at}": 7 - at for at in range(7)} | {"q-remarks": "Thanks, from Ana"},
}


def chat_study(slug="talk", framework="lend_an_ear"):
    make.command("create_study", slug, "--framework", framework, "--chats")
    for name, more in (("cedar", ()), ("olive", ("--empathic",))):
        model = f"model-{name}"
        make.command(
            "assistant", name, "--study", slug, "--endpoint", "local", "--model", model, *more
        )
    Assistant.objects.update(thinks_unmarked=False)  # as after Try it
    limit(messages_a_minute=1000)
    return Study.objects.get(slug=slug)


def limit(**limits):
    ChatSettings.objects.update(**limits)


def write_replies():
    """Do what the worker does, in this thread, which alone sees the test's rows."""
    writer, deadline = Writer(), time.monotonic() + 30
    for reply in ChatReply.objects.filter(state="waiting"):
        writer.start(reply.pk, reply.attempt)
    while writer.streams:
        assert time.monotonic() < deadline
        time.sleep(0.005)
        writer.store()


class Person:
    def __init__(self, study, name=None, client=None):
        """An invited participant, or one who has joined by the crowd link in this `client`."""
        self.client, self.home = client or Client(), f"/rate/{study.slug}/"
        if name:
            user = User.objects.create_user(name, password=make.PASSWORD)
            invitations.accept(
                invitations.find(invitations.invite_rater(study, name, "self")), user
            )
            self.client.force_login(user)
            self.page().press("I agree")
        self.rater = study.raters.get(user=self.client.session["_auth_user_id"])
        self.answer("intake")
        self.page().press("Continue")

    def page(self, path=""):
        return Tab(self.client, self.home + path)

    def answer(self, when, **typed):
        page = self.page()
        assert page.url.endswith("/questions/"), page.url
        return page.press("Continue", **ANSWERS[when] | typed)

    def start(self, **typed):
        self.page().press("Start a chat")
        self.answer("before_chat", **typed)

    def say(self, text, is_answered=True):
        response = self.page().press("Send", message=text)
        if is_answered:
            write_replies()
        return response

    def end(self):
        return self.page().press("End it and rate")

    def rate(self, value=4):
        url = self.client.get(self.home).url
        assert re.search(r"/\d+/$", url), url
        asked = self.client.get(url).context["questions"]
        answers = {f"q-{one.key}": value for one in asked}
        return self.client.post(url, make.form(self.client, url) | answers, follow=True)

    def chat(self, *texts, value=4):
        """Go on from a chat that has started to the end of its questions."""
        for text in texts:
            self.say(text)
        self.end()
        self.rate(value)
        self.answer("after_chat")
        return self.rater.chats.last()
