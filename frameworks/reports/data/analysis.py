"""Holds what a report is computed from: a study's raters, dimensions, answers and gold."""

import dataclasses
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, TypeVar

import numpy as np

from frameworks.models import (
    GOLD,
    Dimension,
    GoldSet,
    Judge,
    Kind,
    Pool,
    Rater,
    Study,
)
from frameworks.refusal import Refusal
from frameworks.reliability.answers import NO_ANSWERS, Answers, Ints, conversations_in
from frameworks.reliability.categories import Options as OptionSpace
from frameworks.reliability.categories import Space, as_outcomes
from frameworks.reliability.intervals import MIN_UNITS
from frameworks.reliability.pseudo_units import Preferences
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.data import snapshot as snapshots
from frameworks.reports.data.added_options import AddedOptions
from frameworks.reports.data.gold import Gold, picks, with_mean
from frameworks.reports.data.gold_overlap import GoldOverlap
from frameworks.reports.data.levels import AtLevel, reported
from frameworks.reports.data.options import Options
from frameworks.reports.data.provenance import Provenance, why_uncounted
from frameworks.reports.data.snapshot import Column, checksum
from frameworks.reports.labels import for_scales
from frameworks.wording import counted, listed, quoted

T = TypeVar("T")
Pair = tuple[Rater | None, Rater]  # None stands for gold.

_TURN = Dimension.AskedOf.TURN.value
_RATERS_A_BATCH = 100
ENOUGH_TURNS = 100
ENOUGH = f"{ENOUGH_CONVERSATIONS} conversations, or {MIN_UNITS} with {ENOUGH_TURNS} turns in all"


def name_of(rater: Rater | None) -> str:
    """Return the rater's name. Throughout the reports, None stands for gold."""
    return rater.name if rater else GOLD


def is_enough(conversations: int, items: int = 0, units: int | None = None) -> bool:
    """Tell whether a coefficient rests on enough ratings to be shown without a warning.

    A few long transcripts are enough if they hold many rated turns (`items`), and enough
    independent `units` for an interval. By default each conversation is a unit.
    """
    independent = conversations if units is None else units
    are_long = independent >= MIN_UNITS and items >= ENOUGH_TURNS
    return conversations >= ENOUGH_CONVERSATIONS or are_long


def too_early(conversations: int, items: int = 0, units: int | None = None) -> list[str]:
    """Return a note if a figure rests on some ratings, but not on enough: see `is_enough`."""
    is_early = conversations and not is_enough(conversations, items, units)
    return ["Too early to tell"] if is_early else []


@dataclass(eq=False)
class Analysis(Options):
    """One study's ratings under one gold set, with the options that the reader chose.

    To change an option, make a copy with `dataclasses.replace`. Under `attune score` the model
    instances are unsaved, and nothing here reads the database.
    """

    study: Study
    dimensions: list[AtLevel]
    raters: list[Rater]  # only those whose ratings count
    snapshot: snapshots.Snapshot
    gold_set: GoldSet | None
    members: list[Rater]
    # Some gold conversations may be set aside for testing LLM judges. This says whether the judges'
    # answers are used on those conversations, on the rest, or on all.
    judged_part: Literal["rest", "set aside", "all"] = "rest"
    # Raters who were excluded or have not qualified. Their ratings affect no other rater's figures.
    # They get rows of their own only if `only` lists them.
    uncounted: Sequence[Rater] = ()
    adjudicated: Mapping[Column, Answers] = dataclasses.field(default_factory=dict)
    whole: "Analysis | None" = None  # the analysis that `only_scales` narrowed to make this one
    # What `read_once` has read. The copies that `dataclasses.replace` makes share this dictionary.
    _read: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, gold_set: GoldSet | None, spacing: str = "scale") -> "Analysis":
        """Analyse a stored study as it is now."""
        snapshot, everyone = snapshots.current(study), list(study.raters.all())
        raters = {rater.pk: rater for rater in everyone if rater.is_counted}
        rated = {c[1:] for c, own in snapshot.answers.items() if c[0] in raters and len(own)}
        adjudicated = snapshots.adjudicated_in(gold_set, snapshot) if gold_set else {}
        rated |= {column[1:] for column in adjudicated}
        members = set(gold_set.members.values_list("pk", flat=True)) if gold_set else set()
        return cls(
            study=study,
            snapshot=snapshot,
            dimensions=reported(study.dimensions, rated),
            raters=list(raters.values()),
            gold_set=gold_set,
            members=[rater for pk, rater in raters.items() if pk in members],
            spacing=spacing,
            uncounted=[rater for rater in everyone if not rater.is_counted],
            adjudicated=adjudicated,
        )

    def dimension(self, name: str, level: str = "") -> AtLevel | None:
        """Find a dimension by its name, such as "interest:turn", or by its key and level.

        A name such as "behaviour=advice" finds one option of a category.
        """
        name, _, option = name.partition("=")
        key, _, suffix = name.partition(":")
        found = self._dimensions_by_key.get((key, level or suffix))
        if found is None or not option:
            return found
        return next((one for one in found.each_option if one.option == option), None)

    @property
    def scales(self) -> list[AtLevel]:
        return [dimension for dimension in self.dimensions if dimension.has_mean]

    @property
    def categories(self) -> list[AtLevel]:
        return [dimension for dimension in self.dimensions if not dimension.has_mean]

    @property
    def amounts(self) -> list[AtLevel]:
        """All that has a mean: each scale, and each option of each category."""
        return [one for whole in self.dimensions for one in whole.each_option or [whole]]

    @property
    def with_options(self) -> list[AtLevel]:
        """Every dimension as a whole, followed by each option of each category."""
        options = (one for whole in self.dimensions for one in whole.each_option)
        return [*self.dimensions, *options]

    @cached_property
    def only_scales(self) -> "Analysis":
        """This analysis without its categories. Gold's description and the checksum stay whole."""
        if not self.categories:
            return self
        return dataclasses.replace(self, dimensions=self.scales, whole=self)

    def space_as_offered(self, dimension: AtLevel) -> Space:
        """Return `dimension.space`, told which options some counted rating was given without."""
        space = dimension.space
        if not (isinstance(space, OptionSpace) and space.are_several and space.only is None):
            return space

        def is_added(option: AtLevel) -> bool:
            return self.added_options.version_of(option) > 1 and any(
                len(self.stored(rater, option)) < len(self.stored(rater, dimension))
                for rater in self.raters
            )

        added = (at for at, one in enumerate(dimension.each_option) if is_added(one))
        return dataclasses.replace(space, added=tuple(added))

    def used_options(self, dimension: AtLevel) -> list[AtLevel]:
        """Return the options of a category that a counted rater or an adjudicator has picked."""
        if dimension.has_mean:
            return []
        every = [self.snapshot.answers.get((r.id, *dimension.place)) for r in self.raters]
        given = (*filter(None, every), self.gold.stored(dimension).adjudicated)
        values = self.snapshot.remember(
            ("distinct", *given), lambda: np.unique(np.concatenate([own.values for own in given]))
        )
        keys = set().union(*map(dimension.answers.keys_of, values))
        return [one for one in dimension.each_option if one.option in keys]

    @property
    def primary(self) -> AtLevel | None:
        return self.dimension(self.study.primary_dimension)

    @property
    def chosen_dimensions(self) -> list[AtLevel]:
        """The dimensions to report on: all of them, unless `only_dimension` names one."""
        if not self.only_dimension:
            return self.dimensions
        if dimension := self.dimension(self.only_dimension):
            return [dimension]
        if self.whole:
            raise Refusal(for_scales(one.category or one for one in self.whole.chosen_dimensions))
        raise Refusal(
            f"The study {self.study.slug} has no dimension {quoted(self.only_dimension)}. "
            f"It has {listed(one.name for one in self.dimensions)}."
        )

    @cached_property
    def on_all_dimensions(self) -> "Analysis":
        """This analysis without the reader's choice of one dimension."""
        return dataclasses.replace(self, only_dimension="") if self.only_dimension else self

    @cached_property
    def rated_dimensions(self) -> list[AtLevel]:
        """The dimensions that have counted ratings. A study may use only some of them."""
        raters = self.active_raters
        return [d for d in self.dimensions if any(len(self.stored(r, d)) for r in raters)]

    @cached_property
    def _dimensions_by_key(self) -> dict[tuple[str, str], AtLevel]:
        """The dimensions by key and level. An empty level finds the first one with that key."""
        return {(d.key, level): d for d in self.dimensions[::-1] for level in ("", d.asked_of)}

    def answers(self, rater: Rater | None, dimension: Dimension) -> Answers:
        """Return a rater's answers on a scale or an option, or gold's if `rater` is None.

        On an option, a rater's answer is 0 or 1, and gold is a share of the votes. A whole category
        raises a TypeError, because its numbers must not be averaged: use `stored`.
        """
        if rater is None:
            return self.gold.panel(dimension).gold
        stored = self.stored(rater, with_mean(dimension))
        if isinstance(dimension, AtLevel) and dimension.category:
            return picks(self.snapshot, stored, dimension)
        return stored

    def stored(self, rater: Rater | None, dimension: Dimension) -> Answers:
        """Return a rater's stored values on a dimension of any type, or gold's for None.

        A category's gold is the members' plurality, without the items on which they tie. An option
        has its category's values, from the ratings that were given while it existed. This also
        works for a rater whose ratings are not counted.

        On a preference, a single rater's values are a loss, a tie or a win, so an LLM judge whose
        two orders disagree has a tie. Gold and a pool keep their means.
        """
        if rater is None:
            return self.gold.stored(dimension).gold.decided
        found = self._as_given(rater, dimension)
        if not self._is_of_pairs or rater.pooled:
            return found
        outcomes = partial(as_outcomes, found, Preferences())
        return self.snapshot.remember(("outcomes", found), outcomes)

    def scores(self, rater: Rater | None, dimension: Dimension) -> Answers:
        """Return the unrounded scores of each pair's `first` conversation, or gold's for None.

        A win is 1, a tie ½ and a loss 0. An LLM judge has the mean of its two orders.
        """
        given = self._as_given(rater, dimension) if rater else self.stored(None, dimension)
        return self.snapshot.remember(
            ("scores", given), lambda: Answers(given.items, given.values / Preferences().high)
        )

    @cached_property
    def _is_of_pairs(self) -> bool:
        return any(dimension.is_preference for dimension in self.dimensions)

    def _as_given(self, rater: Rater, dimension: Dimension) -> Answers:
        # Use `id`, which is far quicker to read than `pk`. This line runs for every pair of raters,
        # and a study may have thousands of raters.
        column = rater.id, dimension.id, dimension.asked_of == _TURN
        found = self.snapshot.answers.get(column, NO_ANSWERS)
        if isinstance(dimension, AtLevel) and dimension.category:
            found = self.added_options.offered(found, rater, dimension)
        if rater.id not in self._judges_held_back:
            return found
        key = "part", found, self.judged_part, self.set_aside.tobytes()
        return self.snapshot.remember(
            key, lambda: found[self.is_in_part(rater, found.conversations)]
        )

    def is_asked(self, rater: Rater, dimension: AtLevel, items: Ints) -> np.ndarray:
        """Return a mask of the items on which the rater's answers meet the question's `only_if`."""
        mask = np.ones(len(items), bool)
        for key, wanted in dimension.only_if.items():
            if (earlier := (self.whole or self).dimension(key, dimension.asked_of)) is None:
                return np.zeros(len(items), bool)
            own, keys_of = self.stored(rater, earlier), earlier.answers.keys_of
            meeting = [one for one in np.unique(own.values) if set(keys_of(one)) & set(wanted)]
            mask &= np.isin(own.at(items), meeting)
        return mask

    def is_in_part(self, rater: Rater, conversations: Ints) -> np.ndarray:
        """Return a mask of the conversations on which this rater's answers are used.

        For most raters that is all of them. For an LLM judge, `judged_part` selects either the
        conversations set aside for testing judges, or the rest.
        """
        if rater.id not in self._judges_held_back:
            return np.ones(len(conversations), bool)
        return np.isin(conversations, self.set_aside, invert=self.judged_part == "rest")

    @cached_property
    def set_aside(self) -> Ints:
        """The conversations whose gold is kept for testing judges. Without judges, it is empty."""
        if not self.judges:
            return np.empty(0, np.int64)
        own = self.study.conversations.filter(is_set_aside=True)
        return np.array(sorted(own.values_list("pk", flat=True)), np.int64)

    @cached_property
    def _judges_held_back(self) -> set[int]:
        """The ids of the raters whose answers are filtered by `judged_part`.

        They are the LLM judges, and the pooled raters whose mean includes a judge. Members of the
        panel are never filtered, because that would change gold.
        """
        if self.judged_part == "all" or not len(self.set_aside):
            return set()
        pools = Pool.objects.filter(rater__study=self.study).select_related("rater")
        pooled = {one.rater_id for one in pools if one.sources().exclude(judge=None).exists()}
        return (self.judges.keys() | pooled) - self.gold.member_indexes.keys()

    @cached_property
    def gold(self) -> Gold:
        if self.whole and (self.gold_set, self.members) == (
            self.whole.gold_set,
            self.whole.members,
        ):
            return self.whole.gold
        given = self.adjudicated, self.dimensions, self.snapshot, self.added_options
        return Gold(self.gold_set, self.members, *given)

    @cached_property
    def added_options(self) -> AddedOptions:
        return AddedOptions(self.study, self.snapshot)

    def is_member(self, rater: Rater) -> bool:
        return rater.id in self.gold.member_indexes

    def sides(self, a: Rater | None, b: Rater, dimension: Dimension) -> tuple[Answers, Answers]:
        """Return the two sets of stored values that are compared for this pair of raters.

        A member of the panel is compared with the gold of the other members. A category's gold
        holds the shares of their votes.
        """
        if a is not None:
            first = self.stored(a, dimension)
        elif self.is_member(b):
            first = self.gold.stored(dimension).gold_without(self.gold.member_indexes[b.pk])
        else:
            first = self.gold.stored(dimension).gold
        return first, self.stored(b, dimension)

    def notes_on(self, rater: Rater, dimensions: Sequence[Dimension] = ()) -> list[str]:
        """Return the caveats to show beside this rater's agreement with gold.

        Pass the `dimensions` that the figure covers, to get caveats about their adjudicated values
        too.
        """
        notes = [] if rater.is_counted else [f"Not counted ({why_uncounted(rater)})"]
        notes += self._gold_overlap.notes(rater, dimensions)
        if (judge := self.judges.get(rater.pk)) and judge.examples:
            examples = counted(len(judge.examples), "example conversation")
            notes.append(f"Left out, as part of a judge's prompt ({examples} for {rater})")
        if rater.id in self._judges_held_back and self.judged_part == "rest":
            notes.append("Left out: the conversations that are set aside for testing judges")
        return notes

    def notes_between(self, a: Rater | None, b: Rater) -> list[str]:
        """Return a warning if `a` and `b` contain, or may contain, some of the same ratings.

        That happens through a pooled rater, who is a mean of other raters. None stands for gold.
        """
        return self._gold_overlap.between(a, b)

    @property
    def judges(self) -> dict[int, Judge]:
        """The study's LLM judges, by the primary key of their rater."""
        if self.study.pk is None:
            return {}

        def read() -> dict[int, Judge]:
            own = Judge.objects.filter(rater__study=self.study).select_related("rater")
            return {judge.rater_id: judge for judge in own.defer("parts")}

        return self.read_once("judges", read)

    @cached_property
    def gold_overlap_warnings(self) -> str:
        """Sentences that name the raters who influenced the gold that they are scored against."""
        shown = [rater for rater in self.uncounted if rater in (self.only or ())]
        return " ".join(self._gold_overlap.sentences([*self.active_raters, *shown]))

    @cached_property
    def _gold_overlap(self) -> GoldOverlap:
        adjudicated_set = self.gold_set if self.adjudicated else None
        return GoldOverlap(adjudicated_set, self.members, [*self.raters, *self.uncounted])

    def conversations_of(self, rater: Rater) -> Ints:
        """Return the primary keys of the conversations that the rater has rated, in order."""
        return self._conversations[rater.pk]

    def conversations_of_any(self, raters: Sequence[Rater]) -> Ints:
        return np.unique(np.concatenate([NO_ANSWERS.items, *map(self.conversations_of, raters)]))

    @cached_property
    def _conversations(self) -> dict[int, Ints]:
        answers, places = self.snapshot.answers, [one.place for one in self.dimensions]
        found = {}
        for pk in (rater.pk for rater in (*self.raters, *self.uncounted)):
            columns = tuple([answers.get((pk, *place), NO_ANSWERS) for place in places])
            found[pk] = self.snapshot.remember(columns, partial(conversations_in, columns))
        return found

    def overlapping(self, raters: Sequence[Rater], least: int = 1) -> Iterator[tuple[Rater, Rater]]:
        """Yield each pair of these raters who share at least `least` conversations.

        A sparse product finds them, since trying every pair of a crowd would be slow.
        """
        from scipy.sparse import csr_array

        rated = [self.conversations_of(rater) for rater in raters]
        numbers = np.concatenate([NO_ANSWERS.items, *rated])
        if not len(numbers):
            return
        bounds = np.cumsum([0, *map(len, rated)])
        who_rated = csr_array((np.ones(len(numbers), np.int32), numbers - numbers.min(), bounds))
        rated_by = who_rated.T.tocsr()
        for start in range(0, len(raters), _RATERS_A_BATCH):
            shared = (who_rated[start : start + _RATERS_A_BATCH] @ rated_by).tocoo()
            first, second = shared.row.astype(np.int64) + start, shared.col
            pairs = (first * len(raters) + second)[(shared.data >= least) & (second > first)]
            for pair in np.sort(pairs).tolist():
                yield raters[pair // len(raters)], raters[pair % len(raters)]

    @cached_property
    def active_raters(self) -> list[Rater]:
        """The counted raters who have rated something."""
        return [rater for rater in self.raters if len(self.conversations_of(rater))]

    @property
    def single_raters(self) -> list[Rater]:
        """The active raters who are not a mean of others."""
        return [rater for rater in self.active_raters if not rater.pooled]

    def is_model(self, name: str) -> bool:
        """Tell whether the rater of this name, counted or not, is an LLM."""
        everyone = *self.raters, *self.uncounted
        return any(rater.name == name and rater.kind == Kind.LLM for rater in everyone)

    @property
    def models(self) -> list[Rater]:
        """The active raters of kind LLM outside the panel."""
        return [r for r in self.active_raters if r.kind == Kind.LLM and not self.is_member(r)]

    @cached_property
    def regular_raters(self) -> list[Rater]:
        """The raters who have rated enough for a coefficient, by the rule of `is_enough`.

        If nobody has, they are the raters who have rated the most. Chat participants are left out,
        unless the reader asked for raters by name.
        """
        raters = [r for r in self.active_raters if self.are_named or not r.is_chat_participant]
        counts = [len(self.conversations_of(rater)) for rater in raters]
        most = max(counts, default=0)
        return [
            rater
            for rater, count in zip(raters, counts, strict=True)
            if count == most or is_enough(count, self._most_turns(rater))
        ]

    def _most_turns(self, rater: Rater) -> int:
        """Return the largest number of turns that the rater has rated on any one dimension."""
        return max((len(self.stored(rater, d)) for d in self._of_turns), default=0)

    @cached_property
    def _of_turns(self) -> list[AtLevel]:
        return [dimension for dimension in self.dimensions if dimension.is_of_turns]

    def chosen(self, raters: list[Rater]) -> list[Rater]:
        """Keep the raters that the reader chose in `only`, or all of them if `only` is None.

        An excluded or unqualified rater is added if `only` lists them.
        """
        if self.only is None:
            return list(raters)
        only = set(self.only)
        return [rater for rater in (*raters, *self.uncounted) if rater in only]

    @property
    def series(self) -> list[Rater | None]:
        """Whose ratings to describe, in tables that take one rater at a time.

        Gold comes first, as None, if there is a panel. The chosen `regular_raters` follow.
        """
        return [*([None] if self.members else []), *self.chosen(self.regular_raters)]

    @cached_property
    def conversation_count(self) -> int:
        return len(self.conversations_of_any(self.active_raters))

    @cached_property
    def checksum(self) -> str:
        if self.whole:
            return self.whole.checksum
        snapshot, raters = self.snapshot, {rater.pk: rater.name for rater in self.raters}
        digests = snapshot.digests
        if self.categories:
            by_key = partial(snapshot.digests_by_key, snapshot.answers, self.categories)
            digests = digests | self.once_a_revision("digests by key", by_key)
        return checksum(digests, raters, {d.pk: d.key for d in self.dimensions})

    @cached_property
    def left_out(self) -> list[Rater]:
        """The raters who have ratings that are not counted."""
        return [rater for rater in self.uncounted if len(self.conversations_of(rater))]

    @cached_property
    def provenance(self) -> Provenance:
        return Provenance(
            self.study, self.gold.description, self.spacing, self.checksum, self.left_out
        )

    def read_once(self, name: str, read: Callable[[], T]) -> T:
        """Return what `read` gives, which must depend on the stored study and on no option.

        It is read once for this analysis and its copies, and so again for the next request.
        """
        if name not in self._read:
            self._read[name] = read()
        return self._read[name]

    def once_a_revision(self, name: Hashable, compute: Callable[[], T]) -> T:
        """Return what `compute` gives, cached until the study changes. Do not change the result.

        The cache key already includes the gold set, spacing, unit, `judged_part` and whether this
        is `only_scales`. Put any other option that the result depends on into `name`.
        """
        revisions = self.study.report_revision, self.snapshot.revision
        gold = self.gold_set and self.gold_set.pk, *self.members
        key = name, revisions, gold, self.spacing, self.unit, self.judged_part, self.whole is None
        return self.snapshot.remember(key, compute)
