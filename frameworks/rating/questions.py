"""What a rater is asked about one conversation."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from django.utils.translation import gettext

from frameworks.models import WHOLE, Conversation, Dimension, Role
from frameworks.models.framework import asked_after

MOST_BUTTONS = 11  # 0 to 10 fits across a phone. A longer scale is a slider.


def question_key(dimension_key: str, turn: int) -> str:
    """Return a question's name in the form. It is unique, as a dimension's key has no hyphen."""
    return dimension_key if turn == WHOLE else f"{dimension_key}-{turn}"


def turn_of(key: str) -> int:
    """Return the turn in a question's key. A key that names no valid turn gives `WHOLE`."""
    number = key.partition("-")[2]
    return int(number) if number.isdecimal() and len(number) < 9 else WHOLE


@dataclass(frozen=True)
class Question:
    dimension: Dimension
    turn: int

    @property
    def key(self) -> str:
        return question_key(self.dimension.key, self.turn)

    @property
    def title(self) -> str:
        if self.turn == WHOLE:
            return self.dimension.label
        names = {"dimension": self.dimension.label, "turn": self.turn}
        return gettext("%(dimension)s in turn %(turn)d") % names


def scale_of(dimension: Dimension) -> str:
    """Return a signature of a dimension's answers, such as `warmth:1:5:turn:False`.

    The signature changes whenever the meaning of an answer would. A form sends back the signatures
    of the scales that it showed, so that an outdated form can be detected. A form names options by
    their keys, so adding or reordering options leaves the signature as it is.
    """
    own = [dimension.key, dimension.answers.signature, dimension.asked_of]
    own.append(str(dimension.allows_not_applicable))
    if dimension.only_if or dimension.speaker != Dimension.Speaker.SUPPORTER:
        condition = repr(sorted(dimension.only_if.items())).encode()
        own += [dimension.speaker, f"{zlib.crc32(condition):x}"]
    return ":".join(own)


def dimensions_on(conversation: Conversation, dimensions: Iterable[Dimension]) -> list[Dimension]:
    """List the dimensions that have a question on this conversation, in the page's language."""
    roles = {turn["role"] for turn in conversation.turns}
    return [d.translated for d in dimensions if d.is_of_whole or any(map(d.is_asked_of, roles))]


def question_named(
    key: str, conversation: Conversation, dimensions: Mapping[str, Dimension]
) -> Question | None:
    """Find a question by its key, without listing all of a long conversation's questions."""
    dimension, turn = dimensions.get(key.partition("-")[0]), turn_of(key)
    if not dimension or key != question_key(dimension.key, turn) or turn > len(conversation.turns):
        return None
    if turn == WHOLE:
        return Question(dimension, turn) if dimension.is_of_whole else None
    role = conversation.turns[turn - 1]["role"]
    return Question(dimension, turn) if dimension.is_asked_of(role) else None


def unasked_keys(
    dimensions: Sequence[Dimension], answers: Mapping[str, float | None], turns: Iterable[int]
) -> set[str]:
    """Return the keys of the questions on these turns whose `only_if` the answers do not meet."""
    if not any(one.only_if for one in dimensions):
        return set()
    names, found = [one.key for one in dimensions], set()
    unasked: dict[tuple[float | None, ...], set[str]] = {}  # Many turns have the same answers.
    for turn in turns:
        values = tuple(answers.get(question_key(name, turn)) for name in names)
        if values not in unasked:
            asked = asked_after(dimensions, dict(zip(names, values, strict=True)))
            unasked[values] = set(names) - {one.key for one in asked}
        found |= {question_key(name, turn) for name in unasked[values]}
    return found


def questions_on(conversation: Conversation, dimensions: Iterable[Dimension]) -> list[Question]:
    """List the questions on each turn, and then those on the whole conversation.

    Their texts are in the page's language. Those with `only_if` are included.
    """
    shown = [dimension.translated for dimension in dimensions]
    of_role = {role: [d for d in shown if d.is_asked_of(role)] for role in Role.values}
    return [
        *(
            Question(d, turn)
            for turn, said in enumerate(conversation.turns, 1)
            for d in of_role[said["role"]]
        ),
        *(Question(d, WHOLE) for d in shown if d.is_of_whole),
    ]
