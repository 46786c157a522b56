"""Measures each rater's pace and agreement so far, and flags work that looks careless."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
import regex
from django.db.models import Avg, Count

from frameworks.metrics.texts import SPACED, script_of
from frameworks.models import Conversation, Kind, Origin, Rater, Rating, Role, Status, Submission
from frameworks.models.conversation import SideBySide, Turn
from frameworks.models.question_types import Preference
from frameworks.reliability.answers import NO_ANSWERS, Answers, Floats, Ints, conversations_in
from frameworks.reliability.categories import errors_from
from frameworks.reliability.flags import (
    Sameness,
    drift,
    is_one_sided,
    sameness,
    speeding,
    straight_lining,
)
from frameworks.reliability.means import conversation_means
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.comparison import compare_each, compute_together
from frameworks.reports.data.levels import AtLevel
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
        self._analysis, self._items = analysis, f"{analysis.study.item_word}s"
        self._raters = raters
        self._baselines: dict[tuple[AtLevel, ...], dict[int, Sameness]] = {}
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
        defined = [kappa for kappa in self._kappas[rater] if kappa is not None]
        shared = len(conversations_in(self._errors(rater)[1]))
        return Agreement(shared, fmean(defined) if defined else None)

    @cached_property
    def _kappas(self) -> dict[Rater, list[float | None]]:
        """Each rater's kappa with gold on each dimension, computed for all of them at once."""
        analysis, pairs = self._analysis, [(None, rater) for rater in self._raters]
        columns = [compare_each(analysis, pairs, dimension) for dimension in analysis.dimensions]
        compute_together(chain.from_iterable(columns), "kappa_value")
        return {
            rater: [one.kappa_value for one in row]
            for rater, *row in zip(self._raters, *columns, strict=True)
        }

    def flags(self, rater: Rater) -> list[Flag]:
        if not _is_person(rater):
            return []
        checks = self._straight_lining, self._one_side, self._speed, self._drift
        return [flag for check in checks for flag in check(rater)]

    def _straight_lining(self, rater: Rater) -> Iterator[Flag]:
        """Look for repeated answers on the scales together, and then on each category by itself.

        One option can be right throughout, and one system can always be better. So a category or a
        preference is flagged only beside other raters.
        """
        scales = tuple(one for one in self._analysis.scales if not one.is_preference)
        own = self._sameness(rater, scales)
        if found := straight_lining(own, self._of_peers(rater, scales)):
            what = "one answer to every question" if found.is_flat else "the same set of answers"
            usual = "" if found.usual is None else f", against {found.usual:.0%} for other raters"
            yield Flag(
                "straight-lining",
                f"Over {own.conversations:,} conversations they gave {what} "
                f"{found.share:.0%} of the time{usual}.",
            )
            return
        for dimension in (one for one in self._analysis.dimensions if one not in scales):
            own, others = self._sameness(rater, (dimension,)), self._of_peers(rater, (dimension,))
            if others and (found := straight_lining(own, others)):
                yield Flag(
                    "straight-lining",
                    f"Over {own.conversations:,} {self._items} they gave the same answer on "
                    f"{dimension.label} {found.share:.0%} of the time, against {found.usual:.0%} "
                    "for other raters.",
                )
                return

    def _one_side(self, rater: Rater) -> Iterator[Flag]:
        left, right = (self._sides_picked[rater.pk, is_left] for is_left in (True, False))
        if is_one_sided(left, right):
            yield Flag(
                "one side",
                f"In {max(left, right):,} of the {left + right:,} pairs where they had a "
                f"preference, they picked the one shown {'first' if left > right else 'second'}.",
            )

    def _speed(self, rater: Rater) -> Iterator[Flag]:
        timed = [
            (seconds, words, questions + self._follow_ups[rater.pk, conversation])
            for conversation, seconds in self._in_order[rater.pk]
            if seconds
            for words, questions in [self._lengths[conversation]]
        ]
        if timed and (found := speeding(*np.array(timed).T)):
            yield Flag(
                "implausible speed",
                f"{found.quick:,} of {found.timed:,} timed {self._items} took less than skimming "
                f"and answering would: typically {found.seconds:.0f} s, "
                f"where that needs {found.needed:.0f} s.",
            )

    def _drift(self, rater: Rater) -> Iterator[Flag]:
        order = np.array([conversation for conversation, _ in self._in_order[rater.pk]], np.int64)
        if len(order) < 2 * ENOUGH_CONVERSATIONS:
            return
        dimensions = self._analysis.dimensions
        errors, distances = self._errors(rater)
        order = order[np.isin(order, conversations_in(distances))]
        signed, sizes = (
            _as_matrix([conversation_means(one) for one in own], order)
            for own in (errors, distances)
        )
        directions = np.array([-1.0 if d.higher_is_worse else 1.0 for d in dimensions])
        if not (found := drift(signed, sizes, directions)):
            return
        # Only scales have a bias. Only a distance on scales alone can be given in points.
        is_in_points = found.is_bias or all(d.has_mean and not d.is_preference for d in dimensions)
        about = self._analysis.scales if found.dimension is None else [dimensions[found.dimension]]
        if is_in_points:
            points = fmean(one.scale.high - one.scale.low for one in about)
            ends = (
                figure(one * points, 1, signed=found.is_bias)
                for one in (found.earlier, found.later)
            )
            change = f"{' to '.join(ends)} points"
        else:
            change = f"{found.earlier:.0%} to {found.later:.0%} of the largest possible"
        if not found.is_bias:
            what = "Their distance from gold"
        elif found.dimension is None:
            what = "Their leniency, against gold,"
        else:
            what = f"On {dimensions[found.dimension].label}, their bias against gold"
        yield Flag(
            "drift",
            f"{what} went from {change} between the first and second half "
            f"of {len(order):,} {self._items}.",
        )

    def _errors(self, rater: Rater) -> tuple[list[Answers], list[Answers]]:
        """Return the rater's signed errors and distances from gold, each by dimension."""
        analysis = self._analysis
        found = [errors_from(*analysis.sides(None, rater, d), d.space) for d in analysis.dimensions]
        return [errors for errors, _ in found], [distances for _, distances in found]

    def _sameness(self, rater: Rater, dimensions: tuple[AtLevel, ...]) -> Sameness:
        analysis = self._analysis
        columns = tuple(analysis.stored(rater, d) for d in dimensions)

        def compute() -> Sameness:
            items = np.unique(np.concatenate([NO_ANSWERS.items, *(own.items for own in columns)]))
            return sameness(_as_matrix(columns, items), len(conversations_in(columns)))

        return analysis.snapshot.remember(("sameness", *columns), compute)

    def _of_peers(self, rater: Rater, dimensions: tuple[AtLevel, ...]) -> list[Sameness]:
        """Return how often each of the rater's peers repeats their answers to these dimensions."""
        if (found := self._baselines.get(dimensions)) is None:
            found = {peer.pk: self._sameness(peer, dimensions) for peer in self._peers}
            self._baselines[dimensions] = found
        return [own for pk, own in found.items() if pk != rater.pk and own.conversations]

    @cached_property
    def _peers(self) -> list[Rater]:
        """The typical raters, who are the baseline for how often answers are repeated.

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
        return peers[:_PEERS]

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
    def _sides_picked(self) -> Counter[tuple[int, bool]]:
        """The pairs whose answers lean to a side of the screen, by (rater, whether it is the left).

        A pair counts once, since its questions are answered with the same two sides in view.
        """
        if not self._analysis.study.has_pairs:
            return Counter()
        shown = Rating.objects.filter(submission__in=self._work.exclude(is_swapped=None))
        each = shown.values_list("submission", "submission__rater", "submission__is_swapped")
        return Counter(
            (rater, (mean > Preference.TIE) != is_swapped)
            for _, rater, is_swapped, mean in each.order_by().annotate(mean=Avg("value"))
            if mean not in (None, Preference.TIE)
        )

    @cached_property
    def _lengths(self) -> dict[int, tuple[float, int]]:
        """The words to read, and the questions that everyone is asked, by conversation."""
        dimensions = [one for one in self._analysis.study.dimensions if not one.only_if]
        of_whole = sum(dimension.is_of_whole for dimension in dimensions)
        of_turn = {role: sum(d.is_asked_of(role) for d in dimensions) for role in Role.values}
        rated = Conversation.objects.filter(pk__in=self._work.values("conversation"))
        texts: Iterable[tuple[int, list[Turn]]] = rated.values_list("pk", "turns").iterator()
        if self._analysis.study.has_pairs:
            sides = rated.values_list("pk", "first__turns", "second__turns").iterator()
            texts = ((pk, list(chain(*SideBySide.of(*both)))) for pk, *both in sides)
        return {
            pk: (
                sum(words_to_read(turn["text"]) for turn in turns),
                of_whole + sum(of_turn[turn["role"]] for turn in turns),
            )
            for pk, turns in texts
        }

    @cached_property
    def _follow_ups(self) -> Counter[tuple[int, int]]:
        """How many questions with `only_if` were asked, by (rater, conversation)."""
        if not (dimensions := [one.pk for one in self._analysis.dimensions if one.only_if]):
            return Counter()
        asked = Rating.objects.filter(submission__in=self._work, dimension__in=dimensions)
        counts = asked.values_list("submission__rater", "submission__conversation").order_by()
        return Counter({(rater, pk): n for rater, pk, n in counts.annotate(n=Count("pk"))})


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
