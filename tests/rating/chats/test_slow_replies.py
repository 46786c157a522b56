"""An endpoint's `timeout` limits a participant's whole wait, with its tries and pauses."""

from threading import Event

import pytest

from frameworks.llm import client as model_client
from frameworks.models import ChatReply
from tests.llm.endpoint import error, streamed


@pytest.fixture
def hang():
    over = Event()
    yield lambda: over.wait(60)
    over.set()


@pytest.mark.slow
def test_a_hanging_endpoint_is_not_asked_again_after_the_limit(person, endpoint, hang):
    endpoint.configure(timeout=0.5)
    endpoint.behave = lambda _: hang() and streamed("Late")
    person.say("Hello")
    assert ChatReply.objects.get().message == "No answer within 0.5 seconds."
    assert len(endpoint.requests) == 1


@pytest.mark.slow
def test_a_stream_that_stalls_ends_at_the_limit_and_keeps_its_words(
    person, endpoint, hang, monkeypatch
):
    """The HTTP client's own timeout is set high here, so that only Attune's can end the wait."""
    monkeypatch.setattr(model_client.httpx2.Timeout, "as_dict", lambda _: {"read": 60})
    endpoint.configure(timeout=2)
    endpoint.behave = lambda _: streamed("Half", hang)
    person.say("Hello")
    reply = ChatReply.objects.get()
    assert (reply.text, reply.message) == ("Half", "No answer within 2 seconds.")


@pytest.mark.parametrize(("timeout", "state", "waits"), [(120, "done", [20]), (15, "failed", [])])
def test_a_pause_is_waited_out_if_it_fits_in_the_limit(
    person, endpoint, monkeypatch, timeout, state, waits
):
    waited = []

    def skip_the_pause(client):
        if (left := client.resume_at - model_client.time.monotonic()) > 0:
            waited.append(round(left, -1))
        return True

    monkeypatch.setattr(model_client.ModelClient, "_wait", skip_the_pause)
    busy = error(429, headers={"Retry-After": "20"})
    endpoint.configure(timeout=timeout)
    endpoint.behave = lambda request: busy if request.count == 1 else streamed("At last")
    person.say("Hello")
    assert (ChatReply.objects.get().state, waited) == (state, waits)
