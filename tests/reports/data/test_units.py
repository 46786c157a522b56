"""Every table of agreement uses the study's independent unit."""

import numpy as np
import pytest

from frameworks.models import Conversation
from frameworks.reports.output.methods import methods_text
from tests import make
from tests.reports.studies import analysis_of, shared_study

FIGURES = {
    "gold": "kappa",
    "groups": "alpha_interval",
    "framework": "alpha_mean",
    "verdicts": "gap",
    "variants": "difference",
}


@pytest.fixture
def copies(frameworks):
    """Fifty conversations, in ten sets of five with the same ratings. The sets are independent."""
    generator = np.random.default_rng(0)
    levels = generator.normal(3, 1, 10)
    answers = {
        name: generator.normal(levels, 0.8).round().clip(1, 5).repeat(5).tolist()
        for name in ("m1", "m2", "a", "b", "c")
    }
    return shared_study(answers, gold=("a", "b", "c"), kinds={"m1": "llm", "m2": "llm"})


def describe(study, change):
    for one in Conversation.objects.all():
        change(one, one.position // 5)
        one.save()
    study.bump_revision(everything=True)


def widths(*options):
    rows = {table: make.report(table, *options)[0] for table in FIGURES}
    return np.array(
        [rows[t][f"{name}_high"] - rows[t][f"{name}_low"] for t, name in FIGURES.items()]
    )


@pytest.mark.parametrize(
    ("unit", "change"),
    [
        ("user_id", lambda one, n: one.metadata.update(user_id=str(n))),
        ("context", lambda one, n: one.metadata.update(context_id=str(n))),
        ("context", lambda one, n: one.turns[0].update(text=f"Trouble {n}")),
    ],
)
def test_every_table_of_agreement_allows_for_the_unit(copies, unit, change):
    apart, independent = widths(), make.report("gold")[0]
    describe(copies, change)
    assert (widths() > 1.7 * apart).all()
    assert widths("--unit", "conversation") == pytest.approx(apart)
    row = make.report("gold")[0]
    assert (row["kappa"], row["spearman"]) == (independent["kappa"], independent["spearman"])
    for column in ("se", "z", "p", "spearman_p"):
        assert (row[column], independent[column] is None) == (None, False)
    assert f"left out one {unit} at a time" in methods_text([analysis_of("made")])


def test_a_few_contexts_are_the_studys_fixed_scenarios(copies):
    apart = widths()
    describe(copies, lambda one, n: one.metadata.update(context_id=str(n % 4)))
    assert widths() == pytest.approx(apart)
