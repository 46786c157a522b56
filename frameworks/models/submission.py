"""A submission: one rater's work on one conversation."""

import random

from django.db import models

from frameworks.models.conversation import Conversation
from frameworks.models.rater import Rater


class Status(models.TextChoices):
    DRAFT = "draft"
    SUBMITTED = "submitted"
    SKIPPED = "skipped"
    PRACTISED = "practised"  # The answers stay in `draft`, and never become ratings.
    LAPSED = "lapsed"  # Unassigned before the rater began, because others had rated it.


class Phase(models.TextChoices):
    """Why a conversation was assigned to a rater."""

    MAIN = "main"
    PRACTICE = "practice"
    QUALIFICATION = "qualification"
    CHECK = "check"  # a gold conversation, mixed in without telling the rater


class Origin(models.TextChoices):
    BROWSER = "browser"
    IMPORT = "import"
    JUDGE = "judge"
    POOL = "pool"


class Submission(models.Model):
    """One rater's work on one conversation.

    Answers stay in `draft` until they are submitted. So the ratings table holds only what counts,
    and an unfinished correction does not change the submitted values.
    """

    rater = models.ForeignKey(Rater, models.CASCADE, related_name="submissions", db_index=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="submissions")
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    origin = models.CharField(max_length=8, choices=Origin)
    phase = models.CharField(max_length=13, choices=Phase, db_default=Phase.MAIN.value)
    reserved_until = models.DateTimeField(null=True)
    number = models.PositiveIntegerField(null=True, help_text="Its place in the rater's own order.")
    draft = models.JSONField(null=True)
    version = models.PositiveIntegerField(db_default=0, help_text="Counts submits and skips.")
    codebook = models.PositiveIntegerField(
        db_default=1, help_text="The number of the codebook version that it was rated under."
    )
    requests = models.TextField(
        blank=True,
        db_default="",
        help_text="The latest request of each open page, by which late ones are known.",
    )
    is_swapped = models.BooleanField(
        null=True, help_text="The rater saw a pair's `second` on the left. Empty if not known."
    )
    comment = models.TextField(blank=True, db_default="")
    skip_reason = models.TextField(blank=True, db_default="")
    seconds = models.FloatField(null=True)
    submitted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["rater", "conversation"], name="one_submission_each"),
            models.UniqueConstraint(
                fields=["rater", "number"],
                condition=models.Q(number__isnull=False),
                name="one_submission_a_number",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.rater} on {self.conversation}"

    @property
    def shows_swapped(self) -> bool:
        """Whether the rater's page has a pair's `second` as A. An import may have left no side."""
        if self.is_swapped is not None:
            return self.is_swapped
        # The draw picks by primary key, so that A is the same conversation once the pair is turned.
        item = self.conversation
        return bool(draw_side(self.rater, item.pk)) != (
            (item.first_id or 0) > (item.second_id or 0)
        )

    @property
    def shown_first(self) -> Conversation:
        """The conversation that the rater reads first: a pair's A, or else the only one."""
        item = self.conversation
        return item.sides(self.shows_swapped)[0] if item.is_pair else item


def draw_side(rater: Rater, pair_pk: int) -> bool | None:
    """Draw `is_swapped` for a rater and a pair, reproducibly. A study without pairs gives None."""
    if not rater.study.has_pairs:
        return None
    return random.Random(f"{rater.study.uid}:{rater.pk}:side:{pair_pk}").random() < 0.5
