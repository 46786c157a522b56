"""Puts a preference into words for a manager, by naming the winner."""

from typing import NamedTuple

from frameworks.models import Conversation, Dimension, Study
from frameworks.models.question_types import Option, Preference
from frameworks.studies.fields import group_key
from frameworks.studies.pairs import systems_of
from frameworks.studies.systems import system_of


class Names(NamedTuple):
    """What to call a pair's `first` and `second` conversations."""

    first: str
    second: str

    @classmethod
    def of(cls, pair: Conversation) -> "Names":
        """Name the two by their systems, or by their ids if the systems do not tell them apart."""
        first, second = (system_of(one.metadata) for one in pair.sides())
        if first and second and group_key(first) != group_key(second):
            return cls(first, second)
        return cls(*(one.key for one in pair.sides()))

    @classmethod
    def throughout(cls, study: Study) -> "Names | None":
        """Return the two systems, if every pair of the study compares the same two."""
        systems, pairs = systems_of(study), study.items.values_list("first", "second")
        found = {cls(*(systems.get(pk or 0, "") for pk in sides)) for sides in pairs}
        only = found.pop() if len(found) == 1 else None
        return only if only and all(only) and only.first != only.second else None

    def as_shown(self, is_swapped: bool) -> str:
        """Say which of the two a rater reads as A, and which as B."""
        a, b = reversed(self) if is_swapped else self
        return f"{a} as A and {b} as B"

    def winner(self, value: float) -> str:
        """Name the winner, or say "tie". A mean between points also gets the leader's score."""
        point = Preference.nearest(value)
        leader = self.first if value > Preference.TIE else self.second
        score = f"{max(value, Preference.turned(value)) / Preference.BETTER:.0%}"
        if point == Preference.TIE:
            return "tie" if value == point else f"tie ({leader} {score})"
        return leader if value == point else f"{leader} ({score})"

    def options(self, dimension: Dimension) -> list[Option]:
        """Return the answers that the question allows, each labelled with its winner."""
        answers = dimension.answers
        return [
            Option(one.key, self.winner(answers.value_of([one.key]) or 0))
            for one in answers.options
        ]


# For figures over pairs of different systems, which have only their order in common.
BY_ORDER = Names("the first", "the second")


def in_words(value: float, dimension: Dimension, item: Conversation) -> str:
    """Put an answer about a conversation or a pair into words."""
    return Names.of(item).winner(value) if item.is_pair else dimension.answers.in_words(value)


def options_for(dimension: Dimension, item: Conversation) -> list[Option]:
    """Return the answers that a manager can choose from, for a conversation or a pair."""
    return Names.of(item).options(dimension) if item.is_pair else dimension.answers.options
