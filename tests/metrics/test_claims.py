"""What the Metrics page claims, and the unit in the tables of fields and length."""

import numpy as np
import pytest

from benchmarks.claims.covariates import imported, measured, systems
from benchmarks.simulated import Design, rated
from frameworks.metrics import lexical
from frameworks.metrics.texts import Texts
from frameworks.reliability.intervals import holm
from frameworks.reports.data.in_progress import RATING
from frameworks.reports.results.metrics import closest_metric
from tests.metrics.steps import pool_of

pytestmark = pytest.mark.usefixtures("frameworks")


def sentence(design, *correlations):
    """Return the page's claim, for metrics with these correlations with the second dimension."""
    digits = np.arange(250) // np.array([[1], [5], [25]]) % 5 + 1.0
    ratings = digits[[1, 0, 1, 1, 1, 1]].T
    noise = digits[2] + np.random.default_rng(0).uniform(-0.5, 0.5, 250)
    values = [r * digits[0] + (1 - r * r) ** 0.5 * noise for r in correlations]
    with measured(design, imported(np.transpose(values))):
        return closest_metric(design.analysis({"a": ratings}))


def test_a_metric_is_the_closest_only_if_it_beats_the_others():
    design = systems(1, 250)
    assert "m1 follows" in (text := sentence(design, 0.4, -0.9))
    assert "most closely" in text
    assert "none is shown to be the closest" in sentence(design, 0.6, 0.6)


def test_a_weak_link_holds_only_on_the_primary_dimension_of_complete_ratings(monkeypatch):
    design = systems(1, 250)
    assert sentence(design, 0.17) == "No metric is shown to follow the ratings."
    design.study.primary_dimension = design.study.dimensions[1].key
    assert "m0 follows" in sentence(design, 0.17)
    monkeypatch.setattr("frameworks.reports.results.metrics.progress_of", lambda *given: RATING)
    assert sentence(design, 0.17).startswith("No metric")
    assert "so far: rho is" in sentence(design, 0.6)


def test_pairs_have_the_ratings_of_contrasts_and_holms_correction():
    design, generator = systems(4, 30), np.random.default_rng(0)
    ratings = {"a": rated(generator, np.full((120, 1), 3.0))}
    values = generator.normal(size=(30, 4))
    values = (values - values.mean(axis=0) + [3, 0, 0, 0]).reshape(-1, 1)
    with measured(design, imported(values)):
        rows = design.rows("metric_pairs", ratings)
    contrasts = [row for row in design.rows("contrasts", ratings) if row["source"] == "gold"]
    for column in ("difference", "difference_low", "p"):
        assert [row[column] for row in rows[::2]] == [row[column] for row in contrasts]
    assert [row["p_adjusted"] for row in rows] == holm([row["p"] for row in rows])
    assert [row["holds"] for row in rows[1::2]] == [True] * 3 + [False] * 3


def test_bleu_allows_for_matching_phrases_that_a_sample_lacks():
    texts = [
        Texts([], f"so sorry about your day {n} my friend", "I am so sorry for you")
        for n in range(20)
    ]
    found = pool_of("bleu", lexical.scorer("bleu").score(texts)).estimate(np.arange(20))
    assert 0 < found.low <= found.value < found.high / 2


def test_conversations_of_one_participant_are_not_taken_as_independent():
    fields = [
        {"participant": f"p{n // 5}", "arm": "ab"[n // 50], "more": str(n // 5)} for n in range(100)
    ]
    design = Design(fields, {"a": "expert"}, ["a"])
    ratings = {"a": rated(np.random.default_rng(0), np.full((20, 1), 3.0)).repeat(5, axis=0)}
    nested, plain = (
        [
            design.rows(table, ratings, field="arm", unit=unit)[0]
            for table in ("differences", "length_bias")
        ]
        for unit in ("", "conversation")
    )
    assert (nested[0]["h"], nested[0]["p"]) == (plain[0]["h"], None)
    assert plain[0]["p"] is not None
    assert nested[1]["slope"] == pytest.approx(plain[1]["slope"])
    widths = [row["slope_high"] - row["slope_low"] for row in (nested[1], plain[1])]
    assert widths[0] > 2 * widths[1]


def test_groups_with_different_raters_get_no_p():
    design = Design([{"arm": "ab"[n // 10]} for n in range(20)], {"a": "expert", "b": "expert"})
    is_first = np.arange(20)[:, None] < 10
    ratings = {"a": np.where(is_first, 1.0, np.nan), "b": np.where(is_first, np.nan, 4.0)}
    row = design.rows("differences", ratings, field="arm")[0]
    assert (row["h"], row["p"]) == (pytest.approx(19), None)
