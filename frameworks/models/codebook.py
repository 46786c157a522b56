"""The versions of a study's codebook: the wording that its raters saw."""

import copy
from typing import Any, NotRequired, TypedDict

from django.db import models

from frameworks.models.framework import Dimension, Framework

FRAMEWORK_WORDING = ("name", "source", "wording", "guidance", "translations")
DIMENSION_WORDING = (
    *("label", "question", "guidance", "example_low", "example_high"),
    *("point_labels", "translations"),
)


class Example(TypedDict):
    """A rated conversation that raters and judges are shown under a dimension."""

    conversation: str  # the conversation's normalised id (`match_key`)
    turns: list[Any]  # a copy, since a later round may not have the conversation
    # Of a pair, `turns` and `value` are its `first` conversation's, and these are the `second`'s.
    versus_turns: NotRequired[list[Any]]
    dimension: str
    turn: int
    value: int
    reason: str


class Codebook(models.Model):
    """One version of the wording. It never changes once a rater has read it or rated under it."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="codebooks", db_index=False)
    number = models.PositiveIntegerField()
    framework = models.JSONField(help_text="The framework's own texts.")
    dimensions = models.JSONField(help_text="Each dimension's texts, by its key.")
    guidelines = models.TextField(blank=True)
    examples = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now=True)
    is_from_upgrade = models.BooleanField(
        default=False, help_text="Its ratings are older, and may have had another wording."
    )

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="one_codebook_a_number")
        ]

    def __str__(self) -> str:
        return f"Version {self.number}"

    def worded_framework(self, framework: Framework) -> Framework:
        """Return a copy with this version's texts. Never save it."""
        worded = copy.copy(framework)
        vars(worded).update(self.framework)
        return worded

    def worded_dimension(self, dimension: Dimension) -> Dimension:
        """Return a copy with this version's texts and examples. Never save it."""
        worded = copy.copy(dimension)
        vars(worded).update(self.dimensions.get(dimension.key, {}))
        # Options may have been removed since this version, while nothing was rated.
        kept = [one for one in worded.options if one["key"] in dimension.option_keys]
        worded.options = kept if len(kept) > 1 else dimension.options
        worded.examples = [one for one in self.examples if one["dimension"] == dimension.key]
        return worded
