"""The default qualification, tried on the published ratings."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from frameworks.models import Study
from frameworks.reliability.answers import Answers
from frameworks.reliability.panel import Panel
from frameworks.reliability.qualification import kappa_with_gold, qualification_score
from frameworks.reports.data.analysis import Analysis

STUDIES = ("empatheticdialogues", "epitome", "perceived_empathy", "lend_an_ear")


def pass_rates(slug, draws):
    """Return how often each expert, and a guesser, passes on random sets of 15 conversations."""
    study = Study.objects.get(slug=slug)
    analysis, generator = Analysis.of(study, study.gold_sets.get()), np.random.default_rng(0)
    every, passes = analysis.conversations_of(analysis.members[0]), []
    for _ in range(draws):
        asked = np.sort(generator.choice(every, 15, replace=False))
        takers = [[], [], [], []]
        for dimension in analysis.dimensions:
            members = [
                one.in_conversations(asked) for one in analysis.gold.panel(dimension).members
            ]
            for at, expert in enumerate(members):
                takers[at].append((Panel(members[:at] + members[at + 1 :]), expert))
            panel = Panel(members)
            guesses = generator.integers(*dimension.scale, len(panel.gold), endpoint=True)
            takers[3].append((panel, Answers(panel.gold.items, guesses.astype(float))))
        passes.append([bool(qualification_score(taker).passes(0.7)) for taker in takers])
    *experts, guesser = np.mean(passes, axis=0)
    return experts, guesser


@pytest.mark.slow
def test_experts_pass_and_guessers_do_not(published):
    rates = [pass_rates(slug, 50) for slug in STUDIES]
    assert min(min(experts) for experts, _ in rates) >= 0.5
    assert np.mean([experts for experts, _ in rates]) >= 0.85
    assert np.mean([guesser for _, guesser in rates]) < 0.02


def test_not_applicable_evades_no_dimension():
    items = np.arange(6) * 65536
    gold = Answers(items, np.array([1.0, 2, 3, 4, 5, 5]))
    dimensions = [(Panel([gold, gold]), own) for own in (gold, gold[:2])]
    assert qualification_score(dimensions) == pytest.approx((0.5, 1))
    assert kappa_with_gold(dimensions) == pytest.approx(0.5)


def test_the_newcomer_and_the_members_face_the_same_gold():
    table = np.array([[1, 2, 3, 4, 5, 5], [2, 2, 4, 3, 5, 3], [1, 3, 3, 5, 4, 4]])
    items, own = np.arange(6) * 65536, np.array([1, 1, 4, 4, 5, 4])
    members, newcomer = [Answers(items, 1.0 * row) for row in table], Answers(items, 1.0 * own)

    def kappa(twice_gold, values):
        return cohen_kappa_score(twice_gold, 2 * values, weights="quadratic", labels=range(2, 11))

    expected = np.mean([[kappa(table.sum(0) - m, one) for one in (own, m)] for m in table], axis=0)
    panel = Panel(members, adjudicated=newcomer)
    assert qualification_score([(panel, newcomer)]) == pytest.approx(tuple(expected))
    assert kappa_with_gold([(panel, newcomer)]) == 1
