"""What becomes of a job whose worker, server or database fails."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import OperationalError
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from frameworks.exchange import jobs
from frameworks.exchange.exports import Selection
from frameworks.hosting.maintenance import prune_tasks, restart_abandoned_jobs
from frameworks.jobs import lifecycle, recovery
from frameworks.models import Job


@pytest.fixture
def job(rated, manager):
    return jobs.begin_export(Selection([rated]), "long", "csv", "a.csv", User.objects.get())


def ago(**span):
    return timezone.now() - timedelta(**span)


def after_check(job, **fields):
    """Age the job's heartbeat, restart abandoned jobs, and return the job's state and attempt."""
    type(job).objects.update(**{"updated_at": ago(minutes=3)} | fields)
    restart_abandoned_jobs()
    job.refresh_from_db()
    return job.state, job.attempt


def test_a_job_that_keeps_killing_its_worker_is_given_up_and_can_be_tried_again(job, manager):
    assert after_check(job, state="running", updated_at=ago(seconds=1)) == ("running", 1)
    for attempt in (2, 3, 4):
        assert after_check(job, state="running") == ("waiting", attempt)
    page = f"/admin/export/{job.pk}/"
    assert "begun again by itself" in manager.get(page).text
    assert after_check(job, state="running") == ("failed", 4)
    assert "interrupted 4 times" in manager.get(page).text
    manager.post(page, {"again": ""})
    assert after_check(job, state="running") == ("waiting", 6)


def test_a_waiting_job_is_queued_again_only_if_its_task_is_gone(job):
    assert after_check(job) == ("waiting", 1)
    DBTaskResult.objects.get().claim("a worker that then dies")
    assert after_check(job) == ("waiting", 2)


def test_a_job_that_a_killed_server_was_doing_says_so(job):
    assert after_check(job, state="running", in_background=False) == ("failed", 1)


def test_a_job_in_a_quiet_stage_is_kept_alive_by_heartbeats(job):
    def quiet_stage(_):
        Job.objects.update(updated_at=ago(minutes=3))
        recovery.send_heartbeats()
        restart_abandoned_jobs()

    lifecycle.run(Job, job.pk, job.attempt, quiet_stage)
    assert after_check(job) == ("done", 1)


@pytest.mark.parametrize(
    ("error", "outcome"), [(OperationalError, ("waiting", 2)), (KeyError, ("failed", 1))]
)
def test_a_lost_database_restarts_a_job_and_any_other_error_fails_it(job, error, outcome):
    def break_down(_):
        raise error

    with pytest.raises(error):
        lifecycle.run(Job, job.pk, job.attempt, break_down)
    assert after_check(job) == outcome


def test_only_old_tasks_are_pruned(job):
    for times in ({"finished_at": ago(hours=2)}, {"started_at": ago(days=2)}):
        DBTaskResult.objects.filter(pk=jobs.work.enqueue(0, 0).id).update(**times)
    DBTaskResult.objects.update(enqueued_at=ago(days=3))
    prune_tasks()
    assert [task.args_kwargs["args"] for task in DBTaskResult.objects.all()] == [[job.pk, 1]]
