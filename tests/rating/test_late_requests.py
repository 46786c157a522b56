"""Requests that arrive late, twice, or after the study has changed."""

import pytest
from django.test import Client

from frameworks.models import Submission, rating_writes
from frameworks.rating import next_conversation, saving
from frameworks.studies.setup import update_study
from tests import make
from tests.rating.steps import FIRST, shown, values

FETCH = {"X-Requested-With": "fetch"}


@pytest.fixture
def rater(study):
    return make.rater(study)


@pytest.fixture
def send(rater):
    """Send the form of a page that was opened before anything was stored."""
    opened = make.form(rater, FIRST)

    def send(sent, answers, action="submit", **more):
        given = {f"q-{key}": digit for key, digit in zip(make.KEYS, answers, strict=False)}
        data = opened | given | {"sent": sent, "action": action} | more
        return rater.post(FIRST, data, headers=FETCH)

    return send


def test_a_page_that_never_heard_of_its_submit_can_still_correct_it(send):
    assert [send("a:1", "111111").status_code, send("a:2", "222222").status_code] == [200, 200]
    assert values() == "222222"


def test_a_retry_is_not_a_second_submit(send):
    assert [send(sent, "111111").status_code for sent in ("a:1", "a:2")] == [200, 200]
    assert Submission.objects.get(number=1).version == 1


def test_so_can_the_page_that_took_over_after_a_reload(send):
    send("a:1", "111111")
    assert (send("a:1 b:1", "222222").status_code, values()) == (200, "222222")


@pytest.mark.parametrize("action", ["draft", "submit", "skip"])
def test_a_late_or_repeated_request_undoes_nothing(rater, send, action):
    send("a:2", "222222", "draft")
    send("b:1", "333333", "draft")
    for sent in ("a:1", "a:2"):
        send(sent, "111111", action, skip_reason="It is too upsetting")
    assert (shown(rater), Submission.objects.get().status) == ("333333", "draft")


def test_a_page_does_not_pass_for_a_tab_that_has_gone_on(send):
    send("a:5", "111111")
    assert (send("a:1 b:1", "222222").status_code, values()) == (409, "111111")


def test_a_draft_is_told_what_another_tab_has_added(send):
    assert send("a:1", "12", "draft", comment="Hm").status_code == 204
    reply = send("b:1", "5", "draft", touched=f"q-{make.KEYS[0]}")
    assert reply.json() == {
        f"q-{make.KEYS[0]}": "5",
        f"q-{make.KEYS[1]}": "2",
        "comment": "Hm",
        "quotes": "[]",
    }


def test_an_old_tabs_change_is_shown_as_unsaved_among_the_submitted_answers(send):
    send("a:1", "111111")
    page = send("b:1", "5", "draft", touched=f"q-{make.KEYS[0]}")
    assert [asked.answer for asked in page.context["questions"]] == [5, 1, 1, 1, 1, 1]
    assert (page.status_code, "not saved yet" in page.text) == (409, True)


def test_a_closed_study_shows_the_answers_that_count(rater, study, send):
    send("a:1", "111111")
    send("a:2", "222222", "draft")
    update_study(study, state="closed")
    refused = send("a:3", "333333")
    assert [asked.answer for asked in refused.context["questions"]] == [1] * 6
    assert "Your last changes were not stored" in refused.text
    assert shown(rater) == "111111"
    assert "the earlier ones still count" in rater.get("/rate/pilot/progress/").text


def test_a_submit_that_arrived_before_the_study_closed_is_not_called_lost(study, send):
    send("a:1", "111111")
    update_study(study, state="closed")
    assert send("a:2", "111111").url == "/rate/pilot/progress/"


@pytest.mark.parametrize(
    ("action", "module", "step"),
    [
        ("draft", saving, "save_draft"),
        ("submit", next_conversation, "lock"),
        ("submit", next_conversation, "progress_of"),
    ],
)
def test_deleting_the_study_during_a_save_is_no_server_error(
    study, send, monkeypatch, action, module, step
):
    usual = getattr(module, step)

    def after_deleting(*arguments):
        monkeypatch.undo()
        rating_writes.erase_study(study)
        return usual(*arguments)

    monkeypatch.setattr(module, step, after_deleting)
    assert send("a:1", "111111", action).status_code == (200 if step == "progress_of" else 404)


def test_answers_kept_over_a_sign_in_are_not_called_saved(rater):
    make.send(rater, FIRST, "1", "draft")
    client = Client()
    sign_in = client.post(FIRST, make.form(rater, FIRST, "55")).url
    page = client.post(sign_in, {"username": "newcomer", "password": make.PASSWORD}, follow=True)
    assert 'role="status">These answers are not saved yet.' in page.text


def test_back_to_rating_returns_to_the_conversation_that_was_open(rater):
    make.send(rater, FIRST, "111111")
    assert rater.post(rater.get(FIRST).context["guidelines_url"]).url == FIRST
