"""Queueing, sharing and dropping calculations, with a real report process."""

import os
import time
from functools import partial

import psutil
import pytest

from frameworks.hosting.report_processes import calls, queues
from frameworks.hosting.report_processes.calls import calculate
from frameworks.hosting.report_processes.queues import Busy, Calculation
from frameworks.refusal import Refusal
from tests.hosting.report_processes import work

pytestmark = pytest.mark.slow


@pytest.fixture
def queue(settings):
    settings.ATTUNE_REPORT_PROCESSES = 1
    return queues.queue_for(is_file=False)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def gate(tmp_path):
    yield tmp_path / "gate"
    (tmp_path / "gate").touch()


def finished(calculation):
    deadline = time.monotonic() + 90
    assert calculation.wait(lambda: time.monotonic() < deadline)
    return calculation.result()


def text_of(calculation):
    """Wait for a calculation of `work.noted`, check its whole body, and return its text."""
    response = finished(calculation)
    assert response.getvalue() == response["Text"].encode() * 100_000
    return response["Text"]


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def hold(queue, gate, **more):
    calculation = queue.add(Calculation(partial(work.held, gate), **more))
    until(lambda: calculation.progress == ("Waiting", 0.25))
    return calculation


def test_a_function_runs_in_another_process_of_lower_priority(queue):
    pid, niceness = calculate(work.pid_and_niceness)
    assert pid != os.getpid()
    assert niceness == min(os.nice(0) + 10, 19)
    with pytest.raises(Refusal, match="no gold"):
        calculate(work.refuse)
    assert calculate(work.pid_and_niceness)[0] == pid


def test_a_result_is_computed_once_for_a_revision(queue, log):
    def ask(text, revision, key=log):
        return text_of(queue.add(Calculation(partial(work.noted, log, text), key, revision)))

    assert [ask("a", 1), ask("b", 1), ask("c", 2), ask("d", 2)] == ["a", "a", "c", "c"]
    assert [ask("e", 2, key="another"), ask("f", None), ask("g", None)] == ["e", "f", "g"]
    assert log.read_text() == "acefg"


def test_later_revisions_share_what_has_not_started_but_not_what_has(queue, log, gate):
    running = hold(queue, gate, key=log, revision=1)
    later = [queue.add(Calculation(partial(work.noted, log, str(n)), log, n)) for n in (2, 3, 4)]
    assert [queue.ahead_of(one) for one in (running, *later)] == [0, 1, 1, 1]
    gate.touch()
    finished(running)
    assert ([text_of(one) for one in later], log.read_text()) == (["2"] * 3, "2")


def test_a_ticket_finds_its_calculation_although_ratings_have_arrived(queue, log, gate):
    first = hold(queue, gate, key=log, revision=1)
    assert not first.wait(lambda: False)
    first.expect_return("mine")
    gate.touch()
    again = queue.add(Calculation(partial(work.noted, log, "a"), log, 2), "mine")
    assert (again, finished(again) > 0) == (first, True)
    assert text_of(queue.add(Calculation(partial(work.noted, log, "b"), "other", 2), "mine")) == "b"


def test_what_nobody_waits_for_is_stopped_or_never_started(queue, log, gate, monkeypatch):
    monkeypatch.setattr(queues, "_UNWANTED_SECONDS", 0.3)
    process = psutil.Process(calculate(work.pid_and_niceness)[0])
    running = hold(queue, gate)
    queued = queue.add(Calculation(partial(work.noted, log, "abandoned")))
    assert not queued.wait(lambda: False)
    assert not running.wait(lambda: False)
    assert text_of(queue.add(Calculation(partial(work.noted, log, "next")))) == "next"
    assert (log.read_text(), process.is_running()) == ("next", False)


def test_a_full_queue_refuses_new_work_but_lets_a_request_join(queue, log, gate, monkeypatch):
    monkeypatch.setattr(queues, "MOST_UNFINISHED", 1)
    running = hold(queue, gate, key=log, revision=1)
    with pytest.raises(Busy):
        queue.add(Calculation(partial(work.noted, log, "a")))
    with pytest.raises(Refusal, match="too many reports"):
        calculate(work.pid_and_niceness)
    joined = queue.add(Calculation(partial(work.noted, log, "a"), log, 1))
    gate.touch()
    assert finished(joined) == finished(running)


def test_only_the_newest_results_are_kept(queue, log, monkeypatch):
    monkeypatch.setattr(queues, "_MOST_KEPT_BYTES", 250_000)
    monkeypatch.setattr(queues, "_TICKET_SECONDS", 0)
    for text in "abcba":
        finished(queue.add(Calculation(partial(work.noted, log, text), (log, text), 1)))
        calculate(work.pid_and_niceness)  # Old results are forgotten after each calculation.
        calculate(work.pid_and_niceness)
    assert log.read_text() == "abca"


def test_a_process_that_dies_is_reported_and_replaced(queue):
    with pytest.raises(Refusal, match="may lack the memory"):
        calculate(work.die)
    assert calculate(work.pid_and_niceness)[0] != os.getpid()


def test_a_form_gives_up_on_a_busy_report_process(queue, gate, monkeypatch):
    monkeypatch.setattr(calls, "_MOST_SECONDS_FOR_A_FORM", 0.2)
    held = hold(queue, gate)
    with pytest.raises(Refusal, match="too many reports"):
        calculate(work.pid_and_niceness)
    gate.touch()
    finished(held)
