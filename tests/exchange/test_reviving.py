from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from frameworks.exchange import jobs
from frameworks.exchange.export import Selection
from frameworks.management.maintenance import prune_tasks
from frameworks.models import Job


@pytest.fixture
def job(rated, manager):
    return jobs.begin_export(Selection([rated]), "long", "csv", "a.csv", User.objects.get())


def ago(**span):
    return timezone.now() - timedelta(**span)


def revived(job, **fields):
    Job.objects.update(**{"updated_at": ago(minutes=3)} | fields)
    jobs.revive()
    job.refresh_from_db()
    return job.state, job.attempt


def test_a_job_that_keeps_killing_its_worker_is_given_up_and_can_be_tried_again(job, manager):
    assert revived(job, state="running", updated_at=ago(seconds=1)) == ("running", 1)
    for attempt in (2, 3, 4):
        assert revived(job, state="running") == ("waiting", attempt)
    page = f"/admin/export/{job.pk}/"
    assert "begun again by itself" in manager.get(page).text
    assert revived(job, state="running") == ("failed", 4)
    assert "interrupted 4 times" in manager.get(page).text
    manager.post(page, {"again": ""})
    assert revived(job, state="running") == ("waiting", 6)


def test_a_waiting_job_is_queued_again_only_if_its_task_is_gone(job):
    assert revived(job) == ("waiting", 1)
    DBTaskResult.objects.get().claim("a worker that then dies")
    assert revived(job) == ("waiting", 2)


def test_a_job_that_a_killed_server_was_doing_says_so(job):
    assert revived(job, state="running", is_long=False) == ("failed", 1)


def test_only_spent_tasks_are_pruned(job):
    for times in ({"finished_at": ago(hours=2)}, {"started_at": ago(days=2)}):
        DBTaskResult.objects.filter(pk=jobs.work.enqueue(0, 0).id).update(**times)
    DBTaskResult.objects.update(enqueued_at=ago(days=3))
    prune_tasks()
    assert [task.args_kwargs["args"] for task in DBTaskResult.objects.all()] == [[job.pk, 1]]
