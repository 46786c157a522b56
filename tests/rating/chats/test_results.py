"""What the reports make of participants' own ratings."""

import numpy as np
import pandas as pd
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from scipy import stats
from sklearn import metrics

from frameworks.models import Conversation, Study
from frameworks.reports.data import snapshot
from tests import make
from tests.llm.endpoint import coding
from tests.rating.chats.steps import Person

SENSE7 = ("--study", "sense7")


@pytest.fixture
def ratings(frameworks, write):
    """SENSE-7's sample workbook as a long table, with an expert's and a model's ratings added."""
    make.command("load_sense7", make.INPUTS / "sense7_shaped.xlsx")
    own = pd.DataFrame(make.records(make.command("export").out))
    own["value"] = pd.to_numeric(own.value, errors="coerce")
    noise = np.random.default_rng(0).integers(-1, 2, len(own))
    others = own.assign(value=(own.value + noise).clip(1, 5)).dropna(subset="value")
    others["rater"] = np.where(others.turn == "", "expert", "model")
    others["kind"] = others.rater.replace({"model": "llm"})
    columns = ["conversation_id", "turn", "rater", "kind", "dimension", "value"]
    make.command("import_ratings", write(others[columns].to_csv(index=False)), *SENSE7)
    return pd.concat([own, others]).dropna(subset="value")


def scores(ratings):
    by_turn = (
        ratings.query("dimension != 'overall'").groupby(["conversation_id", "turn"]).value.mean()
    )
    return by_turn.groupby("conversation_id").mean().round(10)


def test_prediction_equals_the_papers_recipe_in_pandas_and_scikit_learn(ratings):
    truth = scores(ratings.query("kind == 'self' and turn != ''"))
    rows = {row["rater"]: row for row in make.report("prediction", *SENSE7)}
    given = {name: scores(ratings[ratings.rater == name]) for name in ("expert", "model")}
    given["baseline"] = truth * 0 + truth.round().mode()[0]
    assert rows.keys() == given.keys()
    for name, own in given.items():
        expected = {
            "n": 12,
            "accuracy": metrics.accuracy_score(truth.round(), own.round()),
            "f1_macro": metrics.f1_score(truth.round(), own.round(), average="macro"),
            "within_one": ((truth.round() - own.round()).abs() <= 1).mean(),
            "mae": metrics.mean_absolute_error(truth, own),
            "spearman": None if name == "baseline" else stats.spearmanr(truth, own).statistic,
            "unit": "participant",
        }
        assert {key: rows[name][key] for key in expected} == pytest.approx(expected)
        assert rows[name]["mae_low"] < expected["mae"] < rows[name]["mae_high"]
    assert "ratings of the whole" in rows["expert"]["note"]


def test_self_ratings_takes_the_participants_together(ratings):
    [row] = [
        r
        for r in make.report("self_ratings", *SENSE7)
        if (r["rater_b"], r["dimension"]) == ("expert", "interest")
    ]
    whole = ratings.query("turn == '' and dimension == 'interest'").pivot(
        index="conversation_id", columns="kind", values="value"
    )
    assert (row["rater_a"], row["n"]) == ("participants", 12)
    assert row["kendall"] == pytest.approx(stats.kendalltau(whole.self, whole.expert).statistic)
    assert row["kendall_low"] < row["kendall"] < row["kendall_high"]


def test_seekers_imported_into_any_study_are_taken_together(frameworks, manager):
    answers = {f"s{n}": [None] * n + [n % 5 + 1] for n in range(40)}
    make.study_of(answers, kinds=dict.fromkeys(answers, "self"))
    page = manager.get("/admin/studies/made/report/self/").text
    assert "and by an observer" in page
    make.study_of(
        answers | {"e": [n % 5 + 1 for n in range(40)]},
        "seen",
        kinds=dict.fromkeys(answers, "self"),
    )
    first = make.report("self_ratings", "--study", "seen")[0]
    assert (first["rater_a"], first["n"], first["kendall"]) == (
        "participants",
        40,
        pytest.approx(1),
    )


@pytest.mark.slow
def test_observers_do_not_move_what_the_participants_found(ratings):
    make.command("set_gold", *SENSE7, "--raters", "expert")
    own = ratings.query("kind == 'self' and dimension == 'interest'")
    rows = make.report("estimates", *SENSE7, "--dimension", "interest")
    means = [row["mean"] for row in rows if row["rater"] == "participants"]
    assert np.mean(means) == pytest.approx(own.query("turn == ''").value.mean())
    course = make.report("course", *SENSE7)
    assert {row["rater"] for row in course} == {"participants", "model"}
    [first] = [
        r
        for r in course
        if (r["rater"], r["dimension"], r["supporter_turn"]) == ("participants", "interest", 1)
    ]
    assert (first["n"], first["mean"]) == (12, pytest.approx(own.query("turn == '2'").value.mean()))
    assert "participants&#x27; own ratings of 12" in make.command("report", "html", *SENSE7).out


def test_engagement_is_an_outcome_of_a_poor_turn(ratings):
    poor = set(ratings.query("kind == 'self' and turn != '' and value <= 2").conversation_id)
    tasks = pd.read_excel(make.INPUTS / "sense7_shaped.xlsx", "Tasks")
    means = tasks.groupby(tasks.TaskId.isin(poor)).PostTaskExperience_Engaged.mean()
    [row] = [row for row in make.report("poor_turn", *SENSE7) if row["dimension"] == "engagement"]
    assert (row["rater"], row["n"], row["with_poor_turn"]) == ("participants", 12, len(poor))
    assert (row["mean_with"], row["mean_without"]) == pytest.approx((means[True], means[False]))


@pytest.mark.slow
def test_a_judge_can_rate_just_the_whole(frameworks, endpoint):
    make.command("load_sense7", make.INPUTS / "sense7_shaped.xlsx")
    endpoint.behave = coding(lambda _: 3)
    judge = "judge --study sense7 --endpoint local --model m --rater j --examples 0 --whole-only"
    make.command(*judge.split())
    assert len(endpoint.requests) == 12
    assert make.report("prediction", *SENSE7)[1]["n"] == 12
    assert "asked of the whole" in make.refusal(*judge.split(), "--dimensions", "overall")


@pytest.mark.slow
def test_finishing_a_chat_makes_reports_read_only_that_chat(person, study):
    def reports():
        by = (
            ("estimates", "--field", field) for field in ("topic", "priority.Shows that it cares")
        )
        return [
            make.report(*one, "--study", "talk") for one in (*by, ("length_bias",), ("prediction",))
        ]

    person.chat("One")
    person.page().press("Yes, finish")
    person.answer("exit")
    reports()
    other = Person(study, "ben")
    other.start(**{"q-topic": "Writing"})
    other.chat("Two", "Three", value=2)
    other.page().press("Yes, finish")
    other.answer("exit")
    with CaptureQueriesContext(connection) as queries:
        patched = reports()
    assert [(row["group"], row["mean"]) for row in patched[0][:2]] == [
        ("Career", 4),
        ("Writing", 2),
    ]
    reads = [
        q["sql"]
        for q in queries
        if any(f'."{c}"' in q["sql"] for c in ("turns", "metadata", "value"))
    ]
    assert reads
    assert [sql for sql in reads if " IN (" not in sql] == []
    snapshot._latest.pop(Study.objects.get().uid)
    assert reports() == patched


def test_the_analysis_export_has_the_participants_as_one_rater(ratings):
    rows = make.records(make.command("export", *SENSE7, "--layout", "analysis").out)
    own = ratings.query("kind == 'self' and dimension == 'interest' and turn == ''")
    found = {row["conversation_id"]: float(row["participants.interest"]) for row in rows}
    assert found == own.set_index("conversation_id").value.to_dict()
    assert not any(name.startswith(tuple(own.rater + ".")) for name in rows[0])


def test_another_field_with_such_a_name_is_not_taken_for_the_participant(ratings):
    first = Conversation.objects.first()
    first.metadata["participant_id"] = "7"
    first.save()
    assert {row["unit"] for row in make.report("contrasts", *SENSE7)} == {"participant"}


def test_the_methods_count_who_was_allocated_and_who_was_analysed(person, study):
    person.chat("Hello")
    Person(study, "ben").start()
    text = make.command("report", "methods", "--study", "talk").out
    assert "(1 allocated, 1 analysed)" in text
    assert "(1 allocated, 0 analysed)" in text
    assert "was m-2026 (asked for as" in text
