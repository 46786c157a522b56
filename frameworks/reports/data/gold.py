"""A gold set as reports use it: its panel and values on each dimension, and its description."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

from frameworks.models import GOLD, Dimension, GoldSet, Rater
from frameworks.reliability.answers import NO_ANSWERS, Answers
from frameworks.reliability.panel import Panel
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.snapshot import Column, Snapshot, checksum
from frameworks.reports.labels import raters_listed
from frameworks.wording import counted, listed


@dataclass(eq=False)
class Gold:
    gold_set: GoldSet | None
    members: list[Rater]  # only those whose ratings count
    adjudicated: Mapping[Column, Answers]
    dimensions: list[AtLevel]
    snapshot: Snapshot

    def __post_init__(self) -> None:
        # A quick cache in front of the snapshot's cache of panels. A look-up in the snapshot is
        # slower, because its key is built from every member's answers.
        self._panels: dict[tuple[int, bool, Rater | None, str], Panel] = {}
        self.member_indexes = {member.pk: index for index, member in enumerate(self.members)}

    def panel(self, dimension: Dimension, without: Rater | None = None, rule: str = "") -> Panel:
        """Return the members' answers on the dimension, with the gold that they give.

        `without` leaves out a member, and `rule` replaces the gold set's own rule.
        """
        left_out = without if without and without.pk in self.member_indexes else None
        column = dimension.pk, not dimension.is_of_whole
        if (key := (*column, left_out, rule)) not in self._panels:
            kept = (member for member in self.members if member != left_out)
            answers = tuple(self.snapshot.answers.get((m.pk, *column), NO_ANSWERS) for m in kept)
            gold_set = self.gold_set or GoldSet()
            adjudicated = self.adjudicated.get((gold_set.pk, *column)) or NO_ANSWERS
            given = answers, rule or gold_set.rule, gold_set.min_members, adjudicated
            self._panels[key] = self.snapshot.remember(("panel", *given), partial(Panel, *given))
        return self._panels[key]

    @property
    def count(self) -> int:
        """The number of gold values, on all dimensions."""
        return sum(len(self.panel(dimension).gold) for dimension in self.dimensions)

    @property
    def partial_count(self) -> int:
        """The number of gold values that only some of the members rated."""
        return sum(self.panel(dimension).partial for dimension in self.dimensions)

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
        text = f"{self.gold_set.name}, the {rule or self.gold_set.rule} of {members or 'nobody'}"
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
        panels = map(self.panel, self.dimensions)
        if all(len(panel.derived) == (panel.sizes > 1).sum() for panel in panels):
            return ""
        return (
            f"“Members needed” is {needed} in this gold set, so raters outside the panel are "
            f"scored on the items that at least {needed} members rated. The verdicts, the alt-test "
            "and the members’ own figures use the items that at least 2 rated, so n can differ."
        )
