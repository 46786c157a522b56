"""Gold sets, the gold values that a manager adjudicates, and the panel's discussion notes."""

from django.conf import settings
from django.db import models

from frameworks.models.conversation import Conversation
from frameworks.models.framework import Dimension
from frameworks.models.rater import Rater
from frameworks.models.rating import WHOLE
from frameworks.models.study import Study

# What reports and exports call a gold set's values. No rater may take this name.
GOLD = "gold"


class GoldSet(models.Model):
    """A panel of raters, and the rule that combines their ratings into gold (reference) values.

    The values are calculated when they are read, and never stored.
    """

    class Rule(models.TextChoices):
        MEDIAN = "median"
        MEAN = "mean"

    study = models.ForeignKey(Study, models.CASCADE, related_name="gold_sets")
    name = models.CharField(max_length=100)
    members = models.ManyToManyField(Rater, related_name="gold_sets")
    rule = models.CharField(max_length=8, choices=Rule, default=Rule.MEDIAN)
    min_members = models.PositiveSmallIntegerField(null=True, blank=True)
    is_default = models.BooleanField(default=False)

    class Meta:
        ordering = ["-is_default", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["study", "name"], name="one_gold_set_a_name"),
            models.UniqueConstraint(
                fields=["study"], condition=models.Q(is_default=True), name="one_default_gold_set"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def members_needed(self, members: int) -> int:
        """Return how many members must rate an item to give it gold, in a panel of this size."""
        return self.min_members or min(2, members)


class AdjudicationQuerySet(models.QuerySet["Adjudication"]):
    def current(self) -> "AdjudicationQuerySet":
        return self.filter(ended_at=None)


class Adjudication(models.Model):
    """A gold value that a manager set in place of the panel's. Earlier ones stay on record."""

    gold_set = models.ForeignKey(GoldSet, models.CASCADE, related_name="adjudications")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="adjudications")
    dimension = models.ForeignKey(Dimension, models.PROTECT, related_name="+")
    turn = models.PositiveSmallIntegerField(default=WHOLE)
    value = models.FloatField()
    reason = models.TextField()
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    adjudicator = models.ForeignKey(
        Rater,
        models.SET_NULL,
        null=True,
        related_name="adjudicated",
        help_text="The rater who set it, if it came from a package and so has no `user`.",
    )
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True, help_text="When it was replaced or taken back.")
    ended_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )

    objects = AdjudicationQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["gold_set", "conversation", "dimension", "turn"],
                condition=models.Q(ended_at=None),
                name="one_adjudication_an_item",
            )
        ]

    def __str__(self) -> str:
        return f"{self.dimension}: {self.value}"


class Note(models.Model):
    """A comment on a conversation by a panel member. If `rater` is empty, a manager wrote it."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="notes")
    rater = models.ForeignKey(Rater, models.CASCADE, null=True, related_name="notes")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text
