"""A conversation and its turns, or a pair of conversations that raters compare.

A pair is a row of the same table, with `first` and `second` set and no turns or metadata of its
own. So all that refers to a rated conversation, such as a submission or a sample, serves a pair
too. `studies/pairs.py` makes them.
"""

import json
import unicodedata
from itertools import takewhile
from typing import Any, NamedTuple, TypedDict

from django.db import models
from django.db.models import Q

from frameworks.models.imports import ImportRun
from frameworks.models.sides import is_swapped_for_all
from frameworks.models.study import Study


class Role(models.TextChoices):
    SEEKER = "seeker"
    SUPPORTER = "supporter"


class Turn(TypedDict):
    role: str
    text: str


class SideBySide(NamedTuple):
    """Two conversations as a page or a prompt shows them: what they share, and then each rest."""

    shared: list[Turn]
    left: list[Turn]
    right: list[Turn]

    @classmethod
    def of(cls, left: list[Turn], right: list[Turn]) -> "SideBySide":
        """Split off the opening that the two share. Each keeps at least its last turn."""
        both = zip(left[:-1], right[:-1], strict=False)
        count = len(list(takewhile(lambda turns: turns[0] == turns[1], both)))
        return cls(left[:count], left[count:], right[count:])


class SearchableJSON(json.JSONEncoder):
    """A JSON encoder that does not escape letters. Escaped Arabic takes three times the room."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.ensure_ascii = False


def match_key(text: str) -> str:
    """Normalise an id or a name for comparing, since a Mac and a PC encode “é” differently."""
    return unicodedata.normalize("NFC", text)


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def with_text(self) -> "ConversationQuerySet":
        return self.filter(turn_count__gt=0)

    def singles(self) -> "ConversationQuerySet":
        """Keep the conversations proper, and leave out the pairs."""
        return self.filter(first=None)

    def pairs(self) -> "ConversationQuerySet":
        return self.filter(first__isnull=False)

    def pair_rows(self) -> list[tuple[int, int, int]]:
        """List the primary keys of each pair, its `first` and its `second`."""
        rows: Any = self.pairs().values_list("pk", "first", "second")
        return list(rows)

    def and_their_pairs(self) -> "ConversationQuerySet":
        """Add every pair that holds one of these conversations."""
        own = self.order_by().values("pk")
        return self.model.objects.filter(Q(pk__in=own) | Q(first__in=own) | Q(second__in=own))

    def unseen_by(self, rater: Any) -> "ConversationQuerySet":
        """Keep the conversations that this rater has neither done nor opened.

        The codebook's examples are left out too.
        """
        had = rater.submissions.filter(conversation=models.OuterRef("pk")).exclude(status="lapsed")
        return self.filter(~models.Exists(had), is_example=False)


def supporter_numbers(turns: list[Turn]) -> list[int]:
    """Return the positions of the supporter's turns in the conversation, counting from 1."""
    return [n for n, turn in enumerate(turns, 1) if turn["role"] == Role.SUPPORTER]


class Conversation(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="conversations", db_index=False)
    key = models.CharField("id", max_length=255)
    match_key = models.CharField(max_length=255)
    position = models.PositiveIntegerField(help_text="The order of arrival in its study, from 0.")
    turn_count = models.PositiveIntegerField(default=0, help_text="Of a pair, its shorter one's.")
    metadata = models.JSONField(default=dict, blank=True)
    turns = models.JSONField(default=list, blank=True, encoder=SearchableJSON)
    run = models.ForeignKey(
        ImportRun, models.RESTRICT, null=True, related_name="+", help_text="What last wrote it."
    )

    # A pair's two conversations, in the order of their systems' names. A rating of the pair says
    # how `first` compares with `second`.
    first = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    second = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")

    discussed_at = models.DateTimeField(null=True, help_text="When it was opened to the panel.")
    is_example = models.BooleanField(db_default=False, help_text="In any version of the codebook.")
    is_set_aside = models.BooleanField(db_default=False, help_text="For testing judges.")

    objects = ConversationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "match_key"], name="one_conversation_an_id"),
            models.UniqueConstraint(fields=["study", "position"], name="one_conversation_a_place"),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def is_pair(self) -> bool:
        return self.first_id is not None

    def sides(self, is_swapped: bool = False) -> tuple["Conversation", "Conversation"]:
        """Return a pair's two conversations, with `second` on the left if `is_swapped`."""
        assert self.first
        assert self.second
        return (self.second, self.first) if is_swapped else (self.first, self.second)

    @property
    def is_swapped_for_all(self) -> bool:
        """Whether this is a pair whose `second` is A on a page that all raters see alike."""
        return self.is_pair and is_swapped_for_all(*(one.turns for one in self.sides()))

    def side_by_side(self, is_swapped: bool = False) -> SideBySide:
        return SideBySide.of(*(one.turns for one in self.sides(is_swapped)))

    @property
    def supporter_turns(self) -> list[int]:
        return supporter_numbers(self.turns)

    @property
    def first_reply(self) -> str:
        """The supporter's first turn. Lists show it, since many conversations share an opening."""
        turns = sorted(self.turns, key=lambda turn: turn["role"] == Role.SEEKER)
        return turns[0]["text"] if turns else ""
