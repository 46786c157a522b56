"""A gold set as reports use it: its panel and values on each dimension, and its description."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

from frameworks.models import GOLD, Dimension, GoldSet, Rater
from frameworks.reliability.answers import NO_ANSWERS, Answers, Ints
from frameworks.reliability.categories import Options
from frameworks.reliability.panel import Panel
from frameworks.reports.data.added_options import AddedOptions
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.snapshot import Column, Snapshot, checksum
from frameworks.reports.labels import raters_listed
from frameworks.wording import counted, listed


def with_mean(dimension: Dimension) -> Dimension:
    """Return the dimension, or raise a TypeError if its stored numbers are not amounts."""
    if not (dimension if isinstance(dimension, AtLevel) else dimension.answers).has_mean:
        raise TypeError(f"{dimension.key} has no mean. Use its options, or its stored values.")
    return dimension


def picks(snapshot: Snapshot, stored: Answers, option: AtLevel) -> Answers:
    """Turn a category's stored values into 1 where they include this option, and 0 elsewhere."""
    space = option.space
    assert isinstance(space, Options)
    return snapshot.remember(("picks", stored, space), partial(space.share_of, stored))


@dataclass(eq=False)
class Gold:
    gold_set: GoldSet | None
    members: list[Rater]  # only those whose ratings count
    adjudicated: Mapping[Column, Answers]
    dimensions: list[AtLevel]
    snapshot: Snapshot
    added_options: AddedOptions

    def __post_init__(self) -> None:
        # A quick cache in front of the snapshot's cache of panels. A look-up in the snapshot is
        # slower, because its key is built from every member's answers.
        self._panels: dict[tuple[int, bool, Rater | None, str, str], Panel] = {}
        self.member_indexes = {member.pk: index for index, member in enumerate(self.members)}

    def panel(self, dimension: Dimension, without: Rater | None = None, rule: str = "") -> Panel:
        """Return the members' answers on a scale or an option, with the gold that they give.

        An option's gold is its share of the members' votes. A whole category raises a TypeError,
        because its numbers must not be averaged: use `stored`.
        """
        if not (isinstance(dimension, AtLevel) and dimension.category):
            return self.stored(with_mean(dimension), without, rule)
        whole = self.stored(dimension, without)
        needed = self.gold_set.min_members if self.gold_set else None

        def of_option() -> Panel:
            *members, adjudicated = (
                picks(self.snapshot, own, dimension) for own in (*whole.members, whole.adjudicated)
            )
            return Panel(members, "mean", needed, adjudicated, dimension.scale)

        return self.snapshot.remember(("option's panel", whole, dimension.space), of_option)

    def stored(self, dimension: Dimension, without: Rater | None = None, rule: str = "") -> Panel:
        """Return the members' stored values on a dimension of any type, with the gold they give.

        `without` leaves out a member, and `rule` replaces the gold set's own rule.
        """
        added = None  # the option, if some ratings were given before it was added
        if isinstance(dimension, AtLevel) and dimension.category:
            added = dimension if self.added_options.version_of(dimension) > 1 else None
            dimension = dimension.category
        left_out = without if without and without.pk in self.member_indexes else None
        column = dimension.pk, not dimension.is_of_whole
        if (key := (*column, left_out, rule, added.option if added else "")) not in self._panels:
            kept = [member for member in self.members if member != left_out]
            answers = tuple(self.snapshot.answers.get((m.pk, *column), NO_ANSWERS) for m in kept)
            gold_set = self.gold_set or GoldSet()
            adjudicated = self.adjudicated.get((gold_set.pk, *column)) or NO_ANSWERS
            if added:
                offered = partial(self.added_options.offered, option=added)
                answers, adjudicated = (
                    tuple(map(offered, answers, kept)),
                    offered(adjudicated, None),
                )
            space = dimension.answers.space
            given = answers, rule or gold_set.rule, gold_set.min_members, adjudicated, space
            self._panels[key] = self.snapshot.remember(("panel", *given), partial(Panel, *given))
        return self._panels[key]

    def items(self, dimension: Dimension) -> Ints:
        """Return every item that has gold, including those on which the members' votes tie."""
        return self.stored(dimension).gold.items

    def ties(self, dimension: Dimension) -> Ints:
        """Return the items on which the members' votes tie, unless they were adjudicated."""
        return self.stored(dimension).gold.tied_items

    @property
    def count(self) -> int:
        """The number of gold values, on all dimensions."""
        return sum(len(self.items(dimension)) for dimension in self.dimensions)

    @property
    def partial_count(self) -> int:
        """The number of gold values that only some of the members rated."""
        return sum(self.stored(dimension).partial for dimension in self.dimensions)

    @property
    def adjudicated_count(self) -> int:
        return sum(map(len, self.adjudicated.values()))

    @property
    def description(self) -> str:
        """What a table's `gold` column says: the gold set's name, rule and members."""
        return self._describe(listed(member.name for member in self.members))

    @property
    def caption(self) -> str:
        """The gold set's description for display. Members named by a long id are only counted."""
        return self._describe(raters_listed(self.members), "ratings" * (len(self.members) == 1))

    def _describe(self, members: str, rule: str = "") -> str:
        if self.gold_set is None:
            return "none"
        needed = self.gold_set.min_members
        types = {dimension.has_mean for dimension in self.dimensions}
        if any(one.is_preference for one in self.dimensions):
            rule = rule or GoldSet.Rule.MEAN.value
        rule = rule or ("votes" if types == {False} else self.gold_set.rule)
        text = f"{self.gold_set.name}, the {rule} of {members or 'nobody'}"
        if len(types) > 1 and rule != "ratings":
            text += ", or their votes on a category"
        if needed:
            text += f", where at least {needed} rated"
            if needed > len(self.members):
                text += " (fewer now count, so they give no gold)"
        if self.adjudicated:
            values = counted(self.adjudicated_count, "adjudicated value")
            text += f", with {values} (checksum {self._adjudicated_checksum})"
        return text

    @cached_property
    def _adjudicated_checksum(self) -> str:
        """A checksum of the adjudicated values.

        The ratings' checksum leaves them out, so that it is the same under every gold set.
        """
        digests = self.snapshot.conversations.digests(self.adjudicated)
        digests |= self.snapshot.digests_by_key(self.adjudicated, self.dimensions)
        owners = {column[0]: GOLD for column in digests}
        return checksum(digests, owners, {d.pk: d.key for d in self.dimensions})

    @cached_property
    def members_needed_note(self) -> str:
        """A sentence that explains why n differs between figures, or "" if it does not.

        The cause is the gold set's "Members needed" setting: how many members must rate an item
        before it has gold.
        """
        needed = self.gold_set.min_members if self.gold_set else None
        if needed in (None, 2) or len(self.members) < 2:
            return ""
        panels = map(self.stored, self.dimensions)
        if all(len(panel.derived) == (panel.sizes > 1).sum() for panel in panels):
            return ""
        return (
            f"“Members needed” is {needed} in this gold set, so raters outside the panel are "
            f"scored on the items that at least {needed} members rated. The verdicts, the alt-test "
            "and the members’ own figures use the items that at least 2 rated, so n can differ."
        )
