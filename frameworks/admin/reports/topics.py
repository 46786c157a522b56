"""The questions on the Details page, and which studies can answer each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from frameworks.admin.reports import topic_sections as sections
from frameworks.admin.reports.page import Context
from frameworks.models import Rater
from frameworks.reliability.alt_test import MIN_CONVERSATIONS
from frameworks.reliability.intervals import MIN_UNITS
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.agreement.group_agreement import groups_of
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import by_level


class Topic(NamedTuple):
    question: str
    line: str
    # This runs on every visit, for folded questions too, so it must calculate no statistic.
    applies: Callable[[Analysis], object]
    show: Callable[[Analysis, sections.Reader], list[Context]]
    has_kappa: bool = False  # whether the reader's spacing changes its figures
    # The question and line for a study with categories, if the usual ones speak only of scales.
    with_categories: tuple[str, str] | None = None

    def worded_for(self, analysis: Analysis) -> "Topic":
        if not (analysis.categories and self.with_categories):
            return self
        question, line = self.with_categories
        return self._replace(question=question or self.question, line=line)


def _share(analysis: Analysis, raters: list[Rater], least: int = 1) -> bool:
    """Tell whether two of these raters have at least `least` conversations in common."""
    return any(analysis.overlapping(raters, least))


def _with_panel(analysis: Analysis, least: int, *, with_members: bool) -> bool:
    """Tell whether a shown rater shares `least` conversations with two other members."""
    rated = [analysis.conversations_of(member) for member in analysis.members]
    if len(rated) < 2:
        return False
    numbers, counts = np.unique(np.concatenate(rated), return_counts=True)
    for rater in analysis.only or ():
        is_member = analysis.is_member(rater)
        shared = np.isin(analysis.conversations_of(rater), numbers[counts >= 2 + is_member])
        if shared.sum() >= least and (with_members or not is_member):
            return True
    return False


def charts_to_download(analysis: Analysis) -> dict[str, bool]:
    """Tell, for two tables, whether raters share enough for its chart. It calculates no figure."""
    outsiders = [rater for rater in analysis.only or () if not analysis.is_member(rater)]
    overlapping = analysis.overlapping([*analysis.members, *outsiders], 2)
    return {
        "gold": any(analysis.is_member(first) for first, _ in overlapping),
        "verdicts": _with_panel(analysis, MIN_UNITS, with_members=True),
    }


TOPICS = {
    "pairs": Topic(
        "How well does each pair of raters agree?",
        "Kappa, Spearman, and how often they give the same answer.",
        sections.paired_raters,
        sections.show_pairs,
        has_kappa=True,
        with_categories=("", "Cohen’s kappa, and how often they give the same answer."),
    ),
    "each-option": Topic(
        "Which options are hardest to agree on?",
        "Each option against the rest: was it picked, or not?",
        lambda a: sections.rated_categories(a) and _share(a, a.active_raters),
        sections.show_options,
    ),
    "dimension_verdicts": Topic(
        "Where does each rater fall short of the panel?",
        "Their kappa with gold, minus the members’ own, on each dimension.",
        lambda a: _with_panel(a, ENOUGH_CONVERSATIONS, with_members=True),
        sections.show_dimension_verdicts,
        has_kappa=True,
    ),
    "alt_test": Topic(
        "Could a rater take a member’s place?",
        "The alt-test: the share of the panel’s members that each rater could replace.",
        lambda a: _with_panel(a, MIN_CONVERSATIONS, with_members=False),
        sections.show_plain("alt_test"),
    ),
    "spread": Topic(
        "Which kinds of rater agree best?",
        "Kappa by kind of pair, such as two experts, or an expert and an LLM.",
        lambda a: (
            len(a.only or ()) > 2 and _share(a, a.regular_raters, sections.fewest_conversations(a))
        ),
        sections.show_spread,
        has_kappa=True,
    ),
    "groups": Topic(
        "How reliable is each group of raters?",
        "Krippendorff’s alpha, ICC and Gwet’s AC2, within the panel and each kind of rater.",
        lambda a: any(_share(a, raters) for _, raters in groups_of(a)),
        sections.show_groups,
        with_categories=("", "Krippendorff’s alpha, Fleiss’s kappa and Gwet’s AC1, in each group."),
    ),
    "ranking": Topic(
        "Which dimensions are hardest to agree on?",
        "Where even the panel disagrees, look at the question before the raters.",
        lambda a: len(a.rated_dimensions) > 1 and _share(a, a.members, 2),
        sections.show_plain("ranking", has_chart=True),
        has_kappa=True,
    ),
    "profiles": Topic(
        "Who rates high, and who rates low?",
        "How far each rater is above gold on average, in points of the scale.",
        lambda a: not a.study.has_pairs and a.members and _share(a, a.only or []),
        lambda analysis, reader: sections.profile_sections(analysis),
        with_categories=(
            "Who leans towards which answers?",
            "How each rater differs from gold on average.",
        ),
    ),
    "distributions": Topic(
        "How is each scale used?",
        "How often each kind of rater gives each score.",
        lambda a: not a.study.has_pairs,
        sections.show_distributions,
        with_categories=("How often is each answer given?", "Its share, for each kind of rater."),
    ),
    "correlations": Topic(
        "Do the dimensions measure different things?",
        "Their correlations, with each turned so that higher is better, and their redundancy.",
        lambda a: (
            not a.study.has_pairs
            and a.series
            and any(len(own) > 1 for own in by_level(a.only_scales.rated_dimensions))
        ),
        sections.show_correlations,
        with_categories=("", "For scales only: their correlations, and their redundancy."),
    ),
    "variants": Topic(
        "Which judge agrees best with gold?",
        "The difference in kappa between each two LLM judges.",
        lambda a: a.members and len(a.models) > 1,
        sections.show_variants,
        has_kappa=True,
    ),
    "set_aside": Topic(
        "Does a judge hold up on the gold that was set aside?",
        "Its verdict on gold that played no part in choosing it.",
        lambda a: a.members and len(a.set_aside) and any(j.is_tested for j in a.judges.values()),
        sections.show_judges("set_aside"),
        has_kappa=True,
    ),
    "repeats": Topic(
        "Does a judge give the same answer twice?",
        "Alpha among its repeated answers to the same question.",
        lambda a: any(j.repeats > 1 and j.rater in a.active_raters for j in a.judges.values()),
        sections.show_repeats,
    ),
    "judges": Topic(
        "How was each judge run?",
        "Its model and settings, its failures, and the tokens that it used.",
        lambda a: any(judge.rater in a.raters for judge in a.judges.values()),
        sections.show_judges("judges"),
    ),
}
