"""Builds `preferences`: how often each system is preferred to each other one.

A win rate is a mean of scores, so it has the sources and the estimator of `estimates`. The pairs of
the same two systems form one group.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from frameworks.models import Rater
from frameworks.models.question_types import Preference
from frameworks.refusal import Refusal
from frameworks.reliability.answers import NO_ANSWERS, Answers, Floats, Ints
from frameworks.reliability.group_estimates import GroupEstimates, Observed
from frameworks.reliability.means import p_against
from frameworks.reliability.panel import Panel
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.sample_weights import sample_of
from frameworks.reports.data.units import CONTEXT, units_of
from frameworks.reports.labels import CORRECTED, JUDGE_ERROR
from frameworks.reports.results.estimates_and_contrasts import (
    EVERY_SOURCE,
    ON_GOLD,
    Whose,
    adjusted_p,
    figures_of,
)
from frameworks.reports.results.grouping import Grouping, Remark
from frameworks.reports.results.sources import Source, Sources, judges_in
from frameworks.reports.table import Row, table
from frameworks.studies import pairs
from frameworks.studies.fields import in_natural_order
from frameworks.wording import counted

EVEN = 0.5  # the win rate of two equal systems
_ESTIMATED = Remark(
    "Corrected wins, ties and losses are estimates of what gold would be on all the pairs"
)


@dataclass(frozen=True, eq=False)
class Matches:
    """The pairs that compare two different systems, grouped by those two."""

    systems: list[tuple[str, str]]  # each group's two, in the order of their names
    grouping: Grouping
    turned: Ints  # the pairs whose `first` is by the second of their group's systems
    left_out: list[str]  # notes on the other pairs

    def oriented(self, scores: Answers) -> Answers:
        """Turn the scores of each pair's `first` into those of its group's first system."""
        is_turned = np.isin(scores.conversations, self.turned)
        return Answers(scores.items, np.where(is_turned, 1 - scores.values, scores.values))


def matches_in(analysis: Analysis) -> Matches:
    """Group the pairs by their systems as they are named now, which an import may have changed."""
    return analysis.snapshot.facts.once("matches", partial(_matches, analysis))


def _matches(analysis: Analysis) -> Matches:
    system_of = pairs.systems_of(analysis.study)
    names = sorted(set(system_of.values()), key=lambda name: (in_natural_order(name), name))
    places = {name: at for at, name in enumerate(names)}
    stored = analysis.snapshot.conversations_in(analysis.study).order_by("pk")
    rows = [
        (pk, *(places.get(system_of.get(side, ""), -1) for side in sides))
        for pk, *sides in stored.pair_rows()
    ]
    every = np.array(rows, np.int64).reshape(-1, 3)
    is_named = (every[:, 1:] >= 0).all(axis=1)
    is_same = is_named & (every[:, 1] == every[:, 2])
    kept = every[is_named & ~is_same]
    twos, groups = np.unique(np.sort(kept[:, 1:]), axis=0, return_inverse=True)
    systems = [(names[a], names[b]) for a, b in twos]
    counts = {"with a side that names no system": ~is_named, "of a system with itself": is_same}
    return Matches(
        systems,
        Grouping("", list(map(" vs ".join, systems)), kept[:, 0], groups.ravel()),
        kept[kept[:, 1] > kept[:, 2], 0],
        [
            f"Left out: {counted(int(which.sum()), 'pair')} {why}"
            for why, which in counts.items()
            if which.any()
        ],
    )


class _Scores(Sources):
    """The sources of one question's win rates, from the scores of each group's first system."""

    def _answers(self, rater: Rater, part: AtLevel) -> Answers:
        return matches_in(self._analysis).oriented(self._analysis.scores(rater, part))

    def _panel(self) -> Panel:
        analysis, [question] = self._analysis, self.parts
        assert analysis.gold_set
        settled = analysis.gold.panel(question).adjudicated
        scores = Answers(settled.items, settled.values / Preference.BETTER)
        members = [self._answers(one, question) for one in analysis.members]
        needed = analysis.gold_set.min_members
        return Panel(members, "mean", needed, matches_in(analysis).oriented(scores))

    def _observed(self, ratings: Floats, answers: Answers = NO_ANSWERS) -> Observed:
        return replace(super()._observed(ratings, answers), scale=(0, 1), is_share=True)


@table(
    title="Win rates",
    reading="The win rate is how often the system is preferred to the other, from 0 to 1, with a "
    "tie as half. It is the mean of the pairs' scores. A pair on which the raters, or a judge's "
    "two orders, are split counts among the ties, and keeps its exact score in the rate. Report "
    "the corrected rate, or gold's, and never the judge's alone. The p value tests a rate of one "
    "half, and the adjusted p is Holm's, over all dimensions and every two systems.",
    columns="dimension system versus source rater n n_gold wins ties losses win_rate p p_adjusted "
    "note effective_n unit sample",
    intervals="win_rate",
    only_in_files="effective_n unit sample",
    last_in_files="effective_n unit sample",
    empty="This needs rated pairs whose two sides are by different systems. The conversations "
    "name their system in a column called system.",
    needs_study=True,
    uses_set_aside=True,
    notes_failed_replies=True,
    only_for="pair",
)
def preferences(analysis: Analysis, whose: Whose = EVERY_SOURCE) -> Iterator[Row]:
    if analysis.field or analysis.outcome or analysis.shared_contexts:
        raise Refusal("Win rates compare systems, so take no field, outcome or shared contexts.")
    matches, sample, shown = matches_in(analysis), sample_of(analysis), analysis.chosen_dimensions
    # Adjust p over all dimensions, even if the reader chose to see only one.
    sources = [
        (s, {"dimension": one}) for one in analysis.dimensions for s in _sources(analysis, one)
    ]
    wanted, unit = list(filter(whose.includes, sources)), units_of(analysis).name
    tests = adjusted_p(
        analysis, sources, wanted, lambda one: [p_against(r, EVEN) for r in one.means]
    )
    of_unit = [] if unit == CONTEXT else [Remark(f"The interval takes each {unit} as independent")]
    for (source, cells), own in zip(wanted, tests, strict=True):
        if cells["dimension"] not in shown:
            continue
        shared = cells | {
            "source": source.name,
            "rater": source.rater,
            "note": [*[_ESTIMATED] * (source.name == CORRECTED), *of_unit, *matches.left_out],
            "unit": unit,
            "sample": sample.sample.name if sample and source.name in ON_GOLD else None,
        }
        outcomes = analysis.once_a_revision(("wins", source), partial(_outcomes, source.estimates))
        for group, (system, versus) in enumerate(matches.systems):
            row = figures_of("win_rate", source, shared, group)
            if row["win_rate"] is not None:
                row |= outcomes[group] | own[group]._asdict()
            yield shared | {"system": system, "versus": versus} | row


def _sources(analysis: Analysis, dimension: AtLevel) -> list[Source]:
    """Return each way to estimate the win rates. A judge's error is no win rate, so is left out."""
    if not (matches := matches_in(analysis)).systems:
        return []
    make = partial(_Scores, analysis, dimension, matches.grouping)
    sources = analysis.once_a_revision(("scores", dimension.name, matches, analysis.sample), make)
    return [one for one in sources.each(judges_in(analysis)) if one.name != JUDGE_ERROR]


def _outcomes(estimates: GroupEstimates) -> list[Row]:
    """Count each group's wins, ties and losses, which add up to its n.

    A corrected rate's n includes the pairs that only the judge rated. The judge's own counts would
    carry its bias, so the shares of wins and of losses are corrected in the same way as the rate.
    """
    observed, sizes = estimates.observed, np.array([one.n for one in estimates.means])
    points = Preference.nearest(np.round(observed.ratings * Preference.BETTER, 9))
    marks = [points == Preference.BETTER, points == Preference.WORSE]
    if observed.judge is None:
        wins, losses = (np.bincount(observed.groups, own, len(sizes)) for own in marks)
    else:
        shares = np.zeros((2, len(sizes)))
        for at, judge in enumerate((observed.judge, 1 - observed.judge)):
            marked = np.where(np.isnan(observed.ratings), np.nan, marks[at])
            given = replace(observed, ratings=marked, judge=judge, removals=None)
            shares[at] = [one.value or 0 for one in GroupEstimates(given, len(sizes)).means]
        # A half rounds down, so that wins and losses never exceed n.
        wins, losses = np.ceil(np.round(shares / shares.sum(axis=0).clip(min=1) * sizes, 6) - 0.5)
    return [
        {"wins": int(won), "ties": int(n - won - lost), "losses": int(lost)}
        for n, won, lost in zip(sizes, wins, losses, strict=True)
    ]
