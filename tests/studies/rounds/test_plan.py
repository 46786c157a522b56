import numpy as np
import pytest

from benchmarks import rounds as simulated
from frameworks.models import Study, Submission
from frameworks.reliability.planning import dependability
from frameworks.studies.setup import update_study
from tests import make
from tests.studies.rounds.steps import KEY, PANEL, TRUTH, next_round, noisy, rate, rows_of

PAGE = "/admin/studies/made/plan/"


def plan(goal, *more, slug="made"):
    rows = make.report("plan", "--study", slug, "--goal", goal, *more)
    return {(row["conversations"], row["raters_each"], row["judge"]): row for row in rows}


@pytest.mark.slow
def test_plans_from_pilots_come_true(frameworks):
    setting = simulated.Setting(200, 2, unit="context_id", each=2, difference=1)
    planned, real = simulated.planned(setting, 12), simulated.real(setting, 12)
    assert planned == pytest.approx(real, rel=0.15)


def test_dependability_is_that_of_brennans_example():
    single = 0.0574 / (0.0574 + 0.0754 + 0.1269)
    assert [dependability(single, k) for k in (5, 10)] == pytest.approx([0.586, 0.740], abs=0.001)


def test_a_plan_of_the_pilots_size_gives_the_pilots_width(first):
    [own] = rows_of("rounds", "made")
    planned = plan("alpha")[50, 3, None]["half_width"] * (50 / 40) ** 0.5
    assert planned == pytest.approx((own["alpha_high"] - own["alpha_low"]) / 2, rel=0.1)


def test_hours_and_cost_come_from_the_time_that_raters_took(first, manager):
    row = plan("verdict", "--hourly-rate", 20)[100, 3, None]
    assert (row["hours"], row["cost"], "no hours" in row["note"]) == (None, None, True)
    Submission.objects.update(origin="browser", seconds=60)
    first.bump_revision()
    row = plan("verdict", "--hourly-rate", 20)[100, 3, None]
    assert (row["hours"], row["cost"]) == (5, 100)
    page = manager.get(PAGE, {"hourly_rate": "30"}).text
    assert "at 60.0 seconds a conversation" in page
    assert 'value="30"' in page


def test_an_imported_pilot_takes_the_minutes_that_are_given(first, manager):
    row = plan("alpha", "--minutes", 2, "--hourly-rate", 20)[100, 3, None]
    assert (row["hours"], row["cost"], "no hours" in row["note"]) == (10, 200, False)
    page = manager.get(PAGE, {"goal": "alpha", "minutes": "1.5"})
    assert " hours)" in page.context["sentence"]
    assert 'value="1.5"' in page.text


def needed(difference):
    return plan("contrast", "--difference", difference)[100, 1, None]["conversations_needed"]


def test_the_size_for_a_difference_is_the_textbooks(first, manager):
    update_study(first, primary_dimension=KEY)
    # Lehr's rule: 16 variances over the squared difference, in each group.
    variance = np.var(list(noisy(1, 1.2).values()))
    assert (size := needed(0.25)) == pytest.approx(2 * 16 * variance / 0.25**2, rel=0.05)
    rows = plan("contrast", "--difference", 0.25)
    assert rows[100, 1, None]["chance"] < 0.8 <= rows[size, 1, None]["chance"] < 0.81
    sentence = manager.get(PAGE, {"goal": "contrast", "difference": "0.25"}).context["sentence"]
    assert sentence.startswith(f"Rate {size:,} conversations, each by 1 rater: then a diff")
    update_study(first, primary_dimension="")
    assert needed(0.25) > 1.4 * size


@pytest.mark.parametrize(
    ("difference", "said"),
    [("", "Give the"), ("0", "Give the"), ("nan", "Give the"), ("0.001", "No practical size")],
)
def test_without_a_usable_difference_no_size_is_named(first, manager, difference, said):
    page = manager.get(PAGE, {"goal": "contrast", "difference": difference})
    assert page.context["sentence"].startswith(said)


def test_a_participants_conversations_need_a_larger_study_and_shared_contexts_a_smaller(first):
    alone, by_level = needed(0.5), np.argsort(TRUTH).argsort()

    def describe(fields):
        for one in first.conversations.all():
            one.metadata = fields(by_level[one.position])
            one.save()
        first.bump_revision(everything=True)

    describe(lambda rank: {"participant": str(rank // 4)})
    assert needed(0.5) > 1.5 * alone
    assert plan("contrast")[25, 1, None]["half_width"] is None
    describe(lambda rank: {"context_id": str(rank // 2), "system": "AB"[rank % 2]})
    assert needed(0.5) < 0.8 * alone


def test_a_good_judge_narrows_a_contrast(frameworks):
    answers = noisy(1, 0.6) | noisy(2, 0.2, ["model"])
    make.study_of(answers, gold=PANEL, kinds={"model": "llm"})
    rows = plan("contrast")
    once, twice, judged = rows[200, 1, None], rows[100, 2, None], rows[200, 1, "model"]
    assert judged["half_width"] < once["half_width"] < twice["half_width"]


@pytest.mark.parametrize("query", ["", "goal=alpha", "goal=x&dimension=y&hourly_rate=nan"])
def test_a_small_pilot_is_called_too_small(frameworks, manager, query):
    make.study_of({name: own[:15] for name, own in noisy(1, 0.6).items()}, gold=PANEL)
    assert "too small to plan from" in manager.get(f"{PAGE}?{query}").text


def test_a_new_round_plans_from_the_one_before_until_it_has_ratings(first):
    second = next_round()
    assert "the pilot made" in plan("alpha", slug="second")[50, 2, None]["note"]
    rate(second, noisy(2, 0.5))
    assert "this study" in plan("alpha", slug="second")[50, 2, None]["note"]


def test_without_a_pilot_there_is_no_plan(study, manager):
    assert make.report("plan", "--study", "pilot") == []
    assert "too little to plan from" in manager.get("/admin/studies/pilot/plan/").text


def test_a_panel_that_does_not_agree_gets_no_recommendation(frameworks, manager):
    make.study_of({"p1": [1] * 49 + [2], "p2": [1] * 50, "p3": [1] * 50}, gold=PANEL)
    for goal in ("verdict", "alpha"):
        assert "agrees too little" in manager.get(PAGE, {"goal": goal}).context["sentence"]
    assert plan("alpha")[50, 2, None]["raters_needed"] is None
    assert plan("verdict")[400, 5, None]["chance"] is None


def test_a_plan_follows_the_published_study_that_it_rests_on(first, study, manager):
    Study.objects.filter(pk=first.pk).update(source="published")
    assert "3 members" in manager.get("/admin/studies/pilot/plan/").text
    make.command("set_gold", "--study", "made", "--raters", "p1,p2")
    assert "3 members" not in manager.get("/admin/studies/pilot/plan/").text


def test_a_difference_wider_than_the_scale_is_refused(first, manager):
    page = manager.get(PAGE, {"goal": "contrast", "difference": "4.5"})
    assert "can differ by at most 4 points" in page.text
    assert 'value="4.5"' in page.text


def test_the_page_plans_for_the_primary_dimension(frameworks, manager):
    study = make.study_of(noisy(1, 0.6), gold=PANEL, keys=make.KEYS[:3])
    update_study(study, primary_dimension=make.KEYS[2])
    assert manager.get(PAGE).context["options"]["dimension"] == make.KEYS[2]
