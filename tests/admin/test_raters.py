"""The list of raters with its figures and flags, and editing a rater."""

from datetime import timedelta

import numpy as np
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import Origin, Rater, Study, Submission, rating_writes
from frameworks.rating import qualification
from frameworks.studies.setup import create_study
from tests import make

TRUTH = np.resize([1, 2, 3, 4, 2, 3, 1], 40)


def rows(manager, slug="made", **query):
    page = manager.get(f"/admin/studies/{slug}/raters/", query)
    return {row["rater"].name: row for row in page.context["rows"]}


def flags(manager, slug="made"):
    return {n: dict(row["flags"]) for n, row in rows(manager, slug, show="flagged").items()}


def in_browser(study, name, seconds, order=None):
    """Make imported ratings look as if they were made in the browser, in this `order`."""
    own = list(study.raters.get(name=name).submissions.order_by("conversation__position"))
    for step, place in enumerate(range(len(own)) if order is None else order):
        own[place].submitted_at = timezone.now() + timedelta(minutes=step)
        own[place].origin, own[place].seconds = Origin.BROWSER, seconds
    Submission.objects.bulk_update(own, ["submitted_at", "origin", "seconds"])


def test_each_flag_says_what_was_seen(frameworks, manager):
    answers = dict.fromkeys(["a", "b", "steady", "quick", "untimed"], TRUTH)
    rising = TRUTH + np.arange(40) % 2
    answers |= {"same": [3] * 40, "model": [3] * 40, "drifter": rising, "noisy": rising}
    study = make.study_of(
        {name: list(values) for name, values in answers.items()},
        gold="ab",
        keys=make.KEYS[:2],
        kinds={"model": "llm"},
    )
    for name, seconds in {"steady": 30, "quick": 2, "untimed": 0, "noisy": 30}.items():
        in_browser(study, name, seconds)
    in_browser(study, "drifter", 30, [*range(0, 40, 2), *range(1, 40, 2)])
    assert flags(manager) == {
        "same": {
            "straight-lining": "Over 40 conversations they gave the same set of answers "
            "100% of the time, against 30% for other raters."
        },
        "quick": {
            "implausible speed": "40 of 40 timed conversations took less than skimming and "
            "answering would: typically 2 s, where that needs 5 s."
        },
        "drifter": {
            "drift": "Their distance from gold went from 0.0 to 1.0 points between the first "
            "and second half of 40 conversations."
        },
    }
    assert [rows(manager)[name]["pace"] for name in ("steady", "untimed", "a")] == [30, None, None]


def test_turn_ratings_are_scored_and_flagged(frameworks, manager):
    study = create_study("turns", "sense7")
    turns = "".join(
        f"c{n},{role},Hello\n" for n in range(24) for role in ("seeker", "supporter") * 2
    )
    ConversationsPlan(study, [File("c.csv", f"id,role,text\n{turns}".encode())], Options()).apply()
    interest = study.framework.dimensions.get(key="interest").pk
    for name in "abc":
        rater, sheets = study.raters.create(name=name, kind="expert"), {}
        for n, conversation in enumerate(study.conversations.order_by("position")):
            value = float(TRUTH[n] + (name == "c" and n >= 12))
            answers = {0: value, 2: value, 4: None if n % 3 else value}
            sheets[rater.pk, conversation.pk] = {(interest, t): v for t, v in answers.items()}
        rating_writes.write(study, rating_writes.compare(study, sheets), origin=Origin.BROWSER)
    make.command("set_gold", "--study", "turns", "--raters", "a,b")
    in_browser(study, "c", 5)
    assert rows(manager, "turns")["a"]["agreement"] == (24, 1)
    found = flags(manager, "turns")["c"]
    assert "needs 12 s" in found["implausible speed"]  # for 7 + 2 x 8 questions and 4 words
    assert "from 0.0 to 1.0 points" in found["drift"]


def test_uncounted_raters_are_scored_and_can_be_picked_out(frameworks, manager):
    study = make.study_of(dict.fromkeys("abcde", tuple(TRUTH[:12])), gold="ab")
    _, _, c, d, e = study.raters.all()
    qualification.record(c, "pending")
    qualification.record(d, "undecided")
    qualification.record(e, "failed", kappa=0.214, panel_kappa=0.6, needed=0.42)
    assert list(rows(manager, show="waiting")) == ["d", "c"]
    assert list(rows(manager, show="uncounted")) == ["c", "d", "e"]
    assert list(rows(manager, name="E", show="nonsense", page="x")) == ["e"]
    assert rows(manager)["e"]["agreement"] == (12, 1)
    page = manager.get("/admin/studies/made/raters/").text
    assert "0.21, needed 0.42" in page
    assert "1 qualification could not be scored" in page


def test_progress_and_consent(study, manager):
    make.send(make.rater(study), "/rate/pilot/1/", "123451")
    Rater.objects.get().consents.create(text="First")
    for text, shown in (("First", "given<small>"), ("Second", "to an earlier text")):
        Study.objects.update(consent=text)
        page = manager.get("/admin/studies/pilot/raters/").text
        assert "1 of 8" in page
        assert shown in page
    Study.objects.update(raters_each=2, rater_cap=5)
    assert "up to 4 more" in manager.get("/admin/studies/pilot/raters/").text


def test_more_raters_cost_no_more_queries(rated, manager):
    def count(more):
        Rater.objects.bulk_create(Rater(study=rated, name=f"w{n}", kind="crowd") for n in more)
        with CaptureQueriesContext(connection) as queries:
            rows(manager, "pilot")
        return len(queries)

    count([])
    assert count(range(30)) == count(range(30, 300))


def test_a_judge_to_copy_with_a_huge_id_is_not_found(study, manager):
    assert manager.get("/admin/studies/pilot/judges/new/", {"like": "9" * 5000}).status_code == 404


def test_a_rater_is_renamed_but_not_removed_with_ratings(rated, manager):
    url = f"/admin/studies/pilot/raters/{rated.raters.get(name='r3').pk}/edit/"
    assert "already has a rater" in manager.post(url, {"name": "r1", "kind": "llm"}).text
    assert "cannot be removed" in manager.post(url, {"remove": ""}, follow=True).text
    manager.post(url, {"name": "model", "kind": "llm"})
    assert rated.raters.get(name="model").kind == "llm"
