"""Gold sets: the panels whose combined ratings others are compared with."""

from django.db import models

from frameworks.models.rater import Rater
from frameworks.models.study import Study

# What reports and exports call a gold set's values. No rater may take this name.
GOLD = "gold"


class GoldSet(models.Model):
    """Who makes up gold, and by what rule. Its values are derived when read, never stored."""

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
        """How many of its `members` who count must rate an item for it to have gold."""
        return self.min_members or min(2, members)
