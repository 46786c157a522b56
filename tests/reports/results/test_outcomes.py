"""Outcomes other than one dimension's ratings: their mean, and numeric fields."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from frameworks.models import Study
from frameworks.reliability import compare_groups, rating_slope
from frameworks.reliability.answers import ITEM_BASE, Answers
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.results import outcomes
from frameworks.studies.setup import create_study
from tests import make
from tests.reports.results.test_estimates import assert_same, by_source
from tests.shared_rows import build_once

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def data(write):
    """Ten people of each system have one, two or three chats, and an age."""
    generator, person = np.random.default_rng(0), np.arange(20).repeat(np.arange(20) % 3 + 1)
    size = len(person)
    data = pd.DataFrame(
        {
            "id": [f"c{at}" for at in range(size)],
            "participant": person,
            "system": np.where(person < 10, "A", "B"),
            "age": 20 + 9 * (person % 3) + person,
            "again": generator.integers(1, 6, size),
            "post": "Trouble",
            "reply": [" ".join(["word"] * count) for count in generator.integers(1, 6, size)],
        }
    )

    def build():
        create_study("s", "lend_an_ear")
        make.command("import_conversations", write(data.to_csv(index=False)), "--study", "s")

    build_once("participants with ages", build)
    return data


def rate(write, data, rater, kind, keys=make.KEYS):
    values = np.random.default_rng(list(rater.encode())).integers(1, 6, (len(data), len(keys)))
    table = pd.DataFrame(values, columns=keys)
    rows = table.assign(id=data.id, rater=rater, kind=kind)
    make.command("import_ratings", write(rows.to_csv(index=False)), "--study", "s")
    return table


def test_a_field_is_compared_without_any_rating(data):
    [row] = make.report("contrasts", "--outcome=Again")
    assert (row["dimension"], row["source"], row["n"]) == ("again", "field", len(data))
    expected = compare_groups(data.again, data.system, units=data.participant)
    assert_same(row, expected.differences["A", "B"])


@pytest.mark.parametrize("options", [(), ("--unit=conversation",)])
def test_a_persons_value_counts_once(data, options):
    [row], people = (
        make.report("contrasts", "--outcome=age", *options),
        data.drop_duplicates("participant"),
    )
    assert row["n"] == 20
    assert_same(row, compare_groups(people.age, people.system).differences["A", "B"])


def test_the_supporters_length_is_a_field(data, write):
    ratings, words = rate(write, data, "e", "expert"), data.reply.str.split().str.len()
    row = by_source("contrasts", "--field=supporter_words", dimension=make.KEYS[0])["people"]
    expected = rating_slope(ratings[make.KEYS[0]], words, units=data.participant, scale=(1, 5))
    assert_same(row, expected)
    row = by_source("estimates", "--outcome=supporter_words", group="A")["field"]
    assert row["mean"] == pytest.approx(words[data.system == "A"].mean())


def test_the_mean_is_over_each_dimensions_gold_and_reverses_the_bad_ones(data, write):
    tables = [rate(write, data, name, "expert") for name in "abc"]
    rate(write, data, "partial", "llm", make.KEYS[:2])
    make.command("set_gold", "--study=s", "--raters=a,b,c")
    analysis = Analysis.of(Study.objects.get(), None)
    is_worse = np.array([one.higher_is_worse for one in analysis.dimensions])
    assert is_worse.any()
    gold = np.where(is_worse, 6 - np.median(tables, axis=0), np.median(tables, axis=0)).mean(axis=1)
    rows = by_source("contrasts", "--outcome=mean")
    # The judge rated only two of the dimensions, so it has no comparable mean.
    assert list(rows) == ["gold", "people"]
    expected = compare_groups(gold, data.system, units=data.participant, scale=(1, 5))
    assert_same(rows["gold"], expected.differences["A", "B"])
    assert outcomes.available(analysis) == ["mean", "age", "again", "supporter_words"]


def test_the_mean_puts_each_dimension_on_the_first_ones_scale():
    parts = (
        AtLevel(scale_min=1, scale_max=5),
        AtLevel(scale_min=0, scale_max=2, higher_is_worse=True),
    )
    each = [
        Answers(np.array([1, 2]) * ITEM_BASE, np.array(own)) for own in ([2.0, 4.0], [0.0, 1.0])
    ]
    assert outcomes.joined(parts, each).values.tolist() == [2, 5, 4, 3]


def test_a_field_of_words_is_no_outcome(data):
    assert "can compare age, again" in make.refusal("report", "estimates", "--outcome=system")


def test_an_answer_after_a_chat_is_compared_on_its_own_scale():
    path = make.INPUTS / "sense7_shaped.xlsx"
    make.command("load_sense7", path)
    rows = make.report("estimates", "--outcome=engagement")
    answers = pd.read_excel(path, "Tasks").PostTaskExperience_Engaged
    assert sum(row["mean"] * row["n"] for row in rows) == pytest.approx(answers.sum())
    analysis = replace(Analysis.of(Study.objects.get(), None), outcome="engagement")
    assert outcomes.chosen(analysis)[0].scale == (1, 5)
