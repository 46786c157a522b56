"""Finds the gold items that a rater was given but did not answer, and fills them in."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from frameworks.models import (
    JudgeReply,
    Phase,
    Rater,
    Status,
    Study,
    Submission,
)
from frameworks.reliability.answers import ITEM_BASE, Answers, Ints, run_starts
from frameworks.reliability.categories import typical_answer
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.snapshot import read_numbers


class Coverage(NamedTuple):
    """How many gold items a rater was asked, and how many of them they answered.

    “Not applicable”, a skip and a judge's failed reply all leave a gap. Gaps tend to be the hard
    items, so a rater with gaps can look better than they are.
    """

    answered: int = 0
    asked: int = 0

    @classmethod
    def total(cls, parts: Sequence["Coverage"]) -> "Coverage":
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def share(self) -> float | None:
        return self.answered / self.asked if self.asked else None

    @property
    def has_gaps(self) -> bool:
        return self.answered < self.asked

    @property
    def notes(self) -> list[str]:
        note = "The rater did not answer all the gold items that they were given"
        return [f"{note} ({self.answered:,} of {self.asked:,})"] if self.has_gaps else []


def coverage_of(analysis: Analysis, rater: Rater) -> tuple[list[Coverage], tuple[Answers, ...]]:
    """Count how many gold items the rater answered on each dimension, and fill in the rest.

    Return the counts and the filled-in answers. An item that the rater was given but did not answer
    gets the rater's own median on that dimension, or commonest answer on a category. A question
    whose `only_if` the rater's answers did not meet was not given to them.
    """
    given = analysis.conversations_of(rater)
    if analysis.study.pk is not None:
        begun = analysis.once_a_revision("begun", lambda: _conversations_begun(analysis.study))
        given = np.union1d(given, begun.get(rater.pk, given))
    given = given[analysis.is_in_part(rater, given)]
    parts, filled = [], []
    for dimension in analysis.dimensions:
        own = analysis.stored(rater, dimension)
        gold = analysis.gold.stored(dimension, without=rater).gold
        asked = gold.in_conversations(given if len(own) else given[:0]).items
        if dimension.only_if:
            asked = asked[analysis.is_asked(rater, dimension, asked)]
        # A judge's run may cover only some dimensions, or stop part-way. So count only the items
        # that the judge was sent.
        if rater.pk in analysis.judges:
            blank = analysis.once_a_revision("blank", lambda: _blank_replies(analysis.study))
            is_blank = np.isin(asked, blank.get((rater.pk, dimension.pk), []))
            asked = asked[is_blank | np.isin(asked, own.items)]
        gaps = asked[np.isnan(own.at(asked))]
        if len(gaps):
            indexes = own.items.searchsorted(gaps)
            values = np.insert(own.values, indexes, typical_answer(own.values, dimension.space))
            own = Answers(np.insert(own.items, indexes, gaps), values)
        parts.append(Coverage(len(asked) - len(gaps), len(asked)))
        filled.append(own)
    return parts, tuple(filled)


def _blank_replies(study: Study) -> dict[tuple[int, int], list[int]]:
    """List the items on which a judge's request failed, or it answered “not applicable”.

    The keys are (the judge's rater id, the dimension's id).
    """
    blank = JudgeReply.objects.filter(judge__rater__study=study, value=None).order_by()
    found = defaultdict(list)
    for rater, dimension, conversation, turn in blank.values_list(
        "judge__rater", "dimension", "conversation", "turn"
    ):
        found[rater, dimension].append(conversation * ITEM_BASE + turn)
    return dict(found)


def _conversations_begun(study: Study) -> dict[int, Ints]:
    """List each rater's conversations with a submission, a skip or a failed reply."""
    done = Submission.objects.filter(
        rater__study=study, status__in=[Status.SUBMITTED, Status.SKIPPED]
    ).exclude(phase=Phase.PRACTICE)
    for number, keys in study.example_keys.items():
        done = done.exclude(codebook=number, conversation__match_key__in=keys)
    failed = JudgeReply.objects.filter(judge__rater__study=study).exclude(failure="")
    both = (
        read_numbers(done, "rater", "conversation"),
        read_numbers(failed, "judge__rater", "conversation"),
    )
    raters, conversations = np.hstack(both)
    order = raters.argsort(kind="stable")
    starts = run_starts(raters[order])
    each = np.split(conversations[order], starts)[1:]
    return dict(zip(raters[order[starts]].tolist(), each, strict=True))
