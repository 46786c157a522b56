import pytest

from frameworks.llm import client
from tests.judges.endpoint import serving, streamed
from tests.rating.chats import steps


@pytest.fixture
def endpoint(settings, monkeypatch):
    monkeypatch.setattr(client, "BACKOFF", (0.01, 0.01))
    with serving(settings.ATTUNE_HOME) as endpoint:
        endpoint.behave = lambda request: streamed("That sounds ", "hard.")
        yield endpoint


@pytest.fixture
def study(frameworks, endpoint):
    """A study with chats under Lend an Ear, with two assistants and Attune's questionnaires."""
    return steps.chat_study()


@pytest.fixture
def person(study):
    """A participant, who has just started their first chat."""
    person = steps.Person(study, "ana")
    person.start()
    return person
