"""The report's pages of tables, which are also the chapters of the HTML report."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from frameworks.models import Kind
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis

Parent = Literal["agreement", "results"]


class Tab(NamedTuple):
    parent: Parent  # the study's tab that this page is under
    title: str
    reading: str  # how to read its tables
    tables: tuple[str, ...]
    applies: Callable[[Analysis], bool] = lambda analysis: True


def _has_metrics(analysis: Analysis) -> bool:
    """Tell whether the study gets the Metrics page.

    A study that compares systems gets the page even before anything is measured, so that the page
    can say what is missing. A study that uses the AEConvs framework is assumed to compare systems.
    """
    study = analysis.study
    compares_systems = study.framework.key == "aeconvs" or bool(fields.systems_of(analysis)[0])
    is_expected = compares_systems and not study.has_chats
    return is_expected or study.metrics.exists() or study.contexts.exists()


def _has_rater(analysis: Analysis, kind: Kind) -> bool:
    return any(rater.kind == kind for rater in (*analysis.raters, *analysis.uncounted))


# These tables' charts are shown beside the headline result, and not above each table.
ESTIMATED = ("contrasts", "estimates")
# Each key is part of its page's address.
TABS = {
    "alt-test": Tab(
        "agreement",
        "Alt-test",
        "Could a rater take the place of a member of the panel? Look for dimensions on which "
        "they fall short, even if their overall verdict is good.",
        ("verdicts", "dimension_verdicts", "alt_test"),
    ),
    "pairs": Tab(
        "agreement",
        "Pairs",
        "How well does each pair of raters agree? A high Spearman beside a low kappa means that "
        "the two see the same differences, but use the scale differently.",
        ("gold", "spread", "pairs", "f1"),
    ),
    "reliability": Tab(
        "agreement",
        "Reliability",
        "How well does each group of raters agree within itself? Where even the panel disagrees, "
        "the question is at fault more than the raters are.",
        ("ranking", "groups", "framework"),
    ),
    "scales": Tab(
        "agreement",
        "Scales",
        "How do raters use the scales, and do the dimensions measure different things?",
        ("distributions", "correlations", "redundancy"),
    ),
    "judges": Tab(
        "agreement",
        "Judges compared",
        "Which LLM judge agrees best with gold, and does each give the same answer twice?",
        ("set_aside", "variants", "repeats", "judges"),
        lambda analysis: _has_rater(analysis, Kind.LLM),
    ),
    "rounds": Tab(
        "agreement",
        "Rounds",
        "Did the panel agree better after the codebook was improved?",
        ("rounds", "retest"),
        lambda analysis: bool(analysis.study.previous_round_id),
    ),
    "compare-groups": Tab(
        "results",
        "Compare groups",
        "Do the ratings differ between groups of conversations, such as their topics or the "
        "systems that wrote the replies?",
        ESTIMATED,
    ),
    "turns": Tab(
        "results",
        "Turns",
        "How do the ratings change as a conversation goes on, and what does one poor turn mean "
        "for the whole conversation?",
        ("course", "poor_turn"),
        lambda analysis: any(d.is_of_turns for d in analysis.study.framework.dimensions.all()),
    ),
    "metrics": Tab(
        "results",
        "Metrics",
        "How do the systems compare on automatic metrics, and does any metric follow the ratings?",
        ("metrics_and_ratings", "metric_pairs", "metric_validity", "metrics"),
        _has_metrics,
    ),
    "self": Tab(
        "results",
        "Self-ratings",
        "Can an observer, such as a judge, tell how a conversation felt to its seeker?",
        ("prediction", "self_ratings"),
        lambda analysis: analysis.study.has_chats or _has_rater(analysis, Kind.SELF),
    ),
}


def tabs_of(analysis: Analysis, parent: Parent) -> dict[str, Tab]:
    """List the pages under Agreement or Results that apply to this study."""
    return {
        name: tab for name, tab in TABS.items() if tab.parent == parent and tab.applies(analysis)
    }
