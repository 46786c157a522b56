"""What a rater is asked about one conversation."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.translation import gettext

from frameworks.models import WHOLE, Conversation, Dimension

MOST_BUTTONS = 11  # 0 to 10 fits across a phone. A longer scale is a slider.


def question_key(dimension_key: str, turn: int) -> str:
    """Return a question's name in the form. It is unique, as a dimension's key has no hyphen."""
    return dimension_key if turn == WHOLE else f"{dimension_key}-{turn}"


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
    """Return a signature of a dimension's scale, such as `warmth:1:5:turn:False`.

    The signature changes whenever the meaning of an answer would. A form sends back the signatures
    of the scales that it showed, so that an outdated form can be detected.
    """
    own = dimension.key, *dimension.scale, dimension.asked_of, dimension.allows_not_applicable
    return ":".join(map(str, own))


def questions_on(conversation: Conversation, dimensions: Iterable[Dimension]) -> list[Question]:
    """List the questions on each turn, and then those on the whole conversation.

    Their texts are in the page's language. Those with `only_if` are included.
    """
    shown = [dimension.translated for dimension in dimensions]
    return [
        *(
            Question(d, turn)
            for turn, said in enumerate(conversation.turns, 1)
            for d in shown
            if d.is_asked_of(said["role"])
        ),
        *(Question(d, WHOLE) for d in shown if d.is_of_whole),
    ]
