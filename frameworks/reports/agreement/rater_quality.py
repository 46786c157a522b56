"""Measures each rater's pace and agreement so far, and flags work that looks careless."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
import regex

from frameworks.metrics.texts import SPACED, script_of
from frameworks.models import Conversation, Kind, Origin, Rater, Status, Submission
from frameworks.models.conversation import supporter_numbers
from frameworks.reliability.answers import NO_ANSWERS, Answers, Floats, Ints, conversations_in
from frameworks.reliability.flags import Sameness, drift, sameness, speeding, straight_lining
from frameworks.reliability.kappa import kappa_values
from frameworks.reliability.means import conversation_means
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.comparison import compare
from frameworks.wording import figure

_PEERS = 25  # A rater who keeps repeating answers is compared with at most this many other raters.
# Rough characters per word in scripts without spaces: for Chinese characters, and for other
# letters. Larger values give fewer words to read, so a rater is less likely to be flagged as too
# fast.
_HAN_A_WORD, _LETTERS_A_WORD = 2, 5
_HAN = regex.compile(r"\p{Han}")


class Flag(NamedTuple):
    """A sign of careless work. `seen` is a sentence that gives the evidence."""

    name: str
    seen: str


class Agreement(NamedTuple):
    conversations: int
    kappa: float | None

    @property
    def is_early(self) -> bool:
        return self.conversations < ENOUGH_CONVERSATIONS


class RaterQuality:
    """Measures the given raters. It reads only their submissions, so one page stays quick."""

    def __init__(self, analysis: Analysis, raters: Sequence[Rater]) -> None:
        self._analysis = analysis
        self._work = Submission.objects.filter(
            rater__in=[rater.pk for rater in raters],
            origin=Origin.BROWSER,
            status=Status.SUBMITTED,
        )

    def pace(self, rater: Rater) -> float | None:
        """Return the rater's median seconds per conversation, or None if no time was recorded.

        A browser without JavaScript records no time.
        """
        times = [seconds for _, seconds in self._in_order[rater.pk] if seconds]
        return median(times) if times else None

    def agreement(self, rater: Rater) -> Agreement:
        """Return the rater's kappa with gold, averaged over the dimensions where it is defined."""
        analysis = self._analysis
        pairs = [compare(analysis, None, rater, d).paired for d in analysis.dimensions]
        kappas = kappa_values(pairs, analysis.spacing)
        defined = [kappa for kappa in kappas if kappa is not None]
        shared = len(conversations_in(self._errors(rater)))
        return Agreement(shared, fmean(defined) if defined else None)

    def flags(self, rater: Rater) -> list[Flag]:
        if not _is_person(rater):
            return []
        return [*self._straight_lining(rater), *self._speed(rater), *self._drift(rater)]

    def _straight_lining(self, rater: Rater) -> Iterator[Flag]:
        own = self._sameness(rater)
        others = [theirs for pk, theirs in self._peers.items() if pk != rater.pk]
        if found := straight_lining(own, others):
            what = "one answer to every question" if found.is_flat else "the same set of answers"
            usual = "" if found.usual is None else f", against {found.usual:.0%} for other raters"
            yield Flag(
                "straight-lining",
                f"Over {own.conversations:,} conversations they gave {what} "
                f"{found.share:.0%} of the time{usual}.",
            )

    def _speed(self, rater: Rater) -> Iterator[Flag]:
        timed = [
            (seconds, *self._lengths[conversation])
            for conversation, seconds in self._in_order[rater.pk]
            if seconds
        ]
        if timed and (found := speeding(*np.array(timed).T)):
            yield Flag(
                "implausible speed",
                f"{found.quick:,} of {found.timed:,} timed conversations took less than skimming "
                f"and answering would: typically {found.seconds:.0f} s, "
                f"where that needs {found.needed:.0f} s.",
            )

    def _drift(self, rater: Rater) -> Iterator[Flag]:
        order = np.array([conversation for conversation, _ in self._in_order[rater.pk]], np.int64)
        if len(order) < 2 * ENOUGH_CONVERSATIONS:
            return
        dimensions = self._analysis.dimensions
        errors, spans = self._errors(rater), np.array([np.ptp(d.scale) for d in dimensions])
        order = order[np.isin(order, conversations_in(errors))]
        signed, sizes = (
            _as_matrix([conversation_means(one) for one in own], order) / spans
            for own in (errors, [Answers(one.items, abs(one.values)) for one in errors])
        )
        directions = np.array([-1.0 if d.higher_is_worse else 1.0 for d in dimensions])
        if not (found := drift(signed, sizes, directions)):
            return
        points = spans.mean() if found.dimension is None else spans[found.dimension]
        earlier, later = found.earlier * points, found.later * points
        if not found.is_bias:
            what = "Their distance from gold"
        elif found.dimension is None:
            what = "Their leniency, against gold,"
        else:
            what = f"On {dimensions[found.dimension].label}, their bias against gold"
        change = " to ".join(figure(one, 1, signed=found.is_bias) for one in (earlier, later))
        yield Flag(
            "drift",
            f"{what} went from {change} points between the first and second half "
            f"of {len(order):,} conversations.",
        )

    def _errors(self, rater: Rater) -> list[Answers]:
        """Return, for each dimension, the rater's values minus the gold they are scored against."""
        errors = []
        for dimension in self._analysis.dimensions:
            gold, own = self._analysis.sides(None, rater, dimension)
            differences = Answers(own.items, own.values - gold.at(own.items))
            errors.append(differences[~np.isnan(differences.values)])
        return errors

    def _sameness(self, rater: Rater) -> Sameness:
        analysis = self._analysis
        columns = tuple(analysis.answers(rater, d) for d in analysis.dimensions)

        def compute() -> Sameness:
            items = np.unique(np.concatenate([NO_ANSWERS.items, *(own.items for own in columns)]))
            return sameness(_as_matrix(columns, items), len(analysis.conversations_of(rater)))

        return analysis.snapshot.remember(("sameness", *columns), compute)

    @cached_property
    def _peers(self) -> dict[int, Sameness]:
        """How often typical raters repeat their answers, as a baseline. The keys are primary keys.

        The baseline is the panel's members who have rated enough conversations. If there are fewer
        than two, it is widened to all human raters who have rated enough. At most `_PEERS` are
        used.
        """
        analysis = self._analysis

        def regulars(raters: Sequence[Rater]) -> list[Rater]:
            return [r for r in raters if len(analysis.conversations_of(r)) >= ENOUGH_CONVERSATIONS]

        peers = regulars(analysis.members)
        if len(peers) < 2:
            peers = regulars([r for r in analysis.raters if _is_person(r) or r in peers])
        return {rater.pk: self._sameness(rater) for rater in peers[:_PEERS]}

    @cached_property
    def _in_order(self) -> defaultdict[int, list[tuple[int, float | None]]]:
        """Each rater's conversations and seconds, in the order submitted in the browser.

        Imported ratings are left out, because a file does not record the order of rating.
        """
        found = defaultdict(list)
        work = self._work.order_by("submitted_at", "pk")
        for rater, conversation, seconds in work.values_list("rater", "conversation", "seconds"):
            found[rater].append((conversation, seconds))
        return found

    @cached_property
    def _lengths(self) -> dict[int, tuple[float, int]]:
        """The number of words to read and of questions to answer in each conversation."""
        dimensions = self._analysis.study.dimensions
        of_whole = sum(dimension.is_of_whole for dimension in dimensions)
        of_turn = sum(dimension.is_of_turns for dimension in dimensions)
        rated = Conversation.objects.filter(pk__in=self._work.values("conversation"))
        return {
            pk: (
                sum(words_to_read(turn["text"]) for turn in turns),
                of_whole + of_turn * len(supporter_numbers(turns)),
            )
            for pk, turns in rated.values_list("pk", "turns").iterator()
        }


def words_to_read(text: str) -> float:
    """Count the words of a text. In a script without spaces, estimate them from its letters."""
    if script_of(text) == SPACED:
        return len(text.split())
    han, letters = len(_HAN.findall(text)), sum(map(str.isalpha, text))
    return han / _HAN_A_WORD + (letters - han) / _LETTERS_A_WORD


def _is_person(rater: Rater) -> bool:
    return not rater.pooled and rater.kind != Kind.LLM


def _as_matrix(columns: Sequence[Answers], items: Ints) -> Floats:
    """Return the values with a row for each item and a column for each set of answers."""
    return np.array([column.at(items) for column in columns]).T
