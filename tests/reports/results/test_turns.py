"""The tables of turns, against the same figures worked out by pandas."""

import pandas as pd
import pytest

from frameworks.models import Dimension, Study
from frameworks.reports.output.charts.lines import course_chart
from frameworks.reports.output.charts.style import Palette
from frameworks.reports.results.turns import course, course_sentence, leading_rows, poor_turn
from frameworks.studies.setup import create_study
from tests import make
from tests.reports.studies import analysis_of, only_row
from tests.shared_rows import build_once

FILES = make.INPUTS / "model_labelled"


def labelled(key, gold=True):
    """Import the model-labelled files as the study “s”, and return its ratings as a data frame."""
    files = sorted((FILES / key).glob("model_*.csv"))

    def build():
        create_study("s", key)
        make.command("import_conversations", FILES / key / "conversations.csv", "--study", "s")
        for file in files:
            make.command("import_ratings", file, "--study", "s")

    build_once(f"{key} from its files", build)
    if gold:
        make.command("set_gold", "--study", "s", "--raters", "model_a,model_b,model_c")
    return pd.concat(pd.read_csv(file).assign(rater=file.stem) for file in files)


def study_of(write, conversations, ratings, framework="aeconvs"):
    create_study("s", framework)
    make.command("import_conversations", write(conversations), "--study", "s")
    make.command("import_ratings", write(ratings), "--study", "s")


def test_the_course_is_the_mean_at_each_supporter_turn(frameworks):
    frame = labelled("sense7").dropna(subset="turn").query("rater == 'model_b'")
    long = frame.drop(columns=["rater", "conversation_id"]).melt("turn").dropna()
    expected = long.groupby(["variable", "turn"])["value"].agg(["count", "mean"])
    rows = [one for one in make.report("course") if one["rater"] == "model_b"]
    assert {(r["dimension"], 2 * r["supporter_turn"]): (r["n"], r["mean"]) for r in rows} == {
        key: (n, pytest.approx(mean)) for key, n, mean in expected.itertuples()
    }
    assert all(bool(one["note"]) == (one["mean_low"] is None) for one in rows)


@pytest.mark.parametrize("table", [course, poor_turn], ids=lambda table: table.name)
def test_the_pages_rows_are_the_tables_rows_of_gold(frameworks, table):
    labelled("sense7")
    analysis = analysis_of(Study.objects.get(slug="s"))
    rows = leading_rows(table, analysis)
    assert rows
    assert rows == [row for row in table.all_rows(analysis) if row["rater"] == "gold"]


def test_turns_are_counted_among_the_supporters(frameworks, write):
    turns = "id,speaker,text\na,bot,Hi\na,user,x\na,bot,y\nb,user,x\nb,user,x\nb,bot,y\n"
    study_of(write, turns, "id,turn,overall\na,1,1\na,3,5\nb,3,2\n", "sense7")
    assert [(r["supporter_turn"], r["mean"]) for r in make.report("course")] == [(1, 1.5), (2, 5)]


@pytest.mark.parametrize("rater", ["model_b", "gold", "mean of raters"])
def test_the_poor_turn_effect(frameworks, rater):
    frame = labelled("sense7", gold=rater == "gold").fillna({"turn": 0})
    frame = frame[frame.rater == rater] if rater == "model_b" else frame
    frame = frame.drop(columns="rater").set_index(["conversation_id", "turn"])
    items = frame.groupby(level=[0, 1])
    values = items.median().where(items.count() > 1) if rater == "gold" else items.mean()
    turns = (values if rater == "gold" else frame).query("turn > 0")
    is_poor = (turns <= 2).any(axis=1).groupby(level=0).any()
    whole = values.xs(0, level="turn")
    rows = {one["dimension"]: one for one in make.report("poor_turn") if one["rater"] == rater}
    for name, own in (("interest", whole.interest), ("Mean of the dimensions", whole.mean(axis=1))):
        a, b = own[~is_poor], own[is_poor]
        sd = (((len(a) - 1) * a.var() + (len(b) - 1) * b.var()) / (len(own) - 2)) ** 0.5
        found = rows[name]
        assert [found[c] for c in ("n", "with_poor_turn", "mean_with", "d")] == pytest.approx(
            [12, len(b), b.mean(), (a.mean() - b.mean()) / sd]
        )


def test_poor_follows_the_direction_and_needs_a_rated_turn(frameworks, write):
    Dimension.objects.filter(key="overall").update(higher_is_worse=True)
    ratings = "id,turn,interest,overall\na,2,,4\nb,2,,1\nc,2,,N/A\na,,1,\nb,,5,\nc,,3,\n"
    study_of(write, "id,post,reply\na,x,y\nb,x,y\nc,x,y\n", ratings, "sense7")
    found = only_row("poor_turn")
    assert [found[c] for c in ("n", "mean_with", "mean_without", "d")] == [2, 1, 5, None]
    assert found["note"].startswith("Undefined")


@pytest.mark.slow
def test_the_page_of_turns_has_its_charts(frameworks, manager):
    labelled("sense7")
    assert "report/turns/" in manager.get("/admin/studies/s/report/compare-groups/").text
    for name in ("course", "poor_turn"):
        assert b"model_a" in manager.get(f"/admin/studies/s/charts/{name}.svg").getvalue()


def test_the_page_of_turns_leads_with_the_chosen_raters_figures(frameworks, manager):
    labelled("sense7")
    for rater, choices in (("gold", {}), ("model_b", {"rater": "model_b"})):
        course, poor = manager.get("/admin/studies/s/report/turns/", choices).context["cards"]
        first = next(row for row in make.report("course") if row["rater"] == rater)
        assert f"is {first['mean']:.2f} at the supporter's turn 1" in course.sentences.headline
        row = only_row("poor_turn", rater=rater, dimension="Mean of the dimensions")
        assert f"rated lower: d is {row['d_within']:.2f}" in poor.sentences.headline
        assert ("may be chance" in poor.sentences.headline) == (row["d_within_low"] <= 0)


def test_a_harsh_participant_is_not_an_effect_of_poor_turns(frameworks, write):
    """Each person gives every chat the same rating, and the harsher ones see more poor turns."""
    chats = [
        (f"p{p}", f"c{p}{n}", 2 if n < 4 - p else 4, p + 1) for p in range(4) for n in range(5)
    ]
    texts = "".join(f"{chat},x,y\n" for _, chat, _, _ in chats)
    ratings = "".join(f"{c},{who},2,{turn}\n{c},{who},,{whole}\n" for who, c, turn, whole in chats)
    study_of(write, f"id,post,reply\n{texts}", f"id,rater,turn,interest\n{ratings}", "sense7")
    found = only_row("poor_turn", rater="mean of raters")
    assert found["d"] > 0.9
    assert found["d_within"] == pytest.approx(0)
    assert list(found)[-3:] == ["d_within", "d_within_low", "d_within_high"]


def test_the_chart_of_long_transcripts_takes_their_turns_in_spans(frameworks, write):
    """Each conversation counts once in a span, although the last has only one turn rated there."""
    given = {(c, t): 1 + (c + t // 7) % 5 for c in range(6) for t in range(1, 59)}
    given = {(c, t): value for (c, t), value in given.items() if c < 5 or t % 5 == 1}
    turns = "".join(f"c{c},{who},x\n" for c in range(6) for who in ("user", "bot") * 58)
    ratings = "".join(f"c{c},{2 * t},{value}\n" for (c, t), value in given.items())
    study_of(write, f"id,speaker,text\n{turns}", f"id,turn,overall\n{ratings}", "sense7")
    in_spans = pd.Series(given).groupby(lambda key: (key[0], (key[1] - 1) // 5)).mean()
    expected = in_spans.groupby(lambda key: key[1]).mean()

    spec = course_chart.specify(analysis_of("s"), Palette(False))

    points = spec["data"]["values"]
    assert [one["turn"] for one in points] == [*range(3, 54, 5), 57]
    assert [one["mean"] for one in points] == pytest.approx(list(expected))
    assert {one["n"] for one in points} == {6}
    assert "Each point is the mean of 5 turns" in spec["title"]["text"]
    first, last = (f"{expected[span]:.2f}" for span in (0, 11))
    said = f"{first} at the supporter's turns 1 to 5, and {last} at turns 56 to 58."
    assert course_sentence(analysis_of("s")).endswith(said)
    assert len(make.report("course")) == 58


def test_the_last_span_ends_at_the_last_turn_that_its_own_mean_has(frameworks, write):
    turns = "".join(f"c{c},{who},x\n" for c in range(6) for who in ("user", "bot") * 60)
    ratings = "".join(
        f"c{c},{2 * t},{rater},{kind},{1 + (c + t) % 5}\n"
        for rater, kind, last in (("ana", "expert", 57), ("model", "llm", 60))
        for c in range(6)
        for t in range(1, last + 1)
    )
    study_of(write, f"id,speaker,text\n{turns}", f"id,turn,rater,kind,overall\n{ratings}", "sense7")

    assert course_sentence(analysis_of("s")).endswith("at turns 56 to 57.")
