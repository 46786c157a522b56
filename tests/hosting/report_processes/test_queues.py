"""Queueing, sharing and dropping calculations, with a real report process."""

import os
import time
import tracemalloc
from functools import partial

import psutil
import pytest

from frameworks.hosting.report_processes import calls, queues
from frameworks.hosting.report_processes.calls import calculate
from frameworks.hosting.report_processes.process import ChildProcess
from frameworks.hosting.report_processes.queues import Busy, Calculation
from frameworks.refusal import Refusal
from tests.hosting.report_processes import work

pytestmark = pytest.mark.slow

_POOL_OF_ONE = queues.Pool()


@pytest.fixture
def pool(settings, monkeypatch):
    """A pool of one process."""
    settings.ATTUNE_REPORT_PROCESSES = 1
    monkeypatch.setattr(calls, "pool", _POOL_OF_ONE)
    return _POOL_OF_ONE


@pytest.fixture
def three(settings, monkeypatch):
    settings.ATTUNE_REPORT_PROCESSES = 3
    monkeypatch.setattr(calls, "pool", own := queues.Pool())
    yield own
    for place in own._places:
        place.process.stop()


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


def hold(pool, gate, **more):
    calculation = pool.add(Calculation(partial(work.held, gate), **more))
    until(lambda: calculation.progress == ("Waiting", 0.25))
    return calculation


def test_a_function_runs_in_another_process_of_lower_priority(pool):
    pid, niceness = calculate(work.pid_and_niceness)
    assert pid != os.getpid()
    assert niceness == min(os.nice(0) + 10, 19)
    with pytest.raises(Refusal, match="no gold"):
        calculate(work.refuse)
    assert calculate(work.pid_and_niceness)[0] == pid


def test_a_result_is_computed_once_for_a_revision(pool, log):
    def ask(text, revision, key=log):
        return text_of(pool.add(Calculation(partial(work.noted, log, text), key, revision)))

    assert [ask("a", 1), ask("b", 1), ask("c", 2), ask("d", 2)] == ["a", "a", "c", "c"]
    assert [ask("e", 2, key="another"), ask("f", None), ask("g", None)] == ["e", "f", "g"]
    assert log.read_text() == "acefg"


def test_later_revisions_share_what_has_not_started_but_not_what_has(pool, log, gate):
    begun = hold(pool, gate, key=log, revision=1)
    later = [pool.add(Calculation(partial(work.noted, log, str(n)), log, n)) for n in (2, 3, 4)]
    assert [pool.ahead_of(one) for one in (begun, *later)] == [0, 1, 1, 1]
    gate.touch()
    finished(begun)
    assert ([text_of(one) for one in later], log.read_text()) == (["2"] * 3, "2")


def test_a_ticket_finds_its_calculation_although_ratings_have_arrived(pool, log, gate):
    first = hold(pool, gate, key=log, revision=1)
    assert not first.wait(lambda: False)
    first.expect_return("mine")
    gate.touch()
    again = pool.add(Calculation(partial(work.noted, log, "a"), log, 2), "mine")
    assert (again, finished(again) > 0) == (first, True)
    assert text_of(pool.add(Calculation(partial(work.noted, log, "b"), "other", 2), "mine")) == "b"


def test_what_nobody_waits_for_is_stopped_or_never_started(pool, log, gate, monkeypatch):
    monkeypatch.setattr(queues, "_UNWANTED_SECONDS", 0.3)
    process = psutil.Process(calculate(work.pid_and_niceness)[0])
    begun = hold(pool, gate)
    queued = pool.add(Calculation(partial(work.noted, log, "abandoned")))
    assert not queued.wait(lambda: False)
    assert not begun.wait(lambda: False)
    assert text_of(pool.add(Calculation(partial(work.noted, log, "next")))) == "next"
    assert (log.read_text(), process.is_running()) == ("next", False)


def test_a_full_queue_refuses_new_work_but_lets_a_request_join(pool, log, gate, monkeypatch):
    monkeypatch.setattr(queues, "MOST_UNFINISHED", 1)
    begun = hold(pool, gate, key=log, revision=1)
    with pytest.raises(Busy):
        pool.add(Calculation(partial(work.noted, log, "a")))
    with pytest.raises(Refusal, match="too many reports"):
        calculate(work.pid_and_niceness)
    joined = pool.add(Calculation(partial(work.noted, log, "a"), log, 1))
    gate.touch()
    assert finished(joined) == finished(begun)


def test_only_the_newest_results_are_kept(pool, log, monkeypatch):
    monkeypatch.setattr(queues, "_MOST_KEPT_BYTES", 250_000)
    monkeypatch.setattr(queues, "_TICKET_SECONDS", 0)
    for text in "abcba":
        finished(pool.add(Calculation(partial(work.noted, log, text), (log, text), 1)))
        calculate(work.pid_and_niceness)  # Old results are forgotten after each calculation.
        calculate(work.pid_and_niceness)
    assert log.read_text() == "abca"


def test_a_process_that_dies_is_reported_and_replaced(pool):
    with pytest.raises(Refusal, match="may lack the memory"):
        calculate(work.die)
    assert calculate(work.pid_and_niceness)[0] != os.getpid()


def test_a_form_gives_up_on_a_busy_report_process(pool, gate, monkeypatch):
    monkeypatch.setattr(calls, "_MOST_SECONDS_FOR_A_FORM", 0.2)
    held = hold(pool, gate)
    with pytest.raises(Refusal, match="too many reports"):
        calculate(work.pid_and_niceness)
    gate.touch()
    finished(held)


def pid_for(queue):
    return calculate(work.pid_and_niceness, queue=queue)[0]


def running(pool):
    return sum(place.process.is_running for place in pool._places)


def test_a_heavy_page_and_a_download_hold_up_only_their_own_queues(three, log, gate):
    held = [hold(three, gate, queue=queue) for queue in ("heavy", queues.DOWNLOADS)]
    behind = three.add(Calculation(partial(work.noted, log, "behind"), queue="heavy"))
    free = pid_for("light")
    assert (pid_for("another"), behind.has_started) == (free, False)
    gate.touch()
    assert len({free, *map(finished, held)}) == 3
    assert text_of(behind) == "behind"


def test_a_queue_returns_to_its_process_and_only_one_spare_is_started(three):
    calls.get_ready()
    assert running(three) == 1
    first, second = pid_for("a"), pid_for("b")
    assert [pid_for(queue) for queue in "bbaab"] == [second, second, first, first, second]
    assert (first != second, running(three)) == (True, 2)


def test_an_idle_process_ends_but_a_working_one_does_not(three, gate, settings):
    settings.ATTUNE_IDLE_SECONDS = 0
    held = hold(three, gate)
    time.sleep(1.5)
    until(lambda: running(three) == 1)
    gate.touch()
    pid = finished(held)
    until(lambda: not psutil.pid_exists(pid))
    assert pid_for(None) != pid


def test_a_process_ends_after_heavy_downloads_and_only_the_spare_is_left(three):
    pids = {calculate(work.load_renderer, queue=queues.DOWNLOADS) for _ in range(3)}
    assert len(pids) == 1  # A script's downloads share a process.
    until(lambda: not psutil.pid_exists(*pids))
    with three._lock:
        assert running(three) == 1


def test_a_process_stays_after_a_light_download_or_a_heavy_page(three, monkeypatch):
    monkeypatch.setattr(queues, "_NEXT_DOWNLOAD_SECONDS", 0)
    pids = pid_for(queues.DOWNLOADS), calculate(work.load_renderer, queue="pages")
    time.sleep(0.3)
    assert all(map(psutil.pid_exists, pids))


def test_a_file_reaches_a_child_whole_without_being_held_in_memory(tmp_path):
    (path := tmp_path / "upload").write_bytes(bytes(range(251)) * 80_000)
    process = ChildProcess(niceness=0)
    with path.open("rb") as file:
        tracemalloc.start()
        *_, done = process.do(work.digest, file)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        process.stop()
        file.seek(0)
        assert done.result == work.digest(file)
    assert most < path.stat().st_size / 10


def test_an_old_process_is_replaced_once_it_is_free(three, gate, monkeypatch):
    monkeypatch.setattr(queues, "_RETURN_SECONDS", 0.5)
    held = hold(three, gate)
    monkeypatch.setattr(queues, "_OLD_SECONDS", 0)
    time.sleep(1)
    gate.touch()
    pid = finished(held)
    until(lambda: not psutil.pid_exists(pid))
    monkeypatch.undo()  # The pool's thread must stop replacing before the fixture stops it.
