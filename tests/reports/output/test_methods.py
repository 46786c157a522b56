"""The methods paragraph describes only what was computed."""

import pytest

from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.methods import methods
from frameworks.reports.tables import TABLES
from tests.reports.studies import (
    three_raters,
)

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def made():
    return three_raters()


@pytest.mark.parametrize(
    ("table", "words"),
    {
        "pairs": "Cohen's kappa",
        "verdicts": "Each rater's gap",
        "alt_test": "alternative annotator test",
        "groups": "Krippendorff's alpha",
        "redundancy": "variance inflation",
        "self_ratings": "Kendall's tau-b",
        "prediction": "Suh et al.",
        "variants": "Models were compared",
        "course": "Ratings of turns were averaged",
        "poor_turn": "Cohen's d",
        "rounds": "Rounds were compared",
        "estimates": "The mean rating was estimated",
        "metric_validity": "Metrics were held against",
    }.items(),
)
def test_the_methods_describe_a_table_just_if_it_has_figures(made, table, words):
    analysis = Analysis.of(made, made.gold_sets.get())
    for value in (1.0, None):
        computed = {table: [dict.fromkeys(TABLES[table].header, value)]}
        assert (words in methods(analysis, computed, analysis)) == bool(value)
