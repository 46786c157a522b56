"""Combines several raters into one series for a table: all participants, or a mean of raters.

A participant is a rater of kind "self", who has rated only conversations that they took part in.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from frameworks.models import Dimension, Kind, Rater
from frameworks.reliability.answers import NO_ANSWERS, Answers
from frameworks.reliability.panel import Panel
from frameworks.reports.data.analysis import Analysis, name_of

PARTICIPANTS, ALL_RATERS = "participants", "mean of raters"


def seekers_in(analysis: Analysis) -> list[Rater]:
    return [rater for rater in analysis.single_raters if rater.kind == Kind.SELF]


def participants_in(analysis: Analysis) -> list[Rater]:
    """Return the participants: the raters of kind "self" who each rated their own conversations.

    In a study with chats, every rater of that kind is a participant. In other studies there must be
    several such raters, and no two may have rated the same conversation. If not, the list is empty.
    """
    seekers = seekers_in(analysis)
    if analysis.study.has_chats:
        return seekers
    rated = np.concatenate([NO_ANSWERS.items, *map(analysis.conversations_of, seekers)])
    return seekers if len(seekers) > 1 and len(np.unique(rated)) == len(rated) else []


def observers_in(analysis: Analysis) -> list[Rater | None]:
    """Return the observers: gold (as None) and each chosen rater who is not of kind "self".

    A rater is included however few conversations they rated.
    """
    others = [rater for rater in analysis.chosen(analysis.active_raters) if rater.kind != Kind.SELF]
    return [*([None] if analysis.members else []), *others]


def answers_of(analysis: Analysis, seekers: list[Rater], dimension: Dimension) -> Answers:
    """Return these seekers' answers together, as if they were one rater's."""
    return Series(PARTICIPANTS, analysis, [*seekers]).answers(dimension)


@dataclass
class Series:
    """The ratings that one set of rows describes: gold's, one rater's, or a mean of raters."""

    name: str
    analysis: Analysis
    raters: list[Rater | None]

    def each(self, dimension: Dimension) -> list[Answers]:
        return [self.analysis.answers(rater, dimension) for rater in self.raters]

    def answers(self, dimension: Dimension) -> Answers:
        each = self.each(dimension)
        return each[0] if len(each) == 1 else Panel(each, "mean", 1).gold


def series_of(analysis: Analysis) -> Iterator[Series]:
    """Yield each set of ratings that a table describes separately.

    Gold comes first. If there is no gold, the mean of the raters replaces it. Each regular rater
    follows. In a study with chats, the participants come before all of these as one combined
    series, and are left out of the other series.
    """
    single, own = analysis.single_raters, participants_in(analysis)
    together = Series(PARTICIPANTS, analysis, [*own])
    apart = set(own if analysis.study.has_chats else ())
    single = [rater for rater in single if rater not in apart]
    # Leave LLMs out of the mean, so that trying a judge does not change the people's result.
    averaged = [rater for rater in single if rater.kind != Kind.LLM] or single
    has_mean = not analysis.members and len(averaged) > 1
    if apart:
        yield together
    if has_mean:
        yield Series(ALL_RATERS, analysis, [*averaged])
    for rater in analysis.series:
        if rater not in apart or analysis.are_named:
            yield Series(name_of(rater), analysis, [rater])
    if own and not apart and not (has_mean and averaged == own):
        yield together
