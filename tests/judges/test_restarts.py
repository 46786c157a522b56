"""A run in the browser has the same limit on restarts as any other job."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from frameworks.hosting.maintenance import restart_abandoned_jobs
from frameworks.jobs import lifecycle
from frameworks.judges import creation, planning, runs
from frameworks.judges.runner import ask_model
from frameworks.models import JudgeRun


@pytest.fixture
def run(study, endpoint):
    creation.store(judge := creation.draft(study, "j", creation.Recipe("local", "m", examples=0)))
    return runs.begin(planning.plan(judge, limit=2), User.objects.create(username="someone"))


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
        ask_model(claimed)
        raise SystemExit

    assert [lose_worker(run) for _ in range(3)] == ["waiting"] * 3
    with pytest.raises(SystemExit):
        lifecycle.run(JudgeRun, run.pk, run.attempt, answer_and_die)
    assert (lose_worker(run), run.restarts) == ("waiting", 1)
    runs.work.call(run.pk, run.attempt)
    run.refresh_from_db()
    assert (run.state, run.answered) == ("done", 2)
