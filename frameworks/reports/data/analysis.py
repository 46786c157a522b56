"""Holds everything that a report is computed from: ratings, raters, dimensions and gold."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from frameworks import __version__
from frameworks.models import (
    GOLD,
    Dimension,
    GoldSet,
    Judge,
    Kind,
    Pool,
    Qualification,
    Rater,
    Study,
)
from frameworks.refusal import Refusal
from frameworks.reliability.answers import NO_ANSWERS, Answers, Ints, Units, conversations_in
from frameworks.reliability.paired import Paired, are_large
from frameworks.reliability.panel import Panel
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.data import snapshot as snapshots
from frameworks.reports.data.comparison import Comparison, compute_together
from frameworks.reports.data.gold_overlap import GoldOverlap
from frameworks.reports.data.levels import AtLevel, reported
from frameworks.reports.data.snapshot import Column, checksum
from frameworks.reports.labels import raters_listed
from frameworks.studies import codebook
from frameworks.wording import counted, listed, quoted

Pair = tuple[Rater | None, Rater]  # None is gold

_TURN = Dimension.AskedOf.TURN.value
_RATERS_A_BATCH = 100
_UNQUALIFIED: dict[str, str] = {
    Qualification.PENDING: "still qualifying",
    Qualification.FAILED: "failed qualification",
    Qualification.UNDECIDED: "qualification undecided",
}


def why_uncounted(rater: Rater) -> str:
    """Return why a rater's ratings do not count, or an empty string if they do."""
    return "excluded" if rater.excluded_at else _UNQUALIFIED.get(rater.qualification, "")


def name_of(rater: Rater | None) -> str:
    """Return the rater's name. Throughout the reports, None stands for gold."""
    return rater.name if rater else GOLD


def too_early(conversations: int) -> list[str]:
    """Return a note if a figure rests on only a few conversations."""
    return ["Too early to tell"] if 0 < conversations < ENOUGH_CONVERSATIONS else []


@dataclass(eq=False)
class Analysis:
    """One study's ratings under one gold set, with the options that the reader chose.

    Under `attune score` the model instances are unsaved, and nothing here reads the database.
    """

    study: Study
    dimensions: list[AtLevel]
    raters: list[Rater]  # only those whose ratings count
    snapshot: snapshots.Snapshot
    gold_set: GoldSet | None
    members: list[Rater]
    spacing: str = "scale"
    epsilon: float | None = None  # of the alt-test; by default it follows the panel's kind
    # The metadata to compare by. By default `differences` takes every field that forms groups, and
    # `estimates` and `contrasts` take the system.
    field: str = ""
    unit: str = ""  # the field whose values are independent of each other; see `units`
    outcome: str = ""  # what `estimates` and `contrasts` compare, if not each dimension's ratings
    shared_contexts: bool = False  # whether they keep only the contexts that every group has
    sample: str = ""  # the name of the sample whose gold the estimates use
    measure: str = "kappa"  # of the heat map
    only_dimension: str = ""  # for `estimates`, `contrasts` and `disagreement`; by default all
    # How `disagreement` ranks. By default it is among all, the highest first.
    among: str = ""
    order: str = ""
    goal: str = ""  # of `plan`; by default all
    hourly_rate: float | None = None
    difference: float | None = None  # between two groups, which `plan` is to detect
    minutes: float | None = None  # that a rater takes for a conversation
    # If gold is set aside, judges' answers are those on the rest, on that part, or on all.
    judged_part: Literal["rest", "set aside", "all"] = "rest"
    only: list[Rater] | None = None  # the raters who get rows; by default all
    are_named: bool = False  # whether the reader named the raters in `only`
    uncounted: Sequence[Rater] = ()  # in no one else's figure; they get rows only through `only`
    adjudicated: Mapping[Column, Answers] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, gold_set: GoldSet | None, spacing: str = "scale") -> "Analysis":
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

    @property
    def ranking_described(self) -> str:
        """How `disagreement` ranks, if the reader chose that."""
        if not (self.among or self.only_dimension or self.order):
            return ""
        who = "the panel" if self.among == "panel" else "all raters"
        who = f"the chosen ones of {who}" if self.only else who
        on = self.chosen_dimensions[0].title if self.only_dimension else "every dimension"
        return f"among {who}, on {on}, the {self.order or 'highest'} first"

    def dimension(self, name: str, level: str = "") -> AtLevel | None:
        """Find a dimension by its name, such as "interest:turn", or by its key and level."""
        key, _, suffix = name.partition(":")
        return self._dimensions_by_key.get((key, level or suffix))

    @property
    def primary(self) -> AtLevel | None:
        return self.dimension(self.study.primary_dimension)

    @property
    def chosen_dimensions(self) -> list[AtLevel]:
        """The dimension that `only_dimension` names, or else all of them."""
        if not self.only_dimension:
            return self.dimensions
        if dimension := self.dimension(self.only_dimension):
            return [dimension]
        raise Refusal(
            f"The study {self.study.slug} has no dimension {quoted(self.only_dimension)}. "
            f"It has {listed(one.name for one in self.dimensions)}."
        )

    @cached_property
    def _dimensions_by_key(self) -> dict[tuple[str, str], AtLevel]:
        """Without a level, a key stands for the first dimension that has it."""
        return {(d.key, level): d for d in self.dimensions[::-1] for level in ("", d.asked_of)}

    @cached_property
    def units(self) -> Units:
        """What every interval and test takes as independent."""
        from frameworks.reports.data.units import units_in

        return units_in(self)

    def answers(self, rater: Rater | None, dimension: Dimension) -> Answers:
        """Return the answers of gold or of any rater, counted or not, at the dimension's level."""
        if rater is None:
            return self.panel(dimension).gold
        # This runs for every pair of a crowd, and `id` is far quicker to read than `pk`.
        column = rater.id, dimension.id, dimension.asked_of == _TURN
        found = self.snapshot.answers.get(column, NO_ANSWERS)
        if rater.id not in self._judges_held_back:
            return found
        key = "part", found, self.judged_part, self.set_aside.tobytes()
        return self.snapshot.remember(
            key, lambda: found[self.is_in_part(rater, found.conversations)]
        )

    def is_in_part(self, rater: Rater, conversations: Ints) -> np.ndarray:
        """Tell for each conversation whether the rater's answers on it are used."""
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
        if self.judged_part == "all" or not len(self.set_aside):
            return set()
        pools = Pool.objects.filter(rater__study=self.study).select_related("rater")
        pooled = {one.rater_id for one in pools if one.sources().exclude(judge=None).exists()}
        return (self.judges.keys() | pooled) - self._member_places.keys()

    @cached_property
    def versions_note(self) -> str:
        """A sentence on the codebook's versions, if ratings were given under several."""
        if self.study.pk is None or self.study.codebook_number == 1:
            return ""
        counts = codebook.ratings_by_version(self.study, rater__in=self.study.raters.counted())
        if len(counts) < 2:
            return ""
        each = listed(f"{count:,} under version {number}" for number, count in counts.items())
        return (
            f"The ratings were given under {len(counts)} versions of the codebook, and are "
            f"analysed together (rated conversations: {each})."
        )

    def is_member(self, rater: Rater) -> bool:
        return rater.id in self._member_places

    def place_in_panel(self, rater: Rater) -> int | None:
        return self._member_places.get(rater.id)

    @cached_property
    def _member_places(self) -> dict[int, int]:
        return {member.pk: place for place, member in enumerate(self.members)}

    def panel(self, dimension: Dimension, without: Rater | None = None, rule: str = "") -> Panel:
        left_out = without if without and self.is_member(without) else None
        key = dimension.pk, not dimension.is_of_whole, left_out, rule
        if key not in self._panels:
            members = tuple(self.answers(m, dimension) for m in self.members if m != left_out)
            gold_set = self.gold_set or GoldSet()
            adjudicated = self.adjudicated.get((gold_set.pk, *key[:2])) or NO_ANSWERS
            given = members, rule or gold_set.rule, gold_set.min_members, adjudicated
            self._panels[key] = self.snapshot.remember(("panel", *given), partial(Panel, *given))
        return self._panels[key]

    @cached_property
    def _panels(self) -> dict[tuple[int, bool, Rater | None, str], Panel]:
        """The panels found so far. Finding one in the snapshot takes a look at every member."""
        return {}

    def sides(self, a: Rater | None, b: Rater, dimension: Dimension) -> tuple[Answers, Answers]:
        """Return the two sets of answers that are compared for this pair of raters.

        A member of the panel is compared with the gold of the other members.
        """
        if a is None and self.is_member(b):
            first = self.panel(dimension).gold_without(self._member_places[b.pk])
        else:
            first = self.answers(a, dimension)
        return first, self.answers(b, dimension)

    def compare(self, a: Rater | None, b: Rater, dimension: Dimension) -> Comparison:
        return self.compare_each([(a, b)], dimension)[0]

    def compare_each(
        self, pairs: Sequence[Pair], dimension: Dimension, *statistics: str
    ) -> list[Comparison]:
        """Compare many pairs at once, which is far quicker than one by one.

        Name the `statistics` of `Comparison` that will be read, to have those computed at once too.
        """
        remember, scale, spacing = self.snapshot.remember, dimension.scale, self.spacing
        units = self.units

        def comparison_of(paired: Paired) -> Comparison:
            # Thousands of crowd workers share a few hundred patterns of answers.
            key = "pattern", paired.signature, scale, spacing
            return remember(key, partial(Comparison, paired, scale, spacing))

        def large(first: Answers, second: Answers) -> Comparison:
            # Small pairs are many and cheap to match, so only these are cached by rater.
            key = "comparison", first, second, spacing, units
            return remember(key, lambda: comparison_of(Paired.of(first, second, units)))

        sides = [self.sides(a, b, dimension) for a, b in pairs]
        small = [pair for pair in sides if not are_large(*pair)]
        matched = dict(zip(small, map(comparison_of, Paired.of_each(small, units)), strict=True))
        found = [matched.get(pair) or large(*pair) for pair in sides]
        compute_together(found, *statistics)
        return found

    def notes_on(self, rater: Rater, dimensions: Sequence[Dimension] = ()) -> list[str]:
        """Return what a reader must know about this rater's figure against gold.

        Give the `dimensions` whose adjudicated values enter that figure.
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
        """Return a note if a pooled rater puts, or may put, the same ratings on both sides."""
        return self._gold_overlap.between(a, b)

    @cached_property
    def judges(self) -> dict[int, Judge]:
        """The study's LLM judges, by the primary key of their rater."""
        if self.study.pk is None:
            return {}
        own = Judge.objects.filter(rater__study=self.study).select_related("rater").defer("parts")
        return {judge.rater_id: judge for judge in own}

    @cached_property
    def gold_overlap_warnings(self) -> str:
        """Sentences that name the raters who influenced the gold that they are scored against."""
        shown = [rater for rater in self.uncounted if rater in (self.only or ())]
        return " ".join(self._gold_overlap.sentences([*self.active_raters, *shown]))

    @cached_property
    def _gold_overlap(self) -> GoldOverlap:
        return GoldOverlap(self.gold_set, self.members, [*self.raters, *self.uncounted])

    def conversations_of(self, rater: Rater) -> Ints:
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

    @property
    def models(self) -> list[Rater]:
        """The active raters of kind LLM outside the panel."""
        return [r for r in self.active_raters if r.kind == Kind.LLM and not self.is_member(r)]

    @cached_property
    def regular_raters(self) -> list[Rater]:
        """The raters with enough conversations to judge; if nobody has, those with the most.

        A participant who chats is not one of them, unless the reader names them.
        """
        raters = [r for r in self.active_raters if self.are_named or not r.is_chat_participant]
        counts = [len(self.conversations_of(rater)) for rater in raters]
        enough = min(ENOUGH_CONVERSATIONS, max(counts, default=0))
        return [r for r, count in zip(raters, counts, strict=True) if count >= enough]

    def chosen(self, raters: list[Rater]) -> list[Rater]:
        """Narrow these raters to those in `only`, and add any uncounted rater that it names."""
        if self.only is None:
            return list(raters)
        only = set(self.only)
        return [rater for rater in (*raters, *self.uncounted) if rater in only]

    @property
    def series(self) -> list[Rater | None]:
        """Gold and each regular rater, for the tables that describe one rater at a time."""
        return [*([None] if self.members else []), *self.chosen(self.regular_raters)]

    @cached_property
    def conversation_count(self) -> int:
        return len(self.conversations_of_any(self.active_raters))

    @cached_property
    def checksum(self) -> str:
        raters = {rater.pk: rater.name for rater in self.raters}
        return checksum(self.snapshot.digests, raters, {d.pk: d.key for d in self.dimensions})

    @property
    def gold_caption(self) -> str:
        """The description of gold for people to read, with long ids counted and not listed."""
        return self._describe_gold(raters_listed(self.members))

    def _describe_gold(self, members: str) -> str:
        if self.gold_set is None:
            return "none"
        needed = self.gold_set.min_members
        text = f"{self.gold_set.name}, the {self.gold_set.rule} of {members or 'nobody'}"
        if needed:
            text += f", where at least {needed} rated"
            if needed > len(self.members):
                text += " (fewer now count, so they give no gold)"
        if self.adjudicated:
            text += f", with {self._adjudicated_description}"
        return text

    @cached_property
    def members_needed_note(self) -> str:
        """A sentence on why n differs between figures, if "Members needed" makes it differ."""
        needed = self.gold_set.min_members if self.gold_set else None
        if needed in (None, 2) or len(self.members) < 2:
            return ""
        panels = map(self.panel, self.dimensions)
        if all(len(panel.derived) == (panel.sizes > 1).sum() for panel in panels):
            return ""
        return (
            f"“Members needed” is {needed} in this gold set, so raters outside the panel are "
            f"scored on the items that at least {needed} members rated. The verdicts, the alt-test "
            "and the members’ own figures use the items that at least 2 rated, so n can differ."
        )

    @property
    def adjudicated_items(self) -> int:
        return sum(map(len, self.adjudicated.values()))

    @cached_property
    def _adjudicated_description(self) -> str:
        """The number of adjudicated values, and a checksum of them.

        They have their own checksum so that the ratings' checksum is the same under every gold set.
        """
        digests = self.snapshot.conversations.digests(self.adjudicated)
        owners = {column[0]: GOLD for column in digests}
        own_checksum = checksum(digests, owners, {d.pk: d.key for d in self.dimensions})
        return f"{counted(self.adjudicated_items, 'adjudicated value')} (checksum {own_checksum})"

    @cached_property
    def left_out(self) -> list[Rater]:
        """The raters who have ratings that are not counted."""
        return [rater for rater in self.uncounted if len(self.conversations_of(rater))]

    @property
    def left_out_description(self) -> str:
        reasons = Counter(map(why_uncounted, self.left_out))
        why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        return f"{counted(len(self.left_out), 'rater')} ({why})" if reasons else ""

    @property
    def gold_items(self) -> int:
        return sum(len(self.panel(dimension).gold) for dimension in self.dimensions)

    @property
    def partial_gold_items(self) -> int:
        return sum(self.panel(dimension).partial for dimension in self.dimensions)

    @property
    def provenance(self) -> dict[str, str]:
        """The facts that every report states, so that its figures can be reproduced."""
        return {
            "gold": self._describe_gold(listed(member.name for member in self.members)),
            "spacing": self.spacing,
            "version": __version__,
            "checksum": self.checksum,
            "left_out": self.left_out_description,
        }
