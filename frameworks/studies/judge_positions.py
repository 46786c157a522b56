"""How far a judge's answers on pairs depend on the order in which it read the two."""

from collections import defaultdict
from typing import NamedTuple

from frameworks.models import Judge, JudgeReply
from frameworks.models.question_types import Preference
from frameworks.studies.winners import Names


class Positions(NamedTuple):
    """Counts over the questions that a judge answered in both orders, each repeat by itself."""

    compared: int
    flipped: int  # Each order named a different winner.
    winners: int  # the answers that named a winner
    firsts: int  # those of them that named the conversation shown first

    @property
    def first_position(self) -> float | None:
        return self.firsts / self.winners if self.winners else None

    @property
    def flips(self) -> float | None:
        return self.flipped / self.compared if self.compared else None

    @property
    def sentence(self) -> str:
        if not self.compared:
            return ""
        if not self.winners:
            return "It named no winner in either order."
        return (
            f"When it named a winner, it chose the one shown first {self.first_position:.0%} of "
            "the time; 50% would be even. Swapping the two flipped its winner in "
            f"{self.flips:.0%} of comparisons ({self.flipped:,} of {self.compared:,})."
        )


def names_as_shown(reply: JudgeReply) -> tuple[str, ...]:
    """Name the two that the judge read as A and as B. A single conversation gives no names."""
    if not reply.conversation.is_pair:
        return ()
    names = Names.of(reply.conversation)
    return names[::-1] if reply.is_swapped else names


def positions_of(judge: Judge) -> Positions:
    """Count how often the judge chose the first position, and how often it flipped."""
    replies = judge.replies.filter(failure="", conversation__first__isnull=False).order_by()
    as_shown = defaultdict(list)
    for value, is_swapped, *question in replies.values_list(
        "value", "is_swapped", "conversation", "dimension", "repeat"
    ):
        value = Preference.TIE if value is None else value
        as_shown[tuple(question)].append(Preference.turned(value) if is_swapped else value)
    both = [two for two in as_shown.values() if len(two) == 2]
    winners = [value for two in both for value in two if value != Preference.TIE]
    flipped = sum(one == other != Preference.TIE for one, other in both)
    return Positions(len(both), flipped, len(winners), winners.count(Preference.BETTER))
