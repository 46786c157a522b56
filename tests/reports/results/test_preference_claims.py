"""Simulates preference studies through the real table, to count misses and false claims."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from frameworks.models import Submission
from frameworks.reliability.answers import ITEM_BASE, Answers
from frameworks.reports.data.snapshot import Snapshot
from frameworks.reports.results.preferences import matches_in, preferences
from frameworks.reports.results.sides import favoured_side
from tests import make, pairs
from tests.reports.studies import analysis_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("frameworks")]
STUDIES, CONTEXTS, TIE = 400, 200, 0.3


def votes(margin):
    """Return 2, 1 or 0 for how much better a rater finds the first of each pair."""
    return 1.0 + (margin > TIE) - (margin < -TIE)


def blank(systems, people, contexts):
    study = pairs.study(systems="abcd"[:systems], contexts=contexts)
    for name in people:
        pairs.prefer(study, name, lambda pair: None)
    pairs.prefer(study, "model", lambda pair: None, "llm")
    make.command("set_gold", "--study", "ab", "--raters", ",".join(people))
    return analysis_of("ab")


def with_answers(analysis, given):
    """Return the analysis with these raters' values, by pair, on its first question."""
    old, question = analysis.snapshot, analysis.dimensions[0]
    items = np.array(sorted(old.conversations.by_number)) * ITEM_BASE
    answers = {
        (rater.pk, *question.place): Answers(items, own)[~np.isnan(own)]
        for rater in analysis.raters
        if (own := given.get(rater.name)) is not None
    }
    digests = dict.fromkeys(answers, 0)
    snapshot = Snapshot(answers, old.conversations, old.revision, digests, facts=old.facts)
    return replace(analysis, snapshot=snapshot, dimensions=[question])


@pytest.mark.parametrize(
    ("systems", "with_gold", "members", "lead"),
    [
        (2, 20, 1, 0),
        (2, 20, 3, 0),
        (2, 50, 3, 0),
        (4, 20, 3, 0),
        (4, 50, 2, 0),
        (2, 20, 1, 1.85),
        (2, 20, 3, 1.85),
        (2, 50, 3, 1.85),
    ],
)
def test_a_biased_judge_is_corrected(systems, with_gold, members, lead):
    """The first system leads by `lead`, and 1.85 makes its win rate 90%."""
    people, draw = list("pqr"[:members]), np.random.default_rng([systems, with_gold, members])
    analysis, (first, second) = blank(systems, people, CONTEXTS), np.triu_indices(systems, 1)
    truth = float(norm.cdf([lead - TIE, lead + TIE], scale=2**0.5).mean())
    favour = (first == 0) * (-0.9 if lead else 0.9)
    found = {"corrected": [], "gold": [], "judge": []}
    for _ in range(STUDIES):
        quality = draw.normal(0, 0.5**0.5, (CONTEXTS, systems))
        margin = quality[:, first] - quality[:, second] + lead
        is_gold = draw.permutation(CONTEXTS)[:, None] < with_gold
        given = {
            name: np.where(is_gold, votes(draw.normal(margin)), np.nan).ravel() for name in people
        }
        orders = [votes(draw.normal(margin + favour + place, 0.6)) for place in (0.8, -0.8)]
        given["model"] = np.mean(orders, axis=0).ravel()
        rows = list(preferences.rows([with_answers(analysis, given)]))
        for source, studies in found.items():
            studies.append([row for row in rows if row["source"] == source])
    covered, differ, width = {}, {}, {}
    for source, studies in found.items():
        ends = np.array([(r["win_rate_low"], r["win_rate_high"]) for own in studies for r in own])
        covered[source] = np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1]))
        differ[source] = np.mean([any(r["p_adjusted"] < 0.05 for r in own) for own in studies])
        width[source] = np.median(ends[:, 1] - ends[:, 0])
        print(f"{source}: {covered[source]:.1%} {differ[source]:.1%} ±{50 * width[source]:.0f}")
    assert covered["judge"] < 0.6
    assert min(covered["corrected"], covered["gold"]) >= 0.92
    assert lead or max(differ["corrected"], differ["gold"]) <= 0.08
    for row in (row for own in found["corrected"] for row in own):
        assert (row["p"] < 0.05) != (row["win_rate_low"] <= 0.5 <= row["win_rate_high"])
        assert min(row["wins"], row["ties"], row["losses"]) >= 0


@pytest.mark.parametrize(("shared", "own"), [(0, 0), (0, 0.3), (0.4, 0.1)])
def test_a_side_is_called_favoured_only_if_it_is(shared, own):
    """Six people have a `shared` liking for the left, and each their `own` for either side."""
    people, draw, said = list("pqrstu"), np.random.default_rng(1), []
    analysis = blank(2, people, 60)
    pks = matches_in(analysis).grouping.conversations.tolist()
    swapped = {name: draw.random(len(pks)) < 0.5 for name in people}
    Submission.objects.bulk_create(
        Submission(rater=rater, conversation_id=pk, status="submitted", is_swapped=bool(side))
        for rater in analysis.raters
        for pk, side in zip(pks, swapped.get(rater.name, ()), strict=False)
    )
    for _ in range(STUDIES):
        margin = draw.normal(0.7, 1, len(pks))
        given = {
            name: votes(draw.normal(margin + draw.normal(shared, own) * (1 - 2 * sides)))
            for name, sides in swapped.items()
        }
        said.append(favoured_side(with_answers(analysis, given)))
    print(f"{np.mean([bool(one) for one in said]):.1%}")
    if shared:
        assert np.mean([bool(one) and one.side == "left" for one in said]) > 0.7
    else:
        assert np.mean([bool(one) for one in said]) <= 0.08
