"""What a participant does, and what the worker does for them."""

import re
import time
from itertools import repeat

from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from frameworks.accounts import invitations
from frameworks.models import Assistant, ChatReply, ChatSettings, Rater, Study
from frameworks.rating import navigation
from frameworks.rating.chats import chatting
from frameworks.rating.chats.writing import Writer
from frameworks.rating.consent import chat_hosts
from frameworks.studies.questionnaires.content import Content
from frameworks.studies.questionnaires.responses import AnswerForm, respond
from tests import make
from tests.rating.steps import submit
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
    # as a manager's trial of the assistant would find
    Assistant.objects.update(thinks_unmarked=False)
    limit(messages_a_minute=1000)
    return Study.objects.get(slug=slug)


def limit(**limits):
    ChatSettings.objects.update(**limits)


def write_replies():
    """Receive the waiting replies in this thread, since a worker could not see the test's rows."""
    writer, deadline = Writer(), time.monotonic() + 30
    for reply in ChatReply.objects.filter(state="waiting"):
        writer.start(reply.pk, reply.attempt)
    while writer.streams:
        assert time.monotonic() < deadline
        time.sleep(0.002)
        writer.store()


def tables_with(words):
    """Name the tables in which these words are stored anywhere."""
    found = (t for t in apps.get_models() if words in repr(list(t._base_manager.values())))
    return [table.__name__ for table in found]


class Person:
    """A participant who has agreed, answered the intake and read the guidelines.

    Joining, `start` and `chat` only set a test up, so they call the rules and render no page.
    `PersonOnPages` takes those steps through the pages.
    """

    def __init__(self, study, name=None, client=None):
        """Invite a participant by `name`, or take the one who joined by the link in `client`."""
        self.client, self.home = client or Client(), f"/rate/{study.slug}/"
        if name:
            user = User.objects.create_user(name, password=make.PASSWORD)
            invitations.accept(
                invitations.find(invitations.invite_rater(study, name, "self")), user
            )
            self.client.force_login(user)
        self.rater = study.raters.get(user=self.client.session["_auth_user_id"])
        self._begin(needs_consent=bool(name))

    def page(self, path=""):
        return Tab(self.client, self.home + path)

    def answer(self, when, **typed):
        page = self.page()
        assert page.url.endswith("/questions/"), page.url
        return page.press("Continue", **ANSWERS[when] | typed)

    def start(self, **typed):
        chatting.start(self._reloaded())
        self._respond("before_chat", **typed)

    def say(self, text, is_answered=True):
        """Send a message from the page of the latest chat, and let the assistant reply."""
        chat = self.rater.chats.last()
        sent = {"key": chat.key, "position": chat.messages.count() + 1, "message": text}
        response = self.client.post(f"{self.home}chats/{chat.number}/", sent)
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
        """Send these messages in the open chat, end it, rate it, and answer its last questions."""
        chat = self._reloaded().chats.last()
        for text in texts:
            chatting.send(chat, chat.messages.count() + 1, text)
            write_replies()
        chatting.end(chat)
        submit(navigation.next_step(chat.rater), repeat(value))
        self._respond("after_chat")
        assert navigation.next_step(chat.rater) == "chats"
        return self.rater.chats.last()

    def _begin(self, needs_consent):
        study = self._reloaded().study
        if needs_consent:
            self.rater.consents.create(text=study.consent, hosts=chat_hosts(study))
        self._respond("intake")
        self.rater.started_at, self.rater.codebook_read = timezone.now(), study.codebook_number
        self.rater.save(update_fields=["started_at", "codebook_read"])

    def _respond(self, when, **typed):
        due = navigation.next_step(rater := self._reloaded())
        form = AnswerForm(Content(due.questionnaire.document), ANSWERS[when] | typed)
        assert form.is_valid(), form.errors
        respond(due.questionnaire, rater, due.chat, form.answers)

    def _reloaded(self):
        return Rater.objects.select_related("study").get(pk=self.rater.pk)


class PersonOnPages(Person):
    """A participant who takes every step by pressing the pages' buttons."""

    def start(self, **typed):
        self.page().press("Start a chat")
        self.answer("before_chat", **typed)

    def chat(self, *texts, value=4):
        for text in texts:
            self.page().press("Send", message=text)
            write_replies()
        self.end()
        self.rate(value)
        self.answer("after_chat")
        return self.rater.chats.last()

    def _begin(self, needs_consent):
        if needs_consent:
            self.page().press("I agree")
        self.answer("intake")
        self.page().press("Continue")
