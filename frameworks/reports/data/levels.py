"""Splits dimensions by level: rated for the whole conversation, or rated for each turn.

The two are different measurements, so no figure pools them. A category splits further, into a
yes-or-no question for each of its options.
"""

from collections.abc import Collection, Sequence
from functools import cached_property

from frameworks.models import Dimension
from frameworks.reliability.answers import Floats
from frameworks.reliability.categories import Options, Space
from frameworks.reliability.pseudo_units import Preferences

LEVELS = (Dimension.AskedOf.CONVERSATION.value, Dimension.AskedOf.TURN.value)


class AtLevel(Dimension):
    """A dimension narrowed to one level, which `asked_of` names. Never save it.

    Those in `each_option` are narrowed further, to one option of a category.
    """

    # The dimension's key, such as "interest". If the question is asked at both levels, the turn
    # level is named "interest:turn". An option is named "behaviour=advice".
    name: str
    # These are set only in `each_option`: the option's key and label, and its dimension.
    option = ""
    option_label = ""
    category: "AtLevel | None" = None

    class Meta:
        proxy = True
        app_label = "reports"  # not an installed app, so that no migration records it

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Dimension)
            and self.id == other.id  # the quickest test, which most dimensions fail
            and self.is_of_turns == other.is_of_turns
            and self.option == getattr(other, "option", "")
        )

    def __hash__(self) -> int:
        return hash(self.id)

    @classmethod
    def of(cls, dimension: Dimension, level: str) -> "AtLevel":
        fields = {f.attname: getattr(dimension, f.attname) for f in Dimension._meta.concrete_fields}
        entry = cls(**fields | {"asked_of": level})
        entry.name = dimension.key
        if entry.is_of_turns and dimension.is_of_whole:
            entry.name += ":turn"
        return entry

    @property
    def place(self) -> tuple[int, bool]:
        """The dimension's primary key and whether this is its turn level, as a dictionary key."""
        return self.pk, self.is_of_turns

    @property
    def title(self) -> str:
        label = f"{self.label}: {self.option_label}" if self.option else self.label
        return f"{label}, by turn" if self.is_of_turns else label

    @cached_property
    def has_mean(self) -> bool:
        return self.answers.has_mean

    @cached_property
    def space(self) -> Space:
        """The possible answers, as the statistics of agreement take them with stored values."""
        return self.category.answers.spaces[self.option] if self.category else self.answers.space

    @property
    def is_preference(self) -> bool:
        """Whether an answer says which of a pair is better, so that its ends are two systems."""
        return isinstance(self.space, Preferences)

    @property
    def takes_several(self) -> bool:
        """Whether an answer can have several options, so that its figures are means over them."""
        return not self.option and isinstance(self.space, Options) and self.space.are_several

    @cached_property
    def each_option(self) -> list["AtLevel"]:
        """Each option of a category as a scale from 0 (not picked) to 1. A scale has none.

        The mean of such a scale is the option's share.
        """
        views = []
        for option in () if self.has_mean else self.answers.options:
            view = AtLevel.of(self, self.asked_of)
            view.type, view.scale_min, view.scale_max, view.options = "scale", 0, 1, []
            view.category, view.option, view.option_label = self, option.key, option.label
            view.name = f"{self.name}={option.key}"
            views.append(view)
        return views


def at_each_level(dimensions: Sequence[Dimension]) -> list[AtLevel]:
    """Return each dimension once for each level that it is asked at, whole conversations first."""
    return [
        AtLevel.of(dimension, level)
        for level in LEVELS
        for dimension in dimensions
        if dimension.asked_of in (level, Dimension.AskedOf.BOTH)
    ]


def reported(dimensions: Sequence[Dimension], rated: Collection[tuple[int, bool]]) -> list[AtLevel]:
    """Return the dimensions that a report shows, each at the levels where it has ratings.

    `rated` holds a (dimension's primary key, is of turns) pair for everything that has ratings. A
    dimension that nobody rated is still shown once, at a level where other dimensions are rated.
    """
    in_use = {by_turn for _, by_turn in rated} or {False, True}
    seen = {pk for pk, _ in rated}
    kept = []
    for entry in at_each_level(dimensions):
        if entry.place in rated or (entry.pk not in seen and entry.is_of_turns in in_use):
            kept.append(entry)
            seen.add(entry.pk)
    return kept


def by_level(entries: Sequence[AtLevel]) -> list[list[AtLevel]]:
    """Split the dimensions into two lists: of whole conversations, and of turns.

    An empty list is left out.
    """
    groups = ([entry for entry in entries if entry.asked_of == level] for level in LEVELS)
    return [group for group in groups if group]


def higher_is_better(values: Floats, dimension: Dimension) -> Floats:
    """Reverse the values if higher is worse on this dimension."""
    return sum(dimension.scale) - values if dimension.higher_is_worse else values
