"""Claims about a judge that codes turns, with four options of which one is rare.

The coders are those of `coverage.categories`, so their skill and the options' shares vary between
conversations.
"""

import numpy as np

from benchmarks.coverage import categories
from benchmarks.measuring import show, sized
from benchmarks.simulated import Design, fewer, show_false_claims
from frameworks.reliability.answers import CONVERSATIONS, Answers, Floats
from frameworks.reliability.categories import Options
from frameworks.reliability.panel import Panel
from frameworks.reliability.verdict import AT_LEVEL, Rule, verdicts_on
from frameworks.reports.results.finding import finding_of
from frameworks.reports.results.finding_sentences import sentences_on
from frameworks.studies.frameworks.files import load_framework

_FRAMEWORK = """
key = "{kind}"
name = "Codes of type {kind}"

[[dimensions]]
key = "behaviour"
label = "Behaviour"
question = "What does the supporter do?"
type = "{kind}"
options = ["question", "advice", "reflection", "praise"]
asked_of = "turn"
"""
_RATERS = {"a": "expert", "b": "expert", "c": "expert", "judge": "llm"}
_PANEL = ("a", "b", "c")
_TURNS = 8
_SKILL = 1.8  # of a member, which gives a kappa of about 0.7
_MARGIN = 0.1
_generator = np.random.default_rng(1)


def run() -> None:
    for kind in ("choice", "choices"):
        load_framework(f"{kind}.toml", _FRAMEWORK.format(kind=kind).encode())
        _verdict(kind)
        _favouring(kind)


def _verdict(kind: str) -> None:
    """Three experts and a judge code 30 conversations."""
    design, space = Design(30, _RATERS, _PANEL, kind, _TURNS), categories.SPACES[kind]

    def passes(skill: float) -> bool:
        ratings = _ratings(space, 30, skill)
        (row,) = design.rows("verdicts", ratings, only=[design.raters["judge"]])
        return bool(row["verdict"] == AT_LEVEL)

    at_margin = _skill_at_margin(space)
    found = [passes(at_margin) for _ in range(fewer(2))]
    show_false_claims(f"a pass on a question of type {kind}", found)
    found = [passes(_SKILL) for _ in range(fewer(10))]
    show("% true: an equal judge passes", 100 * float(np.mean(found)), f"of {len(found):,}")


def _favouring(kind: str) -> None:
    """A judge codes 200 conversations in two equal groups, and three experts code 60 of them."""
    fields = [{"system": "AB"[at % 2]} for at in range(200)]
    design, space = Design(fields, _RATERS, _PANEL, kind, _TURNS), categories.SPACES[kind]

    def said(bias: float) -> str:
        """Return the page's sentences. The judge gives this share of A's turns one fixed code."""
        ratings = _ratings(space, 200, _SKILL - 0.7)
        for name in _PANEL:
            ratings[name][60 * _TURNS :] = np.nan
        is_in_a = np.arange(200).repeat(_TURNS) % 2 == 0
        ratings["judge"][is_in_a & (_generator.random(len(is_in_a)) < bias)] = 2
        finding = finding_of(design.analysis(ratings, field="system"))
        sentences = finding and sentences_on(finding)
        assert sentences
        return " ".join([sentences.headline, *sentences.details])

    fair, what = [said(0) for _ in range(fewer(2))], f"on any option of type {kind}"
    show_false_claims(f"a judge favours a group {what}", ["favours “" in one for one in fair])
    show_false_claims(f"groups differ {what}", ["may be chance" not in one for one in fair])
    found = ["favours “" in said(0.25) for _ in range(fewer(10))]
    show("% true: a biased judge favours", 100 * float(np.mean(found)), f"of {len(found):,}")


def _coded(space: Options, conversations: int, turns: int, judges: list[float]) -> list[Answers]:
    """Return the panel's codes, followed by those of a judge of each of these skills."""
    design = categories.Design(space, conversations, turns, len(_PANEL), _SKILL)
    return categories.coded_by(_generator, design, [_SKILL] * len(_PANEL) + judges)


def _ratings(space: Options, conversations: int, judge: float) -> dict[str, Floats]:
    coded = _coded(space, conversations, _TURNS, [judge])
    return {name: own.values[:, None].copy() for name, own in zip(_RATERS, coded, strict=True)}


def _skill_at_margin(space: Options) -> float:
    """Find the skill of a judge whose true gap is minus the margin."""
    skills = np.linspace(_SKILL - 1.5, _SKILL, 7)
    a, b, c, *judges = _coded(space, sized(40_000, tiny=200), 2, list(skills))
    given = {"": (judges, Panel([a, b, c], space=space), space)}
    rules = [Rule()] * len(judges)
    verdicts = verdicts_on(given, [None] * len(judges), _MARGIN, "scale", CONVERSATIONS, rules)
    return float(np.interp(-_MARGIN, [one.gap.value or 0 for one in verdicts], skills))
