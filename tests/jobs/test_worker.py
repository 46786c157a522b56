"""A real worker process, on the site that 0.1.0 made for `tests/hosting/backups/kept`."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager
from threading import Event
from uuid import uuid4

import psutil
import pytest
from django.contrib.auth.models import User
from django.db import connection
from django_tasks_db.models import DBTaskResult

from frameworks.exchange import jobs
from frameworks.exchange.exports import Selection
from frameworks.exchange.reading.file import File
from frameworks.hosting import maintenance, upgrade
from frameworks.judges import runs
from frameworks.models import Job, Judge, JudgeRun, Rating, Study
from tests.faults.steps import have_ended
from tests.llm.endpoint import answer, serving
from tests.sites import Site

pytestmark = pytest.mark.slow

NEW_RATING = b"id,rater,advice_giving\n007,latecomer,2"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def running(home, *command):
    site = Site(home)
    with subprocess.Popen([*site.program, *command], **site._process_options) as process:
        try:
            yield process
        finally:
            process.kill()


def all_done(model):
    return not model.objects.exclude(state="done").exists()


def has_new_rating():
    return Rating.objects.filter(submission__rater__name="latecomer").exists()


@pytest.mark.parametrize("command", ["worker", "start --port 0 --no-browser"])
def test_a_hanging_endpoint_holds_up_no_import_or_export(site, monkeypatch, command):
    home, may_answer = site("a", kept="0.1.0"), Event()
    study, user = Study.objects.get(slug="pilot"), User.objects.get(username="manager")
    monkeypatch.setattr(jobs, "QUICK_BYTES", 0)
    with serving(home) as endpoint, running(home, *command.split()) as process:
        endpoint.behave = lambda _: may_answer.wait(120) and answer(2)
        run = runs.plan(Judge.objects.get(), limit=3).begin(user)
        wait_for(lambda: endpoint.requests)

        upload = jobs.begin_import(study, "ratings", [File("a.csv", NEW_RATING)], user)
        jobs.begin_export(Selection([study]), "long", "csv", "a.csv", user)
        wait_for(lambda: all_done(Job))
        jobs.start(upload, Job.Step.IMPORT)
        wait_for(has_new_rating)
        run.refresh_from_db()
        assert (run.state, run.done) == ("running", 0)

        process.terminate()  # The worker still finishes the task that it has.
        may_answer.set()
        assert process.wait(60) == 0
    run.refresh_from_db()
    assert (run.state, run.answered) == ("done", 6)


def test_the_servers_worker_has_low_priority_leaves_ctrl_c_alone_and_ends_with_it(site):
    home = site("a", kept="0.1.0")
    study, user = Study.objects.get(slug="pilot"), User.objects.get(username="manager")

    def export():
        job = jobs.begin_export(Selection([study]), "long", "csv", "a.csv", user)
        wait_for(lambda: Job.objects.filter(pk=job.pk, state="done").exists())

    with running(home, "start", "--port", "0", "--no-browser") as process:
        export()
        server = psutil.Process(process.pid)
        [worker] = [one for one in server.children() if one.nice() == min(server.nice() + 5, 19)]
        for _ in range(2):  # A worker that took notice would end at the second.
            worker.send_signal(signal.SIGINT)
            export()
        assert not have_ended([worker])
    wait_for(lambda: have_ended([worker]))


def queue_as_released(cursor, path, pk, attempt):
    cursor.execute(
        f"INSERT INTO {DBTaskResult._meta.db_table} (id, status, enqueued_at, args_kwargs, "
        "priority, task_path, worker_ids, queue_name, backend_name, run_after, "
        "exception_class_path, traceback) VALUES (%s, 'READY', datetime(), %s, 0, %s, '[]', "
        "'default', 'default', '9999-01-01 00:00:00', '', '')",
        [uuid4().hex, json.dumps({"args": [pk, attempt], "kwargs": {}}), path],
    )


def test_the_jobs_that_0_1_0_left_queued_are_finished(site):
    """The kept site has a queued export. This adds a queued import and a queued run."""
    home = site("a", kept="0.1.0", ready=False)
    summary = "1 rating by 1 rater: 1 new, 0 the same, 0 different."
    with serving(home) as endpoint:
        with connection.cursor() as cursor:
            cursor.execute(
                "UPDATE frameworks_job SET state = 'waiting', is_long = 1, step = 'import', "
                "result = %s WHERE id = 1",
                [json.dumps({"revivals": 2, "summary": summary})],
            )
            cursor.execute("UPDATE frameworks_jobfile SET content = %s", [NEW_RATING])
            queue_as_released(cursor, "frameworks.exchange.jobs.work", 1, 1)
            cursor.execute(
                "UPDATE frameworks_judgerun SET state = 'waiting', in_background = 1, "
                "base_url = %s, conversations = '[1]', requests = 18",
                [endpoint.url],
            )
            queue_as_released(cursor, "frameworks.judges.runs.work", 1, 0)
        with running(home, "worker"):
            wait_for(lambda: endpoint.requests)  # By now the database has been upgraded.
            wait_for(lambda: all_done(Job) and all_done(JudgeRun))
    upload, run = Job.objects.get(pk=1), JudgeRun.objects.get()
    assert (upload.attempt, upload.restarts, has_new_rating()) == (1, 2, True)
    assert (run.attempt, run.answered) == (0, 18)
    assert DBTaskResult.objects.get(task_path__contains="judges").queue_name == "judges"


def test_every_kind_of_task_that_0_2_0_queued_still_finds_its_function(site):
    site("a", kept="0.2.0", ready=False)
    modules = ("exchange.jobs", "judges.runs", "chats.replies", "generation.runs", "measuring.runs")
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {DBTaskResult._meta.db_table}")
        for module in modules:
            queue_as_released(cursor, f"frameworks.{module}.work", 1, 0)

    upgrade.prepare()

    queued = {one.task.func for one in DBTaskResult.objects.all()}
    assert queued == {task.func for task in maintenance.TASKS.values()}
