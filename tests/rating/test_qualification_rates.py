"""The default qualification, tried on the published ratings."""

import numpy as np
import pytest

from frameworks.models import Study
from frameworks.reliability.answers import Answers
from frameworks.reliability.qualification import qualification_score
from frameworks.reports.analysis import Analysis

STUDIES = ("empatheticdialogues", "epitome", "perceived_empathy", "lend_an_ear")


def pass_rates(slug, draws):
    """Each expert's and a guesser's share of passes, over random sets of 15 conversations."""
    study = Study.objects.get(slug=slug)
    analysis, generator = Analysis.of(study, study.gold_sets.get()), np.random.default_rng(0)
    panel = {d: [analysis.sides(None, m, d) for m in analysis.members] for d in analysis.dimensions}
    every, passes = analysis.conversations_of(analysis.members[0]), []

    def guess(dimension):
        gold = analysis.answers(None, dimension)
        values = generator.integers(*dimension.scale, len(gold), endpoint=True)
        return gold, Answers(gold.items, values.astype(float))

    for _ in range(draws):
        asked = generator.choice(every, 15, replace=False)
        takers = [[(sides[e], sides) for sides in panel.values()] for e in range(3)]
        takers.append([(guess(dimension), sides) for dimension, sides in panel.items()])
        passes.append([bool(qualification_score(taker, asked).passes(0.7)) for taker in takers])
    *experts, guesser = np.mean(passes, axis=0)
    return experts, guesser


def test_experts_pass_and_guessers_do_not(published):
    rates = [pass_rates(slug, 50) for slug in STUDIES]
    assert min(min(experts) for experts, _ in rates) >= 0.75
    assert np.mean([experts for experts, _ in rates]) >= 0.9
    assert np.mean([guesser for _, guesser in rates]) < 0.01


def test_not_applicable_evades_no_dimension():
    items = np.arange(6) * 65536
    gold = Answers(items, np.array([1.0, 2, 3, 4, 5, 5]))
    dimensions = [((gold, own), [(gold, gold)]) for own in (gold, gold[:2])]
    assert qualification_score(dimensions, range(6)) == pytest.approx((0.5, 1))
