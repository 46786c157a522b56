import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from frameworks.models import Study
from frameworks.rating.training import set_training
from frameworks.studies import discussion
from frameworks.studies.setup import delete_study, update_study
from tests import make
from tests.rating.steps import rate_assigned
from tests.studies.rounds.steps import PANEL, make_example, next_round, noisy, rate, reword, rows_of
from tests.tabs import Tab

BEFORE, AFTER = noisy(1, 1.2), noisy(2, 0.3)


def alpha(answers, names=PANEL, start=0):
    table = [answers[name][start:] for name in names]
    return pytest.approx(krippendorff.alpha(table, level_of_measurement="interval"))


def test_one_step_keeps_raters_panel_and_settings_but_hides_the_answers(study, members, manager):
    make.rater(study, "left")
    study.raters.filter(name="left").update(excluded_at=study.created_at)
    study.raters.filter(name="bo").update(qualification="passed")
    update_study(study, guidelines="Mind the tone.", margin=0.15)
    form = Tab(manager, "/admin/studies/pilot/next-round/").form("Start the round")
    manager.post(*form)
    manager.post(*form)

    second = Study.objects.get(previous_round=study)
    assert (second.guidelines, second.margin) == ("Mind the tone.", 0.15)
    assert dict(second.raters.values_list("name", "qualification")) == {"ann": "", "bo": "passed"}
    assert {one.name for one in second.gold_sets.get().members.all()} == {"ann", "bo"}
    assert make.texts(second) == make.texts(study)
    start = Tab(members[0], f"/rate/{second.slug}/")
    assert "<ins>Mind the tone." in start.text
    assert [q.answer for q in start.press("Start rating").context["questions"]] == [None] * 6


def test_fresh_conversations_are_those_that_no_person_has_rated(frameworks):
    answers = {"p1": [1, 2, 3, *[None] * 5], "model": [1] * 8}
    study = make.study_of(answers, "pilot", kinds={"model": "llm"})
    assert "only 5 conversations" in make.refusal(
        "next_round", "x", "--from", "pilot", "--fresh", 6
    )
    assert "0 or more" in make.refusal("next_round", "x", "--from", "pilot", "--fresh", -1)
    assert Study.objects.count() == 1
    fresh = make.texts(next_round("--fresh", 5, after="pilot"))
    assert fresh == dict(list(make.texts(study).items())[3:])


def test_after_a_fully_rated_round_fresh_conversations_go_into_the_new_one(
    study, members, manager, write
):
    update_study(study, state="closed")
    page = Tab(manager, "/admin/studies/pilot/next-round/")
    assert "import them into the new round" in page.press("Start the round", fresh=5).text
    started = page.press("Start the round", slug="second", fresh=0)
    assert started.request["PATH_INFO"] == "/admin/studies/second/data/"
    members[0].post("/rate/second/guidelines/")
    assert rate_assigned(members[0], "second", lambda _: "111111") == []

    make.command("import_conversations", write("id,post,reply\nnew,Sad,Oh"), "--study", "second")
    [rated] = rate_assigned(members[0], "second", lambda _: "111111")
    assert rated.conversation.key == "new"
    assert manager.get("/admin/studies/second/rounds/").status_code == 200


def test_rounds_gives_each_alpha_and_the_change_with_the_discussed_in_the_earlier_round_only(
    first, manager
):
    discussion.open_discussion(first.conversations.get(key="c0"))
    make_example(manager, first.conversations.get(key="c1"))
    rate(next_round(), AFTER)
    one, two = rows_of("rounds", "second")
    assert (one["round"], one["n"], one["change"]) == (1, 40, None)
    assert (one["alpha"], two["alpha"]) == (alpha(BEFORE), alpha(AFTER, start=2))
    assert two["change"] == pytest.approx(two["alpha"] - one["alpha"])
    assert 0 < two["change_low"] < two["change"] < two["change_high"]
    assert "for discussion or as examples before this round (2)" in two["note"]
    assert "alpha rose on" in manager.get("/admin/studies/second/rounds/").text


def test_dropping_the_worst_member_is_no_rise(first):
    second = next_round()
    rate(second, {name: BEFORE[name] for name in PANEL[:2]} | noisy(3, 0.1, ["new"]))
    make.command("set_gold", "--study", "second", "--raters", "p1,p2,new")
    one, two = rows_of("rounds", "second")
    assert one["alpha"] == alpha(BEFORE, PANEL[:2])
    assert (two["change"], two["p"]) == pytest.approx((0, 1))
    assert "Only p1 and p2 rated in both" in two["note"]


def test_a_change_to_an_earlier_round_reaches_the_later_report(first, manager):
    rate(next_round(), AFTER)
    page = "/admin/studies/second/rounds/"
    assert "used for discussion" not in manager.get(page).text
    discussion.open_discussion(first.conversations.get(key="c0"))
    assert "used for discussion" in manager.get(page).text


def test_three_rounds_and_one_that_is_not_yet_rated(first, manager):
    rate(next_round(), AFTER)
    next_round(slug="third", after="second")
    rows = rows_of("rounds", "third")
    assert [(r["round"], r["n"]) for r in rows] == [(1, 40), (2, 40), (3, 0)]
    rate(Study.objects.get(slug="third"), {"p1": [1, 2]})
    assert "too early" in manager.get("/admin/studies/third/rounds/").text
    assert [row["round"] for row in rows_of("rounds", "made")] == [1]


def test_retest_compares_each_rater_with_themselves(first, manager):
    reword(manager, "Does it name the feeling?")
    discussion.open_discussion(first.conversations.get(key="c0"))
    rate(next_round(), AFTER)
    rows = rows_of("retest", "second")
    assert [row["rater"] for row in rows] == list(PANEL)
    for row in rows:
        then, now = BEFORE[row["rater"]], AFTER[row["rater"]]
        kappa = cohen_kappa_score(then, now, weights="quadratic", labels=range(1, 6))
        assert (row["kappa"], row["shift"]) == pytest.approx((kappa, np.mean(now) - np.mean(then)))
    assert make.report("retest", "--study", "made") == []


def test_a_round_with_a_later_one_cannot_be_deleted(first, manager):
    second = next_round()
    page = Tab(manager, "/admin/studies/made/delete/")
    assert "Delete that later round first" in page.press("Delete for good", slug="made").text
    delete_study(second)
    delete_study(first)
    assert not Study.objects.exists()


def test_a_poor_member_who_is_behind_is_no_rise(first):
    rate(next_round(), BEFORE | {"p3": BEFORE["p3"][:5]})
    _, two = rows_of("rounds", "second")
    assert (two["change"], two["p"]) == pytest.approx((0, 1))


def test_on_fresh_conversations_a_member_who_is_behind_is_left_out(frameworks):
    make.study_of({name: own + [None] * 40 for name, own in BEFORE.items()}, gold=PANEL)
    again = {name: [None] * 40 + own for name, own in BEFORE.items()}
    rate(next_round("--fresh", 40), again | {"p3": again["p3"][:45]})
    one, two = rows_of("rounds", "second")
    assert (one["alpha"], two["change"]) == (alpha(BEFORE, PANEL[:2]), pytest.approx(0))
    assert "far less in one round: p3" in two["note"]


def test_an_old_tab_cannot_change_the_earlier_round(study, members):
    correction, before = make.form(members[0], "/rate/pilot/1/", "555555"), make.stored(study)
    next_round(after="pilot")
    assert members[0].post("/rate/pilot/1/", correction).status_code == 423
    assert "hidden during the next round" in Tab(members[0], "/rate/pilot/1/").text
    assert make.stored(study) == before


@pytest.mark.slow
def test_a_newcomer_waits_for_gold_and_nobody_rates_what_they_practised_on(first):
    set_training(first, ["c0", "c1"], 10, 70)
    passed = make.rater(first, "passed")
    rate_assigned(passed, "made", lambda c: str(BEFORE["p1"][c.position]) * 6, 13)
    second = next_round()
    newcomer = make.rater(second)
    assert "Nothing to rate yet" in Tab(newcomer, "/rate/second/").text
    assert not second.raters.get(name="newcomer").results.exists()

    rate(second, AFTER)
    given = rate_assigned(newcomer, "second", lambda _: "111111", 3)
    assert [one.phase for one in given] == ["practice", "practice", "qualification"]
    passed.post("/rate/second/guidelines/")
    keys = {one.conversation.key for one in rate_assigned(passed, "second", lambda _: "111111")}
    assert keys == {f"c{n}" for n in range(2, 40)}
    assert "38 of 38" in passed.get("/rate/second/progress/").text
