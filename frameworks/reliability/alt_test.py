"""The alt-test (alternative annotator test) of Calderon, Reichart and Dror (2025).

Use it to ask whether a candidate, usually an LLM, could replace a member of the panel. Each member
is left out in turn, and the candidate and that member are compared by their distance from the other
members. A rating on a scale is scored by RMSE, and a category by the share of the other members who
gave it. The members' t-tests are corrected by Benjamini and Yekutieli's method at 0.05. Each t-test
takes the means of the independent units, where the paper takes single items.
"""

from dataclasses import dataclass, replace

import numpy as np

from frameworks.reliability.answers import Answers, Floats, Ints, Units, run_starts
from frameworks.reliability.categories import OUTCOMES, Options, Space, as_outcomes, typical_answer
from frameworks.reliability.intervals import MIN_UNITS, Estimate
from frameworks.reliability.panel import Panel
from frameworks.reliability.pseudo_units import Preferences
from frameworks.reliability.verdict import Rule

MIN_CONVERSATIONS = 30
_TIE = 1e-9
# A set of options is tried as a constant answer if it has this share of the members' answers.
_COMMON = 0.05
_PLAIN = Rule()


@dataclass(frozen=True)
class AltTest:
    n: int  # items that the candidate and at least two members rated
    winning_rate: float | None = None
    advantage_probability: float | None = None
    passed: bool | None = None
    notes: tuple[str, ...] = ()
    constant_passes: bool | None = None


def alt_test_on(
    candidate: Answers, panel: Panel, epsilon: float, units: Units, rule: Rule
) -> AltTest:
    """Run the alt-test. `epsilon` is the allowance that the candidate gets for being cheaper.

    On a scale, `panel` must use the rule "mean", because whoever is nearer to the other members'
    mean also has the smaller RMSE to those members. A preference is taken as three categories.
    """
    if isinstance(scale := panel.space, Preferences):
        candidate, *each = (as_outcomes(own, scale) for own in (candidate, *panel.members))
        panel = Panel(each, space=OUTCOMES)
    n = int((Answers(panel.items, panel.sizes.astype(float)).at(candidate.items) > 1).sum())
    needs = f"It needs {MIN_CONVERSATIONS} conversations that the rater and two members rated"
    if n < MIN_CONVERSATIONS:
        return AltTest(n, notes=(needs,))
    _, comparison, rated, gold, of_members, given = panel.each_left_out([candidate], [None])
    members = []  # for each member, the rows that they rated and those rows' units
    for rows in np.split(np.arange(len(gold)), run_starts(comparison)[1:]):
        conversations = rated[rows]
        unit = np.unique(units.of(conversations), return_inverse=True)[1]
        if len(run_starts(conversations)) >= MIN_CONVERSATIONS and unit.max() + 1 >= MIN_UNITS:
            members.append((rows, unit))
    if not members:
        also = f", with {MIN_UNITS} values of {units.name}" if len(units.numbers) else ""
        return AltTest(n, notes=(needs + also,))

    from scipy.stats import false_discovery_control

    def from_gold(values: Floats) -> Floats:
        space = panel.space
        return space.distances(gold, values) if isinstance(space, Options) else abs(values - gold)

    of_member = from_gold(of_members)

    def leads(values: Floats) -> Floats:
        """Score each item by which is nearer to the other members.

        The score is 1 for the left-out member, -1 for `values`, and 0 for a tie.
        """
        lead = from_gold(values) - of_member
        return np.sign(lead) * (np.abs(lead) >= _TIE)

    own = leads(given)
    constants = {*_constant_answers(of_members, panel.space), typical_answer(given, panel.space)}
    tried = np.array([own, *(leads(np.array([one])) for one in constants)])
    found = [_one_sided_p(tried[:, rows], unit, epsilon) for rows, unit in members]
    p, *of_constants = false_discovery_control(found, method="by").T
    constant_passes = any(map(_passes, of_constants))
    passed: bool | None = _passes(p)
    notes = []
    if passed and constant_passes:
        passed = None
        notes.append("The test cannot tell here, since always giving the same answer passes it too")
    elif passed and not _passes(p, rule.error_rate / rule.variants):
        passed = None
        notes.append(f"The winning rate is enough, but a pass must allow for {rule.allowance()}")
    if skipped := len(panel.members) - len(members):
        who = f"Members with under {MIN_CONVERSATIONS} conversations to compare on"
        notes.append(f"{who} are left out ({skipped})")
    advantage = float(np.mean([np.mean(own[rows] <= 0) for rows, _ in members]))
    rate = float(np.mean(p <= _PLAIN.error_rate))
    return AltTest(n, rate, advantage, passed, tuple(notes), constant_passes)


def _constant_answers(of_members: Floats, space: Space | None) -> Floats:
    """Return the answers with which a rater who reads nothing would have the best chance.

    Several options have too many combinations to try. So the common ones are tried, and the one
    with every option that most of the members' answers include.
    """
    answers, counts = np.unique(of_members.round(), return_counts=True)
    if not (isinstance(space, Options) and space.are_several):
        return answers
    usual = space.plurality(replace(space, only=None).shares(of_members).mean(0, keepdims=True))
    return np.append(answers[counts >= _COMMON * len(of_members)], usual)


def _passes(p_values: Floats, error_rate: float = _PLAIN.error_rate) -> bool:
    return bool(np.mean(p_values <= error_rate) >= 0.5)


def _one_sided_p(leads: Floats, unit: Ints, epsilon: float) -> list[float]:
    """Test each row of leads by a one-sided t-test that its units' mean is below epsilon."""
    sizes = np.bincount(unit)
    means = np.array([np.bincount(unit, row) for row in leads]) / sizes
    errors = np.maximum(means.std(1, ddof=1) / np.sqrt(len(sizes)), _TIE)
    return [
        Estimate(mean, t=(mean, error, len(sizes) - 1)).p_below(epsilon)
        for mean, error in zip(means.mean(1), errors, strict=True)
    ]
