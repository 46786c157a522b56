"""What the page Rounds may claim."""

import krippendorff
import numpy as np
import pytest

from frameworks.models import Submission
from frameworks.studies import discussion
from frameworks.studies.setup import update_study
from tests import make
from tests.studies.rounds.steps import KEY, PANEL, next_round, noisy, rate, rows_of

BEFORE, AFTER = noisy(1, 1.2), noisy(2, 0.3)
WORST = np.argsort(-np.std(list(BEFORE.values()), axis=0))[:15]


def sentence(manager):
    return manager.get("/admin/studies/second/rounds/").context["lead"]


def discuss(study, places):
    for at in places:
        discussion.open_discussion(study.conversations.get(key=f"c{at}"))


def alpha(answers):
    return krippendorff.alpha(list(answers.values()), level_of_measurement="interval")


def test_dropping_the_worst_conversations_is_no_rise(first, manager):
    discuss(first, WORST)
    rate(next_round(), BEFORE)
    _, two = rows_of("rounds", "second")
    assert two["change_low"] < 0 < 0.2 < two["change"]
    assert two["p"] == pytest.approx(1)
    assert "no clear change" in sentence(manager)


def test_bad_luck_that_was_discussed_is_no_fall(frameworks, manager):
    truth = np.tile([1, 2, 3, 4, 5], 16)

    def answers(unlucky):
        far = np.where(np.arange(80) // 20 == unlucky, 6 - truth, truth)
        return {"p1": truth.tolist(), "p2": truth.tolist(), "p3": far.tolist()}

    discuss(make.study_of(answers(0), gold=PANEL), range(20))
    rate(next_round(), answers(1))
    one, _ = rows_of("rounds", "second")
    assert (one["n"], one["alpha"]) == (80, pytest.approx(alpha(answers(0))))
    assert "no clear change" in sentence(manager)


def test_fresh_rounds_keep_all_that_was_discussed_in_either(frameworks):
    first = make.study_of({name: own + [None] * 40 for name, own in BEFORE.items()}, gold=PANEL)
    discuss(first, WORST)
    second = next_round("--fresh", 40)
    rate(second, {name: [None] * 40 + own for name, own in BEFORE.items()})
    discuss(second, [40, 41])
    one, two = rows_of("rounds", "second")
    assert (one["alpha"], two["change"]) == pytest.approx((alpha(BEFORE), 0))
    assert "Left out" not in two["note"]


def test_a_participants_identical_conversations_count_once_in_both_rounds(frameworks):
    def intervals(slug, each):
        before, after = (
            {name: np.repeat(own, each).tolist() for name, own in one.items()}
            for one in (BEFORE, AFTER)
        )
        study = make.study_of(before, slug, gold=PANEL)
        for one in study.conversations.all():
            one.metadata = {"participant": str(one.position // each)}
            one.save()
        study.bump_revision(everything=True)
        rate(next_round(slug=f"{slug}2", after=slug), after)
        (one, two), retest = rows_of("rounds", f"{slug}2"), rows_of("retest", f"{slug}2")[0]
        assert retest["note"] == ""
        named = (one, "alpha"), (two, "change"), (retest, "kappa")
        return [row[f"{column}_high"] - row[f"{column}_low"] for row, column in named]

    assert intervals("four", 4) == pytest.approx(intervals("one", 1), rel=0.1)


def test_p_allows_for_the_dimensions_unless_one_is_primary(frameworks, manager, write):
    make.study_of(BEFORE, gold=PANEL, keys=make.KEYS[:2])
    second, other = next_round(), make.KEYS[1]
    rate(second, AFTER)
    rows = (f"c{n},{name},{value}\n" for name in PANEL for n, value in enumerate(BEFORE[name]))
    make.command("import_ratings", write(f"id,rater,{other}\n{''.join(rows)}"), "--study", "second")
    _, two = rows_of("rounds", "second")
    assert two["p_adjusted"] / two["p"] == pytest.approx(2)
    assert " rose on " in sentence(manager)

    update_study(second, primary_dimension=KEY)
    assert rows_of("rounds", "second")[1]["p_adjusted"] == two["p"]
    update_study(second, primary_dimension=other)
    assert make.report("rounds", "--study", "second")[0]["dimension"] == other
    assert "no clear change on " in sentence(manager)


def test_while_members_are_rating_a_change_must_be_surer(first, manager):
    second = next_round()
    rate(second, {name: own[:30] for name, own in noisy(2, 0.6).items()})
    assert 0.005 < rows_of("rounds", "second")[1]["p_adjusted"] < 0.035
    assert sentence(manager).startswith("From round 1 to round 2, the panel's alpha rose")
    Submission.objects.filter(rater__study=second).update(origin="browser")
    second.bump_revision()
    assert sentence(manager).startswith("So far, from round 1 to round 2, the panel's alpha shows")
    update_study(second, state="closed")
    assert " rose on " in sentence(manager)
