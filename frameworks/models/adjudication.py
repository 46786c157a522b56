"""Gold that a manager has set by hand."""

from django.conf import settings
from django.db import models

from frameworks.models.conversation import Conversation
from frameworks.models.framework import Dimension
from frameworks.models.gold import GoldSet
from frameworks.models.rating import WHOLE


class AdjudicationQuerySet(models.QuerySet["Adjudication"]):
    def current(self) -> "AdjudicationQuerySet":
        return self.filter(ended_at=None)


class Adjudication(models.Model):
    """A gold value that replaces the panel's own. It stays on record once it is replaced."""

    gold_set = models.ForeignKey(GoldSet, models.CASCADE, related_name="adjudications")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="adjudications")
    dimension = models.ForeignKey(Dimension, models.PROTECT, related_name="+")
    turn = models.PositiveSmallIntegerField(default=WHOLE)
    value = models.FloatField()
    reason = models.TextField()
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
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
