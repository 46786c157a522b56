"""A framework and its dimensions: the questions that raters answer."""

import copy
from collections.abc import Sequence
from typing import Any, Self

from django.db import models
from django.utils.translation import get_language


class Translatable:
    translations: Any

    @property
    def translated(self) -> Self:
        """A copy with its texts translated into the page's language. Never save the copy."""
        if not (fields := self.translations and self.translations.get(get_language())):
            return self
        shown = copy.copy(self)
        vars(shown).update(fields)
        return shown


class Framework(Translatable, models.Model):
    key = models.SlugField(max_length=80, unique=True)
    name = models.CharField(max_length=200)
    summary = models.TextField(blank=True)
    source = models.TextField(blank=True)
    wording = models.TextField(blank=True, help_text="Whose words the questions are in.")
    guidance = models.TextField(blank=True)
    translations = models.JSONField(default=dict, blank=True, help_text="Fields, by language.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_by_turn(self) -> bool:
        return any(dimension.is_of_turns for dimension in self.dimensions.all())

    @property
    def allows_not_applicable(self) -> bool:
        return any(dimension.allows_not_applicable for dimension in self.dimensions.all())


class Dimension(Translatable, models.Model):
    class AskedOf(models.TextChoices):
        CONVERSATION = "conversation"
        TURN = "turn"
        BOTH = "both"

    framework = models.ForeignKey(Framework, models.CASCADE, related_name="dimensions")
    position = models.PositiveSmallIntegerField()
    key = models.SlugField(max_length=80)
    label = models.CharField(max_length=200)
    question = models.TextField()
    guidance = models.TextField(blank=True)
    example_low = models.TextField(blank=True)
    example_high = models.TextField(blank=True)
    scale_min = models.SmallIntegerField()
    scale_max = models.SmallIntegerField()
    point_labels = models.JSONField(default=dict, blank=True)
    higher_is_worse = models.BooleanField(default=False)
    asked_of = models.CharField(max_length=12, choices=AskedOf, default=AskedOf.CONVERSATION)
    allows_not_applicable = models.BooleanField(default=False)
    translations = models.JSONField(default=dict, blank=True, help_text="Fields, by language.")

    examples: Sequence[Any] = ()  # Not stored here: `Study.worded` adds each study's examples.

    class Meta:
        ordering = ["framework_id", "position"]
        constraints = [
            models.UniqueConstraint(fields=["framework", "key"], name="one_dimension_a_key"),
            models.CheckConstraint(
                condition=models.Q(scale_min__lt=models.F("scale_max")), name="scale_rises"
            ),
        ]

    def __str__(self) -> str:
        return self.label

    def in_each_language(self, field: str) -> list[Any]:
        """List a field's value, such as the label, in each language that has one."""
        return [own[field] for own in (vars(self), *self.translations.values()) if own.get(field)]

    @property
    def is_of_turns(self) -> bool:
        return self.asked_of != self.AskedOf.CONVERSATION

    @property
    def is_of_whole(self) -> bool:
        return self.asked_of != self.AskedOf.TURN

    @property
    def scale(self) -> tuple[int, int]:
        return self.scale_min, self.scale_max

    @property
    def points(self) -> list[tuple[int, str]]:
        """Each point of the scale with its label, which may be empty."""
        values = range(self.scale_min, self.scale_max + 1)
        return [(value, self.point_labels.get(str(value), "")) for value in values]
