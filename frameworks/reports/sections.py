"""How the tables are grouped, for the admin's tabs and the chapters of the HTML report."""

from typing import NamedTuple


class Tab(NamedTuple):
    title: str
    reading: str
    tables: tuple[str, ...]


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
}
# Their charts say it all; the long tables behind them are there to download.
CHART_ONLY = ("distributions", "correlations", "gold")
