"""Ratings, the history of their changes, and the quotes that support them."""

from collections.abc import Sequence
from itertools import pairwise

from django.conf import settings
from django.db import models

from frameworks.models.conversation import Role, Turn
from frameworks.models.framework import Dimension
from frameworks.models.imports import ImportRun
from frameworks.models.study import Study
from frameworks.models.submission import Phase, Submission

# The `turn` of a rating of the whole conversation. It is not NULL, because a unique constraint
# allows duplicate NULLs.
WHOLE = 0

# A quote's position: its turn, start and end.
Place = tuple[int, int, int] | tuple[None, None, None]


class RatingQuerySet(models.QuerySet["Rating"]):
    def blind(self) -> "RatingQuerySet":
        """Leave out ratings of conversations whose gold the rater was shown during practice."""
        return self.exclude(submission__phase=Phase.PRACTICE)

    def for_agreement(self, study: Study) -> "RatingQuerySet":
        """Leave out ratings whose rater could see the gold, in practice or in an example."""
        found = self.blind()
        for number, keys in study.example_keys.items():
            pks = list(study.conversations.filter(match_key__in=keys).values_list("pk", flat=True))
            late = Submission.objects.filter(codebook=number, conversation__in=pks)
            found = found.exclude(submission__in=late)
        return found


class Rating(models.Model):
    """One submitted value, from a person, a model or a file. Only `rating_writes` writes it."""

    # The unique constraint is the only index: this is the table that grows to millions of rows.
    submission = models.ForeignKey(
        Submission, models.CASCADE, related_name="ratings", db_index=False
    )
    dimension = models.ForeignKey(Dimension, models.PROTECT, related_name="+", db_index=False)
    turn = models.PositiveSmallIntegerField(default=WHOLE)
    value = models.FloatField(null=True, help_text="Empty means “not applicable”.")
    run = models.ForeignKey(ImportRun, models.RESTRICT, null=True, related_name="+", db_index=False)

    objects = RatingQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["submission", "dimension", "turn"], name="one_rating_a_question"
            )
        ]

    def __str__(self) -> str:
        return f"{self.dimension}: {self.value}"


class RatingChange(models.Model):
    """A value that was replaced: what it was, where it came from, and who replaced it when."""

    rating = models.ForeignKey(Rating, models.CASCADE, related_name="changes")
    old_value = models.FloatField(null=True)
    new_value = models.FloatField(null=True)
    old_run = models.ForeignKey(ImportRun, models.RESTRICT, null=True, related_name="+")
    run = models.ForeignKey(ImportRun, models.RESTRICT, null=True, related_name="changes")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    is_undo = models.BooleanField(db_default=False, help_text="Made by undoing `old_run`.")
    changed_at = models.DateTimeField()

    is_withdrawal = False  # as in `WithdrawnChange`, so that a history can list both

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.old_value} to {self.new_value}"

    @property
    def cause(self) -> str:
        if self.is_undo:
            return f"undoing import {self.old_run_id}"
        return f"import {self.run_id}" if self.run_id else "browser"


class WithdrawnChange(models.Model):
    """A line in the history of a rating that was removed because its question is no longer asked.

    That happens when the answer that its `only_if` depends on changes. The rating's `RatingChange`
    rows move here, and a last row with `is_withdrawal` records the removal.
    """

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="+")
    dimension = models.ForeignKey(Dimension, models.CASCADE, related_name="+")
    turn = models.PositiveSmallIntegerField()
    rating_pk = models.BigIntegerField(help_text="The rows of one removed rating share this.")
    old_value = models.FloatField(null=True)
    new_value = models.FloatField(null=True)
    old_run = models.ForeignKey(ImportRun, models.RESTRICT, null=True, related_name="+")
    run = models.ForeignKey(ImportRun, models.RESTRICT, null=True, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    is_undo = models.BooleanField(default=False)
    is_withdrawal = models.BooleanField(default=False)
    quotes = models.JSONField(default=list, help_text="Kept so that an import can be undone.")
    changed_at = models.DateTimeField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.old_value} to {'withdrawn' if self.is_withdrawal else self.new_value}"

    @property
    def rating(self) -> Rating:
        """An unsaved rating that says whose answer this was, and to which question."""
        return Rating(submission=self.submission, dimension=self.dimension, turn=self.turn)

    @property
    def cause(self) -> str:
        if self.is_undo:
            return f"undoing import {self.run_id if self.is_withdrawal else self.old_run_id}"
        return f"import {self.run_id}" if self.run_id else "browser"


class Quote(models.Model):
    """Words that a rater quoted as evidence for a rating.

    `turn`, `start` and `end` are empty if no turn contains exactly these words.
    """

    rating = models.ForeignKey(Rating, models.CASCADE, related_name="quotes")
    text = models.TextField()
    turn = models.PositiveSmallIntegerField(null=True)
    start = models.PositiveIntegerField(null=True, help_text="In code points, within the turn.")
    end = models.PositiveIntegerField(null=True)
    run = models.ForeignKey(ImportRun, models.RESTRICT, null=True, related_name="quotes")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text


def first_place(text: str, turns: list[Turn]) -> Place:
    """Find where a quote's text first occurs, looking at the supporter's turns first."""
    for number, turn in sorted(enumerate(turns, 1), key=lambda t: t[1]["role"] == Role.SEEKER):
        if (start := turn["text"].find(text)) >= 0:
            return number, start, start + len(text)
    return None, None, None


def quoted_runs(text: str, quotes: Sequence[Quote]) -> list[tuple[str, list[Quote]]]:
    """Split a turn's text wherever a quote begins or ends, and list each piece's quotes."""
    spans = [(quote.start or 0, quote.end or 0, quote) for quote in quotes]
    edges = sorted({0, len(text), *(edge for span in spans for edge in span[:2])})
    return [
        (text[a:b], [q for start, end, q in spans if start <= a < end]) for a, b in pairwise(edges)
    ]
