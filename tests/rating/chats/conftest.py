import pytest

from frameworks.llm import client
from frameworks.models import Study
from tests.llm.endpoint import serving, streamed
from tests.rating.chats import steps
from tests.shared_rows import build_once


@pytest.fixture
def endpoint(settings, monkeypatch):
    monkeypatch.setattr(client, "BACKOFF", (0.01, 0.01))
    with serving(settings.ATTUNE_HOME) as endpoint:
        endpoint.behave = lambda request: streamed("That sounds ", "hard.")
        yield endpoint


@pytest.fixture
def study(frameworks, endpoint):
    """A study with chats under Lend an Ear, with two assistants and Attune's questionnaires."""
    build_once("chat study", steps.chat_study)
    return Study.objects.get(slug="talk")


@pytest.fixture
def person(study):
    """A participant, who has just started their first chat."""
    person = steps.Person(study, "ana")
    person.start()
    return person
