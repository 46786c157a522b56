"""Whose ratings a claim still waits for."""

import numpy as np
import pytest

from frameworks.jobs import lifecycle
from frameworks.models import Judge, Study
from frameworks.rating.forms import SKIP_REASONS
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.in_progress import COMPLETE, RATING, RUNNING, progress_of
from frameworks.studies import gold_sets, samples
from frameworks.studies.setup import update_study
from tests import make
from tests.reports.studies import shared_study


@pytest.fixture
def made(frameworks):
    return shared_study({"a": [1, 5, 3, None], "b": [2, 5, 3, None]}, gold=["a", "b"])


def progress(name, among=None):
    study = Study.objects.get(slug="made")
    rater = name and study.raters.get(name=name)
    return progress_of(Analysis.of(study, gold_sets.chosen(study)), [rater], among)


def rate(client, most):
    return make.keep_rating(client, "made", lambda _: "111111", most)


def test_imported_ratings_are_complete(made):
    assert progress("a") == progress(None) == COMPLETE


def test_a_rater_is_awaited_until_they_finish(made):
    client = make.rater(made)
    first = rate(client, 3)
    assert progress("newcomer") == RATING
    assert progress("newcomer", np.array([one.conversation_id for one in first])) == COMPLETE
    assert progress(None) == COMPLETE
    make.send(client, client.get("/rate/made/").url, action="skip", skip_reason=SKIP_REASONS[0])
    assert progress("newcomer") == COMPLETE


@pytest.mark.parametrize("change", [{"state": "closed"}, {"rater_cap": 1}])
def test_a_lab_can_end_the_wait(made, change):
    rate(make.rater(made), 1)
    make.command("set_gold", "--study", "made", "--raters", "a,newcomer")
    assert progress(None) == RATING
    update_study(made, **change)
    assert progress(None) == COMPLETE


def test_nobody_is_awaited_for_places_that_others_filled(made):
    update_study(made, raters_each=1)
    rate(client := make.rater(made), 1)
    assert progress("newcomer") == RATING
    rate(make.rater(made, "other"), 4)
    assert len(rate(client, 4)) < 3
    assert progress("newcomer") == COMPLETE


def test_gold_is_awaited_while_a_sample_is_partly_rated(made):
    samples.draw(made, "all", 4)
    assert (progress(None), progress("a")) == (RATING, COMPLETE)


@pytest.mark.parametrize(
    "end", [lifecycle.finish, lambda run: lifecycle.cancel(run.judge.runs.all())]
)
def test_a_judge_is_awaited_until_its_run_ends(made, end):
    judge = Judge.objects.create(rater=made.raters.create(name="j", kind="llm"), parts={})
    *gold, rest = made.conversations.values_list("pk", flat=True)
    run = judge.runs.create(conversations=[rest], requests=1)
    made.bump_revision()
    assert (progress("j"), progress("j", np.array(gold))) == (RUNNING, COMPLETE)
    end(run)
    assert progress("j") == COMPLETE
