"""The driver of a run, shown with a judge: its pace, when it stops, and its restarts."""

import time
from contextlib import nullcontext
from datetime import timedelta
from threading import Event
from types import SimpleNamespace

import pytest
from django.utils import timezone

from frameworks.accounts import roles
from frameworks.hosting.maintenance import restart_abandoned_jobs
from frameworks.jobs import lifecycle
from frameworks.judges import creation, runs
from frameworks.llm import client
from frameworks.models import JudgeRun
from frameworks.refusal import Refusal
from tests import make
from tests.judges.steps import ratings, stored_unrun
from tests.llm.endpoint import answer, error, rated_number


@pytest.mark.slow
def test_no_more_are_asked_at_once_than_the_endpoint_allows(judge, endpoint):
    endpoint.configure(concurrency=3)
    endpoint.behave = lambda _: time.sleep(0.05) or answer(1)
    judge()
    assert 1 < endpoint.busiest <= 3


@pytest.mark.parametrize(
    ("fault", "message"), [(Refusal("Not this one."), "Not this one."), (KeyError(), "(KeyError)")]
)
def test_a_reply_that_cannot_be_stored_takes_no_other_reply_along(
    study, endpoint, monkeypatch, fault, message
):
    receive, store = runs.JudgeRunner._receive_waiting, runs.replies.store
    stored = []

    def once_all_have_arrived(runner):
        while runner._arrived.qsize() < runner._in_flight:
            time.sleep(0.01)
        receive(runner)

    def fail_on_the_second(*arguments):
        stored.append(store(*arguments))
        if len(stored) == 2:
            raise fault
        return stored[-1]

    monkeypatch.setattr(runs.JudgeRunner, "_receive_waiting", once_all_have_arrived)
    monkeypatch.setattr(runs.replies, "store", fail_on_the_second)
    endpoint.configure(concurrency=6)
    with nullcontext() if isinstance(fault, Refusal) else pytest.raises(KeyError):
        runs.plan(stored_unrun(study)).run_here()
    run = JudgeRun.objects.get()
    assert message in run.message
    assert (run.state, len(endpoint.requests)) == ("stopped", 6)
    assert (run.answered, run.replies.count(), len(ratings())) == (5, 5, 5)


def test_a_failing_endpoint_stops_the_run_and_bad_conversations_hold_up_no_others(judge, endpoint):
    endpoint.behave = lambda _: error(400, "Out of order.")
    assert "keeps failing" in judge(run=make.refusal)
    bad = set(map(rated_number, endpoint.requests))
    endpoint.behave = lambda request: error(400) if rated_number(request) in bad else answer(1)
    judge(run=make.refusal)
    assert (len(bad), len(ratings())) == (3, 22 - 3 - 3)


@pytest.mark.slow
@pytest.mark.parametrize(("repeats", "requests"), [(1, 3), (20, 12)])
def test_a_hanging_endpoint_stops_a_run_in_the_browser(
    study, endpoint, monkeypatch, repeats, requests
):
    """The worker's time runs out during every request, so each has a task of its own."""
    over = Event()
    endpoint.configure(concurrency=1, timeout=0.1)
    endpoint.behave = lambda _: over.wait(30) and answer(2)
    monkeypatch.setattr(client, "BACKOFF", ())
    monkeypatch.setattr("frameworks.llm.runs.ATTEMPT_SECONDS", 0.1)
    creation.store(
        judge := creation.draft(study, "j", creation.Recipe("local", "m", repeats=repeats))
    )
    runs.plan(judge).begin(make.colleague("ana", "manager", study).user)
    while (run := JudgeRun.objects.get()).is_busy and run.failed <= requests:
        runs.work.call(run.pk, run.attempt)
    over.set()
    assert (run.state, run.failed) == ("stopped", requests)
    assert "keeps failing. No answer within 0.1 seconds" in run.message


@pytest.mark.parametrize("is_alive", [True, False])
def test_a_live_run_is_left_alone_and_a_killed_one_taken_over(judge, study, monkeypatch, is_alive):
    def meanwhile(seconds):
        if is_alive:
            JudgeRun.objects.update(updated_at=timezone.now())

    runs.plan(stored_unrun(study)).begin()
    assert "j is running" in make.refusal("undo_import", study.imports.first().pk, "--study", "s")
    clock = SimpleNamespace(sleep=meanwhile, monotonic=time.monotonic)
    monkeypatch.setattr("frameworks.llm.runs.time", clock)
    if is_alive:
        assert "already running" in judge(run=make.refusal)
    else:
        assert "19 of 19" in judge().said


@pytest.fixture
def run(study, endpoint):
    creation.store(judge := creation.draft(study, "j", creation.Recipe("local", "m", examples=0)))
    return runs.plan(judge, limit=2).begin(make.colleague("ana", "manager", study).user)


def test_a_run_sends_nothing_once_its_starter_has_lost_the_role(run, study, endpoint):
    roles.set_role(run.user, "analyst", study)
    runs.work.call(run.pk, run.attempt)
    run.refresh_from_db()
    assert (run.state, len(endpoint.requests)) == ("stopped", 0)
    assert "no longer manages the study" in run.message


def lose_worker(run):
    JudgeRun.objects.update(state="running", updated_at=timezone.now() - timedelta(seconds=11))
    restart_abandoned_jobs()
    run.refresh_from_db()
    return run.state


def test_a_run_that_keeps_killing_its_worker_is_stopped(run, manager):
    assert [lose_worker(run) for _ in range(4)] == ["waiting"] * 3 + ["stopped"]
    assert "interrupted 4 times" in manager.get(f"/admin/studies/s/judges/{run.judge_id}/").text


def test_a_stored_reply_starts_the_count_of_restarts_again(run):
    def answer_and_die(claimed):
        runs.JudgeRunner(claimed).attempt(runs.work)
        raise SystemExit

    assert [lose_worker(run) for _ in range(3)] == ["waiting"] * 3
    with pytest.raises(SystemExit):
        lifecycle.run(JudgeRun, run.pk, run.attempt, answer_and_die)
    assert (lose_worker(run), run.restarts) == ("waiting", 1)
    runs.work.call(run.pk, run.attempt)
    run.refresh_from_db()
    assert (run.state, run.answered) == ("done", 2)
