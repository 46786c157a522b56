"""How the tables are grouped, for the admin's tabs and the chapters of the HTML report."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from frameworks.models import Kind
from frameworks.studies.systems import has_systems

if TYPE_CHECKING:
    from frameworks.reports.analysis import Analysis


class Tab(NamedTuple):
    title: str
    reading: str
    tables: tuple[str, ...]
    applies: Callable[["Analysis"], bool] = lambda analysis: True


def _has_systems(analysis: "Analysis") -> bool:
    """Remembered, since it reads every conversation and each poll asks."""
    return analysis.snapshot.remember("has systems", lambda: has_systems(analysis.study))


TABS = {
    "stand-ins": Tab(
        "Stand-ins",
        "Could a rater take the place of a member of the panel? Look for dimensions on which "
        "they fall short, even if their overall verdict is good.",
        ("verdicts", "dimension_verdicts", "alt_test"),
    ),
    "pairs": Tab(
        "Pairs",
        "Any two raters compared. A high Spearman beside a low kappa means that they see the same "
        "differences, but use the scale differently.",
        ("gold", "spread", "pairs", "f1"),
    ),
    "reliability": Tab(
        "Reliability",
        "How well each group agrees within itself. Where even the panel disagrees, the question "
        "is at fault more than the raters are.",
        ("ranking", "groups", "framework"),
    ),
    "scales": Tab(
        "Scales",
        "How the scales are used, and whether the dimensions tell different things.",
        ("distributions", "correlations", "redundancy"),
    ),
    "influences": Tab(
        "Influences",
        "What else the ratings follow: the length of the replies, the kind of conversation, and "
        "what the seekers themselves felt.",
        ("length_bias", "differences", "self_ratings"),
    ),
    "models": Tab(
        "Models",
        "Language models compared with each other, and each judge with itself.",
        ("variants", "repeats", "judges"),
        lambda analysis: analysis.study.raters.filter(kind=Kind.LLM).exists(),
    ),
    "turns": Tab(
        "Turns",
        "How the ratings move as a conversation goes on, and what a poor turn means for the whole.",
        ("course", "poor_turn"),
        lambda analysis: any(d.is_of_turns for d in analysis.study.framework.dimensions.all()),
    ),
    "systems": Tab(
        "Systems",
        "The systems that wrote the replies, compared on the same contexts. Attune does not show "
        "raters which system wrote a reply.",
        ("systems", "system_pairs"),
        # AEConvs is made for this, so there the tab stays to say what is missing.
        lambda analysis: analysis.study.framework.key == "aeconvs" or _has_systems(analysis),
    ),
}
# Their charts say it all; the long tables behind them are there to download.
CHART_ONLY = ("distributions", "correlations", "gold", "course")


def tabs_of(analysis: "Analysis") -> dict[str, Tab]:
    return {name: tab for name, tab in TABS.items() if tab.applies(analysis)}
