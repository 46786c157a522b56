"""Short ways to rate, and to read what was rated, for the tests of rating and of studies."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from uuid import UUID

from django.db import connection

from frameworks.models import Rater, Rating, Study, Submission
from frameworks.rating import navigation, saving
from frameworks.rating.questions import questions_on
from tests import make
from tests.shared_rows import build_once

FIRST = "/rate/pilot/1/"


def shared_study_of(name, answers, **options):
    """Return `make.study_of(answers)`, which is built only once for each `name`."""
    build_once(name, lambda: make.study_of(answers, **options))
    study = Study.objects.get(slug="made")
    # A copy gets a new uid, whose remainder decides which conversations a qualification takes.
    study.uid = UUID(int=study.uid.int // 1009 * 1009)
    study.save(update_fields=["uid"])
    return study


def submit(submission, values):
    """Submit one value for each question, without going through the rating page."""
    questions = questions_on(submission.conversation, submission.rater.study.dimensions)
    answers = {one.key: float(value) for one, value in zip(questions, values, strict=False)}
    saving.submit(submission, saving.Work(answers, version=submission.version), questions)


def rate_assigned(client, slug, answer, most=1000):
    """Do what `make.keep_rating` does, several times as quickly because no page is rendered."""
    rater = Rater.objects.get(study__slug=slug, user=client.session["_auth_user_id"])
    assigned = []
    while isinstance(step := navigation.next_step(rater), Submission) and len(assigned) < most:
        submit(step, answer(step.conversation))
        assigned.append(step)
    return assigned


def answer_all(client, value="3", action="submit", **more):
    """Give every question the same answer, in the study that the fixture `begin` has made."""
    url = "/rate/s/1/"
    answers = {f"q-{asked.key}": value for asked in client.get(url).context["questions"]}
    return client.post(url, make.form(client, url, "", action) | answers | more)


def values():
    """Return all stored ratings, as one digit each."""
    return "".join(f"{r.value:g}" for r in Rating.objects.order_by("dimension__position"))


def shown(client, url=FIRST):
    """Return the answers that a rating page shows, as one digit each."""
    return "".join(f"{q.answer:g}" for q in client.get(url).context["questions"] if q.answer)


def at_once(*calls):
    """Start the calls at the same moment, each in its own thread, and return their results."""
    barrier = Barrier(len(calls))

    def run(call):
        barrier.wait()
        try:
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))
