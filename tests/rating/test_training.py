import random
import re

import pytest
from django.contrib.auth.models import User

from frameworks.models import Quote, Rater, Rating
from frameworks.studies.adjudication import adjudicate
from frameworks.studies.setup import update_study
from tests import make
from tests.rating.steps import rate_assigned, shared_study_of

TRUTH = [1, 2, 3, 4, 5] * 5
SETTINGS = "/admin/studies/made/settings/training/"


def truth(conversation):
    return str(TRUTH[conversation.position]) * 6


def backwards(conversation):
    return str(6 - TRUTH[conversation.position]) * 6


@pytest.fixture
def study(frameworks):
    noise = random.Random(1)
    panel = {
        name: [min(max(value + noise.choice([-1, 0, 0, 1]), 1), 5) for value in TRUTH]
        for name in ("panel-a", "panel-b", "panel-c")
    }
    return shared_study_of("training", panel, gold=panel, keys=make.KEYS)


@pytest.fixture
def train(manager, study):
    def train(**given):
        return manager.post(SETTINGS, {"practice_size": 0, "size": 15, "percent": 70} | given)

    return train


def newcomer():
    return Rater.objects.get(name="newcomer")


def test_practice_shows_gold_spread_and_quotes_only_after_the_answer(study, train):
    train(practice="c4")
    own = Rating.objects.filter(submission__conversation__key="c4", dimension__position=0)
    Quote.objects.create(rating=own[0], text="word word", turn=2, start=0, end=9)
    client = make.rater(study)
    before = client.get("/rate/made/1/").text
    assert "Trouble 4" in before
    assert "Gold" not in before
    assert "<mark>" not in before

    after = client.get(make.send(client, "/rate/made/1/", "111111").url)
    lesson = after.context["steps"][0][1][0]
    values = sorted(own.values_list("value", flat=True))
    assert (lesson.answer, lesson.gold, sorted(lesson.panel)) == (1, values[1], values)
    assert "<mark>word word</mark>" in after.text
    assert "panel-a" not in after.text


def test_a_conversation_whose_gold_was_seen_never_counts(study, train, write):
    train(practice="c4")
    client = make.rater(study)
    again = make.form(client, "/rate/made/1/", "555555")
    make.send(client, "/rate/made/1/", "111111")
    client.post("/rate/made/1/", again | {"version": 1})
    assert newcomer().submissions.get(number=1).draft["answers"]["advice_giving"] == 1

    update_study(study, practice=[])
    assert "c4" not in [s.conversation.key for s in rate_assigned(client, "made", truth)]
    file = write("id,rater,advice_giving\nc4,newcomer,5")
    make.command("import_ratings", file, "--study", "made")
    rows = make.report("gold", "--study", "made")
    assert {row["n"] for row in rows if row["rater_b"] == "newcomer"} == {24}


def test_a_close_newcomer_passes_blind_and_goes_on(study, train):
    train(practice_size=2, qualifies="on")
    client = make.rater(study)
    assert [s.phase for s in rate_assigned(client, "made", truth, 16)] == [
        *["practice"] * 2,
        *["qualification"] * 14,
    ]
    assert "Gold" not in client.get("/rate/made/3/").text
    assert "newcomer" not in {row["rater_b"] for row in make.report("gold", "--study", "made")}
    make.keep_rating(client, "made", truth, 1)
    assert "You have passed" in client.get("/rate/made/18/").text

    result, rows = newcomer().results.get(), make.report("gold", "--study", "made")
    assert "newcomer" in {row["rater_b"] for row in rows}
    [verdict] = make.report("verdicts", "--study", "made", "--rater", "newcomer")
    assert (result.outcome, result.conversations) == ("passed", 15)
    assert result.kappa - result.panel_kappa == pytest.approx(verdict["gap"])
    assert result.needed == pytest.approx(0.7 * result.panel_kappa)


def test_a_far_newcomer_fails_and_can_change_nothing(study, train):
    train(qualifies="on", size=5)
    client = make.rater(study)
    rate_assigned(client, "made", backwards, 4)
    correction = make.form(client, "/rate/made/1/", "123451")  # Unlike any answer of `backwards`.
    assert len(make.keep_rating(client, "made", backwards)) == 1
    assert newcomer().qualification == "failed"
    assert "not close enough" in client.get("/rate/made/1/", follow=True).text
    assert client.post("/rate/made/1/", correction).status_code == 423


def test_a_skip_is_replaced_until_gold_runs_out_and_a_manager_decides(study, train):
    train(qualifies="on", size=24)
    client = make.rater(study)
    for number in (1, 2):
        make.send(client, f"/rate/made/{number}/", "", "skip", skip_reason="It is too upsetting")
    assert len(rate_assigned(client, "made", truth)) == 23
    assert newcomer().qualification == "undecided"
    assert "23 of 24" in newcomer().results.get().note


def test_one_who_joins_the_panel_meanwhile_need_not_qualify(study, train):
    train(qualifies="on")
    client = make.rater(study)
    make.command("set_gold", "--study", "made", "--raters", "panel-a,panel-b,newcomer")
    assert rate_assigned(client, "made", backwards, 2)[-1].phase == "main"
    assert newcomer().is_counted


def test_those_who_have_begun_are_not_trained_and_switching_off_frees_the_rest(study, train):
    early = make.rater(study, "early")
    train(practice_size=1, qualifies="on")
    assert {s.phase for s in rate_assigned(early, "made", truth, 3)} == {"main"}
    late = make.rater(study)
    train()
    assert newcomer().is_counted
    assert [s.phase for s in rate_assigned(late, "made", truth, 2)] == ["practice", "main"]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"practice": "c1\nnope"}, "called “nope”"),
        ({"practice_size": 26}, "Only 25 conversations"),
        ({"practice_size": 11, "qualifies": "on"}, "There are 14"),
    ],
)
def test_training_that_cannot_work_is_refused(train, given, said):
    assert said in train(**given).text


def test_a_panel_that_agrees_by_chance_sets_no_bar(frameworks, manager):
    make.study_of({"a": [1, 5] * 5, "b": [5, 1] * 5}, gold="ab")
    given = {"practice_size": 0, "qualifies": "on", "size": 10, "percent": 70}
    assert "sets no bar" in manager.post(SETTINGS, given).text


@pytest.mark.slow
def test_practice_and_qualification_count_their_own_steps(study, train):
    train(practice_size=2, qualifies="on", size=5)
    client, counted = make.rater(study), []
    for number in range(1, 9):
        url = client.get("/rate/made/").url
        counted += re.findall(r"<span>(\w+: \d of \d)<", client.get(url).text)
        answers = truth(newcomer().submissions.get(number=number).conversation)
        action = "skip" if number == 4 else "submit"
        make.send(client, url, answers, action, skip_reason="It is too upsetting")
    qualification = [f"Qualification: {step} of 5" for step in (1, 2, 2, 3, 4, 5)]
    assert counted == ["Practice: 1 of 2", "Practice: 2 of 2", *qualification]
    assert "Practice: 1 of 2" in client.get("/rate/made/1/").text


def test_a_failed_rater_is_offered_no_answers_but_someone_to_ask(study, train):
    train(qualifies="on", size=5)
    client = make.rater(study)
    rate_assigned(client, "made", backwards)
    assert "See your answers" not in client.get("/").text
    assert 'id="unsent"' not in client.get("/rate/made/progress/").text
    assert "ask whoever sent you the link" in client.get("/rate/made/progress/").text
    update_study(study, contact="<lab@example.org>")
    assert "ask <bdi>&lt;lab@example.org&gt;" in client.get("/rate/made/progress/").text


@pytest.mark.parametrize(("least", "outcome"), [("", "passed"), (0.4, "failed")])
def test_a_dimensions_minimum_stops_one_who_passes_on_average(study, train, least, outcome):
    train(qualifies="on", **{"least-validating_emotions": least})
    rate_assigned(make.rater(study), "made", lambda c: "3" + truth(c)[1:], 15)
    result = newcomer().results.get()
    assert (result.outcome, result.kappa > result.needed) == (outcome, True)
    assert ("under its minimum of 0.4" in result.note) == bool(least)


def test_a_minimum_is_held_against_the_whole_panels_gold(study, train):
    train(qualifies="on", **{"least-validating_emotions": 1})
    rate_assigned(make.rater(study), "made", truth, 15)
    note = newcomer().results.get().note
    row = make.report("gold", "--study", "made", "--rater", "newcomer")[0]
    assert f"kappa {row['kappa']:.2f} with gold, under its minimum" in note


def test_practice_gives_the_reason_for_adjudicated_gold(study, train):
    train(practice="c4")
    item = study.framework.dimensions.get(key="advice_giving").pk, 0
    decision = {"reason": "It only asks", "user": User.objects.get(), "version": 0}
    adjudicate(study.gold_sets.get(), study.conversations.get(key="c4"), {item: 1}, **decision)
    client = make.rater(study)
    assert "It only asks" not in client.get("/rate/made/1/").text
    assert "It only asks" in client.get(make.send(client, "/rate/made/1/", "111111").url).text


def test_the_pass_is_told_although_the_last_reply_was_lost(study, train):
    train(qualifies="on", size=5, percent=10)
    client = make.rater(study)
    rate_assigned(client, "made", truth, most=4)
    last = truth(newcomer().submissions.get(number=5).conversation)
    filled = make.form(client, "/rate/made/5/", last)
    client.post("/rate/made/5/", filled, follow=True)
    assert "You have passed" in client.post("/rate/made/5/", filled, follow=True).text
    rate_assigned(client, "made", truth, most=1)
    assert "You have passed" not in client.get("/rate/made/", follow=True).text
